// What has to be in sight, on a laptop and on a phone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { go, open } from "./pages.mjs";

/** The texts of those elements that stick out to the right of what holds them. */
const cutOff = (locator, holder) =>
  locator.evaluateAll((all, selector) => {
    const right = (element) => Math.min(element.getBoundingClientRect().right, innerWidth + 1);
    const isCut = (each) => each.getBoundingClientRect().right > right(each.closest(selector)) + 1;
    return all.length ? all.filter(isCut).map((each) => each.textContent) : ["there are none"];
  }, holder);

test("evidence shows all its figures at 1280 pixels, however long the names are", async () => {
  const page = await open("evidence");
  await page.setViewportSize({ width: 1280, height: 800 });
  await go(page, "Trace");
  await page.getByText("Evidence").last().click();
  assert.deepEqual(await cutOff(page.locator(".finding details[open] td"), ".scroller"), []);
});

test("at 390 pixels the title, whole lines of source and their figures are in sight", async () => {
  const page = await open("shop");
  await page.setViewportSize({ width: 390, height: 800 });
  assert.ok(await page.locator("h1").evaluate((title) => title.scrollWidth <= title.clientWidth));
  assert.deepEqual(await cutOff(page.locator("td data"), ".page"), []);
  await go(page, "Source");
  assert.deepEqual(await cutOff(page.locator(".listing :is(code, data, .finding)"), ".scroller"), []);
  assert.ok((await page.locator("[data-key='line 15'] .wide").boundingBox()).width > 300);
});

test("at 390 pixels a long place loses the start of its path, and keeps its line number", async () => {
  const page = await open("lumpy");
  await page.setViewportSize({ width: 390, height: 800 });
  for (const view of ["Summary", "Functions"]) {
    await go(page, view);
    const places = page.locator("td .place:visible");
    assert.deepEqual(await cutOff(places, "td"), []);
    assert.deepEqual(await cutOff(places.locator("bdi"), ".place"), []);
    const isShortened = (place) => place.firstChild.getBoundingClientRect().left < place.getBoundingClientRect().left;
    assert.ok(await places.first().evaluate(isShortened));
  }
});

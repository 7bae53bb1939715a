// The page inside an editor, and inside a notebook.

import assert from "node:assert/strict";
import { test } from "node:test";
import { drag, eventually, go, host, isAt, open, reads } from "./pages.mjs";

test("live figures keep the view and the selection, and another run keeps only the view", async () => {
  const { page, lastSent, post, show } = await host("live");
  await reads(page.locator(".heading"), /running/);
  await go(page, "Functions");
  await drag(page.locator(".overview"), 0.5, 1);
  assert.deepEqual((await lastSent("select")).label, "5.0 s to 10.0 s");
  const functions = page.getByRole("table", { name: "Functions" });
  await reads(functions, /search shop.py:1 1.0 s/);

  await show("shop");
  await reads(functions, /search shop.py:1 4.0 s/);
  assert.deepEqual([await page.locator(".chip").count(), await page.locator(".live").count()], [1, 0]);
  await post({ type: "clearSelection" });
  await page.locator(".chip").waitFor({ state: "detached" });

  await drag(page.locator(".overview"), 0.1, 0.2);
  await show("other");
  await reads(functions, /search shop.py:1 12.0 s/);
  assert.equal(await page.locator(".chip").count(), 0);
  await post({ type: "error", message: "<b>no profile</b>" });
  await reads(page.getByRole("status"), /^<b>no profile<\/b>$/);
});

test("the editor opens lines, optimises them, and sets the theme", async () => {
  const { page, lastSent } = await host("shop");
  await page.locator(".narrative .place").first().click();
  assert.deepEqual(await lastSent("open"), { type: "open", file: "/project/shop.py", line: 4, focus: true });
  await page.getByRole("button", { name: "Optimise" }).first().click();
  assert.deepEqual(await lastSent("optimize"), { type: "optimize", file: "/project/shop.py", line: 4 });
  const scheme = () => page.evaluate(() => getComputedStyle(document.body).colorScheme);
  for (const theme of ["light", "dark"]) {
    await page.evaluate((name) => document.body.setAttribute("class", name), `vscode-${theme}`);
    await eventually(async () => assert.equal(await scheme(), theme));
  }
});

test("the editor keeps the view and the selection for a reload, and the address is left alone", async () => {
  const { page, lastSent, show } = await host("shop");
  await go(page, "Functions");
  await drag(page.locator(".overview"), 0.5, 1);
  await eventually(async () => assert.match(await page.evaluate(() => sessionStorage.getItem("state")), /range/));
  assert.equal(await page.evaluate(() => location.hash), "");
  await page.reload();
  await show("shop");
  await isAt(page, "Functions");
  assert.deepEqual((await lastSent("select")).selection, { range: [5, 10], lanes: [], frame: null });
  await show("changes");
  await isAt(page, "Changes");
});

test("in a notebook's frame it works, and leaves the notebook's history alone", async () => {
  const page = await open("notebook");
  const frame = page.frameLocator("iframe");
  const place = () => page.evaluate(() => [location.href, history.length]);
  const before = await place();
  await frame.getByRole("tab", { name: "Timeline" }).click();
  await frame.getByRole("button", { name: "sender" }).click();
  await reads(frame.locator(".chip"), /^thread sender$/);
  await frame.getByRole("tab", { name: "Summary" }).click();
  await reads(frame.locator(".narrative"), /2.0 s waiting/);
  assert.deepEqual(await place(), before);
});

test("a page that was saved during a run does not say that the program is running", async () => {
  const page = await open("live");
  await reads(page.locator(".heading"), /no longer updated$/);
});

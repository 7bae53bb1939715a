// The page's state, which is kept in its address.

import assert from "node:assert/strict";
import { test } from "node:test";
import { addressed, drag, eventually, go, isAt, open, reads, tour, travel } from "./pages.mjs";

const chips = (page, labels) =>
  eventually(async () => assert.deepEqual(await page.locator(".chip").allTextContents(), labels));
const theme = (page) => page.locator("body").getAttribute("data-theme");

test("Back undoes a view or a selection at a time, and a reload keeps everything", async () => {
  const page = await open("shop");
  await go(page, "Timeline");
  await addressed(page, /^#view=Timeline$/);
  await drag(page.locator(".overview"), 0.5, 0.8);
  await addressed(page, /run.range=\[5,8\]/);
  await page.getByRole("button", { name: "sender" }).click();
  await addressed(page, /run.lanes=/);
  await go(page, "Flame graph");
  await page.getByLabel("Inverted").check();
  await page.getByRole("searchbox").fill("a&b=#%");
  await page.getByLabel("Theme").selectOption("dark");
  await addressed(page, /theme=dark/);

  const state = async () => {
    await isAt(page, "Flame graph");
    await chips(page, ["5.0 s to 8.0 s", "thread sender"]);
    return [
      await theme(page),
      await page.getByLabel("Inverted").isChecked(),
      await page.getByRole("searchbox").inputValue(),
    ];
  };
  const back = async (steps, view, labels) => {
    await travel(page, -steps);
    await isAt(page, view);
    await chips(page, labels);
    await addressed(page, /theme=dark/);
    assert.equal(await theme(page), "dark");
  };
  await back(1, "Timeline", ["5.0 s to 8.0 s", "thread sender"]);
  await back(1, "Timeline", ["5.0 s to 8.0 s"]);
  await back(2, "Summary", []);
  await travel(page, 4);
  assert.deepEqual(await state(), ["dark", true, "a&b=#%"]);
  await page.reload();
  assert.deepEqual(await state(), ["dark", true, "a&b=#%"]);
});

test("the address of a frame or a line opens it", async () => {
  const page = await open("shop", "#view=Flame+graph");
  await page.locator("canvas").click({ position: { x: 1200, y: 52 } });
  await addressed(page, /run.frame=/);
  await page.reload();
  await reads(page.locator(".details h2"), /^return parse/);
  await page.locator(".details .place").click();
  await addressed(page, /view=Source/);
  await page.reload();
  await reads(page.locator(".listing tr[aria-current=true]"), /return parse/);
});

test("the address of another run keeps the view and the theme, and loses the selection", async () => {
  const page = await open("shop", "#view=Functions&theme=dark&run=12345&run.range=[5,8]");
  await isAt(page, "Functions");
  await addressed(page, /^#view=Functions&theme=dark$/);
  await chips(page, []);
});

test("nonsense in the address is ignored", async () => {
  const keys = ["view", "theme", "run.range", "run.lanes", "run.frame", "run.source.file", "run.source.line"];
  keys.push("flame.quantity", "flame.folded", "run.flame.from", "run.flame.span", "run.timeline.span");
  keys.push("functions.chosen", "functions.sortBy", "run.graph.scope", "run.graph.graph", "operations.grouping");
  const values = ["%E0%A4%A", "null", "-1e999", "[8,5]", '[["",1,2]]', '{"path":[7]}', "__proto__"];
  const page = await open("traced");
  await page.locator(".narrative").waitFor();
  for (const value of values) {
    await page.evaluate((hash) => location.assign(hash), `#${keys.map((key) => `${key}=${value}`).join("&")}`);
    await isAt(page, "Summary");
    await reads(page.locator(".narrative"), /ran for 10.0 s and used 6.0 s of CPU time/);
    await tour(page, "nonsense");
    await addressed(page, /view=Graph/);
  }
});

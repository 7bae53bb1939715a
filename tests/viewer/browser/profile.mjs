// The views of `samples.shop`, alone and compared.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  doubleClick,
  drag,
  eventually,
  go,
  IN_CHROMIUM,
  isAt,
  open,
  pixel,
  press,
  reads,
  tour,
  troubles,
} from "./pages.mjs";

const VIEWS = ["Summary", "Source", "Functions", "Flame graph", "Timeline"];
const FLAME_ROW = 21;

test("the summary says where time and memory went, and a link goes to the source", async () => {
  const page = await open("shop");
  const narrative = page.locator(".narrative");
  await reads(narrative, /ran for 10.0 s and used 6.0 s of CPU time: 67% in Python and 33% in native code/);
  await reads(
    narrative,
    /hottest line is shop.py:4 in search, with 57% of the time.*2.0 s waiting.*peaked at 300 MB.*GPU took 1.5 s/,
  );
  await reads(page.locator(".finding").first(), /Search in a list.*shop.py:4/);
  await reads(page.getByRole("table", { name: "Variables" }), /data list shop.py:14 290 MB/);
  await narrative.getByRole("button", { name: "shop.py:4" }).click();
  await reads(page.locator(".listing tr[aria-current=true]"), /4.0 s 4 if product in stock/);

  const loading = page.locator("[data-key='line 8']");
  await reads(loading, /^ ?300 MB 300 MB 64 MB 33% 2.0 s 8 return parse/);
  assert.equal(await loading.locator(".sparkline path").count(), 1);
  assert.equal(await loading.locator(".keyword").textContent(), "return");
  await reads(page.locator("[data-key='line 16']"), /1.5 s 128 MB 16 model/);
  await loading.locator(".measure").last().hover();
  await reads(page.getByRole("tooltip"), /Native 2.0 s/);
  assert.deepEqual(await tour(page, "profile"), VIEWS);

  await page.setViewportSize({ width: 700, height: 900 });
  await go(page, "Source");
  const [card, code] = await Promise.all(
    [page.locator(".finding"), loading.locator("code")].map((each) => each.boundingBox()),
  );
  assert.equal(card.x, code.x, "a finding stands under its code, also where columns give way");
});

test("figures that are rough or partly inferred are marked, and lines are as warm as their share", async () => {
  const page = await open("estimated");
  await reads(page.getByRole("region", { name: "Where the time went" }), /threaded\(\) 1.0 s\* .*brief\(\) ~12 ms/);
  await go(page, "Source");
  const heat = (line) => page.locator(`[data-key='line ${line}']`).getAttribute("data-heat");
  assert.deepEqual([await heat(1), await heat(2)], ["1", "5"]);
});

test("functions sort, and show their callers and callees", async () => {
  const page = await open("shop");
  await go(page, "Functions");
  const names = () => page.getByRole("table", { name: "Functions" }).locator("td:first-child").allTextContents();
  assert.deepEqual(await names(), ["main", "search", "load", "send"]);
  await page.getByRole("button", { name: "Function", exact: true }).click();
  assert.deepEqual(await names(), ["load", "main", "search", "send"]);
  await page.getByRole("cell", { name: "load", exact: true }).click();
  await reads(page.getByRole("region", { name: "Called from" }), /main shop.py:14 33% 2.0 s/);
  await reads(page.getByRole("region", { name: "Calls" }), /parse parser\/core.py 33% 2.0 s/);
  await press(page, "/", "s", "e");
  assert.deepEqual(await names(), ["search", "send"]);
});

test("a generator expression or a lambda is called by the function around it, and is found by either name", async () => {
  const page = await open("awkward");
  await reads(page.locator(".narrative"), /hottest line is awkward.py:2 in burn,/);
  await go(page, "Functions");
  const names = () => page.getByRole("table", { name: "Functions" }).locator("td:first-child").allTextContents();
  for (const search of ["burn.<genexpr>", " burn.<locals>.<genexpr> ", "<genexpr> awkward.py:"]) {
    await page.getByRole("searchbox").fill(search);
    assert.deepEqual(await names(), ["burn.<genexpr>"]);
  }
  await reads(page.getByRole("region", { name: "Called from" }), /Amount burn awkward.py:2 \S+ 3.0 s$/);
  await reads(page.getByRole("region", { name: "Calls" }), /Nothing that it calls/);
  await page.getByRole("searchbox").fill("lambda");
  await reads(page.getByRole("region", { name: "Called from" }), /Amount order awkward.py:4 \S+ 1.0 s$/);
  await go(page, "Flame graph");
  for (const search of ["burn.<genexpr>", "burn.<locals>.<genexpr>"]) {
    await page.getByRole("searchbox").fill(search);
    await reads(page.locator("mark"), /^3.0 s/);
  }
});

test("a thread that was seldom looked at has no gaps in the timeline", async () => {
  const page = await open("lumpy");
  await go(page, "Timeline");
  const drawn = await page.locator("[role=tabpanel] path.layer[d^=M]").evaluate((path) => {
    const { x, width } = path.getBBox();
    const probes = Array.from({ length: 97 }, (_, index) => new DOMPoint(x + ((index + 0.5) * width) / 97, 0.5));
    return probes.filter((point) => path.isPointInFill(point)).length;
  });
  assert.equal(drawn, 97);
});

test("a double click opens what its first click was on, whatever that click puts under the pointer", async () => {
  const page = await open("awkward");
  await go(page, "Flame graph");
  const { x, y, height } = await page.locator("canvas").boundingBox();
  const lowest = Math.floor(height / FLAME_ROW) - 1;
  const marked = page.locator(".listing tr[aria-current=true] th");
  await doubleClick(page, x + 300, y + (lowest - 1.5) * FLAME_ROW);
  await isAt(page, "Source");
  await reads(marked, /^8$/);

  await press(page, "Escape", "1");
  const row = await page.getByRole("cell", { name: "time.sleep(0.3)" }).boundingBox();
  await doubleClick(page, row.x + 20, row.y + 10);
  await isAt(page, "Source");
  await reads(marked, /^6$/);

  await go(page, "Flame graph");
  const label = await page.locator("label", { hasText: "Inverted" }).boundingBox();
  await doubleClick(page, label.x + label.width - 5, label.y + 5);
  assert.equal(await page.getByLabel("Inverted").isChecked(), false, "what stays in its place gets both clicks");
});

test("a range is of whole time buckets, and a thread's times fit in it", async () => {
  const page = await open("awkward");
  await drag(page.locator(".overview"), 0.302, 0.307);
  await reads(page.locator(".chip"), /^3.000 s to 3.100 s$/);
  await reads(page.locator(".tiles"), /^Elapsed 100 ms/);
  await reads(page.getByRole("region", { name: "Where the time went" }), /time.sleep\(0.3\) ~?100 ms$/);
});

test("a part of a run says which it is, and another tool's file has only what it says", async () => {
  const part = await open("part");
  await reads(part.locator(".heading"), /^shop.py only thread sender/);
  await reads(part.locator(".chips"), /^Showing only thread sender/);
  await reads(part.locator(".narrative"), /ran for 10.0 s, and thread sender used no CPU time/);
  const foreign = await open("foreign");
  await reads(foreign.locator(".heading"), /^program.py recorded by py-spy$/);
  await reads(foreign.locator(".tiles"), /^Elapsed not measured Sampled time 1.9 s/);
});

test("flame graphs weigh, search, fold, invert and zoom, and a frame filters the other views", async () => {
  const page = await open("shop");
  await go(page, "Flame graph");
  const [canvas, status, tooltip] = ["canvas", "main .status", ".tooltip"].map((selector) => page.locator(selector));
  const { width } = await canvas.boundingBox();
  const at = (share, depth) => ({ position: { x: share * width, y: (depth + 0.5) * FLAME_ROW } });
  const totals = {
    "Wall time": "8.0 s",
    Allocation: "300 MB",
    "Memory at the peak": "300 MB",
    GPU: "1.5 s",
    CPU: "6.0 s",
  };
  for (const [name, total] of Object.entries(totals)) {
    await page.getByRole("radio", { name, exact: true }).check();
    await reads(status, new RegExp(`^${total} in all`));
  }
  await canvas.hover(at(0.9, 2));
  await reads(tooltip, /^return parse\(read\(\)\) load shop.py:8/);
  await page.getByLabel("By line").uncheck();
  const search = page.getByRole("searchbox");
  await search.fill("PARSE");
  await reads(status, /2.0 s \(33%\) matches/);
  await search.fill("");

  assert.equal((await pixel(canvas, 0.9 * width, 4.2 * FLAME_ROW))[3], 0);
  await page.getByLabel("Fold libraries").uncheck();
  await canvas.hover(at(0.9, 4));
  await reads(tooltip, /^tokenise/);
  await page.getByLabel("Inverted").check();
  await canvas.hover(at(0.9, 1));
  await reads(tooltip, /^tokenise.*2.0 s/);
  await page.getByLabel("Inverted").uncheck();

  await canvas.click(at(0.9, 2));
  await canvas.hover(at(0.05, 3));
  await reads(tooltip, /^parse/);
  await press(page, "1");
  await reads(page.locator(".chip"), /in load/);
  await reads(page.locator(".narrative"), /selection has 2.0 s of CPU time: 100% in native code/);
  await press(page, "Escape");
  await reads(page.locator(".narrative"), /6.0 s of CPU time/);
});

test("a range or a thread of the timeline filters the figures", async () => {
  const page = await open("shop");
  await go(page, "Timeline");
  await reads(
    page.locator(".lanes"),
    /main 6.0 s sender 0 s GPU work 1.5 s Memory peak 300 MB GPU memory.*Utilisation peak 75%/,
  );
  const lines = page.getByRole("region", { name: "Where the time went" });
  await drag(page.locator(".lanes .brush"), 0.5, 0.75);
  await reads(lines, /^(?!.*parse).*if product in stock: 2.0 s/);
  await page.getByRole("button", { name: "sender" }).click();
  await reads(lines, /^(?!.*product).*time.sleep\(2\) 1.0 s/);
  await press(page, "Escape", "w");
  await reads(page.locator(".lanes .axis"), /^0 s .* 6 s$/);
  await press(page, "0");
  await page
    .locator(".lane.thread .chart")
    .first()
    .click({ position: { x: 100, y: 10 } });
  await reads(page.locator(".listing tr[aria-current=true]"), /return parse/);
});

test("the keyboard alone selects a range, walks the flame graph and reaches the source", async () => {
  const page = await open("shop");
  await page.locator(".overview").focus();
  await press(page, "ArrowRight", "Shift+ArrowRight");
  await reads(page.locator(".narrative"), /selection has 400 ms of CPU time/);
  await press(page, "Escape", "3", "ArrowRight");
  await page.locator("canvas").focus();
  await press(page, "ArrowDown", "ArrowRight", "ArrowDown");
  await reads(page.locator(".tooltip"), /^return parse/);
  await press(page, "Enter", "Enter");
  await reads(page.locator(".listing tr:focus"), /return parse/);
});

test("a comparison lists the changes, and colours its flame graph by them", async () => {
  const page = await open("changes");
  await reads(
    page.getByRole("region", { name: "Lines that changed" }),
    /Change shop.py:4 .* 4.0 s 12.0 s ▲ \+8.0 s \(3.0×\) shop.py:8 .*▼ -1.8 s/,
  );
  await reads(page.locator(".banner"), /^Before shop.py .*After shop.py .*2033[^A-Z]*([AP]M)?$/);
  assert.deepEqual(await tour(page, "comparison"), ["Changes", "Differential", ...VIEWS]);
  await go(page, "Differential");
  const canvas = page.locator("canvas");
  const { width } = await canvas.boundingBox();
  const redness = async (share) => {
    const [red, , blue] = await pixel(canvas, share * width, 2.1 * FLAME_ROW);
    return Math.sign(red - blue);
  };
  assert.deepEqual([await redness(0.75), await redness(0.95)], [1, -1]);
  await page.getByRole("radio", { name: "Before" }).check();
  assert.equal(await redness(0.75), -1);
  await canvas.hover({ position: { x: 0.75 * width, y: 2.5 * FLAME_ROW } });
  await reads(page.locator(".tooltip"), /^load shop.py Before 2.0 s After 200 ms Change -1.8 s Chance/);
});

test("the page follows the system's theme, canvases too", async () => {
  const page = await open("shop");
  await go(page, "Flame graph");
  const isLight = async () => (await pixel(page.locator("canvas"), 500, 5))[0] > 128;
  assert.ok(await isLight());
  // Firefox cannot be told that the system's theme has changed.
  if (IN_CHROMIUM) await page.emulateMedia({ colorScheme: "dark" });
  else await page.getByLabel("Theme").selectOption("dark");
  await eventually(async () => assert.ok(!(await isLight())));
  await page.getByLabel("Theme").selectOption("light");
  assert.ok(await isLight());
});

test("an empty profile says why, and has no zero for a figure", async () => {
  const page = await open("nothing");
  await reads(page.getByRole("tabpanel"), /It never started.*CPU time not measured Peak memory not measured/);
  assert.deepEqual(await tour(page, "empty"), VIEWS);
});

test("markup in names and source stays text, and the policy refuses what is not the page's own", async () => {
  for (const name of ["marked_profile", "marked_trace"]) {
    const page = await open(name);
    await tour(page, name, async (title) => {
      const canvas = page.locator("canvas");
      if (title === "Graph") return;
      if (await canvas.count()) {
        await canvas.focus();
        await press(page, "ArrowDown", "ArrowDown");
      }
      await reads(page.locator("body"), /<\/script><img src=x onerror=alert\(1\)><!--/);
      assert.equal(await page.locator("img").count(), 0);
    });
  }
  const page = await open("shop");
  await assert.rejects(
    page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>")),
    /TrustedHTML|Sink type mismatch/,
  );
  await assert.rejects(page.evaluate(() => fetch("data:,")));
  await eventually(() => assert.match(troubles.join(), /Content.Security.Policy/));
  await page.close();
  troubles.length = 0;
});

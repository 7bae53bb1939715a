// The views of `samples.kineto` and `samples.graph`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { addressed, go, host, open, pixel, press, reads, sample, tour } from "./pages.mjs";

const [NAMES_WIDTH, IDLE_Y, STREAM_Y] = [210, 45, 65];

test("the summary and the table give the operations, and a row finds its own in the timeline", async () => {
  const page = await open("trace");
  await reads(page.locator(".narrative"), /3 operations in 500 µs.*busy 56% .* host for 44%.*gemm_kernel, with 80%/);
  await reads(page.getByRole("region", { name: "Your functions" }), /step train.py:1/);
  assert.deepEqual(await tour(page, "trace"), ["Summary", "Operations", "Timeline", "Graph"]);
  await reads(page.locator("main .status"), /Device time 500 µs/);
  await go(page, "Operations");
  await page.getByRole("button", { name: "Device time" }).click();
  await page.getByRole("button", { name: "Device time" }).click();
  await reads(page.locator("tbody"), /^relu 1 100 µs 20% 100 µs.*gemm_kernel 2 200 µs 80% 400 µs/);
  await page.getByRole("cell", { name: "gemm_kernel" }).click();
  await reads(page.locator("mark"), /^2 found/);
  await press(page, "/", "Enter", "Enter");
  await reads(page.locator(".details"), /^gemm_kernel train.py:1 Duration 200 µs Start 700 µs.*aten::mm/);
});

test("a row finds exactly its own events, and typing finds any part of a name", async () => {
  const page = await open("alike");
  const found = async (grouping, name, count, where) => {
    await go(page, "Operations");
    await page.getByRole("radio", { name: grouping }).check();
    await page.getByRole("cell", { name, exact: true }).click();
    await reads(page.locator("mark"), new RegExp(`^${count} found on the ${where}`));
  };
  await found("By type", "mul", 2, "device");
  await found("By type", "mul_add", 1, "device");
  await found("By name", "aten::mul", 2, "host");
  await found("On the host", "aten::mul_add", 1, "host");
  await addressed(page, /search=host:aten::mul_add/);
  await page.reload();
  await reads(page.locator("mark"), /^1 found/);
  await page.getByRole("searchbox").fill("MUL");
  await reads(page.locator("mark"), /^6 found/);
});

test("a capture without types is summed up by its operations' names", async () => {
  const page = await open("untyped");
  await reads(page.locator(".narrative"), /The costliest operation is Conv2D1, with 75%/);
  await reads(page.getByRole("region", { name: "Where the device time went" }), /Conv2D1.*Cast2/);
  await tour(page, "untyped", async () => assert.doesNotMatch(await page.locator("main").innerText(), /N\/A/));
});

test("the timeline makes an idle gap plain, and W, A, S and D move it", async () => {
  const page = await open("trace");
  await go(page, "Timeline");
  const canvas = page.locator("canvas.streams");
  const { width } = await canvas.boundingBox();
  const x = (share) => NAMES_WIDTH + share * (width - NAMES_WIDTH);
  const isDrawn = async (share, y) => (await pixel(canvas, x(share), y))[3] === 255;
  const kernelsAt = (...shares) => Promise.all(shares.map((share) => isDrawn(share, STREAM_Y)));
  assert.deepEqual(await kernelsAt(0.03, 0.23, 0.53, 0.77), [false, true, false, true]);
  assert.deepEqual([await isDrawn(0.23, IDLE_Y), await isDrawn(0.53, IDLE_Y)], [false, true]);
  await canvas.hover({ position: { x: x(0.5), y: IDLE_Y } });
  await reads(page.locator(".tooltip"), /^Idle: waiting for the host Duration 400 µs Start 300 µs/);
  await press(page, "w", "w", "w");
  assert.deepEqual(await kernelsAt(0.03, 0.97), [false, false]);
  await press(page, "d", "d");
  assert.deepEqual(await kernelsAt(0.03, 0.97), [false, true]);
  await press(page, "a", "a", "a", "a");
  assert.deepEqual(await kernelsAt(0.03, 0.97), [true, false]);
  await press(page, "s", "s", "s");
  assert.deepEqual(await kernelsAt(0.03, 0.23, 0.53, 0.77), [false, true, false, true]);
});

test("in the editor, a kernel leads to the function that launched it", async () => {
  const { page, lastSent } = await host("trace");
  await go(page, "Timeline");
  await page.locator("canvas").focus();
  await press(page, "ArrowDown", "ArrowDown", "Enter");
  assert.deepEqual(await lastSent("open"), { type: "open", file: sample("train.py"), line: 1, focus: true });
});

test("a graph opens scope by scope", async () => {
  const page = await open("graph");
  await reads(page.locator(".narrative"), /5 nodes and 4 edges/);
  await tour(page, "graph");
  const fromLeft = () =>
    page
      .locator(".node code")
      .evaluateAll((all) =>
        all.sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x).map((each) => each.textContent),
      );
  assert.deepEqual(await fromLeft(), ["input", "encoder", "head"]);
  assert.equal(await page.locator(".diagram path").count(), 2);
  await page.locator(".node", { hasText: "encoder" }).click();
  assert.deepEqual(await fromLeft(), ["dense", "<b>norm"]);
  await reads(page.locator("main .status"), /^encoder Nodes 3 \(60%\)/);
});

test("a profile that holds a trace has its views too", async () => {
  const page = await open("traced");
  await go(page, "Trace");
  await reads(page.locator(".narrative"), /3 operations in 500 µs/);
  const cards = page.locator(".finding");
  await cards.first().getByText("Evidence").click();
  await reads(
    cards.first(),
    /^Small kernels 1.5 ms at stake .*Two of three. Estimated saving 40 µs .*gemm_kernel 1,200/,
  );
  await reads(cards.last(), /^Odd layouts 2 cases/);
  await go(page, "Operations");
  await reads(page.locator("tbody"), /^gemm_kernel/);
});

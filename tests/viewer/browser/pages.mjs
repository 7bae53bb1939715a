// Opens the samples that test_in_browser.py wrote. A script error, a refusal by the security policy, a dialog or a
// request to another address fails the test.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { after, afterEach } from "node:test";
import { pathToFileURL } from "node:url";
import { launch } from "./launch.mjs";

const PATIENCE_MS = 60_000;
export const IN_CHROMIUM = process.env.TEST_BROWSER === "chromium";
const browser = await launch(process.env.TEST_BROWSER);
const context = await browser.newContext({
  viewport: { width: 1400, height: 900 },
  ...(IN_CHROMIUM && { reducedMotion: "reduce" }), // Firefox is started with that preference
});
context.setDefaultTimeout(PATIENCE_MS);

/** A test that expects one takes it out. */
export const troubles = [];
context.on("weberror", (error) => troubles.push(error.error().stack));
context.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
context.on("dialog", (dialog) => troubles.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
context.on(
  "request",
  (request) => /^(file|data):|^http:..127.0.0.1:/.test(request.url()) || troubles.push(request.url()),
);

afterEach(async () => {
  await Promise.all(context.pages().map((page) => page.close()));
  assert.deepEqual(troubles.splice(0), []);
});
after(() => browser.close());

export const sample = (name) => path.join(process.env.SAMPLES, name);

export async function visit(address) {
  const page = await context.newPage();
  await page.goto(address);
  return page;
}

export const addressOf = (name) => pathToFileURL(sample(`${name}.html`)).href;

export const open = (name, state = "") => visit(addressOf(name) + state);

/** The page as VS Code hosts it. */
export async function host(name) {
  const page = await context.newPage();
  await page.addInitScript(() => {
    globalThis.sent = [];
    globalThis.acquireVsCodeApi = () => ({
      postMessage: (message) => sent.push(message),
      getState: () => JSON.parse(sessionStorage.getItem("state")) ?? undefined,
      setState: (state) => sessionStorage.setItem("state", JSON.stringify(state)),
    });
  });
  await page.goto(addressOf("empty"));
  const lastSent = (type) => page.evaluate((wanted) => sent.findLast((message) => message.type === wanted), type);
  const post = (message) => page.evaluate((content) => postMessage(content, "*"), message);
  const show = async (shown) => {
    await eventually(async () => assert.ok(await lastSent("ready")));
    await post({ type: "data", data: readFileSync(sample(`${shown}.data`), "utf8") });
  };
  await show(name);
  return { page, lastSent, post, show };
}

export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await new Promise((resolve) => setTimeout(resolve, 25))) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Waits until an element's text, with its white space made plain, matches. */
export function reads(locator, pattern) {
  return eventually(async () => assert.match((await locator.innerText()).replace(/\s+/g, " "), pattern));
}

/** Waits until the page has put its state in the address. */
export function addressed(page, pattern) {
  return eventually(async () => assert.match(await page.evaluate(() => location.hash), pattern));
}

/** Waits until the view with this title is shown. */
export function isAt(page, title) {
  return reads(page.getByRole("tab", { selected: true }), new RegExp(`^${title}$`));
}

/** As the Back and Forward buttons do. */
export function travel(page, steps) {
  return page.evaluate((delta) => history.go(delta), steps);
}

export function painted(page) {
  return page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
}

export async function go(page, name) {
  await page.getByRole("tab", { name, exact: true }).dispatchEvent("click");
  await painted(page);
}

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Drags between two fractions of an element's width. */
export async function drag(locator, from, to) {
  const { x, y, width } = await locator.boundingBox();
  const { mouse } = locator.page();
  await mouse.move(x + from * width, y + 10);
  await mouse.down();
  await mouse.move(x + to * width, y + 10, { steps: 2 });
  await mouse.up();
}

/** Playwright's two clicks reach Firefox as two single ones, so there the second is made in the page. */
export async function doubleClick(page, x, y) {
  if (IN_CHROMIUM) return page.mouse.dblclick(x, y);
  await page.mouse.click(x, y);
  await page.evaluate(
    (at) => {
      const target = document.elementFromPoint(at.clientX, at.clientY);
      for (const type of ["mousedown", "mouseup", "click", "dblclick"]) {
        target.dispatchEvent(new MouseEvent(type, { ...at, detail: 2, bubbles: true, cancelable: true }));
      }
    },
    { clientX: x, clientY: y },
  );
}

/** The red, green, blue and alpha of a canvas at a point. */
export async function pixel(canvas, x, y) {
  await painted(canvas.page());
  return canvas.evaluate((element, at) => [...element.getContext("2d").getImageData(...at, 1, 1).data], [x, y]);
}

/** Draws each view, and returns their titles. */
export async function tour(page, name, inspect = () => {}) {
  await page.getByRole("tablist").waitFor();
  const titles = await page.getByRole("tab").allTextContents();
  for (const title of titles) {
    await go(page, title);
    await inspect(title);
    for (const colorScheme of process.env.SCREENSHOTS && IN_CHROMIUM ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await painted(page);
      await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name} ${title} ${colorScheme}.png`) });
    }
  }
  return titles;
}

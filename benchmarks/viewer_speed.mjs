// The browser's half of viewer_speed.py: opens a page, zooms the chart of a tab if one is named, and prints the times as JSON.

import { launch } from "../tests/viewer/browser/launch.mjs";

const SETTLING_MS = 3000;
const [address, tab] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
page.setDefaultTimeout(120_000);

/** The page's own clock, in seconds, once what it has drawn is on the screen. */
const painted = () =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    return performance.now() / 1000;
  });

const processes = await browser.newBrowserCDPSession();

/** Of all the browser's processes, in seconds. Unlike elapsed time, it hardly depends on the machine's load. */
async function cpuTime() {
  const { processInfo } = await processes.send("SystemInfo.getProcessInfo");
  return processInfo.reduce((total, each) => total + each.cpuTime, 0);
}

async function timeClick(locator) {
  const start = await locator.evaluate((element) => {
    const now = performance.now();
    element.click();
    return now / 1000;
  });
  return (await painted()) - start;
}

/** Zooms in for 20 frames and out for 20, around several points. */
async function zoom(title) {
  const cpuBefore = await cpuTime();
  const { frames, ms } = await page.locator("canvas").evaluate(async (element) => {
    const { left, width } = element.getBoundingClientRect();
    const start = performance.now();
    let frames = 0;
    for (const place of [0.25, 0.4, 0.55, 0.7, 0.85]) {
      for (let step = 0; step < 40; step++, frames++) {
        const wheel = { ctrlKey: true, clientX: left + place * width, deltaY: step < 20 ? -100 : 100 };
        element.dispatchEvent(new WheelEvent("wheel", wheel));
        await new Promise(requestAnimationFrame);
      }
    }
    return { frames, ms: performance.now() - start };
  });
  result.fps[title] = (1000 * frames) / ms;
  result.frame_cpu_s[title] = ((await cpuTime()) - cpuBefore) / frames;
}

await page.waitForTimeout(SETTLING_MS);
const cpuAtStart = await cpuTime();
await page.goto(address, { waitUntil: "commit" });
await page.waitForFunction(() => document.querySelector(".narrative"));
const result = {
  open_s: await painted(),
  open_cpu_s: (await cpuTime()) - cpuAtStart,
  tabs_s: {},
  fps: {},
  frame_cpu_s: {},
};
if (tab) {
  for (const name of (await page.getByRole("tab").allTextContents()).slice(1)) {
    result.tabs_s[name] = await timeClick(page.locator("[role=tab]", { hasText: name }));
  }
  await timeClick(page.locator("[role=tab]", { hasText: tab }));
  await zoom(tab);
}
if (tab === "Flame graph") {
  await timeClick(page.locator("label", { hasText: "Fold libraries" }));
  await timeClick(page.locator("label", { hasText: "Inverted" }));
  await zoom("inverted and unfolded");
}
console.log(JSON.stringify(result));
await browser.close();

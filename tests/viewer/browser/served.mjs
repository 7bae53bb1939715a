// The page as `heatline view` serves it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  copyFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { addressed, eventually, go, IN_CHROMIUM, isAt, reads, sample, travel, troubles, visit } from "./pages.mjs";

function heatline(t, ...words) {
  const options = { cwd: sample(""), env: { ...process.env, BROWSER: "echo" }, stdio: ["ignore", "pipe", "inherit"] };
  const child = spawn(process.env.PYTHON, ["-m", "heatline", ...words], options);
  t.after(() => child.kill());
  return child;
}

async function view(t, ...files) {
  const server = heatline(t, "view", ...files);
  // What the user's browser is given.
  for await (const line of createInterface(server.stdout)) {
    if (line.startsWith("file:")) {
      const page = await visit(line);
      await page.waitForURL(/^http:/);
      return { page, server };
    }
  }
}

/** Only Chromium can be made to drag real files. Firefox gets the event that a drop would give. */
async function drop(page, ...names) {
  if (!IN_CHROMIUM) {
    const files = names.map((name) => [name, [...readFileSync(sample(name))], statSync(sample(name)).mtimeMs]);
    return page.evaluate((contents) => {
      const dataTransfer = new DataTransfer();
      for (const [name, bytes, lastModified] of contents) {
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name, { lastModified }));
      }
      dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }, files);
  }
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files: names.map(sample), dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await browser.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  }
}

async function choose(page, button, name) {
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    page.getByRole("button", { name: button }).click(),
  ]);
  await chooser.setFiles(sample(name));
}

/** Chromium logs a request that fails. */
async function expectFailedRequests(page, pattern) {
  if (IN_CHROMIUM) await eventually(() => assert.match(troubles.join(), pattern));
  await page.close();
  troubles.push(...troubles.splice(0).filter((trouble) => !pattern.test(trouble)));
}

test("with no file, it takes what is dropped or chosen, and keeps that when another is refused", async (t) => {
  const { page } = await view(t);
  await reads(page.locator(".welcome"), /Drop a profile here/);
  await choose(page, "Choose files…", "before.heatline");
  await reads(page.locator(".narrative"), /6.0 s of CPU time/);
  await drop(page, "train.py");
  await reads(page.getByRole("alert"), /^train.py is /);
  await reads(page.locator(".narrative"), /6.0 s of CPU time/);
  await expectFailedRequests(page, /422/);
});

test("it takes a folder", { skip: !IN_CHROMIUM && "Firefox cannot be made to drag one" }, async (t) => {
  const { page } = await view(t);
  await reads(page.locator(".welcome"), /Drop a profile here/);
  mkdirSync(sample("capture/inner"), { recursive: true });
  copyFileSync(sample("trace.json"), sample("capture/inner/trace.json"));
  await drop(page, "capture");
  await reads(page.locator(".narrative"), /3 operations/);
});

test("another file can be opened, a reload keeps it, and Back returns to the first", async (t) => {
  const { page } = await view(t, "before.heatline");
  await go(page, "Functions");
  await addressed(page, /view=Functions/);
  await choose(page, "Open…", "after.heatline");
  await reads(page.locator(".narrative"), /12.2 s of CPU time/);
  await addressed(page, /^#opened=1$/);
  await page.reload();
  await reads(page.locator(".narrative"), /12.2 s of CPU time/);
  await travel(page, -1);
  await reads(page.getByRole("table", { name: "Functions" }), /search shop.py:1 4.0 s/);

  await page.evaluate(() => location.assign("#opened=77"));
  await reads(page.locator(".welcome"), /no longer has what was opened here/);
  await expectFailedRequests(page, /404/);
});

test("two profiles are named, put in the order in which they ran, and can be swapped", async (t) => {
  const { page } = await view(t);
  await reads(page.locator(".welcome"), /Drop a profile here/);
  await drop(page, "after.heatline", "before.heatline");
  const [banner, lines] = [page.locator(".banner"), page.getByRole("region", { name: "Lines that changed" })];
  await reads(banner, /^Before before.heatline shop.py.* After after.heatline shop.py.*2033.* Swap$/);
  await reads(lines, /4.0 s 12.0 s ▲/);
  await go(page, "Functions");
  await page.getByRole("button", { name: "Swap" }).click();
  await reads(page.getByRole("table", { name: "Functions" }), /search shop.py:1 4.0 s/);
  await addressed(page, /swapped=true/);
  await page.reload();
  await reads(banner, /^Before after.heatline .* After before.heatline/);
  await go(page, "Changes");
  await reads(lines, /12.0 s 4.0 s ▼/);

  for (const [name, changedAt] of Object.entries({ "a new.json": 2e9, "z old.json": 1e9 })) {
    copyFileSync(sample("py-spy.json"), sample(name));
    utimesSync(sample(name), changedAt, changedAt);
  }
  await drop(page, "a new.json", "z old.json");
  await reads(banner, /^Before z old.json program.py After a new.json program.py Swap$/);
  await isAt(page, "Changes");
});

test("it follows its file", async (t) => {
  copyFileSync(sample("before.heatline"), sample("followed.heatline"));
  const { page } = await view(t, "followed.heatline");
  await reads(page.locator(".narrative"), /6.0 s of CPU time/);
  copyFileSync(sample("after.heatline"), sample("next.heatline"));
  renameSync(sample("next.heatline"), sample("followed.heatline"));
  await reads(page.locator(".narrative"), /12.2 s of CPU time/);
  await page.close();
});

test("a live page says so when its server has gone", async (t) => {
  writeFileSync(sample("endless.py"), "while True: sum(range(10_000)); __import__('time').sleep(0.02)");
  rmSync(sample("endless.heatline"), { force: true });
  heatline(t, "run", "-q", "--profile-interval", "1", "-o", "endless.heatline", "endless.py");
  await eventually(() => statSync(sample("endless.heatline")));
  const { page, server } = await view(t, "endless.heatline");
  await reads(page.locator(".heading"), /running$/);
  server.kill();
  await once(server, "exit");
  await reads(page.locator(".heading"), /no longer updated$/);
  await reads(page.getByRole("tabpanel"), /The program had run for .* no longer updated, so it has no findings/);
  await expectFailedRequests(page, /net::ERR_/);
});

// The page inside an editor, and served by `heatline view`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { copyFileSync, mkdirSync, renameSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { drag, eventually, go, host, reads, sample, troubles, visit } from "./pages.mjs";

async function view(t, ...files) {
  const options = { cwd: sample(""), env: { ...process.env, BROWSER: "echo" }, stdio: ["ignore", "pipe", "inherit"] };
  const server = spawn(process.env.PYTHON, ["-m", "heatline", "view", ...files], options);
  t.after(() => server.kill());
  // What the user's browser is given.
  for await (const line of createInterface(server.stdout)) {
    if (line.startsWith("file:")) {
      const page = await visit(line);
      await page.waitForURL(/^http:/);
      return page;
    }
  }
}

async function drop(page, ...names) {
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files: names.map(sample), dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await browser.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  }
}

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

test("with no file, it takes what is dropped or chosen", async (t) => {
  const page = await view(t);
  await reads(page.locator(".welcome"), /Drop a profile here/);
  await page.locator("input[type=file]").setInputFiles(sample("before.heatline"));
  await reads(page.locator(".narrative"), /6.0 s of CPU time/);

  await drop(page, "train.py");
  await reads(page.getByRole("alert"), /^train.py is /);
  await eventually(() => assert.match(troubles.join(), /422/));
  troubles.length = 0;
  await reads(page.locator(".narrative"), /6.0 s of CPU time/);

  await drop(page, "after.heatline", "before.heatline");
  await reads(page.locator(".narrative"), /CPU time \+6.2 s/);
  mkdirSync(sample("capture/inner"), { recursive: true });
  copyFileSync(sample("trace.json"), sample("capture/inner/trace.json"));
  await drop(page, "capture");
  await reads(page.locator(".narrative"), /3 operations/);
});

test("it follows its file", async (t) => {
  copyFileSync(sample("before.heatline"), sample("followed.heatline"));
  const page = await view(t, "followed.heatline");
  await reads(page.locator(".narrative"), /6.0 s of CPU time/);
  copyFileSync(sample("after.heatline"), sample("next.heatline"));
  renameSync(sample("next.heatline"), sample("followed.heatline"));
  await reads(page.locator(".narrative"), /12.2 s of CPU time/);
  await page.close();
});

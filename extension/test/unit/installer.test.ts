/** The ways in which a set-up fails, with scripts in place of Python. The editor test does a real one. */
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { type TestContext, test } from "node:test";
import { choosePackage, Installer } from "../../src/installer";
import { folderWith } from "./folders";

function python({ version = "true", venv = 'mkdir -p "$5/bin" && cp "$0" "$5/bin/python"', pip = "true" }) {
  return `#!/bin/sh\ncase "$3" in\n*version_info*) ${version};;\nvenv) ${venv};;\npip) ${pip};;\nesac\n`;
}

function setUp(t: TestContext) {
  const root = folderWith(t, {
    "bundled/heatline-1.tar.gz": "one",
    good: python({}),
    old: python({ version: "false" }),
    noVenv: python({ venv: "false" }),
    offline: python({ pip: "echo 'ERROR: No matching distribution found for pygls' >&2; false" }),
  });
  const storage = path.join(root, "storage");
  const installer = new Installer(path.join(root, "bundled"), storage);
  const install = (names: string[], onStep = (_step: string) => {}, signal = new AbortController().signal) =>
    installer.install({ pythons: names.map((name) => path.join(root, name)), signal, onStep, onOutput: () => {} });
  return { root, storage, installer, install };
}

test("the wheel is for its own platform only", () => {
  const [wheel, source] = ["heatline-1-py3-none-manylinux_2_28_x86_64.whl", "heatline-1.tar.gz"];
  const pure = "heatline-1-py3-none-any.whl";
  assert.equal(choosePackage([pure, source, wheel], "linux", "x64"), wheel);
  assert.equal(choosePackage([pure, source, wheel], "linux", "arm64"), source);
  for (const platform of ["darwin", "win32", "alpine"]) {
    assert.equal(choosePackage([source, wheel, pure], platform, "x64"), pure);
  }
  assert.equal(choosePackage([source, wheel], "darwin", "x64"), source);
});

test("a set-up passes over unfit Pythons, and is reused until the bundle changes", async (t) => {
  const { root, installer, install } = setUp(t);
  assert.equal(await installer.findInstalled(), undefined);
  const installed = await install(["missing", "old", "noVenv", "good"]);
  assert.equal(await installer.findInstalled(), installed);
  writeFileSync(path.join(root, "bundled/heatline-1.tar.gz"), "two");
  assert.equal(await installer.findInstalled(), undefined);
});

test("each failure names its cause and leaves nothing behind", async (t) => {
  const { storage, install } = setUp(t);
  await assert.rejects(install(["missing", "old"]), /No Python 3\.10 or newer/);
  await assert.rejects(install(["old", "noVenv"]), /venv module is missing in .*noVenv/);
  await assert.rejects(install(["offline"]), /No matching distribution found for pygls.*package index/);
  const controller = new AbortController();
  const cancel = (step: string) => step.includes("packages") && controller.abort(new Error("cancelled"));
  await assert.rejects(install(["good"], cancel, controller.signal), /cancelled/);
  assert.deepEqual(readdirSync(storage), []);
});

test("an unfinished or broken environment is not used", async (t) => {
  const { installer, install } = setUp(t);
  const unfinished = await install(["good"]);
  rmSync(path.join(unfinished, "../../ready"));
  writeFileSync(await install(["good"]), "#!/bin/sh\nexit 127\n");
  assert.equal(await installer.findInstalled(), undefined);
});

test("set-ups at the same time leave each other alone, and remove only what is long unused", async (t) => {
  const { storage, installer, install } = setUp(t);
  mkdirSync(path.join(storage, "ancient"), { recursive: true });
  utimesSync(path.join(storage, "ancient"), 1, 1);
  const both = await Promise.all([install(["good"]), install(["good"])]);
  assert.deepEqual([...both, path.join(storage, "ancient")].map(existsSync), [true, true, false]);
  assert.ok(both.includes((await installer.findInstalled()) ?? ""));
});

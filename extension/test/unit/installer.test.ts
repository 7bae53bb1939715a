/** The ways in which a set-up fails, with scripts in place of Python. The editor test does a real one. */
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { type TestContext, test } from "node:test";
import { choosePackage, Installer } from "../../src/installer";
import { folderWith } from "./folders";
import { onPosix, quietWork } from "./systems";

const says = (isRecentEnough: boolean) =>
  `echo '${JSON.stringify({ executable: "", isRecentEnough, platform: "linux-x86_64", libc: "glibc" })}'`;

function python({ version = says(true), venv = 'mkdir -p "$5/bin" && cp "$0" "$5/bin/python"', pip = "true" }) {
  return `#!/bin/sh\ncase "$3" in\n*version_info*) ${version};;\nvenv) ${venv};;\npip) ${pip};;\nesac\n`;
}

function setUp(t: TestContext) {
  const root = folderWith(t, {
    "bundled/heatline-1.tar.gz": "one",
    good: python({}),
    old: python({ version: says(false) }),
    noVenv: python({ venv: "false" }),
    offline: python({ pip: "echo 'ERROR: No matching distribution found for pygls' >&2; false" }),
  });
  const storage = path.join(root, "storage");
  const installer = new Installer(path.join(root, "bundled"), storage);
  const install = (names: string[], onStep = (_step: string) => {}, signal = new AbortController().signal) =>
    installer.install(
      names.map((name) => path.join(root, name)),
      { signal, onStep, onOutput: () => {} },
    );
  return { root, storage, installer, install };
}

test("each interpreter gets the wheel of its own platform, or else what can be built or needs no building", () => {
  const wheel = (tag: string) => `heatline-1-py3-none-${tag}.whl`;
  const source = "heatline-1.tar.gz";
  const tags = ["any", "macosx_11_0_universal2", "manylinux_2_28_aarch64", "manylinux_2_28_x86_64", "win_amd64"];
  const choose = (platform: string, libc = "", files = [source, ...tags.map(wheel)]) =>
    choosePackage(files, { platform, libc });
  assert.equal(choose("linux-x86_64", "glibc"), wheel("manylinux_2_28_x86_64"));
  assert.equal(choose("linux-aarch64", "glibc"), wheel("manylinux_2_28_aarch64"));
  assert.equal(choose("linux-ppc64le", "glibc"), source);
  assert.equal(choose("linux-x86_64", "musl"), wheel("any"));
  assert.equal(choose("win-amd64"), wheel("win_amd64"));
  assert.equal(choose("win-arm64"), wheel("any"));
  assert.equal(choose("win32"), undefined);
  for (const platform of ["macosx-11.0-arm64", "macosx-10.9-x86_64", "macosx-10.13-universal2"]) {
    assert.equal(choose(platform), wheel("macosx_11_0_universal2"));
    assert.equal(choose(platform, "", [source, wheel("manylinux_2_28_x86_64")]), source);
  }
  assert.equal(choose("win-arm64", "", [wheel("win_amd64")]), undefined);
});

test("a set-up passes over unfit Pythons, and is reused until the bundle changes", onPosix, async (t) => {
  const { root, installer, install } = setUp(t);
  assert.equal(await installer.findInstalled(), undefined);
  const installed = await install(["missing", "old", "noVenv", "good"]);
  assert.equal(await installer.findInstalled(), installed);
  writeFileSync(path.join(root, "bundled/heatline-1.tar.gz"), "two");
  assert.equal(await installer.findInstalled(), undefined);
});

test("each failure names its cause and leaves nothing behind", onPosix, async (t) => {
  const { storage, install } = setUp(t);
  await assert.rejects(install(["missing", "old"]), /No 64-bit Python 3\.10 or newer/);
  await assert.rejects(install(["old", "noVenv"]), /noVenv could not make a virtual environment/);
  await assert.rejects(install(["offline"]), /No matching distribution found for pygls.*package index/);
  const controller = new AbortController();
  const cancel = (step: string) => step.includes("packages") && controller.abort(new Error("cancelled"));
  await assert.rejects(install(["good"], cancel, controller.signal), /cancelled/);
  assert.deepEqual(readdirSync(storage), []);
});

test("an unfinished or broken environment is not used", onPosix, async (t) => {
  const { installer, install } = setUp(t);
  const unfinished = await install(["good"]);
  rmSync(path.join(unfinished, "../../ready"));
  writeFileSync(await install(["good"]), "#!/bin/sh\nexit 127\n");
  assert.equal(await installer.findInstalled(), undefined);
});

test("set-ups at the same time leave each other alone, and remove only what is long unused", onPosix, async (t) => {
  const { storage, installer, install } = setUp(t);
  mkdirSync(path.join(storage, "ancient"), { recursive: true });
  utimesSync(path.join(storage, "ancient"), 1, 1);
  const both = await Promise.all([install(["good"]), install(["good"])]);
  assert.deepEqual([...both, path.join(storage, "ancient")].map(existsSync), [true, true, false]);
  assert.ok(both.includes((await installer.findInstalled()) ?? ""));
});

test("a Python is asked for only when the earlier ones are unfit", onPosix, async (t) => {
  const { root, installer } = setUp(t);
  let asked = 0;
  async function* pythons(first: string) {
    yield path.join(root, first);
    asked++;
    yield path.join(root, "good");
  }
  await installer.install(pythons("good"), quietWork());
  assert.equal(asked, 0);
  await installer.install(pythons("noVenv"), quietWork());
  assert.equal(asked, 1);
});

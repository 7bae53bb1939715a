/** What only Windows can show. These need a real Python on PATH. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import * as path from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { afterRename } from "../../src/history";
import { Installer } from "../../src/installer";
import { findInterpreter, pythonsOnPath } from "../../src/interpreter";
import { isSamePath } from "../../src/paths";
import { run, windowsProgram } from "../../src/processes";
import { folderWith } from "./folders";
import { quietWork } from "./systems";

const onWindows = { skip: process.platform !== "win32" && "it is about Windows" };
const python = () => pythonsOnPath(process.env)[0] ?? assert.fail("there is no Python on PATH");

async function until(condition: () => boolean): Promise<void> {
  for (const deadline = Date.now() + 60_000; !condition(); await setTimeout(50)) {
    assert.ok(Date.now() < deadline, `never true: ${condition}`);
  }
}

/** A bundle whose wheel has an empty package, and so needs no package index. */
function installerIn(t: TestContext) {
  const root = folderWith(t, {
    "wheel/heatline/__init__.py": "",
    "wheel/heatline-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: heatline\nVersion: 1\nProvides-Extra: all\n",
    "wheel/heatline-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-win_amd64\n",
    "wheel/heatline-1.dist-info/RECORD": "",
    "bundled/heatline-1-py3-none-any.whl": "not this one",
  });
  const zip = [
    "-m",
    "zipfile",
    "-c",
    "../bundled/heatline-1-py3-none-win_amd64.whl",
    "heatline",
    "heatline-1.dist-info",
  ];
  execFileSync(python(), zip, { cwd: path.join(root, "wheel") });
  const storage = path.join(root, "storage");
  return { storage, installer: new Installer(path.join(root, "bundled"), storage) };
}

test("a drive's letter, case and the kind of slash do not tell paths apart", onWindows, () => {
  assert.ok(isSamePath("C:/Work/a b/p.heatline", "c:\\work\\a b\\p.heatline"));
  assert.ok(!isSamePath("C:/p.heatline", "d:\\p.heatline"));
  const target = { kind: "script", root: "c:\\w", file: "c:\\w\\old\\a.py", argumentLine: "" } as const;
  assert.equal(afterRename(target, "C:/w/old", "c:\\w\\new").file, "c:\\w\\new\\a.py");
  assert.equal(afterRename(target, "D:/w/old", "d:\\w\\new"), target);
});

test("a python.exe that does not work is passed over, in a Path with quotes", onWindows, async (t) => {
  const root = folderWith(t, { "WindowsApps/python.exe": "", "WindowsApps/py.exe": "" });
  const env = { Path: `${root}\\WindowsApps;"${path.dirname(python())}"` };
  const found = await findInterpreter({ selected: async () => undefined, root, env });
  assert.ok(isSamePath(found.executable, python()), found.executable);
});

test("a variable is replaced or taken away, however it is spelled", onWindows, async () => {
  const show = "import os; print(os.environ['PATH'].split(';')[-1], 'COMSPEC' in os.environ)";
  const env = { path: `${process.env.PATH};c:\\mine`, comSpec: undefined };
  assert.equal((await run(python(), ["-c", show], undefined, { env })).output, "c:\\mine False");
});

test("cancelling ends a program's children too", { ...onWindows, timeout: 45_000 }, async (t) => {
  if (!/\/t\b/i.test((await run(windowsProgram("taskkill"), ["/?"])).output)) {
    return t.skip("this taskkill cannot end a tree, as Wine's cannot");
  }
  const note = path.join(folderWith(t), "pid");
  const parent = `import pathlib, subprocess, sys, time
child = subprocess.Popen([sys._base_executable, "-c", "import time; time.sleep(120)"], stdout=-3, stderr=-3)
pathlib.Path(sys.argv[1]).write_text(str(child.pid)); time.sleep(120)`;
  const controller = new AbortController();
  const running = run(python(), ["-c", parent, note], quietWork(controller.signal));
  await until(() => existsSync(note) && readFileSync(note).length > 0);
  controller.abort(new Error("cancelled"));
  await assert.rejects(running, /cancelled/);
  await until(() => {
    try {
      return !process.kill(Number(readFileSync(note, "utf8")), 0);
    } catch {
      return true;
    }
  });
});

test("a real set-up works in a folder with spaces, and clears away an old one", onWindows, async (t) => {
  const { storage, installer } = installerIn(t);
  mkdirSync(path.join(storage, "ancient"), { recursive: true });
  utimesSync(path.join(storage, "ancient"), 1e6, 1e6);
  const installed = await installer.install([path.join(storage, "missing.exe"), python()], quietWork());
  assert.match(installed, /\\Scripts\\python\.exe$/);
  assert.equal(await installer.findInstalled(), installed);
  assert.equal(readdirSync(storage).length, 1);
});

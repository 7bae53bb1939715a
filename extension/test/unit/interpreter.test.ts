import assert from "node:assert/strict";
import { rmSync, symlinkSync } from "node:fs";
import * as path from "node:path";
import { test } from "node:test";
import { findInterpreter, type InterpreterSources, type PythonApi, selectedInterpreter } from "../../src/interpreter";
import { folderWith } from "./folders";
import { onPosix, pretendSystem } from "./systems";

test("each source of an interpreter yields to the one before it", onPosix, async (t) => {
  pretendSystem(t, "linux");
  const root = folderWith(t, {
    ".venv/bin/python": "",
    ".pixi/envs/default/bin/python": "",
    "active/bin/python": "",
    "tools/python3": "",
  });
  const sources: InterpreterSources = {
    named: "custom/python",
    selected: async () => ({ executable: "/selected/python", source: "a test" }),
    root,
    env: { VIRTUAL_ENV: `${root}/active`, PATH: `tools:${root}/tools` },
  };
  const found = async () => (await findInterpreter(sources)).executable;

  assert.equal(await found(), `${root}/custom/python`);
  sources.named = undefined;
  assert.equal(await found(), "/selected/python");
  sources.selected = async () => undefined;
  assert.equal(await found(), `${root}/.venv/bin/python`);
  rmSync(`${root}/.venv`, { recursive: true });
  assert.equal(await found(), `${root}/.pixi/envs/default/bin/python`);
  rmSync(`${root}/.pixi`, { recursive: true });
  assert.equal(await found(), `${root}/active/bin/python`);
  sources.env.VIRTUAL_ENV = undefined;
  assert.equal(await found(), `${root}/tools/python3`);
  sources.env.PATH = "";
  await assert.rejects(found, /heatline\.python/);
  sources.lastResort = async () => "/fetched/python";
  assert.equal(await found(), "/fetched/python");
});

test("on Windows, conda's interpreter is in its prefix, and a virtual environment's in Scripts", async (t) => {
  pretendSystem(t, "win32");
  const root = folderWith(t, { "conda/python.exe": "", "active/Scripts/python.exe": "" });
  const find = async (env: Record<string, string>) =>
    (await findInterpreter({ selected: async () => undefined, root, env })).executable;
  assert.equal(await find({ CONDA_PREFIX: `${root}/conda` }), path.join(root, "conda/python.exe"));
  assert.equal(await find({ VIRTUAL_ENV: `${root}/active` }), path.join(root, "active/Scripts/python.exe"));
});

test(
  "the Store's offer of a Python is passed over, and the py launcher gives way to its Python",
  onPosix,
  async (t) => {
    pretendSystem(t, "win32");
    const root = folderWith(t, {
      "WindowsApps/python.exe": "#!/bin/sh\necho 'Python was not found' >&2; exit 49\n",
      "Windows/py.exe": `#!/bin/sh\n[ $PYTHON_MANAGER_AUTOMATIC_INSTALL = false ] && echo '{"executable": "real"}'\n`,
    });
    const env = { Path: `${root}/WindowsApps:${root}/Windows` };
    assert.equal((await findInterpreter({ selected: async () => undefined, root, env })).executable, "real");
  },
);

test("an environment whose interpreter is a broken link is not passed over", onPosix, async (t) => {
  const root = folderWith(t, { ".venv": "a file", "venv/bin/pip": "", "tools/python3": "" });
  symlinkSync(`${root}/gone`, `${root}/venv/bin/python`);
  const found = await findInterpreter({ selected: async () => undefined, root, env: { PATH: `${root}/tools` } });
  assert.equal(found.executable, `${root}/venv/bin/python`);
});

test("a setting may name a command or an environment's folder", onPosix, async (t) => {
  const root = folderWith(t, { "env311/bin/python": "", "tools/python3.12": "" });
  const find = async (named: string) =>
    (await findInterpreter({ named, selected: async () => undefined, root, env: { PATH: `${root}/tools` } }))
      .executable;
  assert.equal(await find("python3.12"), `${root}/tools/python3.12`);
  assert.equal(await find("env311"), `${root}/env311/bin/python`);
});

test("the Python extension's choice, which may be a folder, is resolved to an executable", async () => {
  const api: PythonApi<string> = {
    environments: {
      getActiveEnvironmentPath: (folder) => ({ path: `${folder}/env` }),
      resolveEnvironment: async (name) =>
        name === "/a/env" ? { executable: { uri: { fsPath: "/a/env/bin/python" } } } : undefined,
    },
  };
  assert.equal(await selectedInterpreter(api, "/a"), "/a/env/bin/python");
  assert.equal(await selectedInterpreter(api, "/b"), undefined);
});

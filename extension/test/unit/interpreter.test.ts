import assert from "node:assert/strict";
import { rmSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { findInterpreter, type InterpreterSources, type PythonApi, selectedInterpreter } from "../../src/interpreter";
import { folderWith } from "./folders";
import { pretendSystem } from "./systems";

test("each source of an interpreter yields to the one before it", async (t) => {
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
});

test("on Windows, conda's interpreter is in its prefix, and python comes before the Store's python3", async (t) => {
  pretendSystem(t, "win32");
  const root = folderWith(t, { "conda/python.exe": "", "store/python3.exe": "", "real/python.exe": "" });
  const find = async (env: Record<string, string>) =>
    (await findInterpreter({ selected: async () => undefined, root, env })).executable;
  assert.equal(await find({ CONDA_PREFIX: `${root}/conda` }), `${root}/conda/python.exe`);
  assert.equal(await find({ PATH: `${root}/store:${root}/real` }), `${root}/real/python.exe`);
});

test("an environment whose interpreter is a broken link is not passed over", async (t) => {
  const root = folderWith(t, { ".venv": "a file", "venv/bin/pip": "", "tools/python3": "" });
  symlinkSync(`${root}/gone`, `${root}/venv/bin/python`);
  const found = await findInterpreter({ selected: async () => undefined, root, env: { PATH: `${root}/tools` } });
  assert.equal(found.executable, `${root}/venv/bin/python`);
});

test("a setting may name a command or an environment's folder", async (t) => {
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
      resolveEnvironment: async (path) =>
        path === "/a/env" ? { executable: { uri: { fsPath: "/a/env/bin/python" } } } : undefined,
    },
  };
  assert.equal(await selectedInterpreter(api, "/a"), "/a/env/bin/python");
  assert.equal(await selectedInterpreter(api, "/b"), undefined);
});

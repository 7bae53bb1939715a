import assert from "node:assert/strict";
import * as path from "node:path";
import { test } from "node:test";
import { splitArguments } from "../../src/arguments";
import { History } from "../../src/history";
import { canProfile, fieldsLeftOut, type LaunchConfiguration, onThisSystem, variablesToAsk } from "../../src/launch";
import { buildRequest, describeTarget, pytest, type RunSettings, type Target } from "../../src/targets";
import { folderWith } from "./folders";
import { pretendSystem } from "./systems";

const DEFAULTS: RunSettings = {
  python: "",
  cwd: "${workspaceFolder}",
  envFile: "${workspaceFolder}/.env",
  cpuOnly: false,
  noGpu: false,
  startPaused: false,
  frameworkTrace: false,
  ray: false,
  variables: false,
  retainers: false,
  profileAll: false,
  profileOnly: [],
  profileExclude: [],
  launchConfigurations: [],
};
const LAUNCH = { name: "Train", type: "debugpy", request: "launch" };

function request(target: Target, settings: Partial<RunSettings> = {}, answers: Record<string, string> = {}) {
  const context = {
    workspaceFolder: target.root,
    file: target.file,
    home: "/home/u",
    env: { INHERITED: "yes" },
    answers,
    passwords: ["input:password"],
  };
  return buildRequest(target, { ...DEFAULTS, ...settings }, context);
}

function launch(root: string, fields: Partial<LaunchConfiguration>, answers: Record<string, string> = {}) {
  const target: Target = { kind: "launch", name: "Train", root, file: `${root}/src/open.py` };
  return request(target, { launchConfigurations: [onThisSystem({ ...LAUNCH, ...fields })] }, answers);
}

test("arguments are split as by a shell, and nothing is expanded", (t) => {
  pretendSystem(t, "linux");
  assert.deepEqual(splitArguments(`-n 3 "two words" '$HOME' *.csv a\\ b ""`), [
    ...["-n", "3", "two words", "$HOME", "*.csv", "a b", ""],
  ]);
  for (const line of ["> out.txt", "a | b", "$HOME", "a #b"]) {
    assert.throws(() => splitArguments(line), /no shell runs the program/);
  }
  assert.deepEqual(splitArguments(`--color=#fff "it's \\"#\\"" \\'`), ["--color=#fff", `it's "#"`, "'"]);
  assert.throws(() => splitArguments("it's open"), /' is not closed/);
});

test("on Windows a backslash belongs to its path", (t) => {
  pretendSystem(t, "win32");
  const words = splitArguments(String.raw`C:\new\a.csv "D:\my data\" \\host\share ^"`);
  assert.deepEqual(words, ["C:\\new\\a.csv", "D:\\my data\\", "\\\\host\\share", '"']);
});

test("a script runs in the workspace's root with its .env", async (t) => {
  const root = folderWith(t, {
    ".env": '# note\r\nexport A="one two"\r\nB=${A}:${INHERITED}\r\nPYTHONPATH=src:${PYTHONPATH}\r\nKEY=p$x${y}\r\n',
  });
  const made = await request({ kind: "script", root, file: `${root}/src/a.py`, argumentLine: "-n 3" });
  assert.deepEqual([made.script, made.args, made.cwd, made.python], [`${root}/src/a.py`, ["-n", "3"], root, undefined]);
  assert.deepEqual(made.env, { A: "one two", B: "one two:yes", PYTHONPATH: "src:", KEY: "p$x" });
});

test("settings choose the working directory and interpreter, and .env may be a folder", async (t) => {
  const root = folderWith(t, { ".env/bin/python": "" });
  const target: Target = { kind: "module", root, file: `${root}/src/a.py`, module: "pkg.main", argumentLine: "" };
  const made = await request(target, { cwd: "${fileDirname}", python: "${userHome}/python", cpuOnly: true });
  assert.deepEqual(
    [made.module, made.cwd, made.python, made.env, made.cpuOnly],
    ["pkg.main", path.join(root, "src"), "/home/u/python", {}, true],
  );
});

test("a launch configuration overrides the settings", async (t) => {
  const root = folderWith(t, { ".env": "A=default", "other.env": "A=file\nB=file" });
  const made = await launch(root, {
    program: "${file}",
    args: ["${relativeFile}", 3],
    cwd: "data",
    envFile: "other.env",
    env: { B: "${env:INHERITED}", C: null },
    python: "${command:python.interpreterPath}",
  });
  assert.deepEqual(
    [made.script, made.args, made.cwd, made.env, made.python],
    [
      `${root}/src/open.py`,
      [path.normalize("src/open.py"), "3"],
      path.join(root, "data"),
      { A: "file", B: "yes", C: null },
      undefined,
    ],
  );
});

test("a path with spaces stays one argument in a line of arguments", async (t) => {
  const root = folderWith(t);
  const made = await launch(root, { module: "train", args: "--data=${workspaceFolder}/x 2" });
  assert.deepEqual(made.args, [`--data=${root}/x`, "2"]);
});

test("a path may begin with ~", async (t) => {
  const root = folderWith(t);
  const made = await launch(root, { program: "~/a.py", cwd: "~", python: "~/env/bin/python", args: ["~x"] });
  assert.deepEqual(
    [made.script, made.cwd, made.python, made.args],
    ["/home/u/a.py", path.resolve(root, "/home/u"), "/home/u/env/bin/python", ["~x"]],
  );
});

test("the interpreter gets its options, and the system's own block counts over the rest", async (t) => {
  const fields = {
    program: "a.py",
    python: ["python3", "-u"],
    pythonArgs: ["-X", "dev"],
    args: ["general"],
    linux: { args: ["linux"] },
    osx: { args: ["osx"], pythonArgs: "-O -B" },
  };
  for (const [system, args, options] of [
    ["linux", "linux", ["-u", "-X", "dev"]],
    ["darwin", "osx", ["-u", "-O", "-B"]],
    ["win32", "general", ["-u", "-X", "dev"]],
  ] as const) {
    await t.test(system, async (t) => {
      pretendSystem(t, system);
      const made = await launch(folderWith(t), fields);
      assert.deepEqual([made.python, made.pythonArgs, made.args], ["python3", options, [args]]);
    });
  }
  assert.deepEqual(fieldsLeftOut({ ...LAUNCH, ...fields, preLaunchTask: "build", sudo: false }), ["preLaunchTask"]);
});

test("what is typed for a configuration's variables becomes its arguments", async (t) => {
  const answers = { "command:pickArgs": "-n 3 'two words'", "input:name": "Ada L" };
  const argumentsFor = async (args: string | string[]) =>
    (await launch(folderWith(t), { program: "a.py", args }, answers)).args;
  assert.deepEqual(await argumentsFor("${command:pickArgs}"), ["-n", "3", "two words"]);
  assert.deepEqual(await argumentsFor(["${command:pickArgs}", "${input:name}"]), ["-n", "3", "two words", "Ada L"]);
  assert.deepEqual(await argumentsFor("--name '${input:name}'"), ["--name", "Ada L"]);
  const configuration = { ...LAUNCH, args: "${command:pickArgs} ${file}", env: { A: "${input:name}${input:name}" } };
  assert.deepEqual(variablesToAsk(configuration), Object.keys(answers));
});

test("a password stays one argument, whatever is in it", async (t) => {
  const password = "it's $ecret > #1";
  const fields = { program: "a.py", args: "--pw ${input:password}" };
  assert.deepEqual((await launch(folderWith(t), fields, { "input:password": password })).args, ["--pw", password]);
});

test("what cannot be run is refused with its cause", async (t) => {
  const root = folderWith(t);
  await assert.rejects(launch(root, { program: "a.py", args: ["${input:size}"] }), /\$\{input:size\} has no value/);
  await assert.rejects(launch(root, { name: "Renamed", program: "a.py" }), /"Train" is no longer/);
  assert.equal(canProfile({ ...LAUNCH, request: "attach" }), false);
  assert.equal(canProfile({ ...LAUNCH, type: "node", program: "a.js" }), false);
});

function emptyHistory(): History {
  const stored = new Map<string, unknown>();
  return new History({
    get: <T>(key: string) => stored.get(key) as T,
    update: async (key, value) => void stored.set(key, value),
  });
}

test("the history holds each program once, the latest first, and is bounded", async () => {
  const history = emptyHistory();
  const target = (size: number): Target => ({ kind: "script", root: "/w", file: "/w/a.py", argumentLine: `${size}` });
  for (const size of [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 5]) {
    await history.add(target(size));
  }
  assert.deepEqual(history.targets, [5, 10, 9, 8, 7, 6, 4, 3, 2, 1].map(target));
});

test("the history knows a run's arguments, and follows a folder that is renamed", async () => {
  const history = emptyHistory();
  const local = path.normalize;
  const target = pytest(local("/w"), local("/w/tests/test_a.py"), local("/w/tests/test_a.py::test_it"));
  await history.add({ kind: "script", root: "/w", file: "/w/tests2/b.py", argumentLine: "" });
  await history.add(target);
  await history.noteRun({ runId: "", title: "", command: [], profilePath: "/w/p", argumentsId: "1f" }, target);
  assert.equal(history.argumentsOf("1f"), local("tests/test_a.py::test_it"));
  await history.followRename("/w/tests", "/w/checks");
  assert.deepEqual(
    history.targets.map(describeTarget),
    ["-m pytest checks/test_a.py::test_it", "tests2/b.py"].map(local),
  );
  assert.deepEqual(history.targetOf("/w/p"), history.targets[0]);
});

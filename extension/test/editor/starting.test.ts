/** Ways to start a run, with Microsoft's own Python extension, and what is said when one fails. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { after, before } from "node:test";
import { REPOSITORY } from "./codeServer";
import { SET_UP_PATIENCE_MS, Session, TAKES_LONG_STEPS, writeFiles } from "./session";
import type { Workbench } from "./workbench";

const EXTENSIONS = path.join(REPOSITORY, ".tools/python-extension/share/code-server/extensions");
const LAUNCH = { type: "debugpy", request: "launch", program: "${file}" };

const FILES = {
  "show.py": `import os, shutil, sys, time
time.sleep(0.4)
print("in", os.path.basename(sys.prefix), "with", "|".join(sys.argv[1:]), "debug", __debug__)
print(os.environ["PASS"], os.environ.get("WHERE"), shutil.which("sh") is not None)
`,
  "config.py": "import json\n\ndef load():\n    return json.loads('{')\n\nload()\n",
  "test_sizes.py": `import time
def test_small():
    time.sleep(0.3)
def test_large():
    time.sleep(0.9)
    assert 1 > 2
`,
  "dev.env": "PASS=abc#123\nPATH=/opt/nothing\n",
  ".vscode/settings.json": JSON.stringify({ "python.envFile": "${workspaceFolder}/dev.env" }),
  ".vscode/launch.json": JSON.stringify({
    configurations: [
      { ...LAUNCH, name: "Current File with Arguments", console: "integratedTerminal", args: "${command:pickArgs}" },
      { ...LAUNCH, name: "Sized", args: ["${input:size}"], pythonArgs: ["-O"], linux: { env: { WHERE: "linux" } } },
    ],
    inputs: [{ id: "size", type: "pickString", description: "How large?", options: ["small", "large"] }],
  }),
};

/** No registry but Microsoft's marketplace has the Python Environments extension, so this offers the call that is used. */
const ENVIRONMENTS_EXTENSION = {
  "package.json": JSON.stringify({
    name: "vscode-python-envs",
    publisher: "ms-python",
    version: "0.0.0",
    engines: { vscode: "^1.99.0" },
    main: "main.js",
    activationEvents: [],
    contributes: { configuration: { properties: { "python.useEnvironmentsExtension": { type: "boolean" } } } },
  }),
  "main.js": `exports.activate = () => ({
    getEnvironment: async (folder) => ({ execInfo: { run: { executable: folder.fsPath + "/../newer-env/bin/python" } } }),
  });`,
};

const session = new Session("project");
const { home, workspace, codeServer, longStep } = session;
const settings = { "security.workspace.trust.enabled": false, "python.languageServer": "None" };
let ui: Workbench;

async function runEnds(): Promise<void> {
  await ui.status("Stop profiling").waitFor({ state: "hidden" });
}

async function enterInterpreter(python: string): Promise<void> {
  await ui.pick("Enter interpreter path");
  await ui.page.getByPlaceholder("Enter path to a Python").fill(python);
  await ui.page.keyboard.press("Enter");
}

async function profileTest(index: number, output: string): Promise<void> {
  await ui.page.locator(".codelens-decoration a", { hasText: "Profile test" }).nth(index).click();
  await ui.terminalShows(output);
  await runEnds();
}

before(async () => {
  if (TAKES_LONG_STEPS) {
    writeFiles(workspace, FILES);
    const real = fs.readdirSync(EXTENSIONS).find((name) => name.startsWith("ms-python.python-"));
    assert.ok(real, `${EXTENSIONS} lacks the Python extension`);
    fs.cpSync(path.join(EXTENSIONS, real), path.join(home, "extensions", real), { recursive: true });
    writeFiles(path.join(home, "extensions/ms-python.vscode-python-envs-0.0.0"), ENVIRONMENTS_EXTENSION);
    for (const name of ["chosen-env", "newer-env"]) {
      execFileSync("python3", ["-m", "venv", "--without-pip", path.join(home, name)]);
    }
    codeServer.configure(settings);
    ui = await session.start({ width: 1400, height: 800 });
  }
});

after(() => session.end());

longStep("the program runs in the interpreter of the status bar, with the Python extension's .env", async () => {
  await ui.open("show.py");
  await ui.run("Python: Select Interpreter");
  await enterInterpreter(path.join(home, "chosen-env/bin/python"));
  await ui.status("chosen-env").waitFor();
  await ui.run("Heatline: Profile This File");
  await ui.status("Time").waitFor({ timeout: SET_UP_PATIENCE_MS });
  await ui.terminalShows("in chosen-env");
  await ui.terminalShows("abc#123 None True");
  await runEnds();
  await session.photograph("python extension");
});

longStep("the stock template asks for its arguments, and Repeat keeps them", async () => {
  await ui.run("Heatline: Profile…");
  await ui.pick("Current File with Arguments");
  await ui.answer("Arguments for", "-n 'two words'");
  await ui.terminalShows("with -n|two words");
  await runEnds();
  const program = path.join(workspace, "show.py");
  fs.writeFileSync(program, fs.readFileSync(program, "utf8").replace('"with"', '"again"'));
  await ui.page.keyboard.press("Control+Alt+Shift+p");
  await ui.terminalShows("again -n|two words");
  await runEnds();
});

longStep("a configuration's inputs, interpreter options and Linux block count", async () => {
  await ui.run("Heatline: Profile…");
  await ui.pick("Sized");
  await ui.pick("large");
  await ui.terminalShows("large debug False");
  await ui.terminalShows("abc#123 linux");
  await runEnds();
});

longStep("an error is named first, and its button goes to the user's line", async () => {
  await ui.open("config.py");
  await ui.run("Heatline: Profile This File");
  const message = ui.notification(/^JSONDecodeError in config\.py, line 4\./);
  await message.waitFor();
  await session.photograph("error");
  await message.getByRole("button", { name: "Go to Line" }).click();
  await ui.status("Ln 4,").waitFor();
});

longStep("a missing pytest is named, and its button chooses another interpreter", async () => {
  await ui.open("test_sizes.py");
  await profileTest(0, "No module named pytest");
  const message = ui.notification(/^This Python has no module pytest/);
  await message.waitFor();
  await session.photograph("missing pytest");
  await message.getByRole("button", { name: "Choose Interpreter" }).click();
  await enterInterpreter(path.join(REPOSITORY, ".venv/bin/python"));
  await ui.status(".venv").waitFor();
});

longStep("a test is compared only with itself, and the history shows each test and how it ended", async () => {
  await profileTest(0, "1 passed");
  await profileTest(1, "1 failed");
  await ui.notification(/^AssertionError in test_sizes\.py, line 6\./).waitFor();
  await ui.run("Heatline: Compare with Previous Run");
  const message = ui.notification("with the same arguments");
  await message.waitFor();
  await session.photograph("no earlier run");
  await message.getByRole("button", { name: "Compare with…" }).click();
  await ui.choice("test_sizes.py::test_small").getByText("finished").waitFor();
  assert.equal(await ui.choice("test_sizes.py::test_large").count(), 0);
  await ui.page.keyboard.press("Escape");
  await ui.run("Heatline: Open Earlier Run…");
  await ui.choice("test_sizes.py::test_large").getByText("AssertionError in test_sizes.py, line 6").waitFor();
  await ui.choice("show Sized: large").waitFor();
  await session.photograph("history");
  await ui.page.keyboard.press("Escape");
});

longStep("the Python Environments extension decides while it is on", async () => {
  await ui.open("show.py");
  await ui.run("Heatline: Profile This File");
  await ui.terminalShows("in .venv");
  await runEnds();
  // The style shows when VS Code has read the settings.
  codeServer.configure({ ...settings, "python.useEnvironmentsExtension": true, "heatline.heatmapStyle": "gutter" });
  await ui.expectLine("time.sleep", ({ gutterIcon }) => assert.ok(gutterIcon));
  await ui.run("Heatline: Repeat Last Profile");
  await ui.terminalShows("in newer-env");
});

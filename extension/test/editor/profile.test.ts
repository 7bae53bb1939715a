/** One user's session with the packaged extension in real VS Code. Each step starts where the last one ended. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { after, before } from "node:test";
import { REPOSITORY } from "./codeServer";
import { eventually } from "./eventually";
import { SERVERS, SET_UP_PATIENCE_MS, Session, writeFiles } from "./session";
import type { Workbench } from "./workbench";

const PYTHON_LINE = "checksum = (checksum";
const NATIVE_LINE = "ordered = sorted";
const WAITING_LINE = "time.sleep";
const MEMORY_LINE = "words = text.split";

const FILES = {
  "word_stats.py": fs.readFileSync(path.join(REPOSITORY, "examples/word_stats.py"), "utf8"),
  "问候 greet.py": `import os, sys
import helper
name = input("Name? ") if len(sys.argv) == 1 else "|".join(sys.argv[1:])
print("Hello", name, os.environ["GREETING"], "in", os.path.basename(sys.prefix))
helper.work()
`,
  "helper.py": `import time
def work():
    time.sleep(0.4)
`,
  "endless.py": `import os, time
while time.process_time() < 0.5: sum(range(100_000))
print(os.environ["GREETING"], flush=True)
time.sleep(600)
`,
  "stubborn.py": `import signal, time
signal.signal(signal.SIGINT, lambda *_: print("saving", flush=True))
while time.process_time() < 0.5: sum(range(100_000))
print("working", flush=True)
time.sleep(600)
`,
  "raises.py": "{}['no such key']\n",
  ".env": "GREETING=from-dotenv\n",
  ".vscode/launch.json": `{
    // A comment, as VS Code writes them.
    "configurations": [
      { "name": "Greet Grace", "type": "debugpy", "request": "launch", "program": "问候 greet.py",
        "args": ["Grace"], "env": { "GREETING": "from-launch" } },
    ]
  }`,
};

/** It offers the calls that are used, and starts at once. `starting.test.ts` has the real one. */
const PYTHON_EXTENSION = {
  "package.json": JSON.stringify({
    name: "python",
    publisher: "ms-python",
    version: "0.0.0",
    engines: { vscode: "^1.99.0" },
    main: "main.js",
    activationEvents: [],
  }),
  "main.js": `exports.activate = () => ({ environments: {
    getActiveEnvironmentPath: (folder) => ({ path: require("path").join(folder.fsPath, "../selected-env") }),
    resolveEnvironment: async (path) => ({ executable: { uri: require("vscode").Uri.file(path + "/bin/python") } }),
  } });`,
};

const session = new Session("my 项目");
const { home, workspace, codeServer, step, longStep } = session;
let ui: Workbench;

async function runEnds(headline: string): Promise<void> {
  await ui.page.locator(".tree-explorer-viewlet-tree-view .message", { hasText: headline }).waitFor();
  await ui.status("Stop profiling").waitFor({ state: "hidden" });
}

async function startEndless(): Promise<void> {
  await ui.run("Heatline: Clear Profile");
  await ui.expectLine("while time", ({ label }) => assert.ok(!label));
  const word = `worked-${Date.now()}`;
  fs.writeFileSync(path.join(workspace, ".env"), `GREETING=${word}`);
  await ui.run("Heatline: Profile This File");
  await ui.terminalShows(word);
}

async function endlessIsProfiled(): Promise<void> {
  await ui.expectLine("while time", ({ label }) => assert.match(label ?? "", /s native/));
  await runEnds("endless.py");
}

before(async () => {
  fs.rmSync(SERVERS, { recursive: true, force: true });
  writeFiles(workspace, FILES);
  writeFiles(path.join(home, "extensions/ms-python.python-0.0.0"), PYTHON_EXTENSION);
  execFileSync("python3", ["-m", "venv", "--without-pip", path.join(home, "selected-env")]);
  ui = await session.start();
});

after(() => session.end());

step("in an untrusted workspace nothing runs or is installed", async () => {
  await ui.status("Restricted Mode").waitFor();
  await ui.open("word_stats.py");
  await ui.run("Heatline: Profile This File");
  await ui.notification("untrusted workspace").getByRole("button", { name: "Manage Workspace Trust" }).click();
  await ui.page
    .getByRole("button", { name: /^Trust/ })
    .first()
    .click();
  await ui.status("Restricted Mode").waitFor({ state: "hidden" });
  await ui.page.keyboard.press("Escape");
  await ui.open("word_stats.py");
  assert.deepEqual(fs.readdirSync(path.join(codeServer.storage, "server")), []);
  assert.ok(!fs.existsSync(path.join(workspace, ".heatline")));
});

step("the run button sets up the server, and puts heat, figures and lenses on the right lines", async () => {
  await ui.page.locator(".editor-actions").getByRole("button", { name: "Profile This File" }).click();
  await ui.notification("Setting up Heatline").waitFor();
  await ui.expectLine(
    PYTHON_LINE,
    ({ label, bar }) => {
      assert.match(label ?? "", /^>?\d+% · [\d.]+ m?s Python/);
      assert.equal(bar?.style, "solid");
    },
    SET_UP_PATIENCE_MS,
  );
  await ui.status("Stop profiling").waitFor({ state: "hidden" });
  await ui.expectLine(NATIVE_LINE, ({ label }) => assert.match(label ?? "", /s native/));
  await ui.expectLine(WAITING_LINE, ({ label }) => assert.match(label ?? "", /s waiting/));
  await ui.expectLine(MEMORY_LINE, ({ label }) => assert.match(label ?? "", /\d\d MB( peak)?$/));
  await ui.expectLine("def main", ({ lens }) => assert.match(lens ?? "", /^>?\d+% of the time · .* · peak \d+ MB$/));
  await ui.expectLine("for byte in", ({ lens }) => assert.match(lens ?? "", /^loop: >?\d+%/));
  await ui.expectLine("return vowels", ({ label, bar, lens }) => assert.ok(!label && !bar && !lens));
  await ui.terminalShows("800,000 words");
});

step("a hover gives the breakdown and the library calls", async () => {
  await ui.clickLine("yield");
  await ui.run("Show or Focus Hover");
  await ui.page
    .locator(".monaco-hover", { hasText: /CPU time.*Python.*Peak memory.*Library call.*Random\.choices/s })
    .waitFor();
  await ui.page.keyboard.press("Escape");
});

step("figures follow their lines, and an edited line is stale until undone", async () => {
  const before = await ui.expectLine(PYTHON_LINE, () => {});
  await ui.clickLine("import random");
  await ui.page.keyboard.press("Home");
  await ui.page.keyboard.type("# one\n# two\n");
  await ui.expectLine(PYTHON_LINE, (line) => assert.deepEqual(line, { ...before, number: before.number + 2 }));
  await ui.expectLine("def main", ({ lens }) => assert.match(lens ?? "", /MB$/));

  await ui.clickLine(PYTHON_LINE);
  await ui.page.keyboard.press("End");
  await ui.page.keyboard.type("7");
  await ui.expectLine(PYTHON_LINE, ({ label, bar }) => {
    assert.deepEqual([label, bar?.style], [`edited, was ${before.label}`, "dotted"]);
  });
  await ui.expectLine("def main", ({ lens }) => assert.match(lens ?? "", /edited since the profile$/));
  await ui.page.keyboard.press("Control+z");
  await ui.expectLine(PYTHON_LINE, ({ label, bar }) => assert.deepEqual([label, bar], [before.label, before.bar]));
  await ui.page.keyboard.press("Control+s");
});

step("a click sets a breakpoint on a hot line, and a setting moves the heat to the gutter", async () => {
  await ui.clickBreakpointMargin(PYTHON_LINE);
  await ui.expectLine(PYTHON_LINE, ({ breakpoint }) => assert.ok(breakpoint));
  fs.writeFileSync(path.join(workspace, ".vscode/settings.json"), '{ "heatline.heatmapStyle": "gutter" }');
  await ui.expectLine(NATIVE_LINE, ({ gutterIcon, bar }) => assert.ok(gutterIcon && !bar));
  fs.writeFileSync(path.join(workspace, ".vscode/settings.json"), "{}");
  await ui.expectLine(NATIVE_LINE, ({ gutterIcon, bar }) => assert.ok(bar && !gutterIcon));
});

step("the status bar switches the metric, and the tree and Next Hot Line follow it", async () => {
  await ui.status("Time").click();
  await ui.pick("Peak memory");
  const hottest = await ui.expectLine(MEMORY_LINE, ({ label }) => assert.match(label ?? "", /^>?\d+% · \d+ MB peak$/));
  await ui.expectLine(WAITING_LINE, ({ label, bar }) => assert.ok(!label && !bar));
  await ui.clickLine("import zlib");
  await ui.run("Heatline: Go to Next Hot Line");
  await ui.status(`Ln ${hottest.number},`).waitFor();

  await ui.page.locator(".activitybar").getByRole("tab", { name: "Heatline" }).click();
  await ui.treeRow(new RegExp(`${NATIVE_LINE}.*word_stats.py:${hottest.number + 1}`)).click();
  await ui.status(`Ln ${hottest.number + 1},`).waitFor();
});

longStep("the profile and the metric return after a restart", async () => {
  // VS Code writes an extension's state to the browser's storage lazily, and at the latest when it reloads itself.
  await Promise.all([ui.page.waitForEvent("load"), ui.run("Developer: Reload Window")]);
  await ui.expectLine(MEMORY_LINE, ({ label }) => assert.match(label ?? "", /MB peak$/));
  assert.equal(fs.readdirSync(path.join(codeServer.storage, "server")).length, 1);
});

step(
  "the key runs a program with its terminal, .env and selected interpreter; imported files get figures",
  async () => {
    await ui.status("Peak memory").click();
    await ui.pick("waiting that held the program up");
    await ui.open("问候 greet.py");
    await ui.clickLine("import helper");
    await ui.page.keyboard.press("Control+Alt+p");
    await ui.terminalShows("Name?");
    await ui.page.keyboard.type("Ada\n");
    await ui.terminalShows("Hello Ada from-dotenv in selected-env");
    await runEnds("greet.py");
    // The terminal has the focus, and passes this key on.
    await ui.page.keyboard.press("Control+Alt+h");
    await ui.page.locator(".editor-instance .monaco-editor.focused").waitFor();
    await ui.open("helper.py");
    await ui.expectLine("time.sleep", ({ label }) => assert.match(label ?? "", /s waiting/));
  },
);

step("the list of hot spots follows a file that is edited and closed, renamed, deleted and brought back", async () => {
  const [helper, moved] = [path.join(workspace, "helper.py"), path.join(workspace, "moved.py")];
  await ui.clickLine("import time");
  await ui.page.keyboard.press("Home");
  await ui.page.keyboard.type("# one\n# two\n");
  await ui.page.keyboard.press("Control+s");
  await ui.page.locator(".tab.active.dirty").waitFor({ state: "hidden" });
  await ui.run("View: Close All Editors");
  await ui.treeRow(/time\.sleep.*helper\.py:5$/).waitFor();

  fs.renameSync(helper, moved);
  await ui.treeRow(/time\.sleep.*moved\.py:5$/).click();
  await ui.expectLine("time.sleep", ({ label }) => assert.match(label ?? "", /s waiting/));
  await ui.run("View: Close All Editors");
  const text = fs.readFileSync(moved);
  fs.rmSync(moved);
  await ui.treeRow(/time\.sleep.*moved\.py:3 \(file deleted\)/).waitFor();
  await ui.treeRow(/^File deleted: moved\.py/).waitFor();
  await session.photograph("deleted");
  fs.writeFileSync(helper, text);
  await ui.treeRow(/time\.sleep.*helper\.py:5$/).waitFor();
});

longStep(
  "a script that is renamed, in the Explorer or outside, keeps its figures, and is the one that Repeat runs",
  async () => {
    const rename = async (from: string, to: string) => {
      await ui.open(from);
      await ui.run("File: Reveal Active File in Explorer View");
      await ui.page.locator(".explorer-folders-view .monaco-list:focus .focused", { hasText: from }).waitFor();
      await ui.page.keyboard.press("F2");
      await ui.page.locator(".explorer-item input").fill(to);
      await ui.page.keyboard.press("Enter");
      await ui.page.locator(".tab.active", { hasText: to }).waitFor();
    };
    await rename("问候 greet.py", "hello.py");
    await ui.expectLine("input(", ({ label }) => assert.match(label ?? "", /s waiting/));
    await ui.run("Heatline: Repeat Last Profile");
    await eventually(async () => assert.match(await ui.terminalText(), /^Name\?\s*$/));
    await ui.page.keyboard.type("Bo\n");
    await ui.terminalShows("Hello Bo");
    await ui.status("Stop profiling").waitFor({ state: "hidden" });
    await ui.run("View: Close All Editors");
    fs.renameSync(path.join(workspace, "hello.py"), path.join(workspace, "问候 greet.py"));
    await ui.page.locator(".activitybar").getByRole("tab", { name: "Heatline" }).click();
    await ui.treeRow(/input\(.*greet\.py/).waitFor();
    await ui.run("Heatline: Repeat Last Profile");
    await eventually(async () => assert.match(await ui.terminalText(), /^Name\?\s*$/));
    await ui.page.keyboard.type("Cy\n");
    await ui.terminalShows("Hello Cy");
    await runEnds("greet.py");
  },
);

longStep("Profile… takes arguments, and Repeat saves the edited file and runs the other one", async () => {
  await ui.open("问候 greet.py");
  await ui.run("Heatline: Profile…");
  await ui.pick("This file with arguments");
  await ui.answer("Arguments for", "'two words' '${file}'");
  await ui.terminalShows("Hello two words|${file} from-dotenv");
  await ui.status("Stop profiling").waitFor({ state: "hidden" });

  await ui.open("helper.py");
  await ui.clickLine("time.sleep");
  await ui.page.keyboard.press("End");
  await ui.page.keyboard.type("; print('repeated')");
  await ui.expectLine("time.sleep", ({ label }) => assert.match(label ?? "", /^edited/));
  await ui.run("Heatline: Repeat Last Profile");
  await ui.terminalShows("repeated");
  await ui.terminalShows("Hello two words");
  await ui.expectLine("time.sleep", ({ label }) => assert.match(label ?? "", /^>?\d+%/));
  await ui.status("Stop profiling").waitFor({ state: "hidden" });
});

longStep("Profile… runs a module and a launch configuration", async () => {
  await ui.run("Heatline: Profile…");
  await ui.pick("A module");
  await ui.answer("Module to run", "calendar");
  await ui.answer("Arguments for", "1999 12");
  await ui.terminalShows("December 1999");
  await runEnds("-m calendar");

  await ui.run("Heatline: Profile…");
  await ui.pick("Greet Grace");
  await ui.terminalShows("Hello Grace from-launch");
  await runEnds("greet.py");
});

step("Stop gives the profile so far", async () => {
  await ui.open("endless.py");
  await startEndless();
  await ui.status("Profiling endless.py").waitFor();
  await ui.status("Stop profiling").click();
  await endlessIsProfiled();
});

longStep("so do Ctrl-C and closing the terminal", async () => {
  await startEndless();
  await ui.page.keyboard.press("Control+c");
  await endlessIsProfiled();

  await startEndless();
  await ui.run("Terminal: Kill the Active Terminal Instance");
  await endlessIsProfiled();
});

longStep("a program that goes on after Stop is killed only when the user says so", async () => {
  await ui.open("stubborn.py");
  await ui.run("Heatline: Profile This File");
  await ui.terminalShows("working");
  await ui.status("Stop profiling").click();
  await ui.terminalShows("saving");
  await ui.notification("may be saving its work").waitFor();
  await ui.status("Kill program").waitFor();
  await session.photograph("kill");
  await ui.notification("may be saving its work").getByRole("button", { name: "Kill It" }).click();
  await ui.notification("You killed the program").waitFor();
  await runEnds("stubborn.py");
});

longStep("a program that raises is named, and its traceback stays readable", async () => {
  await ui.open("raises.py");
  await ui.run("Heatline: Profile This File");
  await ui.notification("KeyError").waitFor();
  await runEnds("raises.py");
  await ui.terminalShows("KeyError: 'no such key'");
});

step("Open Profile… shows an earlier profile, and Clear removes it", async () => {
  await ui.open("word_stats.py");
  await ui.run("Heatline: Open Profile…");
  await ui.pick("word_stats.heatline");
  await ui.expectLine(PYTHON_LINE, ({ label }) => assert.match(label ?? "", /s Python/));

  await ui.run("Heatline: Clear Profile");
  await eventually(async () => {
    const marked = (await ui.lines()).filter(({ label, bar, lens }) => label || bar || lens);
    assert.deepEqual(marked, []);
  });
  await ui.status("Time").waitFor({ state: "hidden" });
});

longStep("a file is profiled in a window without a folder", async () => {
  const file = `vscode-remote://${new URL(session.address).host}${encodeURI(path.join(workspace, "word_stats.py"))}`;
  await ui.page.goto(`${session.address}/?ew=true&payload=${encodeURIComponent(JSON.stringify([["openFile", file]]))}`);
  await ui.expectLine(PYTHON_LINE, ({ label }) => assert.ok(!label));
  await ui.run("Heatline: Profile This File");
  await ui.expectLine(PYTHON_LINE, ({ label }) => assert.match(label ?? "", /s Python/));
  await ui.status("Stop profiling").waitFor({ state: "hidden" });
  await ui.run("Heatline: Clear Profile");
  await ui.expectLine(PYTHON_LINE, ({ label }) => assert.ok(!label));
  await ui.run("Heatline: Repeat Last Profile");
  await ui.expectLine(PYTHON_LINE, ({ label }) => assert.match(label ?? "", /s Python/));
  await ui.status("Stop profiling").waitFor({ state: "hidden" });
});

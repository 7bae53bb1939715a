/** The first use on a machine that has no Python. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { after, before } from "node:test";
import { mirrorOf, TOOLS, UV_FOLDER } from "../uvMirror";
import { SET_UP_PATIENCE_MS, Session, TAKES_LONG_STEPS, writeFiles } from "./session";
import type { Workbench } from "./workbench";

const QUESTION = "found no Python that it can use";
const PROGRAM = "import sys\nsum(range(20_000_000))\nprint('in', sys.prefix.split('/')[-1][:12])\n";

const session = new Session("project");
const { home, workspace, codeServer, longStep } = session;
let ui: Workbench;

/** Links to the system's commands, but for its Pythons. */
function commandsWithoutPython(): string {
  const folder = path.join(home, "bin");
  fs.mkdirSync(folder);
  for (const name of fs.readdirSync("/usr/bin").filter((each) => !each.startsWith("python"))) {
    fs.symlinkSync(path.join("/usr/bin", name), path.join(folder, name));
  }
  return folder;
}

before(async () => {
  if (TAKES_LONG_STEPS) {
    writeFiles(workspace, { "work.py": PROGRAM });
    codeServer.configure({ "security.workspace.trust.enabled": false });
    codeServer.limitPath([UV_FOLDER, commandsWithoutPython()], mirrorOf(path.join(TOOLS, "python/3.13"), home));
    ui = await session.start({ width: 1400, height: 800 }, { sharesServer: false });
  }
});

after(() => session.end());

longStep("nothing is fetched without the user's consent", async () => {
  await ui.open("work.py");
  await ui.run("Heatline: Profile This File");
  await ui.dialog(QUESTION).waitFor();
  await session.photograph("no python");
  await ui.dialog(QUESTION).getByRole("button", { name: "Cancel" }).click();
  await ui.notification("No Python was found").waitFor();
  assert.deepEqual(fs.readdirSync(codeServer.storage), []);
});

longStep("with it, one fetched Python serves the server and the program", async () => {
  await ui.run("Heatline: Profile This File");
  await ui.dialog(QUESTION).getByRole("button", { name: "Download Python" }).click();
  await ui.status("Time").waitFor({ timeout: SET_UP_PATIENCE_MS });
  await ui.terminalShows("in cpython-3.13");
});

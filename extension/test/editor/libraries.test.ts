/** In real VS Code, a run whose cost is in a library and in its import says so, and leads there. */
import assert from "node:assert/strict";
import * as path from "node:path";
import { after, before } from "node:test";
import { REPOSITORY } from "./codeServer";
import { eventually } from "./eventually";
import { SET_UP_PATIENCE_MS, Session, TAKES_LONG_STEPS, writeFiles } from "./session";
import type { Workbench } from "./workbench";

const LIBRARY = `import time

def encode():
    end = time.thread_time() + 2
    while time.thread_time() < end:
        sum(range(1000))

def load():
    return bytearray(b"x") * (200 << 20)

def serve():
    load()
    encode()

while time.process_time() < 0.8:
    sum(range(1000))
`;
const PROGRAM = `import atexit, sys
sys.path.append(sys.path[0] + "/env/site-packages")
import server

atexit.register(server.serve)
`;

const session = new Session("libraries");
const { workspace, longStep } = session;
let ui: Workbench;

const entry = (text: RegExp) => ui.page.locator(".monaco-list-row", { hasText: text });

before(async () => {
  if (TAKES_LONG_STEPS) {
    writeFiles(workspace, { "app.py": PROGRAM, "env/site-packages/server.py": LIBRARY });
    session.codeServer.configure({
      "security.workspace.trust.enabled": false,
      "heatline.python": path.join(REPOSITORY, ".venv/bin/python"),
    });
    ui = await session.start({ width: 1400, height: 1100 });
  }
});

after(() => session.end());

longStep("a message says where the time went, and the list leads to the library's function", async () => {
  await ui.open("app.py");
  await ui.run("Heatline: Profile This File");
  const message = ui.notification("above all to encode in server");
  await message.waitFor({ timeout: SET_UP_PATIENCE_MS });
  await session.photograph("message");
  await message.getByRole("button", { name: "Show Hot Spots" }).click();
  await entry(/s\s+server.*app\.py:3/).waitFor();
  await entry(/\sload/).waitFor();
  await session.photograph("libraries");
  await entry(/\d s\s+encode/).click();
  await eventually(async () => assert.match(await ui.page.locator(".tab.active").innerText(), /server\.py/));
});

/** Profile Cell in real VS Code with a real kernel. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { after, before } from "node:test";
import { REPOSITORY } from "./codeServer";
import { eventually } from "./eventually";
import { SET_UP_PATIENCE_MS, Session, TAKES_LONG_STEPS, writeFiles } from "./session";
import type { Workbench } from "./workbench";

const CELLS = [
  "import time\ndef work():\n    while time.thread_time() < end: sum(range(100_000))",
  "end = time.thread_time() + 0.5\nwork()\ntime.sleep(0.5)",
];
const NOTEBOOK = JSON.stringify({
  nbformat: 4,
  nbformat_minor: 4,
  metadata: { language_info: { name: "python" } },
  cells: CELLS.map((source) => ({ cell_type: "code", source, metadata: {}, outputs: [], execution_count: null })),
});

/** The Jupyter extension cannot be installed without its marketplace, so this hands cells to ipykernel instead. */
const JUPYTER_EXTENSION = {
  "package.json": JSON.stringify({
    name: "kernel",
    publisher: "test",
    version: "0.0.0",
    engines: { vscode: "^1.99.0" },
    main: "main.js",
    activationEvents: ["onNotebook:jupyter-notebook"],
  }),
  "relay.py": `import json, sys
from jupyter_client.manager import KernelManager
manager = KernelManager(transport="ipc", ip="kernel")
manager.start_kernel()
client = manager.client()
client.start_channels()
client.wait_for_ready()
for line in sys.stdin:
    print(client.execute_interactive(json.loads(line), output_hook=id)["content"]["status"], flush=True)
`,
  "main.js": `const vscode = require("vscode");
exports.activate = () => {
  const python = ${JSON.stringify(path.join(REPOSITORY, ".venv/bin/python"))};
  const relay = require("child_process").spawn(python, ["relay.py"], { cwd: __dirname, stdio: ["pipe", "pipe", "ignore"] });
  const replies = require("readline").createInterface(relay.stdout)[Symbol.asyncIterator]();
  const controller = vscode.notebooks.createNotebookController("real", "jupyter-notebook", "Real kernel", async (cells) => {
    for (const cell of cells) {
      const execution = controller.createNotebookCellExecution(cell);
      execution.start(Date.now());
      relay.stdin.write(JSON.stringify(cell.document.getText()) + "\\n");
      execution.end((await replies.next()).value === "ok", Date.now());
    }
  });
};`,
};

const session = new Session("my notebooks");
const { home, workspace, longStep } = session;
let ui: Workbench;

before(async () => {
  if (TAKES_LONG_STEPS) {
    writeFiles(workspace, { "study.ipynb": NOTEBOOK });
    writeFiles(path.join(home, "extensions/test.kernel-0.0.0"), JUPYTER_EXTENSION);
    session.codeServer.configure({ "security.workspace.trust.enabled": false });
    ui = await session.start({ width: 1300, height: 700 });
  }
});

after(() => session.end());

longStep(
  "Profile Cell puts the heatmap on that cell and on those that it calls, and leaves the code as it was",
  async () => {
    await ui.open("study.ipynb");
    await ui.page.locator(".kernel-label", { hasText: "Real kernel" }).waitFor();
    await ui.clickLine("import time");
    await ui.page.locator(".focused .run-button-container .action-label").first().click();
    await ui.page.locator(".codicon-notebook-state-success").waitFor();
    await ui.clickLine("time.sleep");
    await ui.run("Heatline: Profile Cell");
    await ui.expectLine("time.sleep", ({ label }) => assert.match(label ?? "", /s waiting/), SET_UP_PATIENCE_MS);
    await ui.expectLine("while time", ({ label }) => assert.match(label ?? "", /s native/));
    await session.photograph("notebook");

    await ui.run("File: Save All");
    await eventually(() => {
      const { cells } = JSON.parse(fs.readFileSync(path.join(workspace, "study.ipynb"), "utf8"));
      assert.deepEqual(
        cells.map(({ source }: { source: string[] }) => source.join("")),
        CELLS,
      );
    });
  },
);

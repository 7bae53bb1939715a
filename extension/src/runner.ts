import { existsSync } from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { button, UserError } from "./errors";
import { afterRename, type History } from "./history";
import type { PreparedRun } from "./protocol";
import type { Server } from "./server";
import { pickTarget } from "./targetPicker";
import type { Target } from "./targets";
import { requestFor } from "./workspace";

const RESTART = "Stop It and Start Again";

/** Starts the server's prepared command as a task, whose terminal stays readable after the program ends. */
export class Runner {
  private preparing = false;
  private taskName = "";
  private taskEnded: Promise<void> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly history: History,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  async profile(chosen: Target): Promise<void> {
    if (this.server.running) {
      if (!(await vscode.window.showWarningMessage("A program is still being profiled.", RESTART))) {
        return;
      }
      await this.server.stopRun();
    }
    // The first set-up takes a while, and people press the button again.
    if (this.preparing) {
      return;
    }
    this.preparing = true;
    try {
      await saveChangedFiles();
      // VS Code tells only of its own renames. The server finds the others, for the files of the shown profile.
      const target = (this.server.overview?.renames ?? [])
        .filter(({ old }) => !existsSync(old))
        .reduce((each, rename) => afterRename(each, rename.old, vscode.Uri.file(rename.new).fsPath), chosen);
      const request = await requestFor(target, this.log, this.server.ownPython);
      await this.history.add(target);
      const run = await this.server.prepareRun(request);
      if (run) {
        await this.history.noteRun(run, target);
        await this.startTask(run, target.root);
      }
    } finally {
      this.preparing = false;
    }
  }

  /** Unknown for a profile that was made elsewhere, since a profile holds no arguments. */
  get profiledTarget(): Target | undefined {
    return this.server.overview && this.history.targetOf(this.server.overview.path);
  }

  async profileAgain(): Promise<void> {
    const target = this.profiledTarget ?? (await pickTarget(this.history.targets));
    await (target && this.profile(target));
  }

  showOutput(): void {
    const terminal = vscode.window.terminals.findLast(({ name }) => name.includes(this.taskName));
    if (!terminal) {
      throw new UserError("The program's terminal has been closed.", button("Repeat Last Profile", "heatline.repeat"));
    }
    terminal.show();
  }

  async startTask(run: PreparedRun, root: string): Promise<void> {
    // A task that starts before the last one has ended gets a second terminal.
    await Promise.race([this.taskEnded, new Promise((resolve) => setTimeout(resolve, 1000))]);
    const task = createTask(run, root);
    this.taskName = task.name;
    let resolve = () => {};
    const ended = new Promise<void>((settle) => {
      resolve = settle;
    });
    const listener = vscode.tasks.onDidEndTask(({ execution }) => {
      if (execution.task.definition.runId === run.runId) {
        resolve();
      }
    });
    this.taskEnded = ended.then(async () => {
      listener.dispose();
      await this.server.runExited(run.runId).catch(() => undefined);
    });
    try {
      await vscode.tasks.executeTask(task);
    } catch (error) {
      resolve();
      throw error;
    }
  }
}

function createTask({ runId, title, command }: PreparedRun, root: string): vscode.Task {
  const [executable = "", ...args] = command;
  const scope = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(root)) ?? vscode.TaskScope.Workspace;
  // The command changes directory by itself, and a window without a folder allows a terminal only in the home folder.
  const cwd = vscode.workspace.workspaceFolders?.length ? undefined : os.homedir();
  const execution = new vscode.ProcessExecution(executable, args, { cwd });
  const task = new vscode.Task({ type: "heatline", runId }, scope, title, "Heatline", execution, []);
  // Without the focus, the answer to a prompt would be typed into the source.
  task.presentationOptions = { echo: false, clear: true, focus: true, showReuseMessage: false };
  return task;
}

/** The program may import any of them, and figures belong to the text that ran. */
export async function saveChangedFiles(): Promise<void> {
  for (const document of vscode.workspace.textDocuments) {
    const isSource = document.languageId === "python" && document.uri.scheme === "file";
    if (isSource && document.isDirty && !(await document.save())) {
      throw new UserError(`${path.basename(document.fileName)} could not be saved, so nothing was run.`);
    }
  }
}

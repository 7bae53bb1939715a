import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Executable } from "vscode-languageclient/node";
import { Installer } from "./installer";
import { pythonsOnPath } from "./interpreter";
import type { Work } from "./processes";
import { FetchedPython, PYTHON_VERSION } from "./uv";
import { expandHome } from "./variables";

/** The command that starts the language server, which is set up first if it has to be. */
export async function serverCommand(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
  programPython?: string,
): Promise<Executable> {
  const settings = vscode.workspace.getConfiguration("heatline");
  const pathIn = (setting: string) => expandHome(settings.get(setting, ""), os.homedir());
  const serverPath = pathIn("serverPath");
  if (serverPath) {
    return { command: serverPath, args: ["lsp"] };
  }
  const installer = new Installer(
    context.asAbsolutePath("bundled"),
    path.join(context.globalStorageUri.fsPath, "server"),
  );
  async function* pythons(work: Work) {
    const named = pathIn("serverPython");
    // The program's interpreter comes late: a project's environment is more likely to go away.
    yield* named ? [named] : [...pythonsOnPath(process.env), programPython];
    if (!named) {
      yield await ownPython(context, log, work);
    }
  }
  const python =
    (await installer.findInstalled()) ?? (await withProgress(log, (work) => installer.install(pythons(work), work)));
  // -I keeps the workspace's files and PYTHONPATH from shadowing the server's modules.
  return { command: python, args: ["-I", "-m", "heatline", "lsp"] };
}

/** The Python in the extension's storage, which is fetched first if the user agrees. */
export async function ownPython(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
  work?: Work,
): Promise<string | undefined> {
  const python = new FetchedPython(path.join(context.globalStorageUri.fsPath, "python"));
  const found = await python.find();
  if (found) {
    return found;
  }
  const detail = `Heatline can download Python ${PYTHON_VERSION} with uv, and uv itself if you lack it. Both come from Astral, the makers of uv. Python goes into this extension's storage, and nothing else on your machine changes.`;
  const message = "Heatline found no Python that it can use.";
  const agreed = await vscode.window.showInformationMessage(message, { modal: true, detail }, "Download Python");
  return agreed && (work ? python.fetch(work) : withProgress(log, (own) => python.fetch(own)));
}

function withProgress(log: vscode.LogOutputChannel, action: (work: Work) => Promise<string>): Thenable<string> {
  const title = "Setting up Heatline";
  return vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title, cancellable: true },
    (progress, cancellation) => {
      const controller = new AbortController();
      cancellation.onCancellationRequested(() => controller.abort(new vscode.CancellationError()));
      return action({
        signal: controller.signal,
        onStep: (message) => progress.report({ message }),
        onOutput: (text) => log.info(text),
      });
    },
  );
}

import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Executable } from "vscode-languageclient/node";
import { Installer } from "./installer";
import { pythonsOnPath } from "./interpreter";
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
  const named = pathIn("serverPython");
  // The program's interpreter comes last: a project's environment is more likely to go away.
  const found = [...pythonsOnPath(process.env), programPython];
  const pythons = named ? [named] : found.filter((python) => python !== undefined);
  const python = (await installer.findInstalled()) ?? (await installWithProgress(installer, pythons, log));
  // -I keeps the workspace's files and PYTHONPATH from shadowing the server's modules.
  return { command: python, args: ["-I", "-m", "heatline", "lsp"] };
}

function installWithProgress(installer: Installer, pythons: string[], log: vscode.LogOutputChannel): Thenable<string> {
  const title = "Setting up Heatline";
  return vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title, cancellable: true },
    (progress, cancellation) => {
      const controller = new AbortController();
      cancellation.onCancellationRequested(() => controller.abort(new vscode.CancellationError()));
      return installer.install({
        pythons,
        signal: controller.signal,
        onStep: (message) => progress.report({ message }),
        onOutput: (text) => log.info(text),
      });
    },
  );
}

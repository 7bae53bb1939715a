/** Notifications, whether the server or the extension has something to say. */
import * as vscode from "vscode";
import { SHOW_LOG, UserError, withoutLinks } from "./errors";
import type { Alert } from "./protocol";

export async function showAlert({ text, severity, buttons }: Alert): Promise<void> {
  const { showErrorMessage, showWarningMessage, showInformationMessage } = vscode.window;
  const show = { error: showErrorMessage, warning: showWarningMessage, info: showInformationMessage }[severity];
  const chosen = await show(withoutLinks(text), ...buttons);
  if (chosen) {
    await vscode.commands.executeCommand(chosen.command, ...(chosen.argument === null ? [] : [chosen.argument]));
  }
}

export async function reportFailure(log: vscode.LogOutputChannel, action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    // A UserError may quote the program's arguments, which are kept out of the log.
    if (error instanceof UserError) {
      void showAlert({ text: error.message, severity: "error", buttons: error.button ? [error.button] : [] });
    } else if (!(error instanceof vscode.CancellationError)) {
      log.error(error instanceof Error ? error : String(error));
      void showAlert({
        text: error instanceof Error ? error.message : `${error}`,
        severity: "error",
        buttons: [SHOW_LOG],
      });
    }
  }
}

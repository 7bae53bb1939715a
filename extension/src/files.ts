/** The commands that ask for a file: open, compare, analyse and export. */
import { existsSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { withoutIcons } from "./errors";
import type { History } from "./history";
import type { PastRun } from "./protocol";
import type { Server } from "./server";

const PROFILES = { "Heatline, Scalene and speedscope profiles": ["heatline", "json"], "All files": ["*"] };

export async function openProfile(server: Server, argument: unknown): Promise<void> {
  const file = argument instanceof vscode.Uri ? argument.fsPath : await askForProfile("Open Profile");
  await show(server, file);
}

export async function openEarlierRun(server: Server, history: History): Promise<void> {
  await show(server, await pickRun((await server.pastRuns()) ?? [], history, "Show an earlier run"));
}

export async function compareWithChosenRun(server: Server, history: History): Promise<void> {
  server.requireProfile();
  const others = ((await server.pastRuns()) ?? []).filter(({ isShown }) => !isShown);
  const file = await pickRun(others, history, "Compare the shown profile with");
  await (file && server.compare(file));
}

/** Returns whether its analysis is shown. */
export async function analyzeTrace(server: Server, argument: unknown): Promise<boolean> {
  const uri = argument instanceof vscode.Uri ? argument : await askForTrace();
  return Boolean(uri && (await server.analyzeTrace(uri.fsPath)));
}

export async function exportShown(server: Server): Promise<void> {
  const shown = path.parse(server.requireProfile().path);
  const formats = (await server.exportFormats()) ?? [];
  const choices = formats.map((format) => ({ label: format.title, description: format.suffix, format }));
  const { format } = (await vscode.window.showQuickPick(choices, { placeHolder: "Export as" })) ?? {};
  if (!format) {
    return;
  }
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(shown.dir);
  const defaultUri = vscode.Uri.joinPath(folder, shown.name + format.suffix);
  const uri = await vscode.window.showSaveDialog({ title: "Export", defaultUri });
  if (uri && (await server.export({ format: format.id, path: uri.fsPath }))) {
    void vscode.window.showInformationMessage("The export is saved.");
  }
}

async function show(server: Server, file: string | undefined): Promise<void> {
  if (file && (await server.openProfile(file))) {
    await vscode.commands.executeCommand("heatline.hotSpots.focus");
  }
}

async function pickRun(pastRuns: PastRun[], history: History, title: string): Promise<string | undefined> {
  const runs = pastRuns.map((run) => ({
    label: withoutIcons(`${run.name} ${history.argumentsOf(run.argumentsId) ?? run.arguments}`.trim()),
    description: new Date(run.savedAt * 1000).toLocaleString(vscode.env.language),
    detail: withoutIcons(run.outcome),
    path: run.path,
  }));
  const other = { label: "A file…", description: runs.length ? "" : "No earlier run is kept", path: undefined };
  const choice = await vscode.window.showQuickPick([...runs, other], {
    placeHolder: title,
    matchOnDescription: true,
    matchOnDetail: true,
  });
  return choice && (choice.path ?? askForProfile(title));
}

async function askForProfile(title: string): Promise<string | undefined> {
  const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => vscode.Uri.joinPath(uri, ".heatline/"));
  const defaultUri = folders.find(({ fsPath }) => existsSync(fsPath));
  return (await vscode.window.showOpenDialog({ title, defaultUri, filters: PROFILES }))?.[0]?.fsPath;
}

/** Outside macOS, one dialog cannot offer both files and folders. */
async function askForTrace(): Promise<vscode.Uri | undefined> {
  const choices = [
    { label: "A file…", description: "One trace, table or graph, gzipped or not", isFolder: false },
    { label: "A folder…", description: "A whole capture, with all its ranks", isFolder: true },
  ];
  const choice = await vscode.window.showQuickPick(choices, { placeHolder: "Analyse the trace in" });
  if (!choice) {
    return undefined;
  }
  const uris = await vscode.window.showOpenDialog({
    title: "Analyse Trace",
    defaultUri: vscode.workspace.workspaceFolders?.map(({ uri }) => vscode.Uri.joinPath(uri, "/"))[0],
    canSelectFiles: !choice.isFolder,
    canSelectFolders: choice.isFolder,
  });
  return uris?.[0];
}

/** Reads what a run needs from the workspace: its folders, settings and interpreter. */
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { showAlert } from "./alerts";
import {
  type EnvironmentsApi,
  findInterpreter,
  type Interpreter,
  type PythonApi,
  selectedInterpreter,
} from "./interpreter";
import {
  canProfile,
  fieldsLeftOut,
  type LaunchConfiguration,
  type LaunchInput,
  onThisSystem,
  SELECTED_INTERPRETER,
  variablesToAsk,
} from "./launch";
import type { RunRequest } from "./protocol";
import { ask } from "./questions";
import { buildRequest, findLaunch, type RunSettings, type Target } from "./targets";
import { OPEN_LAUNCH } from "./variables";

const PYTHON_EXTENSION = "ms-python.python";
const ENVIRONMENTS_EXTENSION = "ms-python.vscode-python-envs";

/** The workspace folder of a file or, for a file outside them all, its own folder. */
export function rootOf(file: vscode.Uri): string {
  return vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath ?? path.dirname(file.fsPath);
}

export function launchConfigurations(root: string): LaunchConfiguration[] {
  const all = inLaunchFiles<LaunchConfiguration>("configurations", root).map(onThisSystem);
  // With one folder open, its configurations are also the workspace's.
  return all.filter(canProfile).filter((each, at, kept) => kept.findIndex(({ name }) => name === each.name) === at);
}

export function launchInputs(root: string): LaunchInput[] {
  return inLaunchFiles("inputs", root);
}

export async function requestFor(
  target: Target,
  log: vscode.LogOutputChannel,
  lastResort: () => Promise<string | undefined>,
): Promise<RunRequest> {
  const root = vscode.Uri.file(target.root);
  const all = vscode.workspace.getConfiguration(undefined, root);
  const settings = { ...all.get<RunSettings>("heatline"), launchConfigurations: launchConfigurations(target.root) };
  // The Python extension's file is the default for ours.
  settings.envFile = valuesSet<string>(all, "heatline.envFile")[0] ?? all.get("python.envFile", settings.envFile);
  const interpreter = (named?: string) =>
    findInterpreter({
      named,
      selected: () => askExtensions(root, log),
      lastResort,
      root: target.root,
      env: process.env,
    });
  const folders = vscode.workspace.workspaceFolders ?? [];
  const request = await buildRequest(target, settings as RunSettings, {
    workspaceFolder: target.root,
    file: target.file,
    home: os.homedir(),
    env: process.env,
    namedFolders: Object.fromEntries(folders.map(({ name, uri }) => [name, uri.fsPath])),
    setting: (name) => all.get(name),
    answers: await prepareLaunch(target, interpreter),
    passwords: launchInputs(target.root).flatMap(({ id, password }) => (password ? `input:${id}` : [])),
  });
  const { executable, source } = await interpreter(request.python ?? undefined);
  log.info(`The program's interpreter is ${executable}, from ${source}`);
  return { ...request, python: executable };
}

/** Opens whichever place decides on the interpreter now. */
export function chooseInterpreter(): Thenable<unknown> {
  const settings = vscode.workspace.getConfiguration("heatline", vscode.window.activeTextEditor?.document);
  return !settings.get("python") && vscode.extensions.getExtension(PYTHON_EXTENSION)
    ? vscode.commands.executeCommand("python.setInterpreter")
    : vscode.commands.executeCommand("workbench.action.openSettings", "heatline.python");
}

/** Returns the values of a configuration's variables, for which it asks if the target does not remember them. */
async function prepareLaunch(target: Target, selected: () => Promise<Interpreter>): Promise<Record<string, string>> {
  if (target.kind !== "launch") {
    return {};
  }
  const launch = findLaunch(target.name, launchConfigurations(target.root));
  const answers = { ...target.answers };
  for (const variable of variablesToAsk(launch)) {
    answers[variable] ??=
      variable === SELECTED_INTERPRETER
        ? (await selected()).executable
        : await ask(variable, target.name, launchInputs(target.root));
  }
  const leftOut = fieldsLeftOut(launch).join(" and ");
  if (leftOut) {
    const text = `${leftOut} of "${target.name}" is left out, since only the debugger can do that.`;
    void showAlert({ text, severity: "warning", buttons: [] });
  }
  if (Array.isArray(launch.args) && launch.args.some((word) => word === "<" || word === ">")) {
    const text = `< and > in "${target.name}" reach the program as arguments, since no shell runs it.`;
    void showAlert({ text, severity: "warning", buttons: [OPEN_LAUNCH] });
  }
  return answers;
}

function inLaunchFiles<Item>(section: string, root: string): Item[] {
  return valuesSet<Item[]>(vscode.workspace.getConfiguration("launch", vscode.Uri.file(root)), section).flat();
}

/** Without the default, and the one that counts first. */
function valuesSet<Value>(settings: vscode.WorkspaceConfiguration, name: string): Value[] {
  const levels = settings.inspect<Value>(name);
  return [levels?.workspaceFolderValue, levels?.workspaceValue, levels?.globalValue].filter(
    (each) => each !== undefined,
  );
}

/** The interpreter in the status bar. The Python extension's own API does not know what the newer extension chose. */
async function askExtensions(resource: vscode.Uri, log: vscode.LogOutputChannel): Promise<Interpreter | undefined> {
  async function askOne<Api>(id: string, question: (api: Api) => Promise<string | undefined>) {
    try {
      const api = await vscode.extensions.getExtension<Api>(id)?.activate();
      const executable = api && (await question(api));
      return executable ? { executable, source: `the extension ${id}` } : undefined;
    } catch (error) {
      log.warn(`The extension ${id} gave no interpreter: ${error}`);
      return undefined;
    }
  }
  const isOn = vscode.workspace.getConfiguration("python").get("useEnvironmentsExtension");
  const ofEnvironments = async (api: EnvironmentsApi<vscode.Uri>) =>
    (await api.getEnvironment(resource))?.execInfo.run.executable;
  return (
    (isOn ? await askOne(ENVIRONMENTS_EXTENSION, ofEnvironments) : undefined) ??
    askOne(PYTHON_EXTENSION, (api: PythonApi<vscode.Uri>) => selectedInterpreter(api, resource))
  );
}

/** The dialogues that ask which program to run. */
import * as path from "node:path";
import * as vscode from "vscode";
import { button, UserError, withoutIcons } from "./errors";
import { type LaunchConfiguration, variablesToAsk } from "./launch";
import { ask, askForArguments, isRemembered } from "./questions";
import { describeTarget, pytest, type Target } from "./targets";
import { launchConfigurations, launchInputs, rootOf } from "./workspace";

interface Choice extends vscode.QuickPickItem {
  choose?: () => Promise<Target | undefined>;
}

export function pickTarget(recent: Target[]): Promise<Target | undefined> {
  return pick("What do you want to profile?", recent, () => []);
}

/** For a run that only has to reach the code that is to be rewritten. */
export function pickCaptureTarget(recent: Target[], profiled?: Target): Promise<Target | undefined> {
  return pick("Which run reaches this code? Its inputs are captured from there", recent, (root, file) => {
    const test = { label: "A test…", description: "pytest", choose: () => withArguments(pytest(root, file)) };
    if (!profiled || profiled.kind === "launch" || (profiled.kind === "script" && profiled.file === file)) {
      return [test];
    }
    const label = "The profiled program with other arguments…";
    return [{ label, description: describeTarget(profiled), choose: () => withArguments(profiled) }, test];
  });
}

/** The target's own arguments are offered. */
async function withArguments(target: Exclude<Target, { kind: "launch" }>): Promise<Target | undefined> {
  const program = target.kind === "module" ? target.module : path.basename(target.file);
  const argumentLine = await askForArguments(program, target.argumentLine);
  return argumentLine === undefined ? undefined : { ...target, argumentLine };
}

async function pick(
  placeHolder: string,
  recent: Target[],
  moreChoices: (root: string, file?: string) => Choice[],
): Promise<Target | undefined> {
  const document = vscode.window.activeTextEditor?.document;
  const active = document?.languageId === "python" && document.uri.scheme === "file" ? document.uri : undefined;
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
  const root = active ? rootOf(active) : folders[0];
  if (!root) {
    throw new UserError(
      "No Python file or folder is open.",
      button("Open Folder…", "workbench.action.files.openFolder"),
    );
  }
  const file = active?.fsPath;
  const inFolder = (folder: string) => (folders.length > 1 ? path.basename(folder) : undefined);

  const fresh: Choice[] = [
    ...moreChoices(root, file),
    { label: "A module…", choose: () => askForModule(root, file, recent) },
  ];
  if (file) {
    const choose = () => askForScript(root, file, recent);
    fresh.unshift({ label: "This file with arguments…", description: path.basename(file), choose });
  }
  const launches = folders.flatMap((folder) =>
    launchConfigurations(folder).map(
      (launch): Choice => ({
        label: launch.name,
        description: inFolder(folder),
        choose: () => askForLaunch(launch, folder, file, recent),
      }),
    ),
  );
  const ready = (target: Target): Choice => ({
    label: withoutIcons(describeTarget(target)),
    description: inFolder(target.root),
    choose: async () => target,
  });
  const groups = { new: fresh, "launch.json": launches, recent: recent.map(ready) };
  const choices = Object.entries(groups).flatMap(([label, group]): Choice[] =>
    group.length ? [{ label, kind: vscode.QuickPickItemKind.Separator }, ...group] : [],
  );
  const choice = await vscode.window.showQuickPick(choices, { placeHolder });
  return choice?.choose?.();
}

/** The answers of its last run are offered. */
async function askForLaunch(
  launch: LaunchConfiguration,
  root: string,
  file: string | undefined,
  recent: Target[],
): Promise<Target> {
  const [{ name }, inputs] = [launch, launchInputs(root)];
  const earlier = recent.filter((each) => each.kind === "launch").find((each) => each.name === name);
  const answers: Record<string, string> = {};
  for (const variable of variablesToAsk(launch).filter((each) => isRemembered(each, inputs))) {
    answers[variable] = await ask(variable, name, inputs, earlier?.answers?.[variable]);
  }
  return { kind: "launch", name, root, file, answers };
}

async function askForScript(root: string, file: string, recent: Target[]): Promise<Target | undefined> {
  const earlier = recent
    .filter((each) => each.kind === "script")
    .find((each) => each.file === file && each.argumentLine);
  return withArguments({ kind: "script", root, file, argumentLine: earlier?.argumentLine ?? "" });
}

async function askForModule(root: string, file: string | undefined, recent: Target[]): Promise<Target | undefined> {
  const modules = recent.filter((each) => each.kind === "module");
  const module = await vscode.window.showInputBox({
    title: "Module to run",
    prompt: "As for python -m",
    value: modules[0]?.module,
    validateInput: (text) => (/^[^\s-]\S*$/.test(text) ? undefined : "Give a module's name, such as package.main"),
  });
  if (!module) {
    return undefined;
  }
  const argumentLine = modules.find((each) => each.module === module)?.argumentLine ?? "";
  return withArguments({ kind: "module", root, file, module, argumentLine });
}

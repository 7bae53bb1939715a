import { existsSync, lstatSync } from "node:fs";
import * as path from "node:path";
import { openSetting, UserError } from "./errors";

/** The part of the Python extension's API that is used, as its `@vscode/python-extension` package declares it. */
export interface PythonApi<Resource> {
  environments: {
    getActiveEnvironmentPath(resource?: Resource): { path: string };
    resolveEnvironment(environment: string): Promise<{ executable: { uri?: { fsPath: string } } } | undefined>;
  };
}

/** The same for the Python Environments extension, and `@vscode/python-environments`. */
export interface EnvironmentsApi<Resource> {
  getEnvironment(scope: Resource): Promise<{ execInfo: { run: { executable: string } } } | undefined>;
}

export interface Interpreter {
  executable: string;
  source: string;
}

export interface InterpreterSources {
  /** From a launch configuration or a setting. */
  named?: string;
  selected: () => Promise<Interpreter | undefined>;
  root: string;
  env: Record<string, string | undefined>;
}

const ENVIRONMENT_FOLDERS = [".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default"];

const isWindows = () => process.platform === "win32";

export async function selectedInterpreter<Resource>(
  api: PythonApi<Resource>,
  resource: Resource,
): Promise<string | undefined> {
  const active = api.environments.getActiveEnvironmentPath(resource);
  return (await api.environments.resolveEnvironment(active.path))?.executable.uri?.fsPath;
}

/** The interpreter for the user's program. Links are kept, since a virtual environment's interpreter is one. */
export async function findInterpreter({ named, selected, root, env }: InterpreterSources): Promise<Interpreter> {
  if (named) {
    const isBareName = path.basename(named) === named;
    const executable = (isBareName && onPath(named, env)) || path.resolve(root, named);
    return { executable: pythonIn(executable) ?? executable, source: "the settings" };
  }
  const chosen = await selected();
  if (chosen) {
    return chosen;
  }
  const candidates: Array<[string | undefined, string]> = [
    [ENVIRONMENT_FOLDERS.map((name) => pythonIn(path.join(root, name))).find(Boolean), "the workspace"],
    [pythonIn(env.VIRTUAL_ENV) ?? pythonIn(env.CONDA_PREFIX), "the active environment"],
    [pythonsOnPath(env)[0], "PATH"],
  ];
  for (const [executable, source] of candidates) {
    if (executable) {
      return { executable, source };
    }
  }
  throw new UserError(
    "No Python was found. Install one, or name it in heatline.python.",
    openSetting("heatline.python"),
  );
}

/** The interpreter of a virtual or conda environment. */
export function pythonIn(prefix: string | undefined): string | undefined {
  const places = isWindows() ? ["Scripts/python.exe", "python.exe"] : ["bin/python"];
  return prefix ? places.map((place) => path.join(prefix, place)).find(hasEntry) : undefined;
}

/** A broken link counts, so that the user hears of it and no other Python takes its place unnoticed. */
function hasEntry(file: string): boolean {
  return existsSync(path.join(path.dirname(file), "/")) && lstatSync(file, { throwIfNoEntry: false }) !== undefined;
}

/** On Windows, `python3` is often only the Store's offer to install one. */
export function pythonsOnPath(env: Record<string, string | undefined>): string[] {
  const versions = ["3.14", "3.13", "3.12", "3.11", "3.10", "3.15"].map((version) => `python${version}`);
  const names = isWindows() ? ["python", "py", "python3"] : ["python3", "python", ...versions];
  return names.flatMap((name) => onPath(name, env) ?? []);
}

function onPath(name: string, env: Record<string, string | undefined>): string | undefined {
  const folders = (env.PATH ?? "").split(path.delimiter).filter(path.isAbsolute);
  return folders
    .map((folder) => path.join(folder, isWindows() ? `${name.replace(/\.exe$/i, "")}.exe` : name))
    .find(existsSync);
}

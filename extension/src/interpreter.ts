import { existsSync, lstatSync } from "node:fs";
import * as path from "node:path";
import { openSetting, UserError } from "./errors";
import { run, type Work, withOneSpelling } from "./processes";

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
  /** For a machine that has none. */
  lastResort?: () => Promise<string | undefined>;
  root: string;
  env: Record<string, string | undefined>;
}

export interface PythonFacts {
  executable: string;
  isRecentEnough: boolean;
  /** As `sysconfig.get_platform` gives it. */
  platform: string;
  libc: string;
}

const DESCRIBE = `import json, platform, sys, sysconfig
print(json.dumps(dict(executable=sys.executable, isRecentEnough=sys.version_info >= (3, 10),
    platform=sysconfig.get_platform(), libc=sys.platform == "linux" and platform.libc_ver()[0] or "")))`;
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
export async function findInterpreter({
  named,
  selected,
  lastResort,
  root,
  env,
}: InterpreterSources): Promise<Interpreter> {
  if (named) {
    const isBareName = path.basename(named) === named;
    const executable = (isBareName && onPath(named, env)[0]) || path.resolve(root, named);
    return { executable: pythonIn(executable) ?? executable, source: "the settings" };
  }
  const chosen = await selected();
  if (chosen) {
    return chosen;
  }
  const candidates: Record<string, () => Promise<string | undefined> | string | undefined> = {
    "the workspace": () => ENVIRONMENT_FOLDERS.map((name) => pythonIn(path.join(root, name))).find(Boolean),
    "the active environment": () => pythonIn(env.VIRTUAL_ENV) ?? pythonIn(env.CONDA_PREFIX),
    PATH: () => firstOnPath(env),
    "Heatline's storage": () => lastResort?.(),
  };
  for (const [source, find] of Object.entries(candidates)) {
    const executable = await find();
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
  try {
    return Boolean(lstatSync(file));
  } catch {
    return false;
  }
}

/** Nothing, for whatever is no working Python. */
export async function describePython(command: string, work?: Work): Promise<PythonFacts | undefined> {
  // Windows's launchers would otherwise install a Python without asking.
  const env = { PYTHON_MANAGER_AUTOMATIC_INSTALL: "false", PYLAUNCHER_ALLOW_INSTALL: undefined };
  const { ok, stdout } = await run(command, ["-I", "-c", DESCRIBE], work, { env });
  const facts = ok && /^\{"executable".*\}/m.exec(stdout)?.[0];
  return facts ? JSON.parse(facts) : undefined;
}

/** Windows and macOS come with commands that only offer to install Python, and `py` only starts another. */
async function firstOnPath(env: InterpreterSources["env"]): Promise<string | undefined> {
  for (const command of pythonsOnPath(env)) {
    if (process.platform === "linux") {
      return command;
    }
    const facts = await describePython(command);
    if (facts) {
      return facts.executable;
    }
  }
  return undefined;
}

export function pythonsOnPath(env: InterpreterSources["env"]): string[] {
  const versions = ["3.14", "3.13", "3.12", "3.11", "3.10", "3.15"].map((version) => `python${version}`);
  const names = isWindows() ? ["python", "py", "python3"] : ["python3", "python", ...versions];
  return names.flatMap((name) => onPath(name, env));
}

/** Every match, in order. Node cannot follow the aliases that the Microsoft Store makes, but it can run them. */
export function onPath(name: string, env: InterpreterSources["env"]): string[] {
  const folders = (withOneSpelling(env).PATH ?? "").split(path.delimiter).map((each) => each.replace(/^"(.*)"$/, "$1"));
  return [...new Set(folders.filter(path.isAbsolute))]
    .map((folder) => path.join(folder, isWindows() ? `${name.replace(/\.exe$/i, "")}.exe` : name))
    .filter(isWindows() ? hasEntry : existsSync);
}

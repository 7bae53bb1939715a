import * as path from "node:path";
import { splitArguments } from "./arguments";
import { readEnvFile } from "./envFile";
import { UserError } from "./errors";
import type { RunRequest } from "./protocol";
import { resolveVariables, type VariableContext } from "./variables";

/** A program as it is remembered. Settings, `.env` and `launch.json` are read again for each run. */
export type Target = { root: string; file?: string } & (
  | { kind: "script"; file: string; argumentLine: string }
  | { kind: "module"; module: string; argumentLine: string }
  | { kind: "launch"; name: string }
);

/** The fields of a debugpy configuration that say what to run. */
export interface LaunchConfiguration {
  name: string;
  type: string;
  request: string;
  program?: string;
  module?: string;
  args?: string | unknown[];
  cwd?: string;
  env?: Record<string, unknown>;
  envFile?: string;
  python?: string | string[];
}

export interface RunSettings {
  python: string;
  cwd: string;
  envFile: string;
  cpuOnly: boolean;
  startPaused: boolean;
  frameworkTrace: boolean;
  ray: boolean;
  variables: boolean;
  profileAll: boolean;
  profileOnly: string[];
  profileExclude: string[];
  launchConfigurations: LaunchConfiguration[];
}

const SELECTED_INTERPRETER = "${command:python.interpreterPath}";

export function canProfile({ type, request, program, module }: LaunchConfiguration): boolean {
  return ["debugpy", "python"].includes(type) && request === "launch" && Boolean(program || module);
}

export function pytest(root: string, file?: string, argumentLine = ""): Target & { kind: "module" } {
  return { kind: "module", root, file, module: "pytest", argumentLine };
}

export function describeTarget(target: Target): string {
  if (target.kind === "launch") {
    return target.name;
  }
  const program = target.kind === "script" ? path.relative(target.root, target.file) : `-m ${target.module}`;
  return `${program} ${target.argumentLine}`.trim();
}

/** `python` is set only if the launch configuration or the settings name one. */
export async function buildRequest(
  target: Target,
  settings: RunSettings,
  context: VariableContext,
): Promise<RunRequest> {
  const resolve = (text: unknown) => resolveVariables(String(text), context);
  const inRoot = (text: string) => path.resolve(target.root, resolve(text));
  const launch = target.kind === "launch" ? findLaunch(target.name, settings) : undefined;

  const envFile = launch?.envFile ?? settings.envFile;
  const env = envFile ? await readEnvFile(inRoot(envFile), { ...context.env, workspaceFolder: target.root }) : {};
  for (const [name, value] of Object.entries(launch?.env ?? {})) {
    if (value !== null) {
      env[name] = resolve(value);
    }
  }
  const python = [launch?.python, settings.python].flat().find((name) => name && name !== SELECTED_INTERPRETER);
  const { cpuOnly, startPaused, ray, variables, profileAll, profileOnly, profileExclude } = settings;
  const request: RunRequest = {
    root: target.root,
    cwd: inRoot(launch?.cwd ?? settings.cwd),
    python: python && resolve(python),
    env,
    cpuOnly,
    startPaused,
    trace: settings.frameworkTrace,
    ray,
    variables,
    profileAll,
    profileOnly,
    profileExclude,
  };
  if (target.kind !== "launch") {
    const program = target.kind === "script" ? { script: target.file } : { module: target.module };
    return { ...request, ...program, args: splitArguments(target.argumentLine) };
  }
  const { program, module, args = [] } = launch as LaunchConfiguration;
  return {
    ...request,
    ...(program ? { script: resolve(program) } : { module: resolve(module) }),
    args: typeof args === "string" ? splitWithVariables(args, resolve) : args.map(resolve),
  };
}

function findLaunch(name: string, settings: RunSettings): LaunchConfiguration {
  const found = settings.launchConfigurations.find((each) => each.name === name && canProfile(each));
  if (!found) {
    throw new UserError(`launch.json no longer has a Python configuration "${name}"; choose another with Profile…`);
  }
  return found;
}

/** Variables are resolved after the split, so that a path with spaces stays one argument. */
function splitWithVariables(line: string, resolve: (text: string) => string): string[] {
  const values: string[] = [];
  const masked = line.replace(/\$\{[^}]*\}/g, (variable) => `\0${values.push(resolve(variable)) - 1}\0`);
  return splitArguments(masked).map((word) =>
    word
      .split("\0")
      .map((part, index) => (index % 2 ? values[Number(part)] : part))
      .join(""),
  );
}

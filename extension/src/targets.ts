import * as path from "node:path";
import { splitArguments } from "./arguments";
import { programEnvironment } from "./environment";
import { CHOOSE_PROGRAM, UserError } from "./errors";
import { type LaunchConfiguration, PICK_ARGUMENTS, SELECTED_INTERPRETER } from "./launch";
import type { RunRequest } from "./protocol";
import { expandHome, resolveVariables, type VariableContext } from "./variables";

/** A program as it is remembered. Settings, `.env` and `launch.json` are read again for each run. */
export type Target = { root: string; file?: string } & (
  | { kind: "script"; file: string; argumentLine: string }
  | { kind: "module"; module: string; argumentLine: string }
  | { kind: "launch"; name: string; answers?: Record<string, string> }
);

export interface RunSettings {
  python: string;
  cwd: string;
  envFile: string;
  cpuOnly: boolean;
  noGpu: boolean;
  startPaused: boolean;
  frameworkTrace: boolean;
  ray: boolean;
  variables: boolean;
  retainers: boolean;
  profileAll: boolean;
  profileOnly: string[];
  profileExclude: string[];
  launchConfigurations: LaunchConfiguration[];
}

export function pytest(root: string, file?: string, argumentLine = ""): Target & { kind: "module" } {
  return { kind: "module", root, file, module: "pytest", argumentLine };
}

export function describeTarget(target: Target): string {
  if (target.kind === "launch") {
    return describeArguments(target).trim();
  }
  const program = target.kind === "script" ? path.relative(target.root, target.file) : `-m ${target.module}`;
  return `${program} ${describeArguments(target)}`.trim();
}

/** As the user wrote them, and so without the values of variables, which may be secrets. */
export function describeArguments(target: Target): string {
  return target.kind === "launch"
    ? [target.name, ...Object.values(target.answers ?? {})].filter(Boolean).join(": ")
    : target.argumentLine.replaceAll(target.root + path.sep, "");
}

/** `python` is set only if the launch configuration or the settings name one. */
export async function buildRequest(
  target: Target,
  settings: RunSettings,
  context: VariableContext,
): Promise<RunRequest> {
  const resolve = (text: unknown) => resolveVariables(String(text), context);
  const asPath = (text: unknown) => expandHome(resolve(text), context.home);
  const inRoot = (text: string) => path.resolve(target.root, asPath(text));
  const launch = target.kind === "launch" ? findLaunch(target.name, settings.launchConfigurations) : undefined;

  const envFile = launch?.envFile ?? settings.envFile;
  const given = Object.entries(launch?.env ?? {}).map(([name, value]) => [
    name,
    value === null ? null : resolve(value),
  ]);
  const inherited = { ...context.env, workspaceFolder: target.root };
  const [named, ...options] = [launch?.python ?? []].flat();
  const python = [named, settings.python].find((name) => name && name !== `\${${SELECTED_INTERPRETER}}`);
  const { cpuOnly, noGpu, startPaused, ray, variables, retainers, profileAll, profileOnly, profileExclude } = settings;
  const request: RunRequest = {
    root: target.root,
    cwd: inRoot(launch?.cwd ?? settings.cwd),
    python: python && asPath(python),
    pythonArgs: [...options.map(resolve), ...wordsOf(launch?.pythonArgs, context)],
    env: await programEnvironment(envFile && inRoot(envFile), Object.fromEntries(given), inherited),
    workload: given.length ? JSON.stringify(given) : "",
    cpuOnly,
    noGpu,
    startPaused,
    trace: settings.frameworkTrace,
    ray,
    variables,
    retainers,
    profileAll,
    profileOnly,
    profileExclude,
  };
  if (target.kind !== "launch") {
    const program = target.kind === "script" ? { script: target.file } : { module: target.module };
    return { ...request, ...program, args: splitArguments(target.argumentLine) };
  }
  const { program, module, args } = launch as LaunchConfiguration;
  return {
    ...request,
    ...(program ? { script: asPath(program) } : { module: resolve(module) }),
    args: wordsOf(args, context),
  };
}

export function findLaunch(name: string, configurations: LaunchConfiguration[]): LaunchConfiguration {
  const found = configurations.find((each) => each.name === name);
  if (!found) {
    throw new UserError(`"${name}" is no longer a Python configuration in launch.json.`, CHOOSE_PROGRAM);
  }
  return found;
}

/** A list holds one argument in each item, but what is typed for `${command:pickArgs}` is always a line of them. */
function wordsOf(written: string | unknown[] | undefined, context: VariableContext): string[] {
  return typeof written === "string"
    ? splitWithVariables(written, context)
    : (written ?? []).flatMap((item) =>
        item === `\${${PICK_ARGUMENTS}}` ? splitWithVariables(item, context) : resolveVariables(String(item), context),
      );
}

/** What the user typed is split with the line. Paths and passwords come after that, so that each stays as it is. */
function splitWithVariables(line: string, context: VariableContext): string[] {
  const values: string[] = [];
  const masked = line.replace(/\$\{([^}]*)\}/g, (variable, name: string) => {
    const value = resolveVariables(variable, context);
    const isTyped = name === PICK_ARGUMENTS || (name.startsWith("input:") && !context.passwords?.includes(name));
    return isTyped ? value : `\0${values.push(value) - 1}\0`;
  });
  return splitArguments(masked).map((word) =>
    word
      .split("\0")
      .map((part, index) => (index % 2 ? values[Number(part)] : part))
      .join(""),
  );
}

/** The configurations of `launch.json`. */

/** The fields of a debugpy configuration that say what to run. */
interface Fields {
  program?: string;
  module?: string;
  args?: string | unknown[];
  cwd?: string;
  env?: Record<string, unknown>;
  envFile?: string;
  python?: string | string[];
  pythonArgs?: string | unknown[];
}

/** These change a run too, but only the debugger can carry them out. */
const LEFT_OUT = ["preLaunchTask", "postDebugTask", "sudo"] as const;

export type LaunchConfiguration = Fields & { name: string; type: string; request: string } & {
  [system in "linux" | "osx" | "windows"]?: Fields;
} & { [field in (typeof LEFT_OUT)[number]]?: unknown };

/** An entry of `inputs`, which defines `${input:id}`. */
export interface LaunchInput {
  id: string;
  type: "promptString" | "pickString" | "command";
  description?: string;
  default?: string;
  password?: boolean;
  options?: Array<string | { label?: string; value: string }>;
  command?: string;
  args?: unknown;
}

export const PICK_ARGUMENTS = "command:pickArgs";
export const SELECTED_INTERPRETER = "command:python.interpreterPath";

/** As in VS Code, a field of the system's own block replaces the general one whole. */
export function onThisSystem(configuration: LaunchConfiguration): LaunchConfiguration {
  const { linux, osx, windows, ...general } = configuration;
  return { ...general, ...(process.platform === "win32" ? windows : process.platform === "darwin" ? osx : linux) };
}

export function canProfile({ type, request, program, module }: LaunchConfiguration): boolean {
  return ["debugpy", "python"].includes(type) && request === "launch" && Boolean(program || module);
}

export function fieldsLeftOut(configuration: LaunchConfiguration): string[] {
  return LEFT_OUT.filter((field) => configuration[field]);
}

/** The variables whose values come from the user or from a command, such as `input:size`. */
export function variablesToAsk(configuration: LaunchConfiguration): string[] {
  const { python, pythonArgs, program, module, args, cwd, env, envFile } = configuration;
  const text = JSON.stringify([python, pythonArgs, program, module, args, cwd, env, envFile]);
  return [...new Set(text.match(/(?<=\$\{)(input|command):[^}]*(?=\})/g))];
}

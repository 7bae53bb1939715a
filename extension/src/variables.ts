import * as path from "node:path";
import { button, UserError } from "./errors";

export const OPEN_LAUNCH = button("Open launch.json", "workbench.action.debug.configure");

/** What the `${...}` variables of settings and launch configurations stand for. */
export interface VariableContext {
  workspaceFolder: string;
  file?: string;
  home: string;
  env: Record<string, string | undefined>;
  namedFolders?: Record<string, string>;
  setting?: (name: string) => unknown;
  /** By variable, such as `input:size`. */
  answers?: Record<string, string>;
  /** The variables whose answers are passwords. */
  passwords?: string[];
}

/** VS Code has no API for this. A variable that cannot be resolved is an error, never passed on as text. */
export function resolveVariables(text: string, context: VariableContext): string {
  return text.replace(/\$\{([^}]*)\}/g, (variable, name: string) => {
    const value = lookUp(name, context);
    if (value === undefined) {
      throw new UserError(`${variable} has no value here. Write the value in its place.`);
    }
    return value;
  });
}

/** As a shell does with a path that begins with `~`. */
export function expandHome(file: string, home: string): string {
  return file.replace(/^~(?=$|[\\/])/, () => home);
}

function lookUp(name: string, context: VariableContext): string | undefined {
  const { workspaceFolder, file } = context;
  const [, prefix, argument = ""] = /^(\w+):(.*)$/.exec(name) ?? [];
  const workspace = () => (prefix ? context.namedFolders?.[argument] : workspaceFolder);
  const variables: Record<string, () => string | undefined> = {
    env: () => context.env[argument] ?? "",
    config: () => context.setting?.(argument)?.toString(),
    input: () => context.answers?.[name],
    command: () => context.answers?.[name],
    workspaceFolder: workspace,
    workspaceRoot: workspace,
    cwd: () => workspaceFolder,
    fileWorkspaceFolder: () => workspaceFolder,
    workspaceFolderBasename: () => path.basename(workspaceFolder),
    userHome: () => context.home,
    pathSeparator: () => path.sep,
    "/": () => path.sep,
    file: () => file,
    fileDirname: () => file && path.dirname(file),
    fileDirnameBasename: () => file && path.basename(path.dirname(file)),
    fileExtname: () => file && path.extname(file),
    fileBasename: () => file && path.basename(file),
    fileBasenameNoExtension: () => file && path.parse(file).name,
    relativeFile: () => file && path.relative(workspaceFolder, file),
    relativeFileDirname: () => file && path.relative(workspaceFolder, path.dirname(file)),
  };
  return new Map(Object.entries(variables)).get(prefix ?? name)?.();
}

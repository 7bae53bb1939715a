import * as path from "node:path";
import { UserError } from "./errors";

/** What the `${...}` variables of settings and launch configurations stand for. */
export interface VariableContext {
  workspaceFolder: string;
  file?: string;
  home: string;
  env: Record<string, string | undefined>;
  namedFolders?: Record<string, string>;
  setting?: (name: string) => unknown;
}

/** VS Code has no API for this. A variable that cannot be resolved is an error, never passed on as text. */
export function resolveVariables(text: string, context: VariableContext): string {
  return text.replace(/\$\{([^}]*)\}/g, (variable, name: string) => {
    const value = lookUp(name, context);
    if (value === undefined) {
      throw new UserError(`cannot resolve ${variable} here; write its value in its place`);
    }
    return value;
  });
}

function lookUp(name: string, context: VariableContext): string | undefined {
  const { workspaceFolder, file } = context;
  const [, prefix, argument = ""] = /^(\w+):(.*)$/.exec(name) ?? [];
  const workspace = () => (prefix ? context.namedFolders?.[argument] : workspaceFolder);
  const variables: Record<string, () => string | undefined> = {
    env: () => context.env[argument] ?? "",
    config: () => context.setting?.(argument)?.toString(),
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
    fileBasename: () => file && path.basename(file),
    fileBasenameNoExtension: () => file && path.parse(file).name,
    relativeFile: () => file && path.relative(workspaceFolder, file),
    relativeFileDirname: () => file && path.relative(workspaceFolder, path.dirname(file)),
  };
  return new Map(Object.entries(variables)).get(prefix ?? name)?.();
}

/** Gets the values of `${input:…}` and `${command:…}` in a launch configuration. */
import * as vscode from "vscode";
import { splitArguments } from "./arguments";
import { UserError, withoutLinks } from "./errors";
import { type LaunchInput, PICK_ARGUMENTS } from "./launch";
import { OPEN_LAUNCH } from "./variables";

/** Whether a repeat of the run takes the same answer. A password is never kept, and a command may answer otherwise. */
export function isRemembered(variable: string, inputs: LaunchInput[]): boolean {
  const input = inputOf(variable, inputs);
  return variable === PICK_ARGUMENTS || (input !== undefined && input.type !== "command" && !input.password);
}

/** Throws `CancellationError` if the user gives no answer. */
export async function ask(variable: string, title: string, inputs: LaunchInput[], earlier?: string): Promise<string> {
  const answer = await (variable === PICK_ARGUMENTS
    ? askForArguments(title, earlier)
    : askAsDefined(variable, title, inputOf(variable, inputs), earlier));
  if (answer === undefined || answer === null) {
    throw new vscode.CancellationError();
  }
  return String(answer);
}

export function askForArguments(program: string, earlier = ""): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    title: `Arguments for ${program}`,
    prompt: "Quote as in a shell; nothing is expanded",
    value: earlier,
    ignoreFocusOut: true,
    validateInput: (text) => {
      try {
        splitArguments(text);
        return undefined;
      } catch (error) {
        return withoutLinks((error as Error).message);
      }
    },
  });
}

function inputOf(variable: string, inputs: LaunchInput[]): LaunchInput | undefined {
  return inputs.find(({ id }) => variable === `input:${id}`);
}

async function askAsDefined(variable: string, title: string, input?: LaunchInput, earlier?: string): Promise<unknown> {
  const [description, value] = [withoutLinks(input?.description ?? ""), earlier ?? input?.default];
  if (input?.type === "promptString") {
    const { password } = input;
    return vscode.window.showInputBox({ title, prompt: description, value, password, ignoreFocusOut: true });
  }
  if (input?.type === "pickString") {
    const choices = (input.options ?? [])
      .map((option) => (typeof option === "string" ? { value: option } : option))
      .map((option) => ({ label: option.label ?? option.value, value: option.value }))
      .sort((one, other) => Number(other.value === value) - Number(one.value === value));
    return (await vscode.window.showQuickPick(choices, { title, placeHolder: description }))?.value;
  }
  const command = input ? input.command : /^command:(.*)/.exec(variable)?.[1];
  if (!command) {
    throw new UserError(`\${${variable}} is not among the inputs of launch.json. Define it there.`, OPEN_LAUNCH);
  }
  try {
    return await vscode.commands.executeCommand(command, input?.args);
  } catch (error) {
    throw new UserError(`\${${variable}} gave no value: ${(error as Error).message}.`, OPEN_LAUNCH);
  }
}

/**
 * The model's name, endpoint and key. They reach the server in its environment, because LSP messages can be traced
 * into a log.
 */
import * as vscode from "vscode";

const KEY = "apiKey";
export const MODEL_SETTINGS = ["heatline.model", "heatline.endpoint"];
const OPENAI_URL = "https://api.openai.com/v1";

/** Both settings have machine scope, so VS Code takes neither from a workspace. */
function setting(name: "model" | "endpoint"): string | undefined {
  return vscode.workspace.getConfiguration("heatline").get<string>(name)?.trim();
}

/** The scheme, host and port of the endpoint. A key is used only for the one that it was given for. */
function serverOf(endpoint: string | undefined): string {
  const url = endpoint || process.env.HEATLINE_ENDPOINT || process.env.OPENAI_BASE_URL || OPENAI_URL;
  return URL.canParse(url) ? new URL(url).origin : "an invalid address";
}

export async function modelEnvironment(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const server = serverOf(setting("endpoint"));
  const [storedFor, stored] = (await secrets.get(KEY))?.split("\n") ?? [];
  const inherited = process.env.HEATLINE_ENDPOINT && serverOf(undefined) !== server ? "" : process.env.HEATLINE_API_KEY;
  return {
    HEATLINE_MODEL: setting("model") || process.env.HEATLINE_MODEL || "",
    HEATLINE_ENDPOINT: setting("endpoint") || process.env.HEATLINE_ENDPOINT || "",
    HEATLINE_API_KEY: (storedFor === server ? stored : inherited) ?? "",
  };
}

export async function setKey(secrets: vscode.SecretStorage): Promise<void> {
  const server = serverOf(setting("endpoint"));
  const key = await vscode.window.showInputBox({
    title: `API key for ${server}`,
    prompt: "It is kept in VS Code's secret storage, and goes to no other endpoint",
    password: true,
    ignoreFocusOut: true,
    validateInput: (text) =>
      /^\s*[!-~]*\s*$/.test(text) ? undefined : "A key has no spaces and only ASCII characters",
  });
  if (key?.trim()) {
    await secrets.store(KEY, `${server}\n${key.trim()}`);
    void vscode.window.showInformationMessage("The key is stored.");
  }
}

export async function deleteKey(secrets: vscode.SecretStorage): Promise<void> {
  await secrets.delete(KEY);
  void vscode.window.showInformationMessage("No key is stored now.");
}

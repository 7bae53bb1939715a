import type { Button } from "./protocol";

/** A failure that is ready for the user: its message names the cause first, and its button does the remedy. */
export class UserError extends Error {
  constructor(
    message: string,
    readonly button?: Button,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export const button = (title: string, command: string, argument: unknown = null): Button => ({
  title,
  command,
  argument,
});
export const openSetting = (name: string) => button("Open Setting", "workbench.action.openSettings", name);
export const CHOOSE_PROGRAM = button("Profile…", "heatline.profile");
export const SAVE_AS = button("Save As…", "workbench.action.files.saveAs");
export const SHOW_LOG = button("Show Log", "heatline.showLog");

/** VS Code turns `[text](command:...)` into a link even in a plain message. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** In a list to pick from, it turns `$(name)` into an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "$\u200b(");
}

import * as vscode from "vscode";
import { button, UserError } from "./errors";
import type { Server } from "./server";

const KINDS = [
  { key: "nodes", title: "Nodes" },
  { key: "workers", title: "Workers" },
] as const;

export async function chooseWorkers(server: Server): Promise<void> {
  const { allWorkers, chosenWorkers } = server.requireProfile();
  const choices = KINDS.filter(({ key }) => allWorkers[key].length).flatMap(({ key, title }) => [
    { label: title, kind: vscode.QuickPickItemKind.Separator, key },
    ...allWorkers[key].map((label) => ({ label, picked: chosenWorkers[key].includes(label), key })),
  ]);
  if (!choices.length) {
    throw new UserError(
      "This profile has one node and no named workers. Select a process in the report's timeline.",
      button("Show Report", "heatline.showReport"),
    );
  }
  const options = { canPickMany: true, placeHolder: "Show only these. With none ticked, all are shown" } as const;
  const picked = await vscode.window.showQuickPick(choices, options);
  if (picked) {
    const names = (wanted: string) => picked.filter(({ key }) => key === wanted).map(({ label }) => label);
    await server.chooseWorkers({ nodes: names("nodes"), workers: names("workers") });
  }
}

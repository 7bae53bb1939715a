import * as vscode from "vscode";
import { openSetting, UserError } from "./errors";
import type { Server } from "./server";

const LONGEST_FILTER = 50;

type Button = Pick<vscode.StatusBarItem, "text" | "tooltip" | "command">;

/** By the item's name. An item without a button is hidden. */
function buttons({ overview, run }: Server): Record<string, Button | undefined> {
  const metric = overview?.metrics.find(({ id }) => id === overview.metric)?.title;
  const filter = overview?.filter;
  const when = (condition: unknown, text: string, tooltip: string, command: string) =>
    condition ? { text, tooltip, command: `heatline.${command}` } : undefined;
  return {
    Metric: when(
      overview && !overview.isTrace,
      `$(flame) ${metric}`,
      `Heatline: ${overview?.headline}\nClick to choose the metric`,
      "chooseMetric",
    ),
    Report: when(overview, "$(graph-line) Report", "Show the interactive report", "showReport"),
    Filter: when(
      filter,
      `$(filter-filled) Only ${shorten(filter ?? "")}`,
      `The figures are only those of ${filter}\nClick to show the whole run`,
      "clearFilters",
    ),
    Comparison: when(overview?.compared, "$(diff) Comparing", "Click to stop comparing", "endComparison"),
    Pause: run?.paused
      ? when(true, "$(debug-continue) Resume profiling", "The program is running, but is not recorded", "resume")
      : when(run?.running, "$(debug-pause) Pause profiling", "Let the program go on without recording it", "pause"),
    Stop: when(run?.running, "$(debug-stop) Stop profiling", "Interrupt the program, and show its profile", "stop"),
    // Not in the place of Stop, where a double click would hit it.
    Kill: when(run?.stopping, "$(close) Kill program", "End it at once; what it has not saved is lost", "kill"),
  };
}

/** The status bar would take `$(name)` in a function's or a worker's name for an icon. */
function shorten(text: string): string {
  return (text.length > LONGEST_FILTER ? `${text.slice(0, LONGEST_FILTER)}…` : text).replaceAll("$(", "\\$(");
}

function contextKeys({ overview, run }: Server): Record<string, unknown> {
  return {
    hasProfile: overview,
    canCompare: overview && !overview.live && !overview.isTrace,
    compared: overview?.compared,
    filtered: overview?.filter,
    hasWorkers: overview?.allWorkers.nodes.length || overview?.allWorkers.workers.length,
    running: run?.running,
    paused: run?.paused,
  };
}

/** Shows the buttons of the status bar, and keeps the context keys of menus up to date. */
export function registerStatusBar(server: Server): vscode.Disposable {
  const items = Object.keys(buttons(server)).map((name, index) => {
    const item = vscode.window.createStatusBarItem(name.toLowerCase(), vscode.StatusBarAlignment.Left, -index / 10);
    item.name = `Heatline ${name}`;
    return { name, item };
  });
  const listener = server.onDidChangeState(() => {
    const wanted = buttons(server);
    for (const { name, item } of items) {
      Object.assign(item, wanted[name])[wanted[name] ? "show" : "hide"]();
    }
    for (const [key, value] of Object.entries(contextKeys(server))) {
      void vscode.commands.executeCommand("setContext", `heatline.${key}`, Boolean(value));
    }
  });
  return vscode.Disposable.from(...items.map(({ item }) => item), listener);
}

export async function chooseMetric(server: Server): Promise<void> {
  const overview = server.requireProfile();
  const choices = overview.metrics.map((metric) => ({
    label: `$(${metric.id === overview.metric ? "check" : "blank"}) ${metric.title}`,
    description: metric.measured ? metric.description : "Not measured in this profile",
    metric,
  }));
  const choice = await vscode.window.showQuickPick(choices, { placeHolder: "Colour the lines by" });
  if (choice && !choice.metric.measured) {
    const cause = `${choice.metric.title} is not measured in what is shown.`;
    throw choice.metric.id.startsWith("gpu")
      ? new UserError(`${cause} It needs a program that uses a CUDA device.`)
      : new UserError(`${cause} Profile with heatline.cpuOnly off.`, openSetting("heatline.cpuOnly"));
  }
  if (choice) {
    await server.setMetric(choice.metric.id);
  }
}

import * as vscode from "vscode";
import { reportFailure } from "./alerts";
import { Consent } from "./consent";
import { Decorations } from "./decorations";
import { CHOOSE_PROGRAM, SAVE_AS, UserError } from "./errors";
import { analyzeTrace, compareWithChosenRun, exportShown, openEarlierRun, openProfile } from "./files";
import { chooseWorkers } from "./filters";
import { History } from "./history";
import { registerHotSpots } from "./hotSpots";
import { deleteKey, MODEL_SETTINGS, setKey } from "./model";
import { profileCell } from "./notebooks";
import { Optimizer } from "./optimizer";
import type { Place } from "./protocol";
import { ReadOnlyTexts } from "./readOnlyTexts";
import { Report } from "./report";
import { Review } from "./review";
import { Runner } from "./runner";
import { Server } from "./server";
import { chooseMetric, registerStatusBar } from "./statusBar";
import { pickTarget } from "./targetPicker";
import type { Target } from "./targets";
import { PROFILE_TEST, registerTestLenses } from "./testLenses";
import { chooseInterpreter, rootOf } from "./workspace";

let shutDown: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Heatline", { log: true });
  const texts = new ReadOnlyTexts();
  const consent = new Consent(context.workspaceState, texts);
  const review = new Review(texts);
  const server: Server = new Server(context, log, {
    optimize: (request) => reportFailure(log, () => optimizer.optimize(request)),
    consent: (question) => consent.ask(question),
    review: (proposal) => reportFailure(log, () => review.show(proposal)),
    start: (run) => reportFailure(log, () => optimizer.start(run)),
  });
  const history = new History(context.workspaceState);
  const runner = new Runner(server, history, log);
  const optimizer = new Optimizer(server, runner, history, review, log);
  const profile = async (target?: Target) => target && runner.profile(target);
  const guard = (action: () => unknown) =>
    vscode.workspace.isTrusted ? reportFailure(log, action) : explainDistrust();
  const report = new Report(server, guard, vscode.Uri.joinPath(context.extensionUri, "media/icon.png"));
  shutDown = () => server.shutDown();

  const commands: Record<string, (argument?: unknown) => unknown> = {
    "heatline.profileFile": async (uri) => profile(await fileTarget(uri)),
    "heatline.profile": async () => profile(await pickTarget(history.targets)),
    "heatline.repeat": async () => profile(history.targets[0] ?? (await pickTarget([]))),
    [PROFILE_TEST]: (target) => profile(target as Target | undefined),
    "heatline.profileCell": (cell) => profileCell(server, cell),
    "heatline.stop": () => server.stopRun(),
    "heatline.kill": () => server.killRun(),
    "heatline.pause": () => server.pauseRun(),
    "heatline.resume": () => server.resumeRun(),
    "heatline.showReport": () => server.requireProfile() && report.show(),
    "heatline.openEarlierRun": () => openEarlierRun(server, history),
    "heatline.compareWithPrevious": () => server.requireProfile() && server.compare(),
    "heatline.compareWith": () => compareWithChosenRun(server, history),
    "heatline.endComparison": () => server.endComparison(),
    "heatline.chooseWorkers": () => chooseWorkers(server),
    "heatline.clearFilters": () => server.clearFilters(),
    "heatline.analyzeTrace": async (uri) => (await analyzeTrace(server, uri)) && report.show({ preserveFocus: true }),
    "heatline.export": () => exportShown(server),
    "heatline.clear": () => server.clear(),
    "heatline.openProfile": (uri) => openProfile(server, uri),
    "heatline.nextHotLine": () => {
      const editor = vscode.window.activeTextEditor;
      return server.nextHotLine(editor && { uri: editor.document.uri.toString(), line: editor.selection.active.line });
    },
    "heatline.chooseMetric": () => chooseMetric(server),
    "heatline.applyRewrite": () => optimizer.apply(),
    "heatline.optimiseAgain": () => optimizer.optimizeAgain(),
    "heatline.showShortForm": () => review.showShort(),
    "heatline.showGuardedForm": () => review.showGuarded(),
    "heatline.discardRewrite": () => review.close(),
    "heatline.setKey": () => setKey(context.secrets),
    "heatline.deleteKey": () => deleteKey(context.secrets),
    "heatline.forgetPermissions": () => consent.forget(),
    // These are only on the buttons of notifications.
    "heatline.profileAgain": () => runner.profileAgain(),
    "heatline.chooseInterpreter": chooseInterpreter,
    "heatline.goToLine": (place) => goToLine(place as Place),
    "heatline.showOutput": () => runner.showOutput(),
  };
  const restore = () => reportFailure(log, () => server.restore());
  const restart = () => reportFailure(log, () => server.restart());

  context.subscriptions.push(
    log,
    server,
    texts,
    review,
    report,
    new Decorations(server),
    registerHotSpots(server),
    registerStatusBar(server),
    registerTestLenses(),
    ...Object.entries(commands).map(([id, action]) =>
      vscode.commands.registerCommand(id, (argument) => guard(() => action(argument))),
    ),
    vscode.commands.registerCommand("heatline.showLog", () => log.show()),
    vscode.workspace.onDidGrantWorkspaceTrust(restore),
    vscode.workspace.onDidRenameFiles(async ({ files }) => {
      for (const { oldUri, newUri } of files) {
        await history.followRename(oldUri.fsPath, newUri.fsPath);
      }
    }),
    context.secrets.onDidChange(restart),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (["heatline.serverPath", ...MODEL_SETTINGS].some((name) => change.affectsConfiguration(name))) {
        await restart();
      } else if (change.affectsConfiguration("heatline")) {
        await server.sendOptions();
      }
    }),
  );
  void restore();
}

export function deactivate(): Promise<void> | undefined {
  return shutDown?.();
}

/** Menus pass the file; the palette and the key do not. */
async function fileTarget(argument: unknown): Promise<Target | undefined> {
  const active = vscode.window.activeTextEditor?.document;
  const given = argument instanceof vscode.Uri ? argument : active?.languageId === "python" && active.uri;
  if (!given) {
    throw new UserError("No Python file is in the editor.", CHOOSE_PROGRAM);
  }
  const uri = given.scheme === "untitled" ? await vscode.workspace.save(given) : given;
  if (uri && uri.scheme !== "file") {
    throw new UserError("Only a file on disk can be profiled.", SAVE_AS);
  }
  return uri && { kind: "script", root: rootOf(uri), file: uri.fsPath, argumentLine: "" };
}

function goToLine({ file, line }: Place): Thenable<unknown> {
  const start = new vscode.Position(Math.max(line - 1, 0), 0);
  return vscode.window.showTextDocument(vscode.Uri.file(file), { selection: new vscode.Range(start, start) });
}

async function explainDistrust(): Promise<void> {
  const message = "Heatline runs nothing in an untrusted workspace. Trust it to profile its code.";
  if (await vscode.window.showWarningMessage(message, "Manage Workspace Trust")) {
    await vscode.commands.executeCommand("workbench.trust.manage");
  }
}

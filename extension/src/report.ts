/** The interactive report: a panel that follows whatever is shown, and the editor of `*.heatline` files. */
import * as path from "node:path";
import * as vscode from "vscode";
import { ReportView } from "./reportView";
import type { Server } from "./server";

const PANEL = "heatline.report";
const EDITOR = "heatline.profileEditor";

export type Guard = (action: () => unknown) => Promise<void>;

export class Report implements vscode.CustomReadonlyEditorProvider, vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private readonly registration = vscode.window.registerCustomEditorProvider(EDITOR, this, {
    webviewOptions: { retainContextWhenHidden: true },
  });

  /** `guard` runs an action only in a trusted workspace, and reports its failure. */
  constructor(
    private readonly server: Server,
    private readonly guard: Guard,
    private readonly icon: vscode.Uri,
  ) {}

  /** An editor that loses the focus drops the renewal of its lenses, so for new figures it has to keep it. */
  async show({ preserveFocus = false } = {}): Promise<void> {
    if (this.panel) {
      return this.panel.reveal(undefined, preserveFocus);
    }
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus };
    const options = { retainContextWhenHidden: true };
    this.panel = vscode.window.createWebviewPanel(PANEL, "Heatline", place, options);
    this.panel.iconPath = this.icon;
    this.panel.onDidDispose(() => {
      this.panel = undefined;
    });
    await new ReportView(this.server, this.panel, this.guard).load();
  }

  openCustomDocument(uri: vscode.Uri): vscode.CustomDocument {
    return { uri, dispose: () => {} };
  }

  resolveCustomEditor({ uri }: vscode.CustomDocument, panel: vscode.WebviewPanel): void {
    const view = new ReportView(this.server, panel, this.guard, uri.fsPath);
    // `heatline run --profile-interval` rewrites the file as the program goes.
    const watcher = vscode.workspace.createFileSystemWatcher(
      new vscode.RelativePattern(vscode.Uri.file(path.dirname(uri.fsPath)), "*"),
    );
    const changed = (file: vscode.Uri) => file.fsPath === uri.fsPath && this.guard(() => view.fileChanged());
    const trusted = vscode.workspace.onDidGrantWorkspaceTrust(() => this.guard(() => view.load()));
    watcher.onDidChange(changed);
    watcher.onDidCreate(changed);
    panel.onDidDispose(() => vscode.Disposable.from(watcher, trusted).dispose());
    void this.guard(() => view.load());
  }

  dispose(): void {
    this.registration.dispose();
    this.panel?.dispose();
  }
}

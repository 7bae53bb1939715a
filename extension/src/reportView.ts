import * as path from "node:path";
import * as vscode from "vscode";
import { isSamePath } from "./paths";
import { type Overview, type Place, type SelectRequest, ServerCommand } from "./protocol";
import type { Guard } from "./report";
import type { Server } from "./server";

/** What the viewer's page sends. */
type PageMessage =
  | { type: "ready" }
  | ({ type: "select" } & SelectRequest)
  | ({ type: "open"; focus: boolean } & Place)
  | ({ type: "optimize" } & Place);

/** Connects one page of the viewer to the server. With a `file` it shows that; without, whatever the editor shows. */
export class ReportView {
  private state: "loading" | "ready" | "closed" = "loading";
  private seen: Overview | undefined;
  private needsData = true;
  private needsClearing = false;
  private isFetching = false;
  private hasSelection = false;
  private selecting = 0;

  constructor(
    private readonly server: Server,
    private readonly panel: vscode.WebviewPanel,
    private readonly guard: Guard,
    private readonly file?: string,
  ) {
    panel.webview.options = { enableScripts: true, localResourceRoots: [] };
    const subscriptions = vscode.Disposable.from(
      panel.webview.onDidReceiveMessage((message) => guard(() => this.receive(message))),
      panel.onDidChangeViewState(() => guard(() => this.catchUp())),
      server.onDidChangeState(() => this.follow()),
    );
    panel.onDidDispose(() => {
      this.state = "closed";
      subscriptions.dispose();
      // Nothing would be left to say what the editor's figures are of.
      void (this.hasSelection && guard(() => server.select({ selection: null, label: "" })));
    });
  }

  async load(): Promise<void> {
    const page = await this.server.viewerPage();
    await this.showInEditor();
    if (page && this.state !== "closed") {
      this.panel.webview.html = page;
      this.follow();
    }
  }

  async fileChanged(): Promise<void> {
    if (this.file && this.overview && !this.server.running) {
      await this.server.openProfile(this.file);
    } else if (!this.overview) {
      this.needsData = true;
      await this.catchUp();
    }
  }

  /** The editor's profile, if that is this page's. */
  private get overview(): Overview | undefined {
    const { overview } = this.server;
    return this.file === undefined || (overview && isSamePath(overview.path, this.file)) ? overview : undefined;
  }

  private follow(): void {
    const [before, now] = [this.seen, this.overview];
    this.seen = now;
    this.needsData ||= before?.revision !== now?.revision;
    if (before?.selected && !now?.selected && this.hasSelection && !this.selecting) {
      [this.hasSelection, this.needsClearing] = [false, true];
    }
    if (this.file === undefined) {
      this.panel.title = now ? `Heatline: ${path.basename(now.path, ".heatline")}` : "Heatline";
    }
    void this.guard(() => this.catchUp());
  }

  /** A hidden page costs nothing, and a slow one skips the updates that came meanwhile. */
  private async catchUp(): Promise<void> {
    if (this.state !== "ready" || !this.panel.visible || this.isFetching) {
      return;
    }
    if (this.needsClearing) {
      this.needsClearing = false;
      void this.panel.webview.postMessage({ type: "clearSelection" });
    }
    if (this.needsData) {
      [this.needsData, this.isFetching] = [false, true];
      try {
        const message = await this.server.viewerData(this.file);
        await (message && this.state === "ready" && this.panel.webview.postMessage(message));
      } finally {
        this.isFetching = false;
      }
      await this.catchUp();
    }
  }

  private async receive(message: PageMessage): Promise<void> {
    switch (message.type) {
      case "ready":
        [this.state, this.needsData] = ["ready", true];
        return this.catchUp();
      case "select":
        return this.select(message);
      case "open":
        return this.open({ file: message.file, line: message.line }, message.focus);
      case "optimize":
        await this.showInEditor();
        await vscode.commands.executeCommand(ServerCommand.optimize, {
          place: { file: message.file, line: message.line },
        });
    }
  }

  private async select({ selection, label }: SelectRequest): Promise<void> {
    if (!selection && !this.hasSelection) {
      return;
    }
    this.hasSelection = Boolean(selection);
    this.selecting++;
    try {
      await this.showInEditor();
      await this.server.select({ selection, label });
    } finally {
      this.selecting--;
    }
  }

  /** The source opens beside the page, not over it. */
  private async open(place: Place, focus: boolean): Promise<void> {
    await this.showInEditor();
    const location = await this.server.locate(place);
    if (!location) {
      return;
    }
    const uri = vscode.Uri.parse(location.uri);
    const others = vscode.window.visibleTextEditors.filter(({ viewColumn }) => viewColumn);
    const editor = others.find(({ document }) => document.uri.fsPath === uri.fsPath) ?? others[0];
    const { line, character } = location.range.start;
    await vscode.window.showTextDocument(uri, {
      viewColumn: editor?.viewColumn ?? vscode.ViewColumn.Beside,
      selection: new vscode.Range(line, character, line, character),
      preserveFocus: !focus,
    });
  }

  private async showInEditor(): Promise<void> {
    if (this.file && !this.overview) {
      await this.server.openProfile(this.file);
    }
  }
}

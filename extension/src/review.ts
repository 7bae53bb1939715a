import * as path from "node:path";
import * as vscode from "vscode";
import type { Proposal } from "./protocol";
import type { ReadOnlyTexts } from "./readOnlyTexts";

interface Shown {
  guarded: Proposal;
  /** That one, or its short form. */
  proposal: Proposal;
  before: vscode.Uri;
  after: vscode.Uri;
  evidence: vscode.CommentThread;
  watching: vscode.Disposable;
}

const WORDS = {
  checked: { title: "checked rewrite", label: "Checked by Heatline" },
  short: { title: "short form", label: "Right only as assumed" },
  unchecked: { title: "UNCHECKED suggestion", label: "Heatline could not check this" },
};
const OUT_OF_DATE = "Out of date: the file has changed since the check";

/** Shows one rewrite at a time: a diff, with the evidence in a box above the new code. */
export class Review implements vscode.Disposable {
  private shown: Shown | undefined;
  private readonly comments = vscode.comments.createCommentController("heatline", "Heatline");
  private readonly listener = vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
    if (closed.some((tab) => this.isOwnTab(tab))) {
      this.forget();
    }
  });

  constructor(private readonly texts: ReadOnlyTexts) {}

  get proposal(): Proposal | undefined {
    return this.shown?.proposal;
  }

  async showShort(): Promise<void> {
    await (this.shown?.guarded.short && this.show(this.shown.guarded, this.shown.guarded.short));
  }

  async showGuarded(): Promise<void> {
    await (this.shown && this.show(this.shown.guarded));
  }

  async show(guarded: Proposal, proposal = guarded): Promise<void> {
    await this.close();
    const isShort = proposal !== guarded;
    const file = vscode.Uri.parse(proposal.uri);
    const name = path.posix.basename(file.path);
    const [before, after] = [this.texts.add(name, proposal.oldText), this.texts.add(name, proposal.newText)];
    const words = WORDS[isShort ? "short" : proposal.checked ? "checked" : "unchecked"];
    const title = `${name}: ${words.title}`;
    const selection = new vscode.Range(proposal.firstLine, 0, proposal.firstLine, 0);
    const evidence = this.showEvidence(proposal, after, words.label);
    const offerIfCurrent = async () => {
      const isCurrent = (await textOf(file)) === proposal.oldText;
      if (this.shown?.evidence === evidence) {
        evidence.label = isCurrent ? words.label : OUT_OF_DATE;
        const state = !isCurrent ? "outOfDate" : proposal.checked ? "checked" : "unchecked";
        await vscode.commands.executeCommand("setContext", "heatline.rewrite", state);
      }
    };
    this.shown = { guarded, proposal, before, after, evidence, watching: watch(file, offerIfCurrent) };
    // The buttons are settled first, or Apply would pass under a pointer that has just switched the form.
    await offerIfCurrent();
    await vscode.commands.executeCommand("setContext", "heatline.form", isShort ? "short" : guarded.short && "guarded");
    await vscode.commands.executeCommand("vscode.diff", before, after, title, { preview: false, selection });
  }

  async close(): Promise<void> {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => this.isOwnTab(tab));
    this.forget();
    await vscode.window.tabGroups.close(tabs);
  }

  dispose(): void {
    this.listener.dispose();
    this.comments.dispose();
  }

  private showEvidence(
    { headline, evidence, firstLine }: Proposal,
    uri: vscode.Uri,
    label: string,
  ): vscode.CommentThread {
    // A body that is a string is shown as plain text.
    const body = evidence.map((sentence) => `• ${sentence}`).join("\n");
    const comment = { author: { name: headline }, body, mode: vscode.CommentMode.Preview };
    const above = Math.max(firstLine - 1, 0);
    const thread = this.comments.createCommentThread(uri, new vscode.Range(above, 0, above, 0), [comment]);
    thread.label = label;
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return thread;
  }

  private isOwnTab({ input }: vscode.Tab): boolean {
    return input instanceof vscode.TabInputTextDiff && input.modified.toString() === this.shown?.after.toString();
  }

  private forget(): void {
    if (this.shown) {
      this.shown.watching.dispose();
      this.shown.evidence.dispose();
      this.texts.remove(this.shown.before);
      this.texts.remove(this.shown.after);
      this.shown = undefined;
      void vscode.commands.executeCommand("setContext", "heatline.rewrite", undefined);
      void vscode.commands.executeCommand("setContext", "heatline.form", undefined);
    }
  }
}

/** As the editor has it, with "\n" line ends. A file that is deleted stays open, but has no text to rewrite. */
async function textOf(file: vscode.Uri): Promise<string | undefined> {
  try {
    await vscode.workspace.fs.stat(file);
    return (await vscode.workspace.openTextDocument(file)).getText().replaceAll("\r\n", "\n");
  } catch {
    return undefined;
  }
}

/** In the editor, and on disk. */
function watch(file: vscode.Uri, onChange: () => unknown): vscode.Disposable {
  const onEvent = (uri: vscode.Uri) => uri.fsPath === file.fsPath && onChange();
  const folder = vscode.workspace.createFileSystemWatcher(
    new vscode.RelativePattern(vscode.Uri.joinPath(file, ".."), "*"),
  );
  return vscode.Disposable.from(
    folder,
    ...[folder.onDidCreate, folder.onDidChange, folder.onDidDelete].map((listen) => listen(onEvent)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => onEvent(document.uri)),
  );
}

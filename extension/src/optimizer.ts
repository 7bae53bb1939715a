import * as vscode from "vscode";
import { showAlert } from "./alerts";
import { button } from "./errors";
import type { History } from "./history";
import type { OptimizeRequest, PreparedRun } from "./protocol";
import type { Review } from "./review";
import { type Runner, saveChangedFiles } from "./runner";
import type { Server } from "./server";
import { pickCaptureTarget } from "./targetPicker";
import { requestFor } from "./workspace";

/** The editor's part in a rewrite: what to run for it, and what follows when it is applied. */
export class Optimizer {
  private root = "";
  private lastRequest: OptimizeRequest | undefined;
  private isApplying = false;

  constructor(
    private readonly server: Server,
    private readonly runner: Runner,
    private readonly history: History,
    private readonly review: Review,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  async optimize(request: OptimizeRequest): Promise<void> {
    this.lastRequest = request;
    const profiled = this.runner.profiledTarget;
    const target = request.chooseRun || !profiled ? await pickCaptureTarget(this.history.targets, profiled) : profiled;
    if (target) {
      this.root = target.root;
      await saveChangedFiles();
      await this.server.optimize({ ...request, run: await requestFor(target, this.log, this.server.ownPython) });
    }
  }

  /** The run that captures the inputs gets a terminal like any other, so that the program can read its input. */
  start(run: PreparedRun): Promise<void> {
    return this.runner.startTask(run, this.root);
  }

  async optimizeAgain(): Promise<void> {
    await this.review.close();
    await (this.lastRequest && this.optimize(this.lastRequest));
  }

  /** The second click of a double click comes while the first is at work, or when the diff has closed. */
  async apply(): Promise<void> {
    const { proposal } = this.review;
    if (!proposal || this.isApplying) {
      return;
    }
    this.isApplying = true;
    try {
      // An edit to a file that is not open would be saved at once, and could not be undone.
      const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(proposal.uri));
      if (await this.server.applyRewrite(proposal.id)) {
        await this.review.close();
        await vscode.window.showTextDocument(document);
        const buttons = [button("Profile Again", "heatline.profileAgain")];
        void showAlert({ text: "The rewrite is applied.", severity: "info", buttons });
      }
    } finally {
      this.isApplying = false;
    }
  }
}

import * as vscode from "vscode";
import type { History } from "./history";
import type { OptimizeRequest, PreparedRun } from "./protocol";
import type { Review } from "./review";
import { type Runner, saveChangedFiles } from "./runner";
import type { Server } from "./server";
import { pickCaptureTarget, pickTarget } from "./targetPicker";
import type { Target } from "./targets";
import { requestFor } from "./workspace";

/** The editor's part in a rewrite: what to run for it, and what follows when it is applied. */
export class Optimizer {
  private root = "";

  constructor(
    private readonly server: Server,
    private readonly runner: Runner,
    private readonly history: History,
    private readonly review: Review,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  async optimize(request: OptimizeRequest): Promise<void> {
    const profiled = this.profiledTarget;
    const target = request.chooseRun || !profiled ? await pickCaptureTarget(this.history.targets, profiled) : profiled;
    if (target) {
      this.root = target.root;
      await saveChangedFiles();
      await this.server.optimize({ ...request, run: await requestFor(target, this.log) });
    }
  }

  /** The run that captures the inputs gets a terminal like any other, so that the program can read its input. */
  start(run: PreparedRun): Promise<void> {
    return this.runner.startTask(run, this.root);
  }

  async apply(): Promise<void> {
    const { id, uri } = this.review.proposal;
    // An edit to a file that is not open would be saved at once, and could not be undone.
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    if (!(await this.server.applyRewrite(id))) {
      return;
    }
    await this.review.close();
    await vscode.window.showTextDocument(document);
    if (await vscode.window.showInformationMessage("Heatline: the rewrite is applied.", "Profile Again")) {
      const target = this.profiledTarget ?? (await pickTarget(this.history.targets));
      await (target && this.runner.profile(target));
    }
  }

  /** Unknown for a profile that was made elsewhere, since a profile holds no arguments. */
  private get profiledTarget(): Target | undefined {
    return this.server.overview && this.history.targetOf(this.server.overview.path);
  }
}

import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
  type Location,
  State,
  WorkDoneProgressCancelNotification,
} from "vscode-languageclient/node";
import { showAlert } from "./alerts";
import { CHOOSE_PROGRAM, SHOW_LOG, UserError } from "./errors";
import { modelEnvironment } from "./model";
import { cancellableProgress } from "./progress";
import {
  type Alert,
  type Cursor,
  type ExportFormat,
  type ExportRequest,
  type Heat,
  type MetricId,
  type OptimizeRequest,
  type Options,
  type Overview,
  type PastRun,
  type Place,
  type PreparedRun,
  type ProfileState,
  type Proposal,
  type Question,
  type RunRequest,
  type RunState,
  type SelectRequest,
  ServerCommand,
  ServerNotification,
  ServerRequest,
  type Workers,
} from "./protocol";
import { ownPython, serverCommand } from "./serverCommand";

const SHOWN_PROFILE = "shownProfile";
const METRIC = "metric";

/** What the server has the user do. */
export interface Dialogue {
  optimize(request: OptimizeRequest): unknown;
  consent(question: Question): Promise<boolean>;
  review(proposal: Proposal): unknown;
  start(run: PreparedRun): unknown;
}

/** The one owner of the language client. The server starts when it is first needed. */
export class Server implements vscode.Disposable {
  overview: Overview | undefined;
  run: RunState | undefined;
  private readonly heatEmitter = new vscode.EventEmitter<Heat>();
  private readonly stateEmitter = new vscode.EventEmitter<void>();
  readonly onHeat = this.heatEmitter.event;
  /** Fires when `overview` or `run` changes. */
  readonly onDidChangeState = this.stateEmitter.event;
  private client: LanguageClient | undefined;
  private starting: Promise<LanguageClient> | undefined;
  private restarting: Promise<void> = Promise.resolve();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
    private readonly dialogue: Dialogue,
  ) {}

  get running(): boolean {
    return Boolean(this.run?.running);
  }

  requireProfile(): Overview {
    if (!this.overview) {
      throw new UserError("No profile is shown.", CHOOSE_PROGRAM);
    }
    return this.overview;
  }

  /** Bring back the profile that was shown when the window closed. Without one, nothing is started or installed. */
  async restore(): Promise<void> {
    if (vscode.workspace.isTrusted && this.context.workspaceState.get(SHOWN_PROFILE)) {
      await this.start();
    }
  }

  /** For what the server reads only at its start. A program that is being profiled may finish first. */
  restart(): Promise<void> {
    this.restarting = this.restarting
      .catch(() => undefined)
      .then(async () => {
        while (this.running) {
          await new Promise<void>((resolve) => {
            const listener = this.onDidChangeState(() => {
              listener.dispose();
              resolve();
            });
          });
        }
        await this.shutDown();
        await this.restore();
      });
    return this.restarting;
  }

  async prepareRun(request: RunRequest): Promise<PreparedRun | undefined> {
    await this.start(request.python ?? undefined);
    return (await this.execute(ServerCommand.prepareRun, request)) ?? undefined;
  }

  ownPython = () => ownPython(this.context, this.log);
  openProfile = (file: string): Promise<boolean | undefined> => this.startAndExecute(ServerCommand.openProfile, file);
  analyzeTrace = (file: string): Promise<boolean | undefined> => this.startAndExecute(ServerCommand.analyzeTrace, file);
  pastRuns = (): Promise<PastRun[] | undefined> => this.startAndExecute(ServerCommand.pastRuns);
  viewerPage = (): Promise<string | undefined> => this.startAndExecute(ServerCommand.viewerPage);
  viewerData = (file?: string): Promise<object | undefined> => this.execute(ServerCommand.viewerData, file);
  select = (request: SelectRequest) => this.execute(ServerCommand.select, request);
  chooseWorkers = (workers: Workers) => this.execute(ServerCommand.chooseWorkers, workers);
  clearFilters = () => this.execute(ServerCommand.clearFilters);
  compare = (file?: string): Promise<boolean | undefined> => this.execute(ServerCommand.compare, file);
  endComparison = () => this.execute(ServerCommand.endComparison);
  exportFormats = (): Promise<ExportFormat[] | undefined> => this.execute(ServerCommand.exportFormats);
  export = (request: ExportRequest): Promise<boolean | undefined> => this.execute(ServerCommand.export, request);
  locate = (place: Place): Promise<Location | undefined> => this.execute(ServerCommand.locate, place);
  pauseRun = () => this.execute(ServerCommand.pause);
  resumeRun = () => this.execute(ServerCommand.resume);
  runExited = (runId: string) => this.execute(ServerCommand.runExited, runId);
  applyRewrite = (id: string): Promise<boolean | undefined> => this.execute(ServerCommand.applyRewrite, id);
  optimize = (request: OptimizeRequest) => this.execute(ServerCommand.optimize, request);
  stopRun = () => this.execute(ServerCommand.stop);
  killRun = () => this.execute(ServerCommand.kill);
  clear = () => this.execute(ServerCommand.clear);
  nextHotLine = (cursor?: Cursor) => this.execute(ServerCommand.nextHotLine, cursor);

  async setMetric(metric: MetricId): Promise<void> {
    await this.context.workspaceState.update(METRIC, metric);
    await this.sendOptions();
  }

  async sendOptions(): Promise<void> {
    if (this.client?.isRunning()) {
      const settings = { heatline: this.options() };
      await this.client.sendNotification(DidChangeConfigurationNotification.type, { settings });
    }
  }

  async shutDown(): Promise<void> {
    await this.starting?.catch(() => undefined);
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error) => this.log.warn(`The server did not stop cleanly: ${error}`));
  }

  dispose(): void {
    this.heatEmitter.dispose();
    this.stateEmitter.dispose();
  }

  /** Does nothing if no server runs. The server shows its own errors. */
  private async execute(command: string, argument?: unknown) {
    const params = { command, arguments: argument === undefined ? [] : [argument] };
    return this.client?.isRunning() ? this.client.sendRequest(ExecuteCommandRequest.type, params) : undefined;
  }

  private async startAndExecute(command: string, argument?: unknown) {
    await this.start();
    return this.execute(command, argument);
  }

  private async start(programPython?: string): Promise<void> {
    if (!this.client?.isRunning()) {
      this.starting ??= this.connect(programPython).finally(() => {
        this.starting = undefined;
      });
      this.client = await this.starting;
    }
  }

  private async connect(programPython?: string): Promise<LanguageClient> {
    // A client that crashed too often stays stopped.
    await this.client?.dispose().catch(() => undefined);
    const command = await serverCommand(this.context, this.log, programPython);
    this.log.info(`Starting ${command.command}`);
    const options = { env: { ...process.env, ...(await modelEnvironment(this.context.secrets)) }, windowsHide: true };
    const progress = cancellableProgress((token) => {
      void client.sendNotification(WorkDoneProgressCancelNotification.type, { token });
    });
    const client: LanguageClient = new LanguageClient(
      "heatline",
      "Heatline",
      { ...command, options },
      {
        documentSelector: ["file", "vscode-notebook-cell"].map((scheme) => ({ scheme, language: "python" })),
        outputChannel: this.log,
        initializationOptions: () => this.options(),
        middleware: {
          handleWorkDoneProgress: progress.handle,
          // Lenses and quick fixes name the server's command, which still lacks the program to run.
          executeCommand: (id, args, next) =>
            id === ServerCommand.optimize ? this.dialogue.optimize(args[0]) : next(id, args),
        },
      },
    );
    client.onRequest<boolean, void>(ServerRequest.consent, (question: Question) => this.dialogue.consent(question));
    client.onNotification(ServerNotification.proposal, (proposal: Proposal) => void this.dialogue.review(proposal));
    client.onNotification(ServerNotification.start, (run: PreparedRun) => void this.dialogue.start(run));
    client.onNotification(ServerNotification.alert, (alert: Alert) => void showAlert(alert));
    client.onNotification(ServerNotification.heat, (heat: Heat) => this.heatEmitter.fire(heat));
    client.onNotification(ServerNotification.profile, ({ overview }: ProfileState) => {
      // A trace may take minutes to analyse, so it is not brought back.
      const toRestore = overview?.isTrace ? undefined : overview?.path;
      if (toRestore !== this.context.workspaceState.get(SHOWN_PROFILE)) {
        void this.context.workspaceState.update(SHOWN_PROFILE, toRestore);
      }
      this.update(overview ?? undefined, this.run);
    });
    client.onNotification(ServerNotification.run, (run: RunState) => this.update(this.overview, run));
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Stopped) {
        progress.endAll();
        this.update(undefined, undefined);
      }
    });
    try {
      await client.start();
    } catch (error) {
      throw new UserError(`Heatline's server did not start. It is ${command.command}.`, SHOW_LOG, { cause: error });
    }
    return client;
  }

  private options(): Options {
    const settings = vscode.workspace.getConfiguration("heatline");
    return {
      decorations: true,
      reviews: true,
      terminal: true,
      buttons: true,
      metric: this.context.workspaceState.get(METRIC),
      restore: this.context.workspaceState.get(SHOWN_PROFILE, false),
      codeLens: settings.get("codeLens"),
      hotSpotHints: settings.get("hotSpotHints"),
      live: settings.get("live"),
      ignoredFindings: settings.get("ignoredFindings"),
    };
  }

  private update(overview: Overview | undefined, run: RunState | undefined): void {
    this.overview = overview;
    this.run = run;
    this.stateEmitter.fire();
  }
}

/** Real VS Code, served by code-server, with the packaged extension installed in a profile of its own. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { eventually } from "./eventually";

export const REPOSITORY = path.resolve(__dirname, "../../..");

const PREFIX = process.env.CODE_SERVER_PREFIX ?? path.join(REPOSITORY, ".tools/code-server");
const EXECUTABLE = path.join(PREFIX, "bin/code-server");
const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.colorTheme": process.env.COLOR_THEME ?? "Dark Modern",
  "window.autoDetectColorScheme": false,
  "chat.disableAIFeatures": true,
  "telemetry.telemetryLevel": "off",
  "files.autoSave": "off",
  "git.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "debug.allowBreakpointsEverywhere": true,
  // Without a GPU, whatever moves costs CPU time.
  "workbench.reduceMotion": "on",
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "editor.quickSuggestions": { other: false },
  "terminal.integrated.gpuAcceleration": "off",
  "security.workspace.trust.startupPrompt": "never",
};

export class CodeServer {
  private process: ChildProcess | undefined;
  private readonly options: string[];
  private readonly env: NodeJS.ProcessEnv;

  constructor(private readonly home: string) {
    this.options = ["--user-data-dir", path.join(home, "user"), "--extensions-dir", path.join(home, "extensions")];
    this.options.push("--config", path.join(home, "config.yaml"));
    this.env = {
      ...process.env,
      // The launcher takes the first node on PATH, and no extension runs unless that is code-server's own.
      PATH: `${path.join(PREFIX, "bin")}${path.delimiter}${process.env.PATH}`,
      EXTENSIONS_GALLERY: "{}",
      XDG_DATA_HOME: path.join(home, "data"),
      NODE_TEST_CONTEXT: undefined,
    };
    this.configure({});
  }

  /** The extension's own storage, where it sets up its server. */
  get storage(): string {
    return path.join(this.home, "user/User/globalStorage/heatline.heatline");
  }

  configure(settings: object): void {
    for (const level of ["User", "Machine"]) {
      mkdirSync(path.join(this.home, "user", level), { recursive: true });
      writeFileSync(path.join(this.home, "user", level, "settings.json"), JSON.stringify({ ...SETTINGS, ...settings }));
    }
  }

  /** VS Code then finds only the commands in these folders. */
  limitPath(folders: string[], variables: Record<string, string>): void {
    const PATH = [path.join(PREFIX, "bin"), ...folders].join(path.delimiter);
    // With VSCODE_CLI it does not ask a login shell for the variables, which would bring the usual PATH back.
    Object.assign(this.env, variables, { PATH, VSCODE_CLI: "1", VIRTUAL_ENV: undefined, CONDA_PREFIX: undefined });
  }

  install(vsix: string): void {
    if (!existsSync(EXECUTABLE)) {
      throw new Error(`there is no ${EXECUTABLE}; point CODE_SERVER_PREFIX at an installation of code-server`);
    }
    execFileSync(EXECUTABLE, [...this.options, "--install-extension", vsix], { env: this.env });
  }

  /** Returns its address. */
  async start(): Promise<string> {
    const log = path.join(this.home, "code-server.log");
    const output = openSync(log, "w");
    const flags = ["--auth=none", "--disable-telemetry", "--disable-update-check", "--disable-proxy"];
    this.process = spawn(EXECUTABLE, [...this.options, "--bind-addr=127.0.0.1:0", ...flags], {
      env: this.env,
      detached: true,
      stdio: ["ignore", output, output],
    });
    return eventually(() => {
      const [, address] = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(readFileSync(log, "utf8")) ?? [];
      if (!address) {
        throw new Error(`code-server did not start:\n${readFileSync(log, "utf8")}`);
      }
      return address;
    });
  }

  async stop(): Promise<void> {
    if (this.process?.pid && this.process.exitCode === null) {
      const exited = once(this.process, "exit");
      process.kill(-this.process.pid, "SIGKILL");
      await exited;
    }
  }
}

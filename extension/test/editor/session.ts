/** One user's session with the packaged extension: a workspace, a VS Code window, and steps that build on each other. */
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { test } from "node:test";
import type { Browser } from "playwright-core";
import { CodeServer, REPOSITORY } from "./codeServer";
import { launchBrowser, Workbench } from "./workbench";

export const SET_UP_PATIENCE_MS = 300_000;
export const TAKES_LONG_STEPS = Boolean(process.env.HEATLINE_TEST_LONG);
/** Sessions share the set-up, so that only the first waits for pip. Building the tests empties this folder. */
export const SERVERS = path.join(__dirname, "servers");

export class Session {
  readonly home = fs.mkdtempSync(path.join(tmpdir(), "heatline-editor-"));
  readonly codeServer = new CodeServer(this.home);
  readonly workspace: string;
  address = "";
  private browser: Browser | undefined;
  private ui: Workbench | undefined;
  private failed = false;
  private photographs = 0;

  constructor(folderName: string) {
    this.workspace = path.join(this.home, folderName);
  }

  async start(viewport = { width: 1500, height: 1500 }, { sharesServer = true } = {}): Promise<Workbench> {
    this.codeServer.install(path.join(REPOSITORY, "dist/heatline.vsix"));
    fs.mkdirSync(SERVERS, { recursive: true });
    fs.mkdirSync(this.codeServer.storage, { recursive: true });
    if (sharesServer) {
      fs.symlinkSync(SERVERS, path.join(this.codeServer.storage, "server"));
    }
    this.address = await this.codeServer.start();
    this.browser = await launchBrowser();
    this.ui = new Workbench(await this.browser.newPage({ viewport }));
    await this.ui.page.goto(`${this.address}/?folder=${encodeURIComponent(this.workspace)}`);
    await this.ui.page.addStyleTag({ content: "*, ::before { animation: none !important }" });
    return this.ui;
  }

  async end(): Promise<void> {
    await this.browser?.close();
    await this.codeServer.stop();
    if (!this.failed) {
      fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
    }
  }

  /** For a look at what users see, if `SCREENSHOTS` names a folder. */
  async photograph(name: string): Promise<void> {
    if (process.env.SCREENSHOTS) {
      await this.ui?.page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${++this.photographs} ${name}.png`) });
    }
  }

  /** Later steps would only wait in vain, so the first failure skips them. It leaves a screenshot. */
  step = (name: string, action: () => Promise<void>, skip: string | false = false): void => {
    test(name, { skip }, async (t) => {
      if (this.failed) {
        return t.skip("an earlier step failed");
      }
      try {
        await action();
      } catch (error) {
        this.failed = true;
        await this.ui?.page.screenshot({ path: path.join(this.home, "failure.png") });
        t.diagnostic(`A screenshot and VS Code's logs are in ${this.home}`);
        throw error;
      }
    });
  };

  /** No plain step may depend on one of these. */
  longStep = (name: string, action: () => Promise<void>): void =>
    this.step(name, action, !TAKES_LONG_STEPS && "only with HEATLINE_TEST_LONG=1");
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
}

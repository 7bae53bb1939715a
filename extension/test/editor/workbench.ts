/** What a user does and sees in a VS Code window. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import * as path from "node:path";
import { type Browser, chromium, type FrameLocator, type Locator, type Page } from "playwright-core";
import { eventually, PATIENCE_MS } from "./eventually";

const EDITORS = ":is(.editor-instance, .notebookOverlay)";

export interface ShownLine {
  number: number;
  text: string;
  label?: string;
  trend?: string;
  lens?: string;
  bar?: { width: number; style: string };
  gutterIcon: boolean;
  breakpoint: boolean;
}

export function launchBrowser(): Promise<Browser> {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const executablePath = folders.map((folder) => path.join(folder, "chromium")).find(existsSync);
  assert.ok(executablePath, "chromium has to be on PATH");
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}

export class Workbench {
  constructor(readonly page: Page) {
    page.setDefaultTimeout(PATIENCE_MS);
  }

  /** The page of the report that is in sight. */
  get report(): FrameLocator {
    return this.page
      .locator("iframe.webview.ready")
      .filter({ visible: true })
      .contentFrame()
      .frameLocator("#active-frame");
  }

  /** Drag over the report's strip, between these parts of the run. */
  async selectRange(from: number, to: number): Promise<void> {
    const strip = await this.report.locator(".overview").boundingBox();
    assert.ok(strip);
    await this.page.mouse.move(strip.x + strip.width * from, strip.y + strip.height / 2);
    await this.page.mouse.down();
    await this.page.mouse.move(strip.x + strip.width * to, strip.y + strip.height / 2, { steps: 4 });
    await this.page.mouse.up();
  }

  /** Run a command from the palette. */
  async run(title: string): Promise<void> {
    await this.search(`>${title}`, title);
  }

  async open(name: string): Promise<void> {
    await this.search(name, name);
    await this.page.locator(".tab.active", { hasText: name }).waitFor();
  }

  async pick(label: string): Promise<void> {
    await this.choice(label).click();
  }

  async answer(title: string, text: string): Promise<void> {
    await this.page.locator(".quick-input-title", { hasText: title }).waitFor();
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** A file dialog fills in its suggestion some time after it opens. */
  expectAnswer(text: string): Promise<void> {
    return eventually(async () => assert.equal(await this.page.locator(".quick-input-box input").inputValue(), text));
  }

  status(text: string | RegExp): Locator {
    return this.page.locator(".statusbar-item", { hasText: text });
  }

  notification(text: string | RegExp): Locator {
    const has = this.page.locator(".notification-list-item-message", { hasText: text });
    return this.page.locator(".notification-list-item", { has });
  }

  dialog(text: string | RegExp): Locator {
    return this.page.locator(".monaco-dialog-box", { hasText: text });
  }

  /** The menu is built from what the server knew when it opened, so it is opened until it has the entry. */
  async quickFix(line: string, title: string): Promise<void> {
    const entry = this.page.locator(".action-widget .monaco-list-row", { hasText: title });
    await eventually(async () => {
      await this.page.keyboard.press("Escape");
      await this.clickLine(line);
      await this.page.keyboard.press("Control+.");
      await entry.waitFor({ timeout: 3000 });
    });
    // The menu ignores a click until the mouse has moved over it.
    const box = await entry.boundingBox();
    assert.ok(box);
    await this.page.mouse.move(box.x + 60, box.y + box.height / 2, { steps: 3 });
    await this.page.mouse.click(box.x + 60, box.y + box.height / 2);
  }

  treeRow(text: string | RegExp): Locator {
    return this.page.locator(".customview-tree .monaco-list-row", { hasText: text }).first();
  }

  async terminalText(): Promise<string> {
    const rows = await this.page.locator(".terminal-wrapper.active .xterm-rows").allInnerTexts();
    return rows.join("\n").replaceAll("\u00a0", " ");
  }

  async terminalShows(text: string): Promise<void> {
    await eventually(async () => {
      const shown = await this.terminalText();
      assert.ok(shown.includes(text), `the terminal lacks "${text}":\n${shown}`);
    });
  }

  async clickLine(text: string): Promise<void> {
    const line = this.page.locator(`${EDITORS} .view-line`, { hasText: text });
    await eventually(async () => {
      try {
        // Halfway down, since a shadow covers the top of the first line in a scrolled editor.
        await line.click({ position: { x: 30, y: 10 }, timeout: 5000 });
      } catch (error) {
        // A hover may cover the line, or its start may be scrolled out of view.
        await this.page.mouse.move(0, 0);
        for (const key of ["Escape", "Home"]) await this.page.keyboard.press(key);
        throw error;
      }
    });
  }

  async clickBreakpointMargin(text: string): Promise<void> {
    const line = await this.page.locator(".editor-instance .view-line", { hasText: text }).boundingBox();
    const margin = await this.page.locator(".editor-instance .glyph-margin").boundingBox();
    assert.ok(line && margin);
    await this.page.mouse.click(margin.x + 8, line.y + line.height / 2);
  }

  /** Wait until the visible line with this text passes a check. */
  expectLine(text: string, check: (line: ShownLine) => void, patienceMs?: number): Promise<ShownLine> {
    return eventually(async () => {
      const line = (await this.lines()).find((each) => each.text.includes(text));
      assert.ok(line, `no visible line has "${text}"`);
      check(line);
      return line;
    }, patienceMs);
  }

  /** The editor draws text, marks and lenses in separate layers, so they are matched by their height on the screen. */
  lines(): Promise<ShownLine[]> {
    return this.page.evaluate((editors) => {
      const all = (selector: string) => Array.from(document.querySelectorAll(`${editors} ${selector}`));
      const plain = (text: string | null) => (text ?? "").replaceAll("\u00a0", " ");
      const decoration = "[class*=TextEditorDecorationType]";
      return all(".view-line").map((line) => {
        const { top, bottom, height } = line.getBoundingClientRect();
        const within = (selector: string, from = top, to = bottom) =>
          all(selector).filter((element) => {
            const box = element.getBoundingClientRect();
            return box.height > 0 && from < box.top + box.height / 2 && box.top + box.height / 2 < to;
          });
        const asides = Array.from(
          line.querySelectorAll(decoration),
          (span) => getComputedStyle(span, "::after").content,
        )
          .filter((content) => content.startsWith('"'))
          .map((content) => plain(content.slice(1, -1)).trim());
        const bar = within(`.view-overlays ${decoration}`)
          .map((element) => getComputedStyle(element))
          .map((style) => ({ width: Number.parseFloat(style.borderLeftWidth), style: style.borderLeftStyle }))
          .find(({ width }) => width > 0);
        const [lens] = within(".codelens-decoration a", top - height, top);
        return {
          number: Number(within(".line-numbers")[0]?.textContent),
          text: plain(line.textContent),
          label: asides.find((text) => !/^[▲▼]/.test(text)),
          trend: asides.find((text) => /^[▲▼]/.test(text)),
          lens: lens && plain(lens.textContent),
          bar,
          gutterIcon: within(`.glyph-margin-widgets ${decoration}`).length > 0,
          breakpoint: within(".codicon-debug-breakpoint").length > 0,
        };
      });
    }, EDITORS);
  }

  /** A file or a command is listed only once VS Code knows of it, and a terminal that starts closes the list. */
  private search(query: string, label: string): Promise<void> {
    return eventually(async () => {
      await this.page.keyboard.press("F1");
      const input = this.page.locator(".quick-input-box input");
      await input.fill(">", { timeout: 2000 });
      await input.fill(query, { timeout: 2000 });
      await this.choice(label).waitFor({ timeout: 2000 });
      await this.choice(label).click({ timeout: 10_000 });
    });
  }

  choice(label: string): Locator {
    return this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first();
  }
}

/** Takes the pictures in the manual: `npm run screenshot`. With a folder as argument, one for each kind of theme. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { CodeServer, REPOSITORY } from "./codeServer";
import { launchBrowser, Workbench } from "./workbench";

const OTHER_THEMES = { "Light Modern": "vs", "Dark High Contrast": "hc-black", "Light High Contrast": "hc-light" };

async function main(themeFolder?: string): Promise<void> {
  const home = fs.mkdtempSync(path.join(tmpdir(), "heatline-screenshot-"));
  const workspace = path.join(home, "examples");
  fs.cpSync(path.join(REPOSITORY, "examples"), workspace, { recursive: true });
  const folder = themeFolder ?? path.join(REPOSITORY, "docs/images");
  const codeServer = new CodeServer(home);
  codeServer.configure({
    "security.workspace.trust.enabled": false,
    "editor.occurrencesHighlight": "off",
    "comments.openView": "never",
    "diffEditor.renderSideBySide": false,
    "heatline.python": path.join(REPOSITORY, ".venv/bin/python"),
  });
  codeServer.install(path.join(REPOSITORY, "dist/heatline.vsix"));
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 940 }, deviceScaleFactor: 1.25 });
    await page.goto(`${await codeServer.start()}/?folder=${encodeURIComponent(workspace)}`);
    const ui = new Workbench(page);
    await ui.open("word_stats.py");
    await ui.run("Heatline: Profile This File");
    await ui.status("Time").waitFor({ timeout: 300_000 });
    await ui.status("Stop profiling").waitFor({ state: "hidden" });
    await ui.run("View: Toggle Panel Visibility");
    await page.locator(".activitybar").getByRole("tab", { name: "Heatline" }).click();
    // The totals hold a path of this machine.
    await ui.treeRow("Whole run").click();
    await ui.clickLine("import zlib");
    await ui.expectLine("def main", ({ lens }) => assert.ok(lens));
    await page.mouse.move(150, 800);
    await page.screenshot({ path: path.join(folder, "heatmap.png") });
    await showPanel(ui);
    await page.screenshot({ path: path.join(folder, "panel.png") });
    await ui.run("View: Close All Editors");
    await ui.run("View: Toggle Primary Side Bar Visibility");
    await showRewrite(ui);
    await page.screenshot({ path: path.join(folder, "rewrite.png") });
    await ui.run("Heatline: Discard Rewrite");

    for (const [theme, kind] of Object.entries(themeFolder ? OTHER_THEMES : {})) {
      await ui.run("Preferences: Color Theme");
      await page.getByPlaceholder("Select Color Theme").fill(theme);
      await ui.pick(theme);
      await page.locator(`.monaco-workbench.${kind}`).waitFor();
      await ui.expectLine("def in_stock", ({ lens }) => assert.ok(lens));
      await page.screenshot({ path: path.join(folder, `${kind}.png`) });
    }
  } finally {
    await browser.close();
    await codeServer.stop();
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function showPanel(ui: Workbench): Promise<void> {
  await ui.run("View: Toggle Primary Side Bar Visibility");
  await ui.status("Report").click();
  await ui.report.getByRole("tab", { name: "Timeline" }).click();
  await ui.selectRange(0.3, 0.8);
  await ui.expectLine("def main", ({ lens }) => assert.match(lens ?? "", /of the selection/));
  await ui.page.mouse.move(150, 800);
}

async function showRewrite(ui: Workbench): Promise<void> {
  await ui.open("prices.py");
  await ui.run("Heatline: Profile This File");
  await ui.treeRow("Search in a list").waitFor();
  await ui.status("Stop profiling").waitFor({ state: "hidden" });
  await ui.quickFix("for guess, price", "Optimise: look for");
  await ui.dialog("Run your program").getByRole("button", { name: "Run", exact: true }).click();
  await ui.page.locator(".review-widget", { hasText: "faster" }).waitFor();
  await ui.run("View: Toggle Panel Visibility");
  await ui.page.mouse.move(150, 800);
}

void main(process.argv[2]);

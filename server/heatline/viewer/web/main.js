// Takes data from wherever it comes, and shows the report that fits it.

import { aimDoubleClicks } from "./base/clicks.js";
import { fill, h } from "./base/dom.js";
import { IN_EDITOR, tellEditor } from "./base/host.js";
import { enterRun, onNavigation } from "./base/settings.js";
import { followTheme, restoreTheme } from "./base/theme.js";
import { unpack } from "./base/unpack.js";
import { ProfileReport } from "./profile/report.js";
import { Server } from "./served.js";
import { traceShell } from "./trace/report.js";

/** @import { Shell } from "./base/shell.js" */
/** @import { ProfileDocument, TraceDocument } from "./documents.js" */

const LONGEST_PRESS_MS = 3000;

const root = document.body.appendChild(h("div", "root"));
const embedded = document.getElementById("data")?.textContent;
const server = embedded || IN_EDITOR ? null : new Server({ showData, showMessage, showAgain });
/** @type {{ data: ProfileDocument | TraceDocument, shell: Shell, report: ProfileReport | null } | null} */
let shown = null;
let latest = 0;
/** @type {Promise<unknown> | null} */
let pressed = null;

/**
 * @param {string} packed
 * @param {boolean} [isAnother] than what is shown, even if it looks like a newer state of that
 */
async function showData(packed, isAnother) {
  const turn = ++latest;
  try {
    const data = await unpack(packed);
    await pressed;
    if (turn === latest) (isAnother ? build : show)(data);
  } catch (error) {
    showMessage(`This report cannot be shown (${error}). Write it again with \`heatline report --html\`.`);
    throw error;
  }
}

/** @param {ProfileDocument | TraceDocument} data */
function show(data) {
  if (data.kind === "profile" && shown?.report && viewsOf(shown.data) === viewsOf(data)) {
    shown.data = data;
    shown.report.update(data);
    return shown.shell.draw();
  }
  const shell = build(data);
  if (IN_EDITOR && data.kind === "profile" && data.comparison) shell.go("Changes");
}

/** @param {ProfileDocument | TraceDocument} data */
function build(data) {
  enterRun(runOf(data));
  const report = data.kind === "profile" ? new ProfileReport(data) : null;
  const shell = report?.shell ?? traceShell(/** @type {TraceDocument} */ (data));
  server?.addControls(shell, data.kind === "profile" && data.comparison !== null);
  shown = { data, shell, report };
  fill(root, shell.element);
  shell.draw();
  return shell;
}

function showAgain() {
  if (shown) build(shown.data);
}

/**
 * Tells one run from another, also if it has no date.
 * @param {ProfileDocument | TraceDocument} data
 */
function runOf(data) {
  if (data.kind === "profile") return String(data.started_at || data.wall_s);
  return [data.analysis.op_count, data.analysis.host_event_count, Math.round(data.timeline?.length_us ?? 0)].join("-");
}

/**
 * Data that agree in this can be shown in the same views.
 * @param {ProfileDocument | TraceDocument} data
 */
function viewsOf(data) {
  return JSON.stringify([
    runOf(data),
    data.kind === "profile" && [data.program, Boolean(data.trace), data.comparison?.before],
  ]);
}

/** @param {string | HTMLElement} content */
function showMessage(content) {
  latest++;
  shown = null;
  fill(root, h("div", { class: "message", role: "status" }, h("i", "logo"), h("div", {}, content)));
}

followTheme();
aimDoubleClicks();
onNavigation(() => {
  restoreTheme();
  if (server?.hasMoved) void server.load();
  else showAgain();
});
addEventListener("keydown", (event) => shown?.shell.press(event));
// New figures wait for the end of a click, which would be lost if its button were replaced. A menu can swallow it.
addEventListener("pointerdown", () => {
  pressed = new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
});

showMessage("Loading…");
if (embedded) {
  void showData(embedded);
} else if (IN_EDITOR) {
  addEventListener("message", ({ data: message }) => {
    if (message?.type === "data") void showData(message.data);
    else if (message?.type === "error") showMessage(message.message);
    else if (message?.type === "clearSelection") shown?.report?.session.clear();
  });
  tellEditor({ type: "ready" });
} else {
  void server?.start();
}

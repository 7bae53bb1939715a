// Takes data from wherever it comes, and shows the report that fits it.

import { fill, h } from "./base/dom.js";
import { forgetPlaces, IN_EDITOR, tellEditor } from "./base/host.js";
import { followTheme } from "./base/theme.js";
import { unpack } from "./base/unpack.js";
import { ProfileReport } from "./profile/report.js";
import { followServer } from "./served.js";
import { traceShell } from "./trace/report.js";

/** @import { Shell } from "./base/shell.js" */
/** @import { ProfileDocument, TraceDocument } from "./documents.js" */

const LONGEST_PRESS_MS = 3000;

const root = document.body.appendChild(h("div", "root"));
/** @type {{ run: string, extras: string, shell: Shell, report: ProfileReport | null } | null} */
let shown = null;
let latest = 0;
/** @type {Promise<unknown> | null} */
let pressed = null;

/** @param {string} packed */
async function showData(packed) {
  const turn = ++latest;
  try {
    const data = await unpack(packed);
    await pressed;
    if (turn === latest) show(data);
  } catch (error) {
    showMessage(`This report cannot be shown (${error}). Write it again with \`heatline report --html\`.`);
    throw error;
  }
}

/** @param {ProfileDocument | TraceDocument} data */
function show(data) {
  const isProfile = data.kind === "profile";
  const run = isProfile ? `${data.started_at} ${data.program}` : `trace ${latest}`;
  const extras = isProfile ? `${Boolean(data.trace)} ${data.comparison?.earlier_started_at}` : "";
  if (isProfile && shown?.report && shown.run === run && shown.extras === extras) {
    shown.report.update(data);
    return shown.shell.draw();
  }
  if (shown && shown.run !== run) forgetPlaces();
  const report = isProfile ? new ProfileReport(data) : null;
  const shell = report?.shell ?? traceShell(/** @type {TraceDocument} */ (data));
  shown = { run, extras, shell, report };
  fill(root, shell.element);
  if (isProfile && data.comparison) shell.go("Changes");
  else shell.draw();
}

/** @param {string | HTMLElement} content */
function showMessage(content) {
  latest++;
  shown = null;
  fill(root, h("div", { class: "message", role: "status" }, h("i", "logo"), h("div", {}, content)));
}

followTheme();
addEventListener("keydown", (event) => shown?.shell.press(event));
// New figures wait for the end of a click, which would be lost if its button were replaced. A menu can swallow it.
addEventListener("pointerdown", () => {
  pressed = new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
});

const embedded = document.getElementById("data")?.textContent;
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
  void followServer({ showData, showMessage });
}

// Where the time and the memory went, in a few sentences.

import { ranked, sum } from "../base/collections.js";
import { h } from "../base/dom.js";
import { updates } from "../base/host.js";
import { bytes, count, seconds, share } from "../base/units.js";
import { strong } from "../base/widgets.js";
import { functionLabel } from "./calltree.js";
import { holdsMemory, link, waiting } from "./cells.js";
import { heatShare, linesThatMatter } from "./ranking.js";
import { isAnonymous } from "./run.js";

/** @import { Child } from "../base/dom.js" */
/** @import { Session } from "./session.js" */
/** @import { LineRow } from "./slice.js" */

const WHERE = /** @type {const} */ ([
  ["python_s", "in Python"],
  ["native_s", "in native code"],
  ["system_s", "in the system"],
]);
const LIST = new Intl.ListFormat("en-GB");

/** @param {Session} session */
export function narrative(session) {
  const paragraphs = [
    [...overall(session), ...hottest(session)],
    beyond(session),
    waits(session),
    memory(session),
    gpu(session),
  ];
  return paragraphs.map((sentences) => sentences.length > 0 && h("p", {}, sentences.map(keepUnits)));
}

/** @param {Session} session */
function overall(session) {
  const slice = session.slice();
  const { wall_s, paused_s, state, startup_cpu_s, origin, narrowed_to } = slice.run.data;
  const totals = slice.totals();
  const cpu = totals.cpu_s;
  const ran = `The program ${state !== "live" ? "ran" : updates.canArrive ? "has run" : "had run"} for ${seconds(wall_s)}`;
  const used = !slice.isWhole
    ? "The selection has"
    : narrowed_to
      ? `${ran}, and ${narrowed_to} used`
      : `${ran} and used`;
  if (totals.unsplit_s !== null) {
    const part = slice.isWhole ? narrowed_to : "the selection";
    return [`${origin} sampled `, strong(seconds(totals.unsplit_s)), part ? ` of ${part}.` : "."];
  }
  if (!cpu) return [slice.isWhole && !narrowed_to ? `${ran}, and no CPU time was recorded.` : `${used} no CPU time.`];
  const notable = slice.run.thresholds.notable_share * cpu;
  const kinds = ranked(WHERE, ([field]) => totals[field]).filter(([field]) => (totals[field] ?? 0) >= notable);
  const imports = slice.isWhole && startup_cpu_s !== null && startup_cpu_s >= notable;
  return [
    `${used} `,
    strong(`${seconds(cpu)} of CPU time`),
    `: ${LIST.format(kinds.map(([field, where]) => `${share(totals[field] ?? 0, cpu)} ${where}`))}.`,
    slice.isWhole && paused_s > 0 && ` That leaves out the ${seconds(paused_s)} in which recording was paused.`,
    imports && ` Imports took ${share(startup_cpu_s, cpu)} of it.`,
  ];
}

/** @param {Session} session */
function hottest(session) {
  const slice = session.slice();
  const heat = (/** @type {LineRow} */ row) => heatShare(slice, row);
  const top = linesThatMatter(slice, 3).filter(heat);
  if (!top.length) return [];
  const importsLead = slice.lines().some((row) => heat(row) > heat(top[0]));
  const together = share(sum(top, heat), 1);
  const rest = top.length > 1 && `; the top ${top.length > 2 ? "three" : "two"} lines take ${together}`;
  return [
    importsLead ? " Imports aside, the hottest line is " : " The hottest line is ",
    ...named(session, top[0]),
    ", with ",
    strong(`${share(heat(top[0]), 1)} of the time`),
    rest,
    ".",
  ];
}

/** @param {Session} session */
function beyond(session) {
  const { main_cause, kernel_cpu_s } = (session.slice().isWhole && session.run.data.beyond_lines) || {};
  const counted = kernel_cpu_s
    ? ["The kernel counted ", strong(`${seconds(kernel_cpu_s)} of CPU time`), " in all. "]
    : [];
  return [...counted, ...(main_cause ? [main_cause] : [])];
}

/** @param {Session} session */
function waits(session) {
  const [from, to] = session.selection.range ?? [0, session.run.data.wall_s];
  const rows = leaders(session, waiting);
  const total = sum(rows, waiting);
  const { notable_share } = session.run.thresholds;
  if (!total || total < notable_share * (to - from)) return [];
  const gil = sum(rows, (row) => row.gil_wait_s);
  return [
    "Your code spent ",
    strong(`${seconds(total)} waiting`),
    ", summed over threads and tasks",
    gil >= notable_share * total && `, ${share(gil, total)} of it for the GIL`,
    ". The longest wait is at ",
    ...named(session, rows[0]),
    `: ${seconds(waiting(rows[0]))}${rows[0].notes.waits_for_workers ? ", for workers" : ""}.`,
  ];
}

/** @param {Session} session */
function memory(session) {
  const { peak_bytes } = session.slice().totals();
  if (!peak_bytes) return [];
  const [most] = ranked(session.slice().lines(), (row) => row.peak_bytes);
  const [leak, ...otherLeaks] = leaders(session, (row) => row.notes.leak_bytes ?? 0);
  const holder = holdsMemory(session, most);
  return [
    "Memory peaked at ",
    strong(bytes(peak_bytes)),
    ". ",
    ...(holder
      ? ["The line that held the most is ", ...named(session, most), `: ${bytes(most.peak_bytes ?? 0)}. `]
      : []),
    ...(leak ? [link(session, leak), " keeps growing, and seems to ", strong("leak")] : []),
    leak && (otherLeaks.length ? `, like ${count(otherLeaks.length, "other line")}.` : "."),
  ];
}

/** @param {Session} session */
function gpu(session) {
  const { gpu_s } = session.slice().totals();
  const [most] = leaders(session, (row) => row.gpu_s);
  if (!gpu_s || !most) return [];
  const portion = `; ${share(most.gpu_s ?? 0, gpu_s)} of that was launched at `;
  return ["Work on the GPU took ", strong(seconds(gpu_s)), portion, ...named(session, most), "."];
}

/**
 * The lines with most of something, imports aside.
 * @param {Session} session
 * @param {(row: LineRow) => number | null} value
 */
function leaders(session, value) {
  return ranked(session.slice().lines(), value).filter((row) => !row.notes.startup);
}

/**
 * @param {Session} session
 * @param {LineRow} row
 */
function named(session, row) {
  return [link(session, row), ...(isAnonymous(row.func) ? [] : [" in ", h("code", {}, functionLabel(row.func))])];
}

/**
 * So that no line ends between a figure and its unit.
 * @param {Child} part
 */
function keepUnits(part) {
  return typeof part === "string" ? part.replace(/(\d) (m?s|[KMGT]?B)\b/g, "$1\u00a0$2") : part;
}

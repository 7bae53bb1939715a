// The pieces that the tables of lines and functions share.

import { highest, ranked, sum } from "../base/collections.js";
import { h } from "../base/dom.js";
import { findingCard } from "../base/finding.js";
import { snippet } from "../base/highlight.js";
import { IN_EDITOR, tellEditor } from "../base/host.js";
import { placeLink } from "../base/place.js";
import { bytes, count, seconds, share } from "../base/units.js";
import { bar, facts, figure, swatch } from "../base/widgets.js";
import { plot, stepLine } from "../charts/plots.js";
import { CPU_KINDS, parts, WAIT_KINDS } from "./kinds.js";
import { steps } from "./memory.js";

/** @import { Column } from "../base/table.js" */
/** @import { Child } from "../base/dom.js" */
/** @import { Finding, SourceFile } from "../documents.js" */
/** @import { Session } from "./session.js" */
/** @import { Figures, LineRow } from "./slice.js" */

/** @type {(session: Session, row: LineRow | undefined) => boolean} */
export const holdsMemory = ({ run }, row) => (row?.peak_bytes ?? 0) >= run.thresholds.least_bytes;

/** @param {Figures} row */
export function waiting(row) {
  return sum(WAIT_KINDS, ({ field }) => row[field]);
}

/**
 * @param {Session} session
 * @param {{ file: SourceFile, line: number }} place
 */
export function link(session, { file, line }) {
  return placeLink({ name: file.name, path: file.path, line }, () => session.open(file.path, line));
}

/**
 * A figure beside a bar that is scaled to the largest of the rows. It is left out if no row has any.
 * @template {Figures} Row
 * @param {Row[]} rows
 * @param {Omit<Column<Row>, "cell" | "value"> & {
 *   field: keyof Row & string, write: (value: number) => string, value?: (row: Row) => number | null,
 *   colour?: string, parts?: (row: Row) => import("../base/widgets.js").Part[], least?: number,
 *   group?: (row: Row) => string }} column `group` gives the metrics whose marks the figure gets
 * @returns {Column<Row>[]}
 */
export function figureColumn(rows, { field, write, colour, group, least = 0, ...column }) {
  const value = column.value ?? ((row) => /** @type {number | null} */ (row[field]));
  const most = highest(rows, value);
  const cell = (/** @type {Row} */ row) => {
    const amount = value(row);
    if (!amount || amount < least) return null;
    const segments = column.parts?.(row) ?? (colour ? [[colour, amount]] : null);
    const text = marked(figure(amount, write), row, group?.(row) ?? "");
    return segments ? h("span", "measure", text, bar(segments, most)) : text;
  };
  return most && most >= least ? [{ ...column, value, cell }] : [];
}

/**
 * @param {HTMLElement} text
 * @param {Figures} row
 * @param {string} group
 */
function marked(text, { rough, inferred }, group) {
  const help = "Partly inferred: it includes time of a library's own threads";
  const noted = inferred.includes(group) ? h("span", { title: help }, text, "*") : text;
  return rough.includes(group) ? h("span", { class: "dim", title: "Rough: from few samples" }, "~", noted) : noted;
}

/**
 * The columns of a row's own costs, by name.
 * @template {Figures} Row
 * @param {Session} session
 * @param {Row[]} rows
 */
export function costColumns({ run }, rows) {
  const time = { write: seconds, least: run.thresholds.least_seconds };
  const size = { write: bytes, least: run.thresholds.least_bytes };
  return {
    cpu: figureColumn(rows, {
      ...time,
      title: rows[0]?.unsplit_s === null ? "CPU time" : "Time",
      help: "Its own time: in Python, in native code and in the system",
      field: "cpu_s",
      group: () => "cpu",
      parts: (row) => parts(row, CPU_KINDS),
    }),
    waiting: figureColumn(rows, {
      ...time,
      title: "Waiting",
      help: "Blocked, waiting for the GIL or awaiting, summed over threads and tasks",
      field: "wait_s",
      value: waiting,
      group: (row) => ranked(WAIT_KINDS, ({ field }) => row[field])[0].name,
      parts: (row) => parts(row, WAIT_KINDS),
    }),
    peak: figureColumn(rows, {
      ...size,
      title: "Peak memory",
      help: "The most bytes alive at one time",
      field: "peak_bytes",
      group: () => "alloc",
      colour: "memory",
    }),
    alloc: figureColumn(rows, {
      title: "Allocated",
      help: "All bytes allocated, freed or not",
      kind: "minor",
      field: "alloc_bytes",
      group: () => "alloc",
      write: bytes,
    }),
    copy: figureColumn(rows, { ...size, title: "Copied", field: "copy_bytes", group: () => "copy", colour: "copy" }),
    gpu: figureColumn(rows, { ...time, title: "GPU time", field: "gpu_s", group: () => "gpu", colour: "gpu" }),
  };
}

/**
 * @param {Session} session
 * @param {LineRow[]} rows
 * @returns {Column<LineRow>[]}
 */
export function sparklineColumn(session, rows) {
  const holds = (/** @type {LineRow} */ row) => holdsMemory(session, row);
  const [from, to] = session.selection.range ?? [0, session.run.data.wall_s];
  const cell = (/** @type {LineRow} */ row) =>
    holds(row) && h("span", "sparkline", plot(stepLine(steps(row.usages), "memory", { from, to })));
  const help = "The line's live memory over the run, to its own scale";
  const known = session.run.hasTimes && !session.run.data.unmeasured.includes("memory_timeline");
  return known && rows.some(holds) ? [{ title: "Over time", help, cell }] : [];
}

/**
 * A line's place and text, for a table of lines from several files.
 * @param {Session} session
 * @returns {Column<LineRow>[]}
 */
export function lineColumns(session) {
  return [
    { title: "Line", kind: "text", cell: (row) => link(session, row) },
    { title: "Source", kind: "wide", cell: (row) => [...badges(row), snippet(session.run.textOf(row))] },
  ];
}

/** @param {LineRow} row */
export function badges({ notes }) {
  return [
    notes.leak_bytes ? h("span", "badge alarm", `leaks ${bytes(notes.leak_bytes)}`) : null,
    notes.gpu_leak_bytes ? h("span", "badge alarm", `grows by ${bytes(notes.gpu_leak_bytes)} on the GPU`) : null,
    notes.startup && h("span", "badge", "imports"),
    notes.waits_for_workers && h("span", "badge", "waits for workers"),
  ];
}

/**
 * Every figure that a line has.
 * @param {LineRow} row
 * @param {number | null} allCpu
 */
export function lineFacts(row, allCpu) {
  const percent = (/** @type {number} */ value) => `${seconds(value)} (${share(value, allCpu ?? 0)})`;
  /** @type {[Child[] | string, number | null, (value: number) => string][]} */
  const all = [
    ["CPU time", row.unsplit_s === null ? row.cpu_s : null, percent],
    ...[...CPU_KINDS, ...WAIT_KINDS].map(
      ({ name, title, field }) =>
        /** @type {[Child[], number | null, typeof seconds]} */ ([[swatch(name), title], row[field], seconds]),
    ),
    ["Collecting garbage", row.gc_s, seconds],
    ["CPU time with calls", row.total_s, percent],
    ["Elapsed with calls", row.total_wall_s, seconds],
    ["Peak memory", row.peak_bytes, bytes],
    ["Allocated", row.alloc_bytes, bytes],
    ["… for Python objects", row.python_alloc_bytes, bytes],
    ["Copied", row.copy_bytes, bytes],
    ["GPU time", row.gpu_s, seconds],
    ["Kernel launches", row.gpu_launches, count],
    ["Waiting for the GPU", row.gpu_sync_s, seconds],
    ["GPU memory", row.gpu_peak_bytes, bytes],
    ["To and from the GPU", row.gpu_copy_bytes, bytes],
  ];
  return facts(all.map(([title, value, write]) => (value ? [title, figure(value, write)] : null)));
}

/**
 * @param {Session} session
 * @param {Finding} finding
 */
export function finding(session, finding) {
  const { line, rewritable } = finding;
  const file = session.run.data.files.find(({ path }) => path === finding.file);
  const onclick = () => tellEditor({ type: "optimize", file: finding.file, line });
  return findingCard(
    finding,
    file && link(session, { file, line }),
    rewritable && IN_EDITOR && h("button", { class: "button", "data-key": `optimise ${line}`, onclick }, "Optimise"),
  );
}

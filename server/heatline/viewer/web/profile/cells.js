// The pieces that the tables of lines and functions share.

import { ranked, sum } from "../base/collections.js";
import { h } from "../base/dom.js";
import { findingCard } from "../base/finding.js";
import { IN_EDITOR, tellEditor } from "../base/host.js";
import { columnsOver } from "../base/table.js";
import { bytes, count, seconds, share } from "../base/units.js";
import { facts, figure, placeLink, swatch } from "../base/widgets.js";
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

/** @param {string} group the metrics whose marks a figure gets */
function marksOf(group) {
  return (/** @type {HTMLElement} */ text, /** @type {Figures} */ { rough, inferred }) => {
    const help = "Partly inferred: it includes time of workers or of a library's own threads";
    const noted = inferred.includes(group) ? h("span", { title: help }, text, "*") : text;
    return rough.includes(group) ? h("span", { class: "dim", title: "Rough: from few samples" }, "~", noted) : noted;
  };
}

/**
 * The columns of a row's own costs, by name.
 * @template {Figures} Row
 * @param {Session} session
 * @param {Row[]} rows
 */
export function costColumns({ run }, rows) {
  const column = columnsOver(rows);
  const [time, size] = [{ least: run.thresholds.least_seconds }, { least: run.thresholds.least_bytes }];
  return {
    cpu: column(rows[0]?.unsplit_s === null ? "CPU time" : "Time", (row) => row.cpu_s, seconds, {
      ...time,
      help: "Its own time: in Python, in native code and in the system",
      mark: marksOf("cpu"),
      parts: (row) => parts(row, CPU_KINDS),
    }),
    waiting: column("Waiting", waiting, seconds, {
      ...time,
      help: "Blocked, waiting for the GIL or awaiting, summed over threads and tasks",
      mark: (text, row) => marksOf(ranked(WAIT_KINDS, ({ field }) => row[field])[0].name)(text, row),
      parts: (row) => parts(row, WAIT_KINDS),
    }),
    peak: column("Peak memory", (row) => row.peak_bytes, bytes, {
      ...size,
      help: "The most bytes alive at one time",
      mark: marksOf("alloc"),
      colour: "memory",
    }),
    alloc: column("Allocated", (row) => row.alloc_bytes, bytes, {
      help: "All bytes allocated, freed or not",
      kind: "minor",
      mark: marksOf("alloc"),
    }),
    copy: column("Copied", (row) => row.copy_bytes, bytes, { ...size, mark: marksOf("copy"), colour: "copy" }),
    gpu: column("GPU time", (row) => row.gpu_s, seconds, { ...time, mark: marksOf("gpu"), colour: "gpu" }),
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
    ["Resident growth", row.resident_bytes, bytes],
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

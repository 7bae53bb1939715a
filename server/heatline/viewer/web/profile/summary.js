import { highest, ranked } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { snippet } from "../base/highlight.js";
import { updates } from "../base/host.js";
import { columnsOver, table } from "../base/table.js";
import { bytes, count, seconds } from "../base/units.js";
import { bar, figure, measure, nothing, section, tile, warnings } from "../base/widgets.js";
import { beyondLines, foldedTables, residentParts } from "./beyond.js";
import { badges, costColumns, finding, link, sparklineColumn, waiting } from "./cells.js";
import { CPU_KINDS, parts } from "./kinds.js";
import { narrative } from "./narrative.js";
import { linesThatMatter } from "./ranking.js";

/** @import { Column } from "../base/table.js" */
/** @import { Session } from "./session.js" */
/** @import { LineRow } from "./slice.js" */

const MOST_LINES = 8;
const MOST_FINDINGS = 6;

/** @param {Session} session */
export function summaryView(session) {
  const element = h("div", "page");
  const draw = () => {
    const { data } = session.run;
    fill(
      element,
      warnings(data.warnings),
      h("div", "lead", h("div", "narrative", narrative(session)), h("div", "tiles", tiles(session))),
      findings(session),
      hotLines(session),
      memoryLines(session),
      beyondLines(session),
      residentParts(session),
      variables(session),
      foldedTables(session),
      h("p", "dim", `Taken as your code: ${data.scope}.`),
    );
  };
  return { title: "Summary", element, draw, filtered: true };
}

/**
 * The lines that the terminal would list, but for those that only the table of memory has figures for.
 * @param {import("./slice.js").Slice} slice
 */
export function hotRows(slice) {
  return linesThatMatter(slice, MOST_LINES).filter((row) => row.cpu_s || row.gpu_s || waiting(row));
}

/** @param {Session} session */
export function hotLines(session) {
  const slice = session.slice();
  const rows = hotRows(slice);
  const costs = costColumns(session, rows);
  const why = `No time was recorded in your code${slice.isWhole ? "" : " within this selection"}.`;
  const content = linesTable(session, "Time by line", rows, [...costs.cpu, ...costs.waiting, ...costs.gpu]);
  return section("Where the time went", null, rows.length ? content : nothing(why));
}

/** @param {Session} session */
export function memoryLines(session) {
  const least = session.run.thresholds.least_bytes;
  const size = (/** @type {LineRow} */ row) => Math.max(row.peak_bytes ?? 0, row.resident_bytes ?? 0);
  const rows = ranked(session.slice().lines(), size)
    .filter((row) => size(row) >= least)
    .slice(0, MOST_LINES);
  const help = "The most that resident size grew while the line ran, and had not yet been given back";
  const resident = columnsOver(rows)("Resident", (row) => row.resident_bytes, bytes, { least, help, kind: "minor" });
  const costs = costColumns(session, rows);
  const columns = [...costs.peak, ...resident, ...sparklineColumn(session, rows), ...costs.alloc];
  return (
    rows.length > 0 && section("Where the memory went", null, linesTable(session, "Memory by line", rows, columns))
  );
}

/**
 * @param {Session} session
 * @param {string} title
 * @param {LineRow[]} rows
 * @param {Column<LineRow>[]} figures
 */
function linesTable(session, title, rows, figures) {
  return table(title, {
    columns: [
      { title: "Line", kind: "text", cell: (row) => link(session, row) },
      { title: "Source", kind: "wide", cell: (row) => [...badges(row), snippet(session.run.textOf(row))] },
      ...figures,
    ],
    rows,
    key: (row) => `${title} ${row.line} ${row.file.path}`,
    choose: (row) => session.open(row.file.path, row.line),
  });
}

/** @param {Session} session */
function variables(session) {
  const { variables, files } = session.run.data;
  const rows = variables?.slice(0, MOST_LINES) ?? [];
  const assignment = (/** @type {{ file: string, line: number | null }} */ { file: path, line }) => {
    const file = files.find((each) => each.path === path);
    return file && line !== null && link(session, { file, line });
  };
  const content = table("Variables", {
    columns: [
      { title: "Variable", kind: "wide", cell: (row) => h("code", {}, row.name) },
      { title: "Type", kind: "text", cell: (row) => h("code", "dim", row.kind) },
      { title: "Assigned at", kind: "text", cell: assignment },
      { title: "Size", cell: (row) => measure(row.bytes, bytes, "memory", rows[0].bytes) },
    ],
    rows,
    key: (row) => `${row.name} ${row.file}`,
  });
  return rows.length > 0 && section("Largest variables", "at exit, each with all that it holds", content);
}

/** @param {Session} session */
function findings(session) {
  const { findings: all, state, narrowed_to } = session.run.data;
  if (state !== "done") {
    const awaited = state === "live" ? "Findings come when the program ends." : "Looking for findings…";
    return h("p", "dim", updates.canArrive ? awaited : "This page is no longer updated, so it has no findings.");
  }
  const cards = all.slice(0, MOST_FINDINGS).map((each) => finding(session, each));
  const remarks = [
    all.length > cards.length && `the top ${cards.length} of ${all.length}; the source view has them all`,
    !session.slice().isWhole && `for ${narrowed_to ? `all of ${narrowed_to}` : "the whole run"}`,
  ];
  return cards.length > 0 && section("Findings", remarks.filter(Boolean).join("; "), h("div", "cards", cards));
}

/** @param {Session} session */
function tiles(session) {
  const slice = session.slice();
  const totals = slice.totals();
  const { range } = session.selection;
  const elapsed = range ? range[1] - range[0] : slice.run.data.elapsed_s;
  // Another tool's file may not tell processes apart, and they then have no id.
  const processes = new Set(slice.parts.flatMap(({ process: { pid, node } }) => (pid ? `${pid} ${node}` : []))).size;
  const resident = highest(slice.parts, ({ process }) => highest(process.resident, ([, size]) => size));
  const whole = slice.run.data.beyond_lines?.peak_resident_bytes;
  const remark = `${processes > 1 && !whole ? "largest process" : "resident"}: ${bytes(whole ?? resident)}`;
  const copied = totals.copy_bytes ? `${bytes(totals.copy_bytes)} copied` : null;
  const gpuMemory = totals.gpu_peak_bytes ? `peak ${bytes(totals.gpu_peak_bytes)}` : null;
  const kinds = bar(parts(totals, CPU_KINDS), totals.cpu_s ?? 0);
  return [
    tile("Elapsed", figure(elapsed, seconds), processes > 0 && count(processes, "process")),
    tile(totals.unsplit_s === null ? "CPU time" : "Sampled time", figure(totals.cpu_s, seconds), kinds),
    tile("Peak memory", figure(totals.peak_bytes, bytes), slice.isWhole && (whole ?? resident) > 0 && remark),
    tile("Allocated", figure(totals.alloc_bytes, bytes), copied),
    totals.gpu_s !== null && tile("GPU time", figure(totals.gpu_s, seconds), gpuMemory),
  ];
}

import { h } from "../base/dom.js";
import { code, snippet, tokenize } from "../base/highlight.js";
import { columnHeading, columnsOver, walkable } from "../base/table.js";
import { hideTooltip, showTooltip, speakTooltip } from "../base/tooltip.js";
import { bytes, count, share } from "../base/units.js";
import { badges, costColumns, finding, lineFacts, sparklineColumn } from "./cells.js";
import { heatLevel } from "./ranking.js";

/** @import { Tokens } from "../base/highlight.js" */
/** @import { SourceFile } from "../documents.js" */
/** @import { Session } from "./session.js" */
/** @import { LineRow } from "./slice.js" */

/** How much of the colour of heat a line gets, by its level. */
const WARMTH = [null, "4%", "8%", "13%", "19%", "27%"];
/** @type {WeakMap<SourceFile, Tokens[]>} */
const highlighted = new WeakMap();

/**
 * Some lines of a file, each with its figures.
 * @param {Session} session
 * @param {SourceFile} file
 * @param {object} what
 * @param {number[]} what.numbers ascending
 * @param {number | null} what.marked
 * @param {(from: number, to: number) => void} [what.unfold] shows the lines of a gap
 * @param {boolean} [what.withFindings]
 */
export function listing(session, file, { numbers, marked, unfold, withFindings }) {
  const { run } = session;
  const all = session.slice().lines();
  const rows = new Map(all.filter((row) => row.file === file).map((row) => [row.line, row]));
  const columns = figureColumns(session, all);
  const allCpu = session.slice().totals().cpu_s;
  const findings = withFindings ? run.data.findings.filter((each) => each.file === file.path) : [];
  const across = (/** @type {string} */ kind, /** @type {Node} */ content) =>
    h(
      "tr",
      kind,
      columns.map((column) => h("td", column.kind)),
      h("th"),
      h("td", "wide", content),
    );

  const gap = (/** @type {number} */ from, /** @type {number} */ to) => {
    if (from > to || !unfold || file.source === null) return null;
    const attributes = { "data-key": `gap ${from}`, onclick: () => unfold(from, to) };
    return across("gap", h("button", attributes, `⋯ ${count(to - from + 1, "line")}`));
  };

  const line = (/** @type {number} */ number) => {
    const row = rows.get(number);
    const heat = row ? heatLevel(session.slice(), row) : 0;
    const warmth = { "data-heat": heat, "--warmth": WARMTH[heat] };
    const tip = (/** @type {{ clientX: number, clientY: number }} */ at) =>
      row && showTooltip(at, [lineFacts(row, allCpu)]);
    const hover = { onpointermove: tip, onpointerleave: hideTooltip };
    const cells = columns.map((column) =>
      h("td", { class: column.kind, "data-title": column.title, ...hover }, row && column.cell(row)),
    );
    const onfocus = (/** @type {{ target: HTMLElement }} */ { target }) => {
      if (!target.matches(":focus-visible")) return;
      const { left, bottom } = target.getBoundingClientRect();
      tip({ clientX: left, clientY: bottom });
      speakTooltip();
    };
    const onclick = () => getSelection()?.isCollapsed && session.open(file.path, number);
    const active = (row || number === marked) && { tabindex: -1, onfocus, onblur: hideTooltip };
    return h(
      "tr",
      { "data-key": `line ${number}`, "aria-current": number === marked, ...warmth, onclick, ...active },
      cells,
      h("th", { scope: "row" }, String(number)),
      h("td", "wide", textOf(session, file, number), row && badges(row)),
    );
  };

  const body = numbers.flatMap((number, index) => [
    gap((numbers[index - 1] ?? 0) + 1, number - 1),
    line(number),
    ...findings.filter((each) => each.line === number).map((each) => across("note", finding(session, each))),
  ]);
  const headings = columns.map((column) => columnHeading(column));
  return h(
    "table",
    { class: "listing", "aria-label": `Source of ${file.name}` },
    h("thead", {}, h("tr", {}, headings, h("th", {}, h("span", "unseen", "Line")), h("th", "wide", file.name))),
    walkable(h("tbody", {}, body, gap((numbers.at(-1) ?? 0) + 1, run.textsOf(file).length))),
  );
}

/**
 * The numbers of the lines around one, as far as their text is known.
 * @param {Session} session
 * @param {SourceFile} file
 * @param {number} line
 * @param {number} reach
 */
export function around(session, file, line, reach) {
  const last = session.run.textsOf(file).length;
  const near = Array.from({ length: 2 * reach + 1 }, (_, index) => line - reach + index);
  const known = (/** @type {number} */ n) => (file.source === null ? n in file.excerpts : n >= 1 && n <= last);
  return near.filter((number) => number === line || known(number));
}

/**
 * @param {Session} session
 * @param {SourceFile} file
 * @param {number} line
 */
function textOf({ run }, file, line) {
  if (file.source === null) {
    return line in file.excerpts ? snippet(file.excerpts[line]) : h("i", "dim", "The profile does not have this text.");
  }
  const tokens = highlighted.get(file) ?? tokenize(run.textsOf(file));
  highlighted.set(file, tokens);
  return code(tokens[line - 1] ?? []);
}

/**
 * Bars have one scale in all files.
 * @param {Session} session
 * @param {LineRow[]} rows
 */
function figureColumns(session, rows) {
  const costs = costColumns(session, rows);
  const allCpu = session.slice().totals().cpu_s ?? 0;
  const column = columnsOver(rows);
  const shareOfAll = (/** @type {number} */ value) => share(value, allCpu);
  const withCalls = column("With calls", (row) => row.total_s, shareOfAll, {
    help: "The share of all CPU time with this line anywhere on the stack",
    kind: "minor",
    least: session.run.thresholds.heat_levels[0] * allCpu,
  });
  const gpuPeak = column("GPU memory", (row) => row.gpu_peak_bytes, bytes, { colour: "gpu" });
  const memory = [...costs.peak, ...sparklineColumn(session, rows), ...costs.alloc, ...costs.copy];
  return [...memory, ...costs.gpu, ...gpuPeak, ...costs.waiting, ...withCalls, ...costs.cpu];
}

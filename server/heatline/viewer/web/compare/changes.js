import { fill, h } from "../base/dom.js";
import { snippet } from "../base/highlight.js";
import { table } from "../base/table.js";
import { bytes, seconds } from "../base/units.js";
import { bar, capitalised, figure, placeLink, section, tile, warnings } from "../base/widgets.js";
import { functionLabel } from "../profile/calltree.js";

/** @import { Open } from "../base/widgets.js" */
/** @import { Column } from "../base/table.js" */
/** @import { ChangedFigure, ChangedLine, ComparisonDocument } from "../documents.js" */

const MOST_ROWS = 200;
const ABOUT_VIEWS = "From Summary on, the views are of the run that is marked After.";
/** @type {Column<{ change: ChangedFigure }>[]} */
const CHANGE_COLUMNS = [
  { title: "Before", cell: ({ change }) => figure(change.before, writerOf(change)) },
  { title: "After", cell: ({ change }) => figure(change.after, writerOf(change)) },
  { title: "", kind: "minor", cell: ({ change }) => bars(change) },
  { title: "Change", cell: ({ change }) => trend(change) },
];

/**
 * What really changed, in all, by line and by function.
 * @param {ComparisonDocument} comparison
 * @param {Open} open
 */
export function changesView(comparison, open) {
  const element = h("div", "page");
  const { verdict, method, caveats, totals } = comparison;
  const draw = () =>
    fill(
      element,
      warnings(caveats),
      h("div", "narrative", h("p", {}, verdict), h("p", "dim", ABOUT_VIEWS)),
      h("div", "tiles", totals.map(total)),
      lines(comparison, open),
      functions(comparison, open),
      h("p", "dim", method),
    );
  return { title: "Changes", element, draw };
}

/** @param {{ counts_bytes: boolean }} measure */
export function writerOf({ counts_bytes }) {
  return counts_bytes ? bytes : seconds;
}

/** @param {ChangedFigure} change */
function total(change) {
  const write = writerOf(change);
  const remark = change.real ? trend(change) : change.dismissal;
  return tile(capitalised(change.title), figure(change.after, write), `was ${write(change.before)} · `, remark);
}

/** @param {ChangedFigure} change */
function trend({ before, after, difference, proportion }) {
  return h("span", after > before ? "worse" : "better", `${after > before ? "▲" : "▼"} ${difference} (${proportion})`);
}

/** @param {ChangedFigure} change */
function bars({ before, after }) {
  const most = Math.max(before, after);
  return h("span", "bars", bar([["idle", before]], most), bar([[after > before ? "worse" : "better", after]], most));
}

/**
 * @param {ComparisonDocument} comparison
 * @param {Open} open
 */
function lines(comparison, open) {
  const rows = comparison.lines
    .slice(0, MOST_ROWS)
    .flatMap((line) => line.changes.map((change, index) => ({ line, change, leads: index === 0 })));
  const go = (/** @type {ChangedLine} */ { status, place }) =>
    status === "removed" ? null : () => open(place.path, place.line);
  const source = (/** @type {ChangedLine} */ { status, text, old_text }) => [
    status !== "same" && h("span", { class: "badge", title: old_text && `Was: ${old_text.trim()}` }, status),
    snippet(text),
  ];
  const content = table("Changed lines", {
    columns: [
      { title: "Line", kind: "text", cell: ({ line, leads }) => leads && placeLink(line.place, go(line)) },
      { title: "Source", kind: "wide", cell: ({ line, leads }) => leads && source(line) },
      { title: "Measure", kind: "text", cell: ({ change }) => change.title },
      ...CHANGE_COLUMNS,
    ],
    rows,
    key: ({ line, change }) => `${line.status} ${change.title} ${line.place.line} ${line.place.path}`,
    choose: ({ line }) => go(line)?.(),
  });
  const remark = comparison.lines.length > MOST_ROWS && `the top ${MOST_ROWS} of ${comparison.lines.length}`;
  return rows.length > 0 && section("Lines that changed", remark, content);
}

/**
 * @param {ComparisonDocument} comparison
 * @param {Open} open
 */
function functions({ functions }, open) {
  const content = table("Changed functions", {
    columns: [
      { title: "Function", kind: "wide", cell: (func) => h("code", {}, functionLabel(func)) },
      {
        title: "Defined at",
        kind: "text",
        cell: ({ place, change }) => placeLink(place, change.after ? () => open(place.path, place.line) : null),
      },
      { title: "Measure", kind: "text", cell: ({ change }) => change.title },
      ...CHANGE_COLUMNS,
    ],
    rows: functions.slice(0, MOST_ROWS),
    key: ({ name, place }) => `${name} ${place.path}`,
  });
  return functions.length > 0 && section("Functions that changed", "with what they call", content);
}

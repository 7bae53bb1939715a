import { fill, h } from "../base/dom.js";
import { finder } from "../base/search.js";
import { setter, settings } from "../base/settings.js";
import { sortableTable } from "../base/table.js";
import { choices, searchBox } from "../base/widgets.js";
import { functionColumns, opRows } from "./cells.js";

/** @import { SourceRow, TraceAnalysis } from "../documents.js" */
/** @import { Navigation } from "./report.js" */

const GROUPINGS = /** @type {const} */ ([
  { id: "op_types", title: "By type", table: "type" },
  { id: "op_names", title: "By name", table: "name" },
  { id: "host_ops", title: "On the host", table: "host" },
  { id: "sources", title: "By your function" },
  { id: "frames", title: "By any function" },
]);

/**
 * The table of a trace's operations. A click on one finds it in the timeline.
 * @param {TraceAnalysis} analysis
 * @param {Navigation} navigation
 */
export function operationsView(analysis, navigation) {
  const state = settings("operations", { grouping: "", search: "", sortBy: "", descending: true });
  const set = setter(state, draw);
  const list = sortableTable("Operations", state);
  const picker = h("div");
  const search = searchBox("Search operations", state.search, (text) => set({ search: text }));
  const offered = GROUPINGS.filter(({ id }) => analysis[id].length);

  function draw() {
    const grouping = offered.find(({ id }) => id === state.grouping) ?? offered[0] ?? GROUPINGS[0];
    fill(picker, offered.length > 0 && choices("Group", offered, grouping.id, (id) => set({ grouping: id })));
    if ("table" in grouping) return show(opRows(analysis[grouping.id], grouping.table, navigation));
    const rows = analysis[grouping.id];
    const key = (/** @type {SourceRow} */ { place }) => `${place.function} ${place.file}:${place.line}`;
    // Only the user's functions were found on this machine.
    show({ columns: functionColumns(rows, grouping.id === "sources" ? navigation : {}), rows, key });
  }

  /** @type {<Row>(content: import("../base/table.js").Rows<Row>) => void} */
  function show(content) {
    const finds = finder(state.search);
    const rows = content.rows.filter((row) => finds(content.key(row)));
    const whyEmpty = offered.length ? "Nothing matches the search." : "The capture has no timed operations.";
    list.show({ ...content, rows }, whyEmpty);
  }

  const toolbar = h("div", "toolbar", picker, h("div", "push", search));
  return { title: "Operations", element: h("div", "fill", toolbar, list.element), draw };
}

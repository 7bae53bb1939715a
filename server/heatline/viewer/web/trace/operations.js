import { fill, h } from "../base/dom.js";
import { settings } from "../base/host.js";
import { SortableTable } from "../base/table.js";
import { choices, searchBox } from "../base/widgets.js";
import { functionColumns, opColumns } from "./cells.js";

/** @import { OpRow, SourceRow, TraceAnalysis } from "../documents.js" */
/** @import { Navigation } from "./report.js" */

const GROUPINGS = /** @type {const} */ ([
  { id: "op_types", title: "By type", heading: "Type" },
  { id: "op_names", title: "By name", heading: "Name" },
  { id: "host_ops", title: "On the host", heading: "Type" },
  { id: "sources", title: "By your function" },
  { id: "frames", title: "By any function" },
]);

/** The table of a trace's operations. A click on one finds it in the timeline. */
export class OperationsView {
  title = "Operations";
  #settings = settings("operations", { grouping: "", search: "", sortBy: "", descending: true });
  /** @type {SortableTable<any>} */
  #table = new SortableTable("Operations", this.#settings);
  #picker = h("div");
  #analysis;
  #navigation;

  /**
   * @param {TraceAnalysis} analysis
   * @param {Navigation} navigation
   */
  constructor(analysis, navigation) {
    this.#analysis = analysis;
    this.#navigation = navigation;
    const search = searchBox("Search operations", this.#settings.search, (text) => this.#set({ search: text }));
    this.element = h("div", "fill", h("div", "toolbar", this.#picker, h("div", "push", search)), this.#table.element);
  }

  draw() {
    const offered = GROUPINGS.filter(({ id }) => this.#analysis[id].length);
    const grouping = offered.find(({ id }) => id === this.#settings.grouping) ?? offered[0] ?? GROUPINGS[0];
    fill(
      this.#picker,
      offered.length > 0 && choices("Group", offered, grouping.id, (id) => this.#set({ grouping: id })),
    );
    const search = this.#settings.search.trim().toLowerCase();
    const content =
      "heading" in grouping ? this.#operations(grouping.id, grouping.heading) : this.#functions(grouping.id);
    const rows = content.rows.filter((row) => content.key(row).toLowerCase().includes(search));
    this.#table.show(
      { ...content, rows },
      offered.length ? "Nothing matches the search." : "The capture has no timed operations.",
    );
  }

  /** @param {{ grouping?: string, search?: string }} change */
  #set(change) {
    Object.assign(this.#settings, change);
    this.draw();
  }

  /**
   * @param {"op_types" | "op_names" | "host_ops"} table
   * @param {string} heading
   * @returns {import("../base/table.js").Rows<any>}
   */
  #operations(table, heading) {
    const [rows, { find }] = [this.#analysis[table], this.#navigation];
    const key = (/** @type {OpRow} */ row) => row.name;
    return { columns: opColumns(rows, heading), rows, key, choose: find && ((row) => find(row.name)) };
  }

  /**
   * @param {"sources" | "frames"} table
   * @returns {import("../base/table.js").Rows<any>}
   */
  #functions(table) {
    const rows = this.#analysis[table];
    const key = (/** @type {SourceRow} */ { place }) => `${place.function} ${place.file}:${place.line}`;
    // Only the user's functions were found on this machine.
    return { columns: functionColumns(rows, table === "sources" ? this.#navigation : {}), rows, key };
  }
}

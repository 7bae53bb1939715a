import { highest } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { settings } from "../base/host.js";
import { SortableTable, table } from "../base/table.js";
import { seconds, share } from "../base/units.js";
import { choices, measure, nothing, searchBox, section } from "../base/widgets.js";
import { functionLabel } from "./calltree.js";
import { costColumns, figureColumn, link } from "./cells.js";
import { quantities } from "./quantities.js";
import { rankedFunctions } from "./ranking.js";

/** @import { Column } from "../base/table.js" */
/** @import { Quantity } from "./quantities.js" */
/** @import { Func } from "./run.js" */
/** @import { Session } from "./session.js" */
/** @import { FunctionRow } from "./slice.js" */
/** @typedef {{ func: Func, place: { file: Func["file"], line: number }, value: number }} Neighbour */

const MOST_NEIGHBOURS = 50;

/** @param {Func} func */
const keyOf = (func) => `${func.line} ${func.name} ${func.file.path}`;

/** The user's functions, and the callers and callees of the chosen one. */
export class FunctionsView {
  title = "Functions";
  filtered = true;
  #settings = settings("functions", { sortBy: "", descending: true, search: "", chosen: "", quantity: "" });
  /** @type {SortableTable<FunctionRow>} */
  #table = new SortableTable("Functions", this.#settings);
  #details = h("div", "details");
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    const search = searchBox("Search functions", this.#settings.search, (text) => this.#set({ search: text }));
    this.element = h("div", "fill", h("div", "toolbar", search), this.#table.element, this.#details);
  }

  draw() {
    const all = rankedFunctions(this.#session.slice());
    const search = this.#settings.search.toLowerCase();
    const rows = all.filter((row) => `${row.name} ${row.file.name}`.toLowerCase().includes(search));
    const most = highest(rows, (row) => row.cpu_s);
    const chosen =
      all.find((row) => keyOf(row) === this.#settings.chosen) ?? rows.find((row) => (row.cpu_s ?? 0) === most);
    this.#table.show(
      {
        columns: this.#columns(all),
        rows,
        key: keyOf,
        choose: (row) => this.#set({ chosen: keyOf(row) }),
        chosen: chosen && keyOf(chosen),
      },
      all.length ? "No function matches the search." : "No sample landed in your code.",
    );
    this.#details.hidden = !chosen;
    if (chosen) this.#drawDetails(chosen);
  }

  /** @param {{ search?: string, chosen?: string, quantity?: string }} change */
  #set(change) {
    Object.assign(this.#settings, change);
    this.draw();
  }

  /**
   * @param {FunctionRow[]} rows
   * @returns {Column<FunctionRow>[]}
   */
  #columns(rows) {
    const costs = costColumns(this.#session, rows);
    const time = { write: seconds, least: this.#session.run.thresholds.least_seconds };
    const total = { ...time, title: "With calls", help: "CPU time with all that it calls", colour: "total" };
    const elapsed = { ...time, title: "Elapsed", help: "Elapsed time with all that it calls, summed over threads" };
    return [
      { title: "Function", kind: "wide", value: (row) => row.name, cell: (row) => name(row) },
      { title: "Defined at", kind: "text", value: (row) => row.file.name, cell: (row) => link(this.#session, row) },
      ...figureColumn(rows, { ...total, field: "total_s" }),
      ...costs.cpu.map((column) => ({ ...column, title: `Own ${column.title.replace("Time", "time")}` })),
      ...figureColumn(rows, { ...elapsed, kind: "minor", field: "total_wall_s" }),
      ...costs.waiting.map((column) => /** @type {Column<FunctionRow>} */ ({ ...column, kind: "minor" })),
      ...costs.gpu,
      ...costs.peak,
      ...costs.alloc,
    ];
  }

  /** @param {Func} func */
  #drawDetails(func) {
    const slice = this.#session.slice();
    const offered = quantities(slice);
    const quantity = offered.find(({ id }) => id === this.#settings.quantity) ?? offered[0];
    const { callers, callees } = slice.neighbours(func, quantity.id);
    const from = callers.map(({ line, value }) => ({ func: line.func, place: line, value }));
    const to = callees.map((callee) => ({ ...callee, place: callee.func }));
    const picker = choices("Callers and callees by", offered, quantity.id, (id) => this.#set({ quantity: id }));
    fill(
      this.#details,
      h("div", "toolbar", h("h2", {}, name(func)), link(this.#session, func), h("div", "push", picker)),
      h(
        "div",
        "pair",
        this.#neighbours("Called from", from, quantity, "None of your code calls it."),
        this.#neighbours("Calls", to, quantity, "Nothing that it calls has any."),
      ),
    );
  }

  /**
   * @param {string} title
   * @param {Neighbour[]} rows
   * @param {Quantity} quantity
   * @param {string} whyEmpty
   */
  #neighbours(title, rows, { id, write }, whyEmpty) {
    const whole = this.#session.slice().below(id)[0];
    const where = (/** @type {Neighbour} */ { func, place }) =>
      func.kind === "own"
        ? link(this.#session, place)
        : h("span", "dim", func.kind === "library" ? func.file.name : func.kind);
    const amount = (/** @type {Neighbour} */ { value }) => measure(value, write, "total", rows[0].value);
    const content = table(title, {
      columns: [
        { title: "Function", kind: "wide", cell: ({ func }) => name(func) },
        { title: "Where", kind: "text", cell: where },
        { title: "Share", kind: "minor", cell: ({ value }) => share(value, whole) },
        { title: "Amount", cell: amount },
      ],
      rows: rows.slice(0, MOST_NEIGHBOURS),
      key: ({ func, place }) => `${title} ${place.line} ${keyOf(func)}`,
      choose: ({ func }) => func.kind === "own" && this.#set({ chosen: keyOf(func) }),
    });
    const remark = rows.length > MOST_NEIGHBOURS && `the top ${MOST_NEIGHBOURS} of ${rows.length}`;
    return section(title, remark, rows.length ? content : nothing(whyEmpty));
  }
}

/** @param {Func} func */
function name(func) {
  return h("code", { title: func.name }, functionLabel(func));
}

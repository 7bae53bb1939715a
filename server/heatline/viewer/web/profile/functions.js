import { highest } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { finder } from "../base/search.js";
import { setter, settings } from "../base/settings.js";
import { columnsOver, sortableTable, table } from "../base/table.js";
import { seconds, share } from "../base/units.js";
import { choices, measure, nothing, searchBox, section } from "../base/widgets.js";
import { functionLabel } from "./calltree.js";
import { costColumns, link } from "./cells.js";
import { quantities } from "./quantities.js";
import { rankedFunctions } from "./ranking.js";

/** @import { Column } from "../base/table.js" */
/** @import { Func } from "./run.js" */
/** @import { Session } from "./session.js" */
/** @import { FunctionRow, Neighbour } from "./slice.js" */

const MOST_NEIGHBOURS = 50;

/** @param {Func} func */
const keyOf = (func) => `${func.line} ${func.name} ${func.file.path}`;

/**
 * The user's functions, and the callers and callees of the chosen one.
 * @param {Session} session
 */
export function functionsView(session) {
  const state = settings("functions", { sortBy: "", descending: true, search: "", chosen: "", quantity: "" });
  const set = setter(state, draw);
  const list = sortableTable("Functions", state);
  const details = h("div", "details");
  const search = searchBox("Search functions", state.search, (text) => set({ search: text }));

  function draw() {
    const all = rankedFunctions(session.slice());
    const finds = finder(state.search);
    const rows = all.filter((row) => finds(`${functionLabel(row)} ${row.file.name}:${row.line}`, row.name));
    const most = highest(rows, (row) => row.cpu_s);
    const chosen = all.find((row) => keyOf(row) === state.chosen) ?? rows.find((row) => (row.cpu_s ?? 0) === most);
    const choose = (/** @type {Func} */ func) => set({ chosen: keyOf(func) });
    list.show(
      { columns: columns(session, all), rows, key: keyOf, choose, chosen: chosen && keyOf(chosen) },
      all.length ? "No function matches the search." : "No sample landed in your code.",
    );
    details.hidden = !chosen;
    if (chosen) drawDetails(chosen);
  }

  /** @param {Func} func */
  function drawDetails(func) {
    const slice = session.slice();
    const offered = quantities(slice);
    const { id, write } = offered.find((each) => each.id === state.quantity) ?? offered[0];
    const where = (/** @type {Neighbour} */ { func, place }) =>
      func.kind === "own"
        ? link(session, place)
        : h("span", "dim", func.kind === "library" ? func.file.name : func.kind);
    /** @type {(title: string, rows: Neighbour[], whyEmpty: string) => HTMLElement} */
    const neighbours = (title, rows, whyEmpty) => {
      const content = table(title, {
        columns: [
          { title: "Function", kind: "wide", cell: ({ func }) => name(func) },
          { title: "Where", kind: "text", cell: where },
          { title: "Share", kind: "minor", cell: ({ value }) => share(value, slice.below(id)[0]) },
          { title: "Amount", cell: ({ value }) => measure(value, write, "total", rows[0].value) },
        ],
        rows: rows.slice(0, MOST_NEIGHBOURS),
        key: ({ func, place }) => `${title} ${place.line} ${keyOf(func)}`,
        choose: ({ func }) => func.kind === "own" && set({ chosen: keyOf(func) }),
      });
      const remark = rows.length > MOST_NEIGHBOURS && `the top ${MOST_NEIGHBOURS} of ${rows.length}`;
      return section(title, remark, rows.length ? content : nothing(whyEmpty));
    };
    const { callers, callees } = slice.neighbours(func, id);
    const from = neighbours("Called from", callers, "None of your code calls it.");
    const to = neighbours("Calls", callees, "Nothing that it calls has any.");
    const picker = choices("Callers and callees by", offered, id, (quantity) => set({ quantity }));
    const toolbar = h("div", "toolbar", h("h2", {}, name(func)), link(session, func), h("div", "push", picker));
    fill(details, toolbar, h("div", "pair", from, to));
  }

  const element = h("div", "fill", h("div", "toolbar", search), list.element, details);
  return { title: "Functions", element, draw, filtered: true };
}

/**
 * @param {Session} session
 * @param {FunctionRow[]} rows
 * @returns {Column<FunctionRow>[]}
 */
function columns(session, rows) {
  const [costs, column] = [costColumns(session, rows), columnsOver(rows)];
  const least = session.run.thresholds.least_seconds;
  const total = { least, help: "CPU time with all that it calls", colour: "total" };
  const elapsed = { least, help: "Elapsed time with all that it calls, summed over threads" };
  return [
    { title: "Function", kind: "wide", value: (row) => row.name, cell: name },
    { title: "Defined at", kind: "text", value: (row) => row.file.name, cell: (row) => link(session, row) },
    ...column("With calls", (row) => row.total_s, seconds, total),
    ...costs.cpu.map((cpu) => ({ ...cpu, title: `Own ${cpu.title.replace("Time", "time")}` })),
    ...column("Elapsed", (row) => row.total_wall_s, seconds, { ...elapsed, kind: "minor" }),
    ...costs.waiting.map((waiting) => /** @type {Column<FunctionRow>} */ ({ ...waiting, kind: "minor" })),
    ...costs.gpu,
    ...costs.peak,
    ...costs.alloc,
  ];
}

/** @param {Func} func */
function name(func) {
  return h("code", { title: func.name }, functionLabel(func));
}

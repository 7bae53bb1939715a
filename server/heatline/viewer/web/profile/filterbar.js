import { highest, sum } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { legend } from "../base/widgets.js";
import { drawAxis } from "../charts/axis.js";
import { Brush } from "../charts/brush.js";
import { plot, stacked, stepLine } from "../charts/plots.js";
import { runActivity } from "./activity.js";
import { CPU_KINDS } from "./kinds.js";
import { steps } from "./memory.js";

/** @import { Session } from "./session.js" */

const HOW = "Drag to select a range of time, or use the arrow keys, with Shift to resize it";

/**
 * The whole run in one strip, on which a range is selected, and the filters that are active.
 * @param {Session} session
 */
export function filterBar(session) {
  const [chart, axis, key] = [h("div", "chart"), h("div", "axis"), h("div")];
  const overview = h("div", { class: "overview", tabindex: 0, role: "application", "aria-label": HOW }, chart, axis);
  const filters = h("div", { class: "chips", "aria-live": "polite" });
  const brush = new Brush(overview, {
    select: (range) => session.selectRange(range),
    click: () => session.clear("range"),
  });
  overview.append(brush.element);
  new ResizeObserver(() => drawAxis(axis, 0, session.run.data.wall_s)).observe(axis);
  /** @type {import("./slice.js").Slice | undefined} */
  let drawn;

  function draw() {
    const { hasTimes } = session.run;
    const chips = session.filters().map(({ filter, label }) => {
      const attributes = { class: "chip", "data-key": filter, title: "Remove this filter" };
      return h("button", { ...attributes, onclick: () => session.clear(filter) }, h("span", {}, label));
    });
    const { narrowed_to } = session.run.data;
    const parts = [...(narrowed_to ? [h("b", {}, narrowed_to, !chips.length && ".")] : []), ...chips];
    const hint = hasTimes ? "Drag above to select a range." : "This file does not say when.";
    const lead = h("span", "dim", parts.length ? "Showing only" : "Whole run.");
    fill(filters, lead, parts, !chips.length && h("span", "dim", hint));
    overview.hidden = !hasTimes;

    const slice = session.slice("range");
    const span = { from: 0, to: slice.run.data.wall_s };
    drawAxis(axis, span.from, span.to);
    brush.show(span, session.selection.range);
    if (slice === drawn) return;
    drawn = slice;
    const kinds = CPU_KINDS.filter(({ name }) => slice.has(name));
    const names = kinds.map(({ name }) => name);
    const columns = runActivity(slice, names);
    const busiest = highest(columns, ({ values }) => sum(values, Number));
    const memory = steps(slice.memory.footprints);
    const layers = stacked(columns, names, span, busiest || 1);
    fill(chart, plot(...layers, stepLine(memory, "memory", span, { shaded: false })));
    /** @type {[string, string][]} */
    const keys = kinds.map(({ name, title }) => [name, title]);
    fill(key, legend(memory.length ? [...keys, ["memory", "Memory"]] : keys));
  }

  const element = h("div", "filters", overview, h("div", "under", filters, key));
  return { element, draw, clear: () => session.clear() };
}

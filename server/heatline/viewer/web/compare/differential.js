import { entry } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { setter, settings } from "../base/settings.js";
import { capitalised, checkbox, choices, facts, legend, searchBox } from "../base/widgets.js";
import { Box } from "../charts/boxes.js";
import { FlameChart } from "../charts/flame.js";
import { functionLabel } from "../profile/calltree.js";
import { writerOf } from "./changes.js";

/** @import { Open } from "../base/widgets.js" */
/** @import { ChangeGraph } from "../documents.js" */

const WIDTHS = [
  { id: "both", title: "Both runs" },
  { id: "before", title: "Before" },
  { id: "after", title: "After" },
];
const WEAKEST_TINT = 0.35;
const HOW = "The stronger the colour, the larger the change. A double click goes to the source.";

/**
 * A flame graph of both runs' call paths, coloured by how each changed.
 * @param {ChangeGraph[]} graphs at least one
 * @param {Open} open
 */
export function differentialView(graphs, open) {
  const state = settings("differential", { measure: "cpu", width: "both", folded: true, search: "" });
  const set = setter(state, draw);
  const graph = () => graphs.find(({ id }) => id === state.measure) ?? graphs[0];
  /** @type {Box<number> | null} */
  let chosen = null;
  /** @type {Map<string, Box<number>>} */
  const roots = new Map();
  /** @type {FlameChart<number>} */
  const chart = new FlameChart("differential", "Differential flame graph", {
    paint: ({ item }) => paint(graph(), item),
    describe: (box) => [h("code", {}, box.label), h("p", "dim", box.remark), changeFacts(graph(), box.item)],
    choose: (box) => {
      chosen = box.parent && box;
      draw();
    },
    open: ({ item }) => {
      const [, path, , line, kind, present] = graph().functions[graph().function[item]];
      if (kind === "own" && present) open(path, line);
    },
  });
  const pickers = h("div", "group");
  const folded = checkbox("Fold libraries", state.folded, (on) => set({ folded: on }));
  const search = searchBox("Search frames", state.search, (text) => set({ search: text }));
  const keys = legend([
    ["flame-worse", "More"],
    ["flame-better", "Less"],
    ["flame-library", "No real change"],
  ]);
  const toolbar = h("div", "toolbar", pickers, folded, h("div", "push", search));

  function draw() {
    const measures = graphs.map(({ id, title }) => ({ id, title: capitalised(title) }));
    fill(
      pickers,
      choices("Measure", measures, graph().id, (measure) => set({ measure })),
      h("span", "dim", "Widths of"),
      choices("Widths of", WIDTHS, state.width, (width) => set({ width })),
    );
    const root = entry(roots, `${graph().id} ${state.width} ${state.folded}`, () => grow(graph(), state));
    chosen &&= chosen.counterpart(root);
    chart.show(root, chosen, state.search);
  }

  return {
    title: "Differential",
    element: h("div", "fill", toolbar, h("div", "status", HOW, keys), chart.element),
    draw,
  };
}

/**
 * @param {ChangeGraph} graph
 * @param {number} path
 */
function paint({ before, after, real }, path) {
  if (!real[path]) return { base: "flame-library" };
  const size = Math.abs(after[path] - before[path]) / Math.max(after[path], before[path]);
  const tint = after[path] > before[path] ? "flame-worse" : "flame-better";
  return { base: "flame-library", tint, strength: WEAKEST_TINT + (1 - WEAKEST_TINT) * size };
}

/**
 * @param {ChangeGraph} graph
 * @param {number} path
 */
function changeFacts({ before, after, real, noise, counts_bytes }, path) {
  const write = writerOf({ counts_bytes });
  const difference = after[path] - before[path];
  return facts([
    ["Before", write(before[path])],
    ["After", write(after[path])],
    ["Change", `${difference < 0 ? "-" : "+"}${write(Math.abs(difference))}${real[path] ? "" : ", no real change"}`],
    ["Chance explains", `up to ${write(noise[path])}`],
  ]);
}

/**
 * @param {ChangeGraph} graph
 * @param {{ width: string, folded: boolean }} options
 */
function grow(graph, { width, folded }) {
  const functionOf = (/** @type {number} */ path) => graph.functions[graph.function[path]];
  const isOwn = (/** @type {number} */ path) => path === 0 || functionOf(path)[4] === "own";
  /** @type {Map<number, number[]>} */
  const callees = new Map();
  const shown = new Uint32Array(graph.parent.length);
  for (let path = 1; path < shown.length; path++) {
    const parent = graph.parent[path];
    shown[path] = folded && !isOwn(path) && !isOwn(parent) ? shown[parent] : path;
    if (shown[path] === path) entry(callees, shown[parent], () => []).push(path);
  }
  return new Box(0, null, {
    partsOf: (path) => callees.get(path) ?? [],
    describe: (path) => {
      const value = (width === "after" ? 0 : graph.before[path]) + (width === "before" ? 0 : graph.after[path]);
      if (!path) return { label: "all", remark: "", value };
      const [name, , file, , kind] = functionOf(path);
      return { label: functionLabel({ name }), remark: kind === "own" || kind === "library" ? file : "", value };
    },
  });
}

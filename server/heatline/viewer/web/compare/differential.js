import { entry, once } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { settings } from "../base/host.js";
import { capitalised, checkbox, choices, facts, legend, searchBox } from "../base/widgets.js";
import { counterpart, LazyBox } from "../charts/boxes.js";
import { FlameChart } from "../charts/flame.js";
import { functionLabel } from "../profile/calltree.js";
import { writerOf } from "./changes.js";

/** @import { Open } from "../base/place.js" */
/** @import { ChangeGraph, ComparisonDocument } from "../documents.js" */

const WIDTHS = [
  { id: "both", title: "Both runs" },
  { id: "before", title: "Before" },
  { id: "after", title: "After" },
];
const WEAKEST_TINT = 0.35;

/**
 * None if the runs have no sampled figure in common.
 * @param {ComparisonDocument} comparison
 * @param {Open} open
 */
export function differentialViews({ graphs }, open) {
  return graphs.length ? [new DifferentialView(graphs, open)] : [];
}

/** A flame graph of both runs' call paths, coloured by how each changed. */
class DifferentialView {
  title = "Differential";
  #settings = settings("differential", { measure: "cpu", width: "both", folded: true, search: "" });
  #pickers = h("div", "group");
  /** @type {LazyBox<number> | null} */
  #chosen = null;
  /** @type {Map<string, LazyBox<number>>} */
  #roots = new Map();
  #graphs;
  #chart;

  /**
   * @param {ChangeGraph[]} graphs
   * @param {Open} open
   */
  constructor(graphs, open) {
    this.#graphs = graphs;
    /** @type {FlameChart<LazyBox<number>>} */
    this.#chart = new FlameChart("Differential flame graph", {
      paint: ({ item }) => this.#paint(item),
      describe: (box) => [h("code", {}, box.label), h("p", "dim", box.remark), this.#facts(box.item)],
      choose: (box) => {
        this.#chosen = box.parent && box;
        this.draw();
      },
      open: ({ item }) => {
        const [, path, , line, kind, present] = this.#graph.functions[this.#graph.function[item]];
        if (kind === "own" && present) open(path, line);
      },
    });
    const folded = checkbox("Fold libraries", this.#settings.folded, (on) => this.#set({ folded: on }));
    const search = searchBox("Search frames", this.#settings.search, (text) => this.#set({ search: text }));
    const keys = legend([
      ["flame-worse", "More"],
      ["flame-better", "Less"],
      ["flame-library", "Within noise"],
    ]);
    const status = h(
      "div",
      "status",
      "The stronger the colour, the larger the change. A double click goes to the source.",
      keys,
    );
    const toolbar = h("div", "toolbar", this.#pickers, folded, h("div", "push", search));
    this.element = h("div", "fill", toolbar, status, this.#chart.element);
  }

  get #graph() {
    return this.#graphs.find(({ id }) => id === this.#settings.measure) ?? this.#graphs[0];
  }

  draw() {
    const { width, folded } = this.#settings;
    const graph = this.#graph;
    const measures = this.#graphs.map(({ id, title }) => ({ id, title: capitalised(title) }));
    fill(
      this.#pickers,
      choices("Measure", measures, graph.id, (id) => this.#set({ measure: id })),
      h("span", "dim", "Widths of"),
      choices("Widths of", WIDTHS, width, (id) => this.#set({ width: id })),
    );
    const root = entry(this.#roots, `${graph.id} ${width} ${folded}`, () => grow(graph, width, folded));
    this.#chosen &&= counterpart(this.#chosen, root);
    this.#chart.show(root, this.#chosen, this.#settings.search);
  }

  /** @param {{ measure?: string, width?: string, folded?: boolean, search?: string }} change */
  #set(change) {
    Object.assign(this.#settings, change);
    this.draw();
  }

  /** @param {number} path */
  #paint(path) {
    const { before, after, real } = this.#graph;
    if (!real[path]) return { base: "flame-library" };
    const size = Math.abs(after[path] - before[path]) / Math.max(after[path], before[path]);
    const tint = after[path] > before[path] ? "flame-worse" : "flame-better";
    return { base: "flame-library", tint, strength: WEAKEST_TINT + (1 - WEAKEST_TINT) * size };
  }

  /** @param {number} path */
  #facts(path) {
    const { before, after, real, noise } = this.#graph;
    const write = writerOf(this.#graph);
    const difference = after[path] - before[path];
    return facts([
      ["Before", write(before[path])],
      ["After", write(after[path])],
      ["Change", `${difference < 0 ? "-" : "+"}${write(Math.abs(difference))}${real[path] ? "" : ", within noise"}`],
      ["Chance explains", `up to ${write(noise[path])}`],
    ]);
  }
}

/**
 * @param {ChangeGraph} graph
 * @param {string} width
 * @param {boolean} folded
 */
function grow(graph, width, folded) {
  const functionOf = (/** @type {number} */ path) => graph.functions[graph.function[path]];
  const isOwn = (/** @type {number} */ path) => path === 0 || functionOf(path)[4] === "own";
  const callees = once(() => {
    /** @type {Map<number, number[]>} */
    const found = new Map();
    const shown = new Uint32Array(graph.parent.length);
    for (let path = 1; path < shown.length; path++) {
      const parent = graph.parent[path];
      shown[path] = folded && !isOwn(path) && !isOwn(parent) ? shown[parent] : path;
      if (shown[path] === path) entry(found, shown[parent], () => []).push(path);
    }
    return found;
  });
  return new LazyBox(0, null, {
    partsOf: (path) => callees().get(path) ?? [],
    describe: (path) => {
      const value = (width === "after" ? 0 : graph.before[path]) + (width === "before" ? 0 : graph.after[path]);
      if (!path) return { label: "all", remark: "", value };
      const [name, , file, , kind] = functionOf(path);
      return { label: functionLabel({ name }), remark: kind === "own" || kind === "library" ? file : "", value };
    },
  });
}

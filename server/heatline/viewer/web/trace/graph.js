import { entry, sum } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { settings } from "../base/host.js";
import { bytes, count, magnitude, microseconds, share } from "../base/units.js";
import { choices, facts, searchBox } from "../base/widgets.js";
import { LazyBox } from "../charts/boxes.js";
import { FlameChart } from "../charts/flame.js";
import { diagram } from "./diagram.js";

/** @import { ModelGraph, TraceAnalysis } from "../documents.js" */
/** @typedef {Partial<Record<(typeof MEASURES)[number]["id"], number | null>>} ScopeFigures */

const MEASURES = /** @type {const} */ ([
  { id: "device_us", title: "Device time", write: microseconds },
  { id: "host_us", title: "Host time", write: microseconds },
  { id: "nodes", title: "Nodes", write: count },
  { id: "parameters", title: "Parameters", write: magnitude },
  { id: "flops", title: "FLOPs", write: magnitude },
  { id: "bytes", title: "Memory", write: bytes },
]);

/** Name scopes inside each other, as wide as they are costly, above the nodes and edges of the chosen one. */
export class GraphView {
  title = "Graph";
  #settings = settings("graph place", { measure: "", scope: "", search: "", graph: "0" });
  #pickers = h("div", "group");
  #status = h("div", "status");
  #diagram = h("div", "details tall");
  /** @type {Map<string, ScopeFigures>} by path; the whole is "" */
  #scopes = new Map();
  /** @type {Map<string, LazyBox<string>>} */
  #roots = new Map();
  #graphs;
  #chart;

  /**
   * @param {TraceAnalysis} analysis
   * @param {ModelGraph[]} graphs
   */
  constructor(analysis, graphs) {
    this.#graphs = graphs;
    for (const { name, nodes, parameters, flops } of analysis.graphs.flatMap((graph) => graph.scopes)) {
      this.#scopes.set(name, { parameters, flops, nodes: nodes + (this.#scopes.get(name)?.nodes ?? 0) });
    }
    for (const row of analysis.scopes) {
      const figures = entry(this.#scopes, row.name, () => ({}));
      for (const { id } of MEASURES) if (id !== "nodes") figures[id] = row[id] ?? figures[id];
    }
    this.#scopes.set("", this.#whole(analysis));
    /** @type {FlameChart<LazyBox<string>>} */
    this.#chart = new FlameChart("Name scopes", {
      paint: (box) => ({ base: box.parent ? "op-scope" : "flame-library" }),
      describe: ({ item }) => [h("code", {}, item || "all"), this.#facts(item)],
      choose: ({ item }) => this.#set({ scope: item }),
    });
    const search = searchBox("Search scopes", this.#settings.search, (text) => this.#set({ search: text }));
    const toolbar = h("div", "toolbar", this.#pickers, h("div", "push", search));
    this.element = h("div", "fill", toolbar, this.#status, this.#chart.element, graphs.length > 0 && this.#diagram);
  }

  draw() {
    const { scope, search } = this.#settings;
    const whole = this.#scopes.get("") ?? {};
    const offered = MEASURES.filter(({ id }) => whole[id]);
    const measure = offered.find(({ id }) => id === this.#settings.measure) ?? offered[0] ?? MEASURES[0];
    const graph = this.#graphs[Number(this.#settings.graph)];
    const names = this.#graphs.map(({ name }, index) => ({ id: String(index), title: name || `Graph ${index + 1}` }));
    fill(
      this.#pickers,
      choices("Weigh by", offered, measure.id, (id) => this.#set({ measure: id })),
      names.length > 1 && choices("Graph", names, this.#settings.graph, (id) => this.#set({ graph: id })),
    );
    const root = entry(this.#roots, measure.id, () => this.#grow(measure));
    /** @type {LazyBox<string> | undefined} */
    let chosen = root;
    while (chosen && chosen.item !== scope)
      chosen = chosen.children().find(({ item }) => `${scope}/`.startsWith(`${item}/`));
    this.#chart.show(root, chosen?.parent ? chosen : null, search);
    fill(this.#status, h("code", {}, scope || "all"), this.#facts(scope));
    if (graph)
      fill(
        this.#diagram,
        diagram(graph, scope, (path) => this.#set({ scope: path })),
      );
  }

  /** @param {{ measure?: string, scope?: string, search?: string, graph?: string }} change */
  #set(change) {
    Object.assign(this.#settings, change);
    this.draw();
  }

  /**
   * With what lies in no scope, where that is known.
   * @param {TraceAnalysis} analysis
   * @returns {ScopeFigures}
   */
  #whole({ device_time_us, graphs, op_names }) {
    const outermost = [...this.#scopes].filter(([name]) => !name.includes("/"));
    /** @type {ScopeFigures} */
    const known = {
      device_us: device_time_us,
      host_us: sum(op_names, (row) => row.host_us),
      nodes: sum(graphs, (graph) => graph.nodes),
      parameters: sum(graphs, (graph) => graph.parameters),
    };
    return Object.fromEntries(
      MEASURES.map(({ id }) => {
        const scoped = sum(outermost, ([, figures]) => figures[id] ?? 0);
        return [id, scoped || id === "nodes" ? Math.max(scoped, known[id] ?? 0) : null];
      }),
    );
  }

  /** @param {(typeof MEASURES)[number]} measure */
  #grow({ id, write }) {
    const paths = [...this.#scopes.keys()].filter(Boolean);
    const inside = Map.groupBy(paths, (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0)));
    return new LazyBox(/** @type {string} */ (""), null, {
      partsOf: (path) => inside.get(path) ?? [],
      describe: (path) => {
        const value = this.#scopes.get(path)?.[id] ?? 0;
        return { label: path.slice(path.lastIndexOf("/") + 1) || "all", remark: write(value), value };
      },
    });
  }

  /** @param {string} path */
  #facts(path) {
    return facts(
      MEASURES.map(({ id, title, write }) => {
        const [value, whole] = [path, ""].map((each) => this.#scopes.get(each)?.[id]);
        return value ? [title, path && whole ? `${write(value)} (${share(value, whole)})` : write(value)] : null;
      }),
    );
  }
}

import { entry, sum } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { setter, settings } from "../base/settings.js";
import { bytes, count, magnitude, microseconds, share } from "../base/units.js";
import { choices, facts, searchBox } from "../base/widgets.js";
import { Box } from "../charts/boxes.js";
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

/**
 * Name scopes inside each other, as wide as they are costly, above the nodes and edges of the chosen one.
 * @param {TraceAnalysis} analysis
 * @param {ModelGraph[]} graphs
 */
export function graphView(analysis, graphs) {
  const state = settings("run.graph", { measure: "", scope: "", search: "", graph: "0" });
  const set = setter(state, draw);
  const enter = (/** @type {string} */ scope) => set({ scope });
  const scopes = figuresByScope(analysis);
  const offered = MEASURES.filter(({ id }) => scopes.get("")?.[id]);
  /** @type {Map<string, Box<string>>} */
  const roots = new Map();
  /** @type {FlameChart<string>} */
  const chart = new FlameChart("graph", "Name scopes", {
    paint: (box) => ({ base: box.parent ? "op-scope" : "flame-library" }),
    describe: ({ item }) => describe(item),
    choose: ({ item }) => enter(item),
  });
  const [pickers, status, details] = [h("div", "group"), h("div", "status"), h("div", "details tall")];
  const search = searchBox("Search scopes", state.search, (text) => set({ search: text }));
  const toolbar = h("div", "toolbar", pickers, h("div", "push", search));

  function draw() {
    const { scope } = state;
    const measure = offered.find(({ id }) => id === state.measure) ?? offered[0] ?? MEASURES[0];
    const graph = graphs[Number(state.graph)];
    const names = graphs.map(({ name }, index) => ({ id: String(index), title: name || `Graph ${index + 1}` }));
    fill(
      pickers,
      choices("Weigh by", offered, measure.id, (id) => set({ measure: id })),
      names.length > 1 && choices("Graph", names, state.graph, (id) => set({ graph: id })),
    );
    const root = entry(roots, measure.id, () => grow(measure));
    /** @type {Box<string> | undefined} */
    let chosen = root;
    while (chosen && chosen.item !== scope)
      chosen = chosen.children().find(({ item }) => `${scope}/`.startsWith(`${item}/`));
    chart.show(root, chosen?.parent ? chosen : null, state.search);
    fill(status, describe(scope));
    if (graph) fill(details, diagram(graph, scope, enter));
  }

  /** @param {(typeof MEASURES)[number]} measure */
  function grow({ id, write }) {
    const paths = [...scopes.keys()].filter(Boolean);
    const inside = Map.groupBy(paths, (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0)));
    return new Box(/** @type {string} */ (""), null, {
      partsOf: (path) => inside.get(path) ?? [],
      describe: (path) => {
        const value = scopes.get(path)?.[id] ?? 0;
        return { label: path.slice(path.lastIndexOf("/") + 1) || "all", remark: write(value), value };
      },
    });
  }

  /** @param {string} path */
  function describe(path) {
    const figures = facts(
      MEASURES.map(({ id, title, write }) => {
        const [value, whole] = [path, ""].map((each) => scopes.get(each)?.[id]);
        return value ? [title, path && whole ? `${write(value)} (${share(value, whole)})` : write(value)] : null;
      }),
    );
    return [h("code", {}, path || "all"), figures];
  }

  const element = h("div", "fill", toolbar, status, chart.element, graphs.length > 0 && details);
  return { title: "Graph", element, draw };
}

/**
 * By path. The whole is "", and includes what lies in no scope, where that is known.
 * @param {TraceAnalysis} analysis
 */
function figuresByScope({ device_time_us, graphs, op_names, scopes: rows }) {
  /** @type {Map<string, ScopeFigures>} */
  const scopes = new Map();
  for (const { name, nodes, parameters, flops } of graphs.flatMap((graph) => graph.scopes)) {
    scopes.set(name, { parameters, flops, nodes: nodes + (scopes.get(name)?.nodes ?? 0) });
  }
  for (const row of rows) {
    const figures = entry(scopes, row.name, () => ({}));
    for (const { id } of MEASURES) if (id !== "nodes") figures[id] = row[id] ?? figures[id];
  }
  const outermost = [...scopes].filter(([name]) => !name.includes("/"));
  /** @type {ScopeFigures} */
  const whole = {
    device_us: device_time_us,
    host_us: sum(op_names, (row) => row.host_us),
    nodes: sum(graphs, (graph) => graph.nodes),
    parameters: sum(graphs, (graph) => graph.parameters),
  };
  for (const { id } of MEASURES) {
    const scoped = sum(outermost, ([, figures]) => figures[id] ?? 0);
    whole[id] = scoped || id === "nodes" ? Math.max(scoped, whole[id] ?? 0) : null;
  }
  return scopes.set("", whole);
}

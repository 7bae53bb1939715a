// What lies directly in one name scope of a graph, as boxes and the edges between them.

import { entry, highest, sum } from "../base/collections.js";
import { h, svg } from "../base/dom.js";
import { count, magnitude } from "../base/units.js";

/** @import { ModelGraph } from "../documents.js" */
/** @typedef {{ name: string, type: string, nodes: number, parameters: number, opens: boolean }} Content */
/** @typedef {Content & { inputs: Set<Group>, layer: number, place: number }} Group */

const MOST_BOXES = 200;
const [WIDTH, HEIGHT, COLUMN, ROW] = [170, 42, 214, 54];

/**
 * @param {ModelGraph} graph
 * @param {string} scope "" for the whole
 * @param {(scope: string) => void} enter
 */
export function diagram(graph, scope, enter) {
  const all = groupsIn(graph, scope);
  const kept = new Set(all.toSorted((a, b) => b.nodes - a.nodes).slice(0, MOST_BOXES));
  const groups = all.filter((group) => kept.has(group));
  for (const group of groups) group.inputs = new Set([...group.inputs].filter((input) => kept.has(input)));
  layOut(groups);
  const size = {
    "--width": `${highest(groups, (each) => each.layer) * COLUMN + WIDTH}px`,
    "--height": `${(highest(groups, (each) => each.place) + 1) * ROW}px`,
  };
  const edges = groups.flatMap((group) => Array.from(group.inputs, (input) => edge(input, group)));
  const boxes = groups.map((group) => box(group, () => enter(scope ? `${scope}/${group.name}` : group.name)));
  const parts = scope ? scope.split("/") : [];
  const trail = ["all", ...parts].map((part, depth) =>
    h(
      "button",
      { class: "place", "data-key": `up ${depth}`, onclick: () => enter(parts.slice(0, depth).join("/")) },
      part,
    ),
  );
  const remark = all.length > groups.length ? `The largest ${groups.length} of ${all.length}. ` : "";
  return [
    h(
      "div",
      "toolbar",
      h("nav", { class: "trail", "aria-label": "Scope" }, trail),
      h("span", "push dim", remark, "Data flows to the right."),
    ),
    h("div", "scroller", h("div", { class: "diagram", ...size }, svg("svg", { "aria-hidden": true }, edges), boxes)),
  ];
}

/**
 * @param {ModelGraph} graph
 * @param {string} scope
 */
function groupsIn({ nodes }, scope) {
  const prefix = scope && `${scope}/`;
  /** @type {Map<string, Group>} */
  const groups = new Map();
  const groupOfNode = nodes.map(([path, type, , parameters]) => {
    if (!path.startsWith(prefix)) return null;
    const [name, ...deeper] = path.slice(prefix.length).split("/");
    const group = entry(groups, name, () => ({
      name,
      type,
      nodes: 0,
      parameters: 0,
      opens: false,
      inputs: new Set(),
      layer: -1,
      place: 0,
    }));
    group.nodes++;
    group.parameters += parameters ?? 0;
    group.opens ||= deeper.length > 0;
    return group;
  });
  for (const [node, group] of groupOfNode.entries()) {
    for (const input of nodes[node][2].map((each) => groupOfNode[each]))
      if (input && input !== group) group?.inputs.add(input);
  }
  return [...groups.values()];
}

/**
 * Each box goes one layer beyond its inputs, and near their mean height. Scopes can feed each other, so an edge that
 * closes a cycle is passed over.
 * @param {Group[]} groups
 */
function layOut(groups) {
  const visit = (/** @type {Group} */ group) => {
    if (group.layer >= 0) return;
    group.layer = 0;
    for (const input of group.inputs) visit(input);
    group.layer = highest(group.inputs, (input) => input.layer + 1);
  };
  for (const group of groups) visit(group);
  // A constant stands beside its first user, not far off in the first layer.
  for (const source of groups.filter((group) => !group.inputs.size)) {
    const users = groups.filter((group) => group.inputs.has(source));
    if (users.length) source.layer = Math.max(Math.min(...users.map((user) => user.layer)) - 1, 0);
  }
  const height = (/** @type {Group} */ { inputs }) =>
    inputs.size ? sum(inputs, (input) => input.place) / inputs.size : MOST_BOXES;
  const layers = [...Map.groupBy(groups, (group) => group.layer)].sort(([a], [b]) => a - b);
  for (const [layer, [, members]] of layers.entries()) {
    for (const [place, group] of members.toSorted((a, b) => height(a) - height(b)).entries())
      Object.assign(group, { layer, place });
  }
}

/**
 * @param {Group} from
 * @param {Group} to
 */
function edge(from, to) {
  const [x1, y1, x2, y2] = [
    from.layer * COLUMN + WIDTH,
    from.place * ROW + HEIGHT / 2,
    to.layer * COLUMN,
    to.place * ROW + HEIGHT / 2,
  ];
  const [bend, sag] = [(COLUMN - WIDTH) / 2, to.layer === from.layer + 1 ? 0 : ROW];
  return svg("path", {
    class: to.layer > from.layer ? null : "back",
    d: `M${x1} ${y1}C${x1 + bend} ${y1 + sag} ${x2 - bend} ${y2 + sag} ${x2} ${y2}`,
  });
}

/**
 * @param {Group} group
 * @param {() => void} enter
 */
function box({ name, type, nodes, parameters, opens, layer, place }, enter) {
  const remark = [opens ? count(nodes, "node") : type, parameters && `${magnitude(parameters)} param.`]
    .filter(Boolean)
    .join(", ");
  const attributes = {
    class: "node",
    title: name,
    "--x": `${layer * COLUMN}px`,
    "--y": `${place * ROW}px`,
    "--box-width": `${WIDTH}px`,
    "--box-height": `${HEIGHT}px`,
  };
  const content = [h("code", {}, name), h("small", {}, remark)];
  return opens ? h("button", { ...attributes, onclick: enter }, content) : h("div", attributes, content);
}

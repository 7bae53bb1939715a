import { ranked, sum } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { findingCard } from "../base/finding.js";
import { table } from "../base/table.js";
import { count, magnitude, microseconds, share } from "../base/units.js";
import { bar, figure, folded, legend, measure, prose, section, strong, tile, warnings } from "../base/widgets.js";
import { functionColumns, link, opRows } from "./cells.js";
import { NOT_RECORDED } from "./search.js";

/** @import { DeviceSummary, GraphSummary, Idle, OpRow, Thresholds, TraceAnalysis } from "../documents.js" */
/** @import { Navigation } from "./report.js" */

const MOST_ROWS = 8;
const LONGEST_NAME = 70;
/** @type {[field: keyof Idle, colour: string, title: string][]} */
const IDLE_CAUSES = [
  ["communication_us", "op-communication", "Communication only"],
  ["host_us", "op-idle_host", "Waiting for the host"],
  ["between_kernels_us", "op-memory", "Between kernels"],
  ["other_us", "op-runtime", "Waiting for other work"],
  ["unknown_us", "idle", "Idle, cause not recorded"],
];

/** @param {OpRow | undefined} row */
const isKnown = (row) => row !== undefined && !Object.values(NOT_RECORDED).includes(row.name);

/**
 * @param {TraceAnalysis} analysis
 * @param {Thresholds} thresholds
 * @param {Navigation} navigation
 */
export function traceSummaryView(analysis, thresholds, navigation) {
  const element = h("div", "page");
  const cards = (/** @type {boolean} */ minor) =>
    analysis.findings
      .filter((each) => each.minor === minor)
      .map((each) => findingCard(each, each.place && link(each.place, navigation)));
  const draw = () => {
    const [major, minor] = [cards(false), cards(true)];
    const unmeasured = analysis.not_measured.map(({ title, message }) =>
      h("p", {}, h("b", {}, title), ": ", prose(message)),
    );
    const files = analysis.files.map(({ name, format, use }) => h("p", {}, h("code", {}, name), ` ${format}; ${use}`));
    fill(
      element,
      warnings(analysis.warnings),
      h("div", "lead", h("div", "narrative", narrative(analysis, thresholds)), h("div", "tiles", tiles(analysis))),
      devices(analysis.devices.filter((device) => device.idle)),
      major.length > 0 && section("Findings", null, h("div", "cards", major)),
      operations(analysis, navigation),
      functions(analysis, navigation),
      analysis.graphs.map(nodeCounts),
      minor.length > 0 && folded(count(minor.length, "minor finding"), h("div", "cards", minor)),
      unmeasured.length > 0 && folded(`${count(unmeasured.length, "check")} could not run`, unmeasured),
      files.length > 0 && folded(`${count(files.length, "file")} read`, files),
    );
  };
  return { element, draw };
}

/**
 * @param {TraceAnalysis} analysis
 * @param {Thresholds} thresholds
 */
function narrative(analysis, { notable_share }) {
  const { op_count, device_time_us, devices, op_types, op_names, host_ops, host_event_count, graphs, findings } =
    analysis;
  const [what, costliest] = isKnown(op_types[0]) ? ["type", op_types[0]] : ["operation", op_names[0]];
  const name = (/** @type {OpRow} */ row) =>
    h("code", { title: row.name }, row.name.length > LONGEST_NAME ? `${row.name.slice(0, LONGEST_NAME)}…` : row.name);
  const [span, busy] = [sum(devices, (each) => each.span_us), sum(devices, (each) => each.busy_us)];
  const forHost = sum(devices, (each) => each.idle?.host_us ?? 0);
  const [who, they] = devices.length > 1 ? [count(devices.length, "device"), "They were"] : ["The device", "It was"];
  const worst = findings.find((each) => !each.minor);
  const paragraphs = [
    op_count > 0 && [
      `${who} ran ${count(op_count, "operation")} in `,
      strong(microseconds(device_time_us ?? 0)),
      ".",
      ...(span ? [` ${they} `, strong(`busy ${share(busy, span)} of the time`)] : []),
      span > 0 && (forHost >= notable_share * span ? `, and waited for the host for ${share(forHost, span)}.` : "."),
    ],
    op_count > 0 &&
      isKnown(costliest) && [
        `The costliest ${what} is `,
        name(costliest),
        ", with ",
        strong(share(costliest.device_us ?? 0, device_time_us ?? 0)),
        " of the device time.",
      ],
    !op_count &&
      host_event_count > 0 && [
        `The capture has no device operations, and ${count(host_event_count, "event")} of the host.`,
      ],
    !op_count &&
      isKnown(host_ops[0]) && [
        "The costliest is ",
        name(host_ops[0]),
        ", with ",
        strong(microseconds(host_ops[0].host_us ?? 0)),
        " of its own.",
      ],
    ...graphs.map(({ nodes, edges }) => [`The graph has ${count(nodes, "node")} and ${count(edges, "edge")}.`]),
    worst ? ["Look first at: ", strong(worst.title), "."] : ["No check found a problem worth reporting."],
  ];
  return paragraphs.map((sentences) => sentences && h("p", {}, sentences));
}

/** @param {TraceAnalysis} analysis */
function tiles({ op_count, device_time_us, devices, op_types, host_event_count, graphs, xla_modules }) {
  const [span, busy] = [sum(devices, (each) => each.span_us), sum(devices, (each) => each.busy_us)];
  const parameters = sum(graphs, (graph) => graph.parameters);
  const types = op_types.filter(isKnown).length;
  const busyShare = figure(span ? busy / span : null, (value) => share(value, 1));
  return [
    op_count > 0 && tile("Device time", figure(device_time_us, microseconds), count(devices.length, "device")),
    op_count > 0 &&
      tile(
        "Busy",
        busyShare,
        span > 0 &&
          bar(
            [
              ["op-compute", busy],
              ["idle", span - busy],
            ],
            span,
          ),
      ),
    op_count > 0 &&
      tile("Operations", figure(op_count, count), types ? `of ${count(types, "type")}` : "types not recorded"),
    host_event_count > 0 && tile("Host events", figure(host_event_count, count)),
    parameters > 0 && tile("Parameters", figure(parameters, magnitude)),
    xla_modules.length > 0 && tile("XLA modules", figure(xla_modules.length, count)),
  ];
}

/** @param {DeviceSummary[]} rows those with start times */
function devices(rows) {
  const causes = IDLE_CAUSES.filter(([field]) => rows.some((row) => row.idle?.[field]));
  const parts = (/** @type {DeviceSummary} */ { busy_us, span_us, idle }) =>
    bar(
      [
        ["op-compute", busy_us],
        ...causes.map(([field, colour]) => /** @type {[string, number]} */ ([colour, idle?.[field] ?? 0])),
      ],
      span_us ?? 0,
    );
  const content = table("Devices", {
    columns: [
      { title: "Device", kind: "text", cell: (row) => row.name },
      { title: "From its first operation to its last", kind: "wide", cell: parts },
      { title: "Busy", cell: (row) => figure(row.busy, (value) => share(value, 1)) },
      { title: "Idle", cell: (row) => figure(row.idle_us, microseconds) },
      { title: "Span", cell: (row) => figure(row.span_us, microseconds) },
    ],
    rows,
    key: (row) => row.name,
  });
  const keys = causes.map(([field, colour, title]) => {
    const time = microseconds(sum(rows, (row) => row.idle?.[field] ?? 0));
    return /** @type {[string, string]} */ ([colour, `${title}: ${time}`]);
  });
  return rows.length > 0 && section("Devices", null, content, legend([["op-compute", "Busy"], ...keys]));
}

/**
 * @param {TraceAnalysis} analysis
 * @param {Navigation} navigation
 */
function operations({ op_count, op_types, op_names, host_ops }, navigation) {
  const byName = op_count > 0 && !op_types.length;
  const all = byName ? op_names.filter((row) => row.count) : op_count ? op_types : host_ops;
  const rows = opRows(all, byName ? "name" : op_count ? "type" : "host", navigation);
  const content = table("Costliest operations", { ...rows, rows: all.slice(0, MOST_ROWS) });
  return all.length > 0 && section(`Where the ${op_count ? "device" : "host"} time went`, null, content);
}

/**
 * @param {TraceAnalysis} analysis
 * @param {Navigation} navigation
 */
function functions({ sources }, navigation) {
  const content = table("Your functions", {
    columns: functionColumns(sources, navigation),
    rows: sources.slice(0, MOST_ROWS),
    key: ({ place }) => `${place.line} ${place.file}`,
  });
  return sources.length > 0 && section("Your functions", "a trace records the function, not the line", content);
}

/** @param {GraphSummary} graph */
function nodeCounts({ name, op_types, placement, xla_clusters }) {
  const counted = (/** @type {string} */ title, /** @type {Record<string, number>} */ counts) => {
    const rows = ranked(Object.entries(counts), ([, nodes]) => nodes).slice(0, MOST_ROWS);
    const content = table(`Nodes by ${title}`, {
      columns: [
        { title, kind: "wide", cell: ([key]) => h("code", {}, key) },
        { title: "Nodes", cell: ([, nodes]) => measure(nodes, count, "op-scope", rows[0][1]) },
      ],
      rows,
      key: ([key]) => key,
    });
    return rows.length > 0 && content;
  };
  const tables = [counted("Type", op_types), counted("Device", placement), counted("XLA cluster", xla_clusters)];
  return section("The graph's nodes", name, h("div", "pair", tables));
}

// The rows of the timeline.

import { addTo, highest, ranked, sum } from "../base/collections.js";
import { bytes, count, seconds, share } from "../base/units.js";
import { stacked, stepLine } from "../charts/plots.js";
import { activity, spreadBack } from "./activity.js";
import { THREAD_KINDS } from "./kinds.js";
import { steps } from "./memory.js";
import { processName } from "./session.js";

/** @import { Column, Span } from "../charts/plots.js" */
/** @import { Device, Lane } from "../documents.js" */
/** @import { TimeKind } from "./kinds.js" */
/** @import { Steps } from "./memory.js" */
/** @import { Line } from "./run.js" */
/** @import { Part, Slice } from "./slice.js" */
/** @typedef {[colour: string, title: string, value: string]} Reading */

/**
 * @typedef {object} Row
 * @property {"owner" | "thread" | "curve"} kind
 * @property {string} title
 * @property {string} remark
 * @property {Lane} [lane] what a click on its title selects
 * @property {Lane} [of] the process that it belongs to
 * @property {(span: Span) => SVGElement[]} shapes
 * @property {(time: number) => Reading[]} readings
 * @property {(time: number) => Line | null} [lineAt]
 */

/** @typedef {{ title: string, colour: string, steps: Steps }} Curve */

const MOST_PROCESSES = 48;
const MOST_THREADS = 32;
/** @type {TimeKind[]} */
const GPU_KINDS = [{ name: "gpu", field: "gpu_s", title: "GPU time launched" }];

/** @param {Slice} slice */
export function laneRows(slice) {
  const cpu = new Set(slice.run.metricsOf("cpu"));
  const costs = slice.parts.map((part) => {
    const { metric, weight } = part.process.samples;
    return { part, cpu: sum(weight.keys(), (index) => (cpu.has(metric[index]) ? weight[index] / 1e9 : 0)) };
  });
  const busiest = new Set(costs.toSorted((a, b) => b.cpu - a.cpu).slice(0, MOST_PROCESSES));
  const severalNodes = new Set(slice.parts.map(({ process }) => process.node)).size > 1;
  let hiddenThreads = 0;
  const rows = costs.flatMap((cost) => {
    if (!busiest.has(cost)) return [];
    const { process } = cost.part;
    /** @type {Lane} */
    const lane = [process.node, process.pid, null];
    const threads = threadRows(slice, cost.part);
    hiddenThreads += Math.max(threads.length - MOST_THREADS, 0);
    const own = [...threads.slice(0, MOST_THREADS), ...gpuRows(slice, cost.part), ...memoryRows(slice, cost.part)];
    const heading = group(processName(process), severalNodes ? process.node : "");
    return [{ ...heading, lane }, ...own].map((row) => ({ ...row, of: lane }));
  });
  const hiddenProcesses = costs.length - busiest.size;
  const leftOut = [
    hiddenProcesses && count(hiddenProcesses, "process"),
    hiddenThreads && count(hiddenThreads, "thread"),
  ];
  return {
    rows: [...rows, ...slice.run.data.devices.flatMap(deviceRows)],
    leftOut: leftOut.flatMap((text) => text || []),
  };
}

/**
 * @param {string} title
 * @param {string} remark
 * @returns {Row}
 */
function group(title, remark) {
  return { kind: "owner", title, remark, shapes: () => [], readings: () => [] };
}

/**
 * The busiest first.
 * @param {Slice} slice
 * @param {Part} part
 * @returns {Row[]}
 */
function threadRows(slice, part) {
  const { process } = part;
  const names = THREAD_KINDS.map(({ name }) => name);
  const isCpu = names.map((name) => slice.run.metricsOf("cpu").includes(slice.run.data.metrics[name]));
  const found = activity(slice, part, names, true);
  const threads = Array.from(found.threads, ([thread, lumps]) => {
    const columns = spreadBack(lumps, found.width);
    const cpu = sum(columns, ({ values }) => sum(values.keys(), (layer) => (isCpu[layer] ? values[layer] : 0)));
    return {
      thread,
      columns: slice.isWhole && slice.has("wait") ? columns.map(asShares) : columns,
      cpu: cpu * found.width,
    };
  });
  return threads
    .sort((a, b) => b.cpu - a.cpu || a.thread - b.thread)
    .map(({ thread, columns, cpu }) => {
      const [id, name] = process.threads[thread];
      const only = { ...part, threads: process.threads.map((_, index) => index === thread) };
      return {
        ...stackedRow(name || `thread ${id}`, seconds(cpu), columns, THREAD_KINDS),
        lane: [process.node, process.pid, id],
        lineAt: (time) => busiestLine(slice, only, time, found.width, names),
      };
    });
}

/**
 * A thread is always doing one thing, so a sum other than 1 only tells in which column a sample happened to fall.
 * @param {Column} column
 */
function asShares(column) {
  const whole = sum(column.values, Number) || 1;
  return { ...column, values: column.values.map((value) => value / whole) };
}

/**
 * @param {Slice} slice
 * @param {Part} part
 * @returns {Row[]}
 */
function gpuRows(slice, part) {
  const { threads, width } = activity(slice, part, ["gpu"], false);
  const columns = threads.get(0);
  if (!columns) return [];
  const total = seconds(sum(columns, ({ values }) => values[0]) * width);
  const top = highest(columns, ({ values }) => values[0]);
  const row = stackedRow("GPU work", total, columns, GPU_KINDS, Math.max(top, 1));
  return [{ ...row, lineAt: (time) => busiestLine(slice, part, time, width, ["gpu"]) }];
}

/**
 * @param {string} title
 * @param {string} remark
 * @param {Column[]} columns
 * @param {TimeKind[]} kinds
 * @returns {Row}
 */
function stackedRow(title, remark, columns, kinds, top = 1) {
  const colours = kinds.map(({ name }) => name);
  const readings = (/** @type {number} */ time) => {
    const values = columns.find(({ from, to }) => from <= time && time < to)?.values ?? [];
    return values.flatMap((value, layer) =>
      value ? [/** @type {Reading} */ ([colours[layer], kinds[layer].title, share(value, 1)])] : [],
    );
  };
  return { kind: "thread", title, remark, shapes: (span) => stacked(columns, colours, span, top), readings };
}

/**
 * @param {Slice} slice
 * @param {Part} part
 */
function memoryRows(slice, part) {
  const held = (/** @type {Slice["memory"]} */ { footprints }) =>
    steps(footprints.filter(({ stretch }) => stretch === part));
  const { resident: readings, ended_s } = part.process;
  /** @type {Steps} */
  const sizes = slice.isWhole ? [...readings, [Math.max(ended_s, readings.at(-1)?.[0] ?? 0), 0]] : [];
  const resident = { title: "Resident", colour: "resident", steps: sizes };
  const levels = (slice.isWhole && part.process.gpu_memory?.reserved) || [];
  const reserved = { title: "Reserved by PyTorch", colour: "resident", steps: steps([{ stretch: part, levels }]) };
  return [
    ...curveRow("Memory", bytes, [{ title: "Allocated", colour: "memory", steps: held(slice.memory) }, resident]),
    ...curveRow("GPU memory", bytes, [{ title: "Allocated", colour: "gpu", steps: held(slice.gpuMemory) }, reserved]),
  ];
}

/** @param {Device} device */
function deviceRows({ index, name, readings }) {
  /** @type {(title: string, column: 1 | 2) => Curve[]} */
  const gauge = (title, column) => [
    {
      title,
      colour: "gpu",
      steps: readings.flatMap((each) => (each[column] === null ? [] : [[each[0], each[column]]])),
    },
  ];
  return [
    group(`GPU ${index}: ${name}`, "device-wide, coarse"),
    ...curveRow("Utilisation", (value) => share(value, 1), gauge("Utilisation", 1), 1),
    ...curveRow("Memory", bytes, gauge("In use", 2)),
  ];
}

/**
 * Curves on one scale; the first is shaded.
 * @param {string} title
 * @param {(value: number) => string} write
 * @param {Curve[]} offered
 * @returns {Row[]}
 */
function curveRow(title, write, offered, leastTop = 0) {
  const most = (/** @type {Curve} */ curve) => highest(curve.steps, ([, value]) => value);
  const curves = offered.filter(most);
  if (!curves.length) return [];
  const top = Math.max(highest(curves, most), leastTop);
  const shapes = (/** @type {Span} */ span) =>
    curves.map((curve) => stepLine(curve.steps, curve.colour, span, { top, shaded: curve === offered[0] }));
  const readings = (/** @type {number} */ time) =>
    curves.flatMap((curve) => {
      const next = curve.steps.findIndex(([from]) => from > time);
      return next > 0 ? [/** @type {Reading} */ ([curve.colour, curve.title, write(curve.steps[next - 1][1])])] : [];
    });
  return [{ kind: "curve", title, remark: `peak ${write(most(curves[0]))}`, shapes, readings }];
}

/**
 * The user's line with most of some metrics in the column of a moment.
 * @param {Slice} slice
 * @param {Part} part
 * @param {number} time
 * @param {number} width of a column, in seconds
 * @param {string[]} names
 */
function busiestLine(slice, part, time, width, names) {
  const { run } = slice;
  const buckets = Math.round(width / part.process.bucket_s);
  const first = Math.floor((time - part.process.started_s) / width) * buckets;
  const wanted = new Set(names.map((name) => run.data.metrics[name]));
  /** @type {Map<Line, number>} */
  const totals = new Map();
  slice.eachSample(
    ({ stack, metric, weight }, index) => {
      const owner = run.owners[stack[index]];
      if (owner && wanted.has(metric[index])) addTo(totals, run.lineOf(owner), weight[index]);
    },
    [{ ...part, first, stop: first + buckets }],
  );
  return ranked(totals, ([, weight]) => weight)[0]?.[0] ?? null;
}

// What processes and threads were doing over time, as columns to draw.

import { entry, sum } from "../base/collections.js";

/** @import { Column } from "../charts/plots.js" */
/** @import { Part, Slice } from "./slice.js" */

const RUN_COLUMNS = 240;
/** A narrower column holds too few samples, and the chart turns into a comb. */
const NARROWEST_S = 0.05;
const FEWEST_COLUMNS = 30;
const ROUNDING = 1e-6;

/**
 * For each thread, the share of each column of time that it spent in each of some metrics.
 * @param {Slice} slice
 * @param {Part} part
 * @param {string[]} names
 * @param {boolean} byThread if not, all is filed under thread 0
 */
export function activity(slice, part, names, byThread) {
  const { started_s, ended_s, bucket_s } = part.process;
  const together = Math.max(Math.round(Math.min(NARROWEST_S, slice.run.data.wall_s / FEWEST_COLUMNS) / bucket_s), 1);
  const width = together * bucket_s;
  const layers = new Map(names.map((name, layer) => [slice.run.data.metrics[name], layer]));
  /** @type {Map<number, Map<number, Column>>} */
  const threads = new Map();
  slice.eachSample(
    ({ metric, thread, bucket, weight }, index) => {
      const layer = layers.get(metric[index]);
      if (layer === undefined) return;
      const buckets = entry(threads, byThread ? thread[index] : 0, () => new Map());
      const number = Math.floor(bucket[index] / together);
      const column = entry(buckets, number, () => {
        const from = started_s + number * width;
        return { from, to: Math.max(Math.min(from + width, ended_s), from), values: names.map(() => 0) };
      });
      column.values[layer] += weight[index] / 1e9 / width;
    },
    [part],
  );
  return { width, threads: new Map(Array.from(threads, ([thread, buckets]) => [thread, [...buckets.values()]])) };
}

/**
 * A thread that is seldom looked at is charged in lumps, for the time since the last look. What a column cannot hold
 * goes to those before it, which would otherwise be blank.
 * @param {Column[]} columns of one thread
 * @param {number} width
 */
export function spreadBack(columns, width) {
  const pending = columns.toSorted((a, b) => a.from - b.from);
  /** @type {Column[]} */
  const spread = [];
  for (let column = pending.pop(); column; column = pending.pop()) {
    const { from, values } = column;
    const [whole, earlier] = [sum(values, Number), pending.at(-1)];
    if (!earlier || whole <= 1 + ROUNDING) {
      spread.push(column);
      continue;
    }
    spread.push({ ...column, values: values.map((value) => value / whole) });
    const isBlank = from - earlier.from > 1.5 * width;
    const before = isBlank ? { from: from - width, to: from, values: values.map(() => 0) } : earlier;
    if (!isBlank) pending.pop();
    pending.push({ ...before, values: before.values.map((value, layer) => value + values[layer] * (1 - 1 / whole)) });
  }
  return spread.reverse();
}

/**
 * The same over all processes, whose buckets differ, in equal columns. A value of 1 is one busy core.
 * @param {Slice} slice
 * @param {string[]} names
 */
export function runActivity(slice, names) {
  const width = slice.run.data.wall_s / RUN_COLUMNS || 1;
  /** @type {Column[]} */
  const columns = Array.from({ length: RUN_COLUMNS }, (_, index) => ({
    from: index * width,
    to: (index + 1) * width,
    values: names.map(() => 0),
  }));
  for (const part of slice.parts) {
    for (const { from, to, values } of activity(slice, part, names, false).threads.get(0) ?? []) {
      for (const column of columns.slice(Math.floor(from / width), Math.ceil(to / width))) {
        const overlap = Math.max(Math.min(to, column.to) - Math.max(from, column.from), 0) / width;
        for (let layer = 0; layer < names.length; layer++) column.values[layer] += values[layer] * overlap;
      }
    }
  }
  return columns;
}

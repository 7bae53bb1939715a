// Which of a process's samples belong to a range of time, by the rules of `heatline.analysis.ranges`.

import { clamp, ranked } from "../base/collections.js";

/** @import { ProcessData } from "../documents.js" */
/** @import { Run } from "./run.js" */
/** @typedef {[start: number, end: number]} Range */

/**
 * The first and the one after the last. A bucket is inside if its middle is.
 * @param {ProcessData} process
 * @param {Range} range
 */
export function buckets({ started_s, ended_s, bucket_s }, [start, end]) {
  const edges = [start, end >= ended_s ? end + bucket_s / 2 : end];
  return edges.map((time) => Math.max(Math.ceil((time - started_s) / bucket_s - 0.5), 0));
}

/**
 * With the times of a thread scaled down, if the range's buckets hold more of them than the range is long.
 * @param {Run} run
 * @param {ProcessData} process
 * @param {Range} range
 */
export function fittedSamples(run, process, range) {
  const { samples, threads, started_s, ended_s } = process;
  const { bucket, metric, thread, inferred } = samples;
  const [first, stop] = buckets(process, range);
  const room = Math.max(Math.min(range[1], ended_s) - Math.max(range[0], started_s), 0) * 1e9;
  const [elapsed, times] = [new Set(run.metricsOf("wall")), new Set(run.metricsOf("times"))];
  const spent = new Float64Array(threads.length);
  samples.weight.forEach((weight, index) => {
    const counts = bucket[index] >= first && bucket[index] < stop && elapsed.has(metric[index]) && !inferred[index];
    if (counts && threads[thread[index]][0]) spent[thread[index]] += weight;
  });
  const fit = (/** @type {number} */ weight, /** @type {number} */ index) =>
    spent[thread[index]] > room && times.has(metric[index])
      ? Math.floor(weight * (room / spent[thread[index]]))
      : weight;
  return { ...samples, weight: samples.weight.map(fit) };
}

/**
 * The nearest range of whole buckets, and at least one: a profile knows time no finer than that.
 * @param {Run} run
 * @param {Range} range
 * @returns {Range}
 */
export function snapped({ data }, range) {
  const [start, end] = range;
  const running = data.processes.filter(({ started_s, ended_s }) => started_s < end && ended_s > start);
  const [coarsest] = ranked(running, ({ bucket_s }) => bucket_s);
  if (!coarsest) return range;
  const { started_s, bucket_s } = coarsest;
  const [from, to] = range.map((time) => (time - started_s) / bucket_s);
  const middle = Math.floor((from + to) / 2);
  const timeOf = (/** @type {number} */ edge) =>
    clamp(Number((started_s + edge * bucket_s).toFixed(9)), 0, data.wall_s);
  const first = Math.min(Math.round(from), middle);
  const stop = Math.max(Math.round(to), middle + 1);
  return [start <= 0 ? 0 : timeOf(first), end >= data.wall_s ? data.wall_s : timeOf(stop)];
}

// What is hot, by the rule of `heatline.analysis.ranking`, which gives the reasons and sends the numbers.

import { highest, sum } from "../base/collections.js";

/** @import { Ranking } from "../documents.js" */
/** @import { FunctionRow, LineRow, Slice } from "./slice.js" */

/**
 * How much waiting held the program up depends on what is selected, so only the whole run's weights come ready.
 * @param {Slice} slice
 * @returns {Ranking}
 */
export function rankingOf(slice) {
  const { ranking, state } = slice.run.data;
  if (slice.isWhole && state !== "summarising") return ranking;
  const lines = slice.lines();
  const blocked = sum(lines, (row) => critical(row).wait_s);
  const awaited = sum(lines, (row) => critical(row).await_s);
  const forOthers = sum(lines, ({ notes, wait_s }) => (notes.waits_for_workers || notes.waits_for_tasks ? wait_s : 0));
  const idle = Math.max(slice.recordedSeconds() - busiestThread(slice), 0);
  const counted = (slice.totals().cpu_s ?? 0) + Math.min(blocked, idle) + Math.min(awaited, idle);
  return {
    ...ranking,
    line_weights: { ...ranking.line_weights, wait_s: fit(blocked, idle), await_s: fit(awaited, idle) },
    whole_s: Math.max(counted, Math.min(counted + forOthers, slice.recordedSeconds())),
  };
}

/**
 * A line's figures, with only the waiting that held the program up.
 * @param {LineRow} row
 */
const critical = ({ cpu_s, wait_s, await_s, notes }) => ({
  cpu_s,
  wait_s: (wait_s ?? 0) * (notes.critical_wait_share ?? 1),
  await_s: (await_s ?? 0) * (notes.critical_await_share ?? 1),
});

/** @type {(waited: number, room: number) => number} */
const fit = (waited, room) => (waited ? Math.min(room / waited, 1) : 1);

/**
 * A line's part of the time that counts.
 * @param {Slice} slice
 * @param {LineRow} row
 */
export function heatShare(slice, row) {
  const ranking = slice.ranking();
  return weighed(critical(row), ranking.line_weights) / (ranking.whole_s || 1);
}

/**
 * @param {Slice} slice
 * @param {LineRow} row
 */
export function heatLevel(slice, row) {
  const share = heatShare(slice, row);
  return slice.run.thresholds.heat_levels.filter((least) => share >= least).length;
}

/**
 * At most `most` lines, the hottest first.
 * @param {Slice} slice
 * @param {number} most
 */
export function linesThatMatter(slice, most) {
  const ranked = slice
    .lines()
    .map((row) => ({ row, heat: heatShare(slice, row), importance: importance(slice, row) }))
    .filter((each) => !each.row.notes.startup && each.importance >= slice.run.thresholds.least_share)
    .sort((a, b) => b.heat - a.heat || b.importance - a.importance || byPlace(a.row, b.row));
  // The last quarter of the places goes by importance.
  const sure = most - Math.floor(most / 4);
  const rest = ranked.slice(sure).sort((a, b) => b.importance - a.importance);
  const kept = new Set([...ranked.slice(0, sure), ...rest].slice(0, most));
  return ranked.filter((each) => kept.has(each)).map(({ row }) => row);
}

/**
 * All functions, the hottest first. Whether elapsed time counts is decided for the whole run.
 * @param {Slice} slice
 */
export function rankedFunctions(slice) {
  const weights = slice.run.data.ranking.function_weights;
  return slice.functions().toSorted((a, b) => weighed(b, weights) - weighed(a, weights) || byPlace(a, b));
}

/**
 * A line's largest share of any figure, scaled so that each earns a row from `least_share`.
 * @param {Slice} slice
 * @param {LineRow} row
 */
function importance(slice, row) {
  if (row.notes.leak_bytes || row.notes.gpu_leak_bytes) return 1;
  const { least_share, notable_share, least_bytes, least_traffic_bytes } = slice.run.thresholds;
  const share = (/** @type {keyof ReturnType<Slice["totals"]> & `${string}_${string}`} */ figure, least = 0) => {
    const [value, total] = [row[figure] ?? 0, slice.totals()[figure]];
    return total && value >= least ? value / total : 0;
  };
  const other = Math.max(
    Math.min(highest([row.wait_s, row.gil_wait_s, row.await_s], Number) / (slice.recordedSeconds() || 1), 1),
    share("peak_bytes", least_bytes),
    share("gpu_peak_bytes", least_bytes),
    share("alloc_bytes", least_traffic_bytes),
    share("copy_bytes", least_traffic_bytes),
    share("resident_bytes", least_traffic_bytes),
  );
  return Math.max(heatShare(slice, row), share("cpu_s"), share("gpu_s"), (least_share / notable_share) * other);
}

/** @type {(row: Record<string, any>, weights: Record<string, number>) => number} */
const weighed = (row, weights) => sum(Object.keys(weights), (name) => (row[name] ?? 0) * weights[name]);

/** @type {(a: LineRow | FunctionRow, b: LineRow | FunctionRow) => number} */
const byPlace = (a, b) => (a.file === b.file ? a.line - b.line : a.file.path < b.file.path ? -1 : 1);

/**
 * The longest that one thread ran, or was ready to, in seconds.
 * @param {Slice} slice
 */
function busiestThread(slice) {
  const busy = new Set(["cpu", "gil_wait", "preempted"].flatMap((name) => slice.run.metricsOf(name)));
  return highest(slice.parts, (part) => {
    const threads = new Float64Array(part.process.threads.length);
    slice.eachSample(
      ({ metric, thread, weight }, index) => {
        if (busy.has(metric[index])) threads[thread[index]] += weight[index];
      },
      [part],
    );
    return highest(threads, Number) / 1e9;
  });
}

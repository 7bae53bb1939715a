// Live memory over time, by the rules of `heatline.profiles.memory`.

import { addTo, entry, highest } from "../base/collections.js";

/** @import { Level, LiveMemory, ProcessData } from "../documents.js" */
/** @typedef {{ process: ProcessData, first: number, stop: number }} Stretch the buckets from `first` up to `stop` */
/** @typedef {{ stretch: Stretch, levels: Level[] }} Usage */
/** @typedef {[time: number, value: number][]} Steps each value holds until the next time */

const BUCKET_PARTS = 256;

/**
 * Adds up holdings. They may peak at different moments of a bucket, so an exactly measured `ceiling` cuts the sum down.
 * @param {LiveMemory} memory
 * @param {Iterable<number>} holdings
 * @returns {Level[]}
 */
export function combine({ first_level, levels }, holdings, ceiling = Infinity) {
  /** @type {Map<number, { growth: number, rise: number, lead: number, tail: number }>} */
  const changes = new Map();
  for (const holding of holdings) {
    let before = 0;
    for (let level = first_level[holding]; level < first_level[holding + 1]; level++) {
      const change = entry(changes, levels.bucket[level], () => ({
        growth: 0,
        rise: 0,
        lead: Infinity,
        tail: Infinity,
      }));
      change.growth += levels.end_bytes[level] - before;
      change.rise += levels.max_bytes[level] - before;
      change.lead = Math.min(change.lead, levels.lead[level]);
      change.tail = Math.min(change.tail, levels.tail[level]);
      before = levels.end_bytes[level];
    }
  }
  let live = 0;
  return [...changes]
    .sort(([a], [b]) => a - b)
    .map(([bucket, { growth, rise, lead, tail }]) => {
      const most = Math.min(live + rise, ceiling);
      live += growth;
      return [bucket, live, Math.max(most, live), lead, tail];
    });
}

/**
 * The levels of some buckets, with what was already held when they began.
 * @param {Level[]} levels
 * @param {{ first: number, stop: number }} buckets
 * @returns {Level[]}
 */
export function clip(levels, { first, stop }) {
  const kept = levels.filter(([bucket]) => bucket >= first && bucket < stop);
  const held = levels.findLast(([bucket]) => bucket < first)?.[1];
  if (!held) return kept;
  if (kept[0]?.[0] !== first) return [[first, held, held, 0, 0], ...kept];
  const [, endBytes, maxBytes, , tail] = kept[0];
  return kept.with(0, [first, endBytes, maxBytes, 0, tail]);
}

/** @param {Level[]} levels */
export function highestLevel(levels) {
  return levels.reduce((best, level) => (level[2] > best[2] ? level : best), levels[0] ?? [0, 0, 0, 0, 0]);
}

/**
 * The most bytes alive at one time, over processes that may or may not overlap.
 * @param {Usage[]} usages
 */
export function peak(usages) {
  const alone = highest(usages, ({ levels }) => highestLevel(levels)[2]);
  const together = usages.length < 2 ? 0 : highest(steps(usages), ([, size]) => size);
  return Math.max(alone, together);
}

/**
 * @param {ProcessData} process
 * @param {number} bucket
 */
export function timeOf({ started_s, bucket_s, ended_s }, bucket) {
  return Math.min(started_s + bucket * bucket_s, ended_s);
}

/**
 * @param {Usage[]} usages
 * @returns {Steps}
 */
export function steps(usages) {
  /** @type {Map<number, number>} */
  const changes = new Map();
  const hold = (/** @type {number} */ from, /** @type {number} */ to, /** @type {number} */ size) => {
    addTo(changes, from, size);
    addTo(changes, to, -size);
  };
  for (const { stretch, levels } of usages) {
    const time = (/** @type {number} */ bucket) => timeOf(stretch.process, bucket);
    const starts = levels.map(([bucket, , , lead]) => time(bucket + lead / BUCKET_PARTS));
    levels.forEach(([bucket, endBytes, maxBytes, , tail], index) => {
      const end = time(bucket + 1 - tail / BUCKET_PARTS);
      hold(starts[index], end, maxBytes);
      hold(end, starts[index + 1] ?? time(stretch.stop), endBytes);
    });
  }
  let size = 0;
  return [...changes]
    .sort(([a], [b]) => a - b)
    .map(([time, change]) => {
      size += change;
      return [time, size];
    });
}

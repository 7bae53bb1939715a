// A trace's streams as rows of events that do not nest, and the pixels of such a row.

import { firstAbove, once } from "../base/collections.js";

/** @import { Stream } from "../documents.js" */
/** @typedef {{ from: number, perMicrosecond: number, width: number }} Scale `from` is the time at the left edge */

const SEPARATED_FROM_PIXELS = 3;
const FAINTEST = 0.45;

/** The events of one stream at one depth, in order of both start and end. */
export class Row {
  /**
   * @param {Stream} stream
   * @param {number} depth
   */
  constructor(stream, depth) {
    const [first, stop] = stream.rows.slice(depth, depth + 2);
    this.stream = stream;
    this.depth = depth;
    this.first = first;
    this.starts = stream.start_us.subarray(first, stop);
    this.durations = stream.duration_us.subarray(first, stop);
    this.ops = stream.op.subarray(first, stop);
  }

  /** @param {number} index */
  end(index) {
    return this.starts[index] + this.durations[index];
  }

  /**
   * The event at a time or, failing that, the nearest within `slack`; -1 if there is none.
   * @param {number} time
   */
  at(time, slack = 0) {
    const next = firstAbove(this.starts, time);
    const behind = next > 0 ? time - this.end(next - 1) : Infinity;
    const ahead = next < this.starts.length ? this.starts[next] - time : Infinity;
    return Math.min(behind, ahead) > slack ? -1 : behind <= ahead ? next - 1 : next;
  }

  /**
   * Colours one line of pixels, in a time that depends on the width and not on the number of events. A pixel that many
   * events share is as opaque as they are busy, so that gaps stay plain at any zoom.
   * @param {Uint32Array} pixels
   * @param {Scale} scale
   * @param {Uint32Array} colours of each op, without alpha
   * @param {(index: number, left: number, width: number) => void} wide called for events that have pixels of their own
   */
  rasterise(pixels, { from, perMicrosecond, width }, colours, wide) {
    const { starts, durations, ops } = this;
    const before = this.#timeBefore();
    for (let index = Math.max(firstAbove(starts, from) - 1, 0); index < starts.length; ) {
      const left = (starts[index] - from) * perMicrosecond;
      const right = left + durations[index] * perMicrosecond;
      if (left >= width) break;
      if (right < 0) {
        index++;
      } else if (right - left >= 1) {
        const [first, stop] = [Math.max(Math.round(left), 0), Math.min(Math.round(right), width + 1)];
        const isWide = stop - first >= SEPARATED_FROM_PIXELS;
        pixels.fill(colours[ops[index]] | 0xff000000, first, isWide ? stop - 1 : stop);
        if (isWide) wide(index, first, stop - first);
        index++;
      } else {
        const x = Math.max(Math.floor(left), 0);
        let next = firstAbove(starts, from + (x + 1) / perMicrosecond, index + 1);
        if (next - 1 > index && durations[next - 1] * perMicrosecond >= 1) next--;
        const busy = Math.min((before[next] - before[index]) * perMicrosecond, 1);
        const alpha = Math.round(255 * (FAINTEST + (1 - FAINTEST) * busy));
        if (alpha > pixels[x] >>> 24) pixels[x] = colours[ops[this.#typical(index, next)]] | (alpha << 24);
        index = next;
      }
    }
  }

  /**
   * Of some events, the one that runs when half of their time has passed.
   * @param {number} first
   * @param {number} stop
   */
  #typical(first, stop) {
    const before = this.#timeBefore();
    return stop - first === 1
      ? first
      : Math.min(firstAbove(before, (before[first] + before[stop]) / 2, first + 1, stop), stop) - 1;
  }

  #timeBefore = once(() => {
    const sums = new Float64Array(this.durations.length + 1);
    for (let index = 0; index < this.durations.length; index++) sums[index + 1] = sums[index] + this.durations[index];
    return sums;
  });
}

import { entry, once, sum } from "../base/collections.js";
import { clip, combine, highestLevel, peak } from "./memory.js";

/** @import { LiveMemory } from "../documents.js" */
/** @import { Stretch, Usage } from "./memory.js" */
/** @import { Line, Run } from "./run.js" */

/** Who holds the live memory of one account, such as the host's or the devices', within a selection. */
export class Holdings {
  #run;
  #figure;

  /**
   * @param {Run} run
   * @param {string} figure the name of its peak
   * @param {{ stretch: Stretch, memory: LiveMemory }[]} memories
   * @param {Uint8Array | null} stacks which are selected, if not all
   */
  constructor(run, figure, memories, stacks) {
    this.#run = run;
    this.#figure = figure;
    this.measured = memories.length > 0;
    /** One for each process. */
    this.footprints = memories.map(({ stretch, memory }) => {
      const chosen = [...memory.stack.keys()].filter((holding) => !stacks || stacks[memory.stack[holding]]);
      const whole = stacks ? combine(memory, chosen, highestLevel(memory.footprint)[2]) : memory.footprint;
      const isInRange = (/** @type {number} */ holding) => clip(combine(memory, [holding]), stretch).length > 0;
      const holdings = stretch.stop === Infinity ? chosen : chosen.filter(isInRange);
      const [peakBucket] = highestLevel(whole);
      const hasTruePeak = peakBucket >= stretch.first && peakBucket < stretch.stop;
      return { stretch, memory, holdings, hasTruePeak, levels: clip(whole, stretch) };
    });
    /** Whether `atPeak` was measured at the very moment, and is not a bound from the moment's time bucket. */
    this.isPeakExact = this.footprints.every((each) => each.hasTruePeak);
  }

  /** @param {Usage[]} usages of all that is selected, unless they are given */
  peak(usages = this.footprints) {
    return this.measured && !this.#run.data.unmeasured.includes(this.#figure) ? peak(usages) : null;
  }

  /** For each stack, what it held when its process's memory was highest. */
  atPeak = once(() => {
    const held = new Float64Array(this.#run.size);
    for (const { memory, holdings, hasTruePeak, levels } of this.footprints) {
      const [bucket] = highestLevel(levels);
      for (const holding of holdings) {
        const then = () => highestLevel(clip(combine(memory, [holding]), { first: bucket, stop: bucket + 1 }))[2];
        held[memory.stack[holding]] += hasTruePeak ? memory.at_peak_bytes[holding] : levels.length && then();
      }
    }
    return held;
  });

  /** The stacks that hold anything at some time of the selection. */
  stacks() {
    return this.footprints.flatMap(({ memory, holdings }) => holdings.map((holding) => memory.stack[holding]));
  }

  /** The memory of each of the user's lines that has any. */
  byLine = once(() => {
    const run = this.#run;
    /** @type {Map<Line, Usage[]>} */
    const usages = new Map();
    for (const { stretch, memory, holdings } of this.footprints) {
      const ceilings = new Map(memory.line_peaks.map(([file, line, bytes]) => [run.lineAt(file, line), bytes]));
      const owned = holdings.filter((holding) => run.owners[memory.stack[holding]]);
      for (const [line, its] of Map.groupBy(owned, (holding) => run.lineOf(run.owners[memory.stack[holding]]))) {
        const measured = new Set(its.map((holding) => run.innermostBesideOwner(memory.stack[holding])));
        const ceiling = sum(measured, (each) => ceilings.get(each) ?? Infinity);
        const levels = clip(combine(memory, its, ceiling), stretch);
        if (levels.length) entry(usages, line, () => []).push({ stretch, levels });
      }
    }
    return usages;
  });
}

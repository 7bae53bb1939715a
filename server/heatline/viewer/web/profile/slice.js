import { addTo, entry, highest, once, ranked, sum } from "../base/collections.js";
import { stacksThrough } from "./calltree.js";
import { Costs } from "./costs.js";
import { Holdings } from "./holdings.js";
import { timeOf } from "./memory.js";
import { buckets, fittedSamples } from "./ranges.js";
import { rankingOf } from "./ranking.js";
import { isAnonymous, NONE } from "./run.js";

/** @import { Lane, ProcessData, Samples, Selection } from "../documents.js" */
/** @import { Stretch, Usage } from "./memory.js" */
/** @import { Func, Line, Run } from "./run.js" */
/** @typedef {Stretch & { samples: Samples, threads: boolean[] | null }} Part of a process; `threads` is null for all */
/** @typedef {Record<"total_s" | "total_wall_s" | "gpu_total_s" | "peak_bytes", number | null>} Inclusive */
/** @typedef {ReturnType<Costs["figures"]> & Inclusive} Figures */
/** @typedef {Figures & Line & { gpu_peak_bytes: number | null, resident_bytes: number | null, usages: Usage[] }} LineRow */
/** @typedef {Figures & Func} FunctionRow */
/** @typedef {{ func: Func, place: Line | Func, value: number }} Neighbour */

/** The figures of the selected part of a run: what `Summary(narrow(profile, selection))` gives in Python. */
export class Slice {
  /** @type {Map<string, Float64Array>} */
  #weights = new Map();
  /** @type {Map<string, Float64Array>} */
  #below = new Map();
  #stacks;
  #hasRange;

  /**
   * @param {Run} run
   * @param {Selection} selection
   */
  constructor(run, { range, lanes, frame }) {
    this.run = run;
    this.isWhole = !range && !lanes.length && !frame;
    /** @type {Part[]} */
    this.parts = run.data.processes.flatMap((process) => partOf(run, process, range, lanes) ?? []);
    this.measured = new Set(this.parts.flatMap((part) => part.process.measured));
    this.#hasRange = range !== null;
    this.#stacks = frame && stacksThrough(run, frame);
    this.memory = this.#holdings("memory", "peak_bytes");
    this.gpuMemory = this.#holdings("gpu_memory", "gpu_peak_bytes");
    this.resident = this.#holdings("resident_growth", "resident_bytes");
  }

  /** @param {string} name of a metric or a group of them */
  has(name) {
    return this.run.metricsOf(name).some((metric) => this.measured.has(metric));
  }

  /**
   * @param {(samples: Samples, index: number) => void} visit
   * @param {Part[]} parts
   */
  eachSample(visit, parts = this.parts) {
    const stacks = this.#stacks;
    for (const { samples, first, stop, threads } of parts) {
      for (let index = 0; index < samples.stack.length; index++) {
        if (samples.bucket[index] < first || samples.bucket[index] >= stop) continue;
        if ((threads && !threads[samples.thread[index]]) || (stacks && !stacks[samples.stack[index]])) continue;
        visit(samples, index);
      }
    }
  }

  /**
   * Each stack's own amount, in seconds or bytes.
   * @param {string} quantity a metric, a group of them, "peak" or "gpu_peak"
   */
  weights(quantity) {
    if (quantity === "peak") return this.memory.atPeak();
    if (quantity === "gpu_peak") return this.gpuMemory.atPeak();
    return entry(this.#weights, quantity, () => {
      const isWall = quantity === "wall";
      const wanted = new Uint8Array(256);
      for (const metric of this.run.metricsOf(quantity)) wanted[metric] = 1;
      const cpu = this.run.metricsOf("cpu");
      const weights = new Float64Array(this.run.size);
      this.eachSample(({ stack, metric, weight, inferred }, index) => {
        // Inferred CPU time passed on other threads, at the same moments.
        if (!wanted[metric[index]] || (isWall && inferred[index] && cpu.includes(metric[index]))) return;
        weights[stack[index]] += weight[index];
      });
      return quantity === "alloc" || quantity === "copy" ? weights : weights.map((weight) => weight / 1e9);
    });
  }

  /**
   * As `weights`, with all that each stack calls.
   * @param {string} quantity
   */
  below(quantity) {
    return entry(this.#below, quantity, () => this.run.below(this.weights(quantity)));
  }

  totals = once(() => ({
    ...this.#costs(1, () => 0).figures(0),
    peak_bytes: this.memory.peak(),
    gpu_peak_bytes: this.gpuMemory.peak(),
    resident_bytes: this.resident.peak(),
  }));

  /** @type {() => import("../documents.js").Ranking} */
  ranking = once(() => rankingOf(this));

  /** The elapsed time for which there are figures. A range counts in whole time buckets. */
  recordedSeconds = once(() => {
    const { wall_s, paused_s } = this.run.data;
    const starts = this.parts.map(({ process, first }) => timeOf(process, first));
    const elapsed = highest(this.parts, ({ process, stop }) => timeOf(process, stop)) - Math.min(...starts);
    return Math.max((this.#hasRange ? elapsed : wall_s) - paused_s, 0);
  });

  /** @type {() => LineRow[]} */
  lines = once(() => {
    const { run, memory, gpuMemory, resident } = this;
    const rows = this.#rows(run.lines, (stack) => run.lineOf(stack).id);
    return rows.map((row) => {
      const line = run.lines[row.id];
      const usages = memory.byLine().get(line) ?? [];
      const gpu_peak_bytes = gpuMemory.peak(gpuMemory.byLine().get(line) ?? []);
      const resident_bytes = resident.peak(resident.byLine().get(line) ?? []);
      return Object.assign(row, { usages, peak_bytes: memory.peak(usages), gpu_peak_bytes, resident_bytes });
    });
  });

  /**
   * A function's peak, with all that it calls, is known only for the whole run.
   * @type {() => FunctionRow[]}
   */
  functions = once(() => {
    const { run } = this;
    const peaks = new Map(
      run.data.function_peaks.map(([file, line, name, bytes]) => [`${line} ${name} ${file}`, bytes]),
    );
    const rows = this.#rows(run.functions, (stack) => run.functionOf(stack).id);
    for (const row of this.isWhole ? rows : []) {
      row.peak_bytes = peaks.get(`${row.line} ${row.name} ${row.file.path}`) ?? null;
    }
    return rows;
  });

  /**
   * The user's lines that call a function, and the functions that it calls, with what passes through each.
   * @param {Func} func
   * @param {string} quantity
   */
  neighbours(func, quantity) {
    const { run } = this;
    const isIt = (/** @type {number} */ stack) => stack > 0 && run.functionOf(stack).id === func.id;
    const caller = (/** @type {number} */ stack) => run.owners[run.parents[stack]];
    // Generator expressions that are nested on one line have one name, so they only seem to be a recursion.
    const isTwin = (/** @type {number} */ stack) => isIt(stack) && isAnonymous(func);
    const below = this.below(quantity);
    const through = (/** @type {(stack: number) => number} */ keyOf) => {
      /** @type {Map<number, number>} */
      const totals = new Map();
      run.outermost(keyOf, (key, stack) => addTo(totals, key, below[stack]));
      return ranked(totals, ([, value]) => value);
    };
    // By frame, since a line may hold several functions: a lambda, and the function that calls it.
    const callers = through((s) =>
      isIt(s) && caller(s) && !isTwin(caller(s)) ? run.data.stacks.frame[caller(s)] : NONE,
    );
    const callees = through((s) => (isIt(run.parents[s]) && !isTwin(s) ? run.functionOf(s).id : NONE));
    return {
      callers: callers.map(([frame, value]) => ({
        func: run.functions[run.data.frames.function[frame]],
        place: run.lines[run.lineOfFrame[frame]],
        value,
      })),
      callees: callees.map(([id, value]) => ({ func: run.functions[id], place: run.functions[id], value })),
    };
  }

  /**
   * @param {number} size
   * @param {(stack: number) => number} keyOf
   */
  #costs(size, keyOf) {
    const costs = new Costs(this.run, this.measured, size);
    this.eachSample((samples, index) => {
      const key = keyOf(samples.stack[index]);
      if (key !== NONE) costs.add(key, samples, index);
    });
    return costs;
  }

  #samplesBelow = once(() => {
    const sampled = new Float64Array(this.run.size);
    this.eachSample(({ stack }, index) => {
      sampled[stack[index]] = 1;
    });
    // What was allocated before a range began, and is still held, has no sample in it.
    if (this.#hasRange) for (const stack of [...this.memory.stacks(), ...this.gpuMemory.stacks()]) sampled[stack] = 1;
    for (const stack of this.resident.stacks()) sampled[stack] = 1;
    return this.run.below(sampled);
  });

  /**
   * A row for each of the user's lines or functions that was on a sampled stack.
   * @template {{ id: number }} Item
   * @param {Item[]} items
   * @param {(stack: number) => number} idOf
   * @returns {(Figures & Item)[]}
   */
  #rows(items, idOf) {
    const { owners, data } = this.run;
    const costs = this.#costs(items.length, (stack) => (owners[stack] ? idOf(owners[stack]) : NONE));
    const sampled = this.#samplesBelow();
    /** @type {Map<number, number[]>} */
    const entries = new Map();
    this.run.outermost(
      (stack) => (owners[stack] === stack && sampled[stack] ? idOf(stack) : NONE),
      (id, stack) => entry(entries, id, () => []).push(stack),
    );
    const inclusive = (/** @type {string} */ field, /** @type {string} */ quantity, needs = quantity) => {
      const below = this.has(needs) && !data.unmeasured.includes(field) ? this.below(quantity) : null;
      return (/** @type {number[]} */ stacks) => below && sum(stacks, (stack) => below[stack]);
    };
    const [cpu, wall] = [inclusive("total_s", "cpu"), inclusive("total_wall_s", "wall", "wait")];
    const gpu = inclusive("gpu_total_s", "gpu");
    return Array.from(entries, ([id, stacks]) => {
      const totals = { total_s: cpu(stacks), total_wall_s: wall(stacks), gpu_total_s: gpu(stacks), peak_bytes: null };
      return Object.assign(costs.figures(id), totals, items[id]);
    });
  }

  /**
   * @param {"memory" | "gpu_memory" | "resident_growth"} kind
   * @param {string} figure the name of its peak
   */
  #holdings(kind, figure) {
    // Live memory belongs to a process, so for a thread it is not measured.
    const memories = this.parts.flatMap((stretch) => {
      const memory = stretch.process[kind];
      return memory && !stretch.threads ? [{ stretch, memory }] : [];
    });
    return new Holdings(this.run, figure, memories, this.#stacks);
  }
}

/**
 * @param {Run} run
 * @param {ProcessData} process
 * @param {Selection["range"]} range
 * @param {Lane[]} lanes
 * @returns {Part | null}
 */
function partOf(run, process, range, lanes) {
  const wanted = lanes.filter(([node, pid]) => node === process.node && pid === process.pid).map((lane) => lane[2]);
  const threads = lanes.length && !wanted.includes(null) ? process.threads.map(([id]) => wanted.includes(id)) : null;
  const [first, stop] = range ? buckets(process, range) : [0, Infinity];
  const overlaps = first < stop && process.started_s + first * process.bucket_s <= process.ended_s;
  if (!overlaps || (threads && !threads.includes(true))) return null;
  return { process, samples: range ? fittedSamples(run, process, range) : process.samples, first, stop, threads };
}

import { addTo, entry, once, ranked, sum } from "../base/collections.js";
import { finder } from "../base/search.js";
import { Box } from "../charts/boxes.js";

/** @import { FramePath } from "../documents.js" */
/** @import { Func, Run } from "./run.js" */
/** @typedef {FramePath["path"][number]} FrameName */
/** @typedef {Omit<FramePath, "path">} GraphOptions */
/** @typedef {{ name: FrameName, func: Func, label: string, remark: string }} Kind what the frames that share a box have in common */

/**
 * The stacks that have the same frames on the way from the graph's root, and what each brings to their box.
 * @typedef {{ kind: Kind | null, stacks: number[], amounts: number[], value: number }} Calls
 * @typedef {Box<Calls>} CallBox
 */

const LONGEST_LABEL = 200;

/** The stacks as a flame graph with some options sees them. */
export class Outline {
  /** @type {Map<string, number>} */
  #numbers = new Map();
  /** @type {Kind[]} */
  kinds = [];

  /**
   * @param {Run} run
   * @param {GraphOptions} options
   */
  constructor(run, { folded, by_line }) {
    const { frames, stacks } = run.data;
    const kindOfFrame = frames.line.map((line, frame) => {
      const func = run.functions[frames.function[frame]];
      /** @type {FrameName} */
      const name = [func.file.path, func.name, by_line ? line : func.line];
      return entry(
        this.#numbers,
        name.join("\n"),
        () => this.kinds.push({ name, func, ...caption(run, func, by_line ? line : null) }) - 1,
      );
    });
    this.kindOf = stacks.frame.map((frame) => kindOfFrame[frame]);
    /** For each stack, the innermost on the way to it that is drawn. Folding hides what a library calls of its own. */
    this.shown = new Uint32Array(run.size);
    for (let stack = 1; stack < run.size; stack++) {
      const parent = run.parents[stack];
      const hidden = folded && parent > 0 && run.owners[stack] !== stack && run.owners[parent] !== parent;
      this.shown[stack] = hidden ? this.shown[parent] : stack;
    }
    /** For each stack that is drawn, the one that it is drawn on. */
    this.caller = run.parents.map((parent) => this.shown[parent]);
  }

  /** @param {FrameName} name */
  numberOf(name) {
    return this.#numbers.get(name.join("\n"));
  }

  callees = once(() => {
    /** @type {(number[] | undefined)[]} */
    const callees = new Array(this.shown.length);
    for (let stack = 1; stack < this.shown.length; stack++) {
      if (this.shown[stack] !== stack) continue;
      callees[this.caller[stack]] ??= [];
      callees[this.caller[stack]]?.push(stack);
    }
    return callees;
  });
}

/**
 * Which stacks make up a box.
 * @param {Run} run
 * @param {FramePath} box
 */
export function stacksThrough(run, box) {
  const outline = run.outline(box);
  const { shown, caller, kindOf } = outline;
  const path = box.path.map((name) => outline.numberOf(name));
  // How many boxes of the path each stack has passed, or -1 once it has left the path.
  const passed = new Int32Array(run.size);
  for (let stack = 1; stack < run.size; stack++) {
    if (shown[stack] !== stack) {
      passed[stack] = passed[shown[stack]];
    } else if (box.inverted) {
      for (let step = stack; step && kindOf[step] === path[passed[stack]]; step = caller[step]) passed[stack]++;
    } else {
      const before = passed[caller[stack]];
      passed[stack] = before === path.length ? before : kindOf[stack] === path[before] ? before + 1 : -1;
    }
  }
  return Uint8Array.from(passed, (steps) => Number(steps === path.length));
}

export class CallTree {
  #run;
  #outline;
  #weights;
  #below;

  /**
   * @param {Run} run
   * @param {Float64Array} weights each stack's own
   * @param {GraphOptions} options
   */
  constructor(run, weights, options) {
    this.#run = run;
    this.#outline = run.outline(options);
    this.#weights = weights;
    this.#below = run.below(weights);
    this.options = options;
    /** @type {CallBox} */
    this.root = new Box(/** @type {Calls} */ ({ kind: null, stacks: [0], amounts: [], value: this.#below[0] }), null, {
      partsOf: (calls) => this.#split(calls),
      describe: ({ kind, value }) => ({ label: kind?.label ?? "all", remark: kind?.remark ?? "", value }),
    });
  }

  /**
   * The part of a box's value that was not spent in the boxes that it calls.
   * @param {CallBox} box
   */
  own(box) {
    if (this.options.inverted) return box.depth === 1 ? box.value : 0;
    return Math.max(box.value - sum(box.children(), (child) => child.value), 0);
  }

  /** @param {FrameName[]} path */
  find(path) {
    /** @type {CallBox | undefined} */
    let box = this.root;
    for (const name of path) {
      const kind = this.#outline.kinds[this.#outline.numberOf(name) ?? -1];
      box = box?.children().find((child) => child.item.kind === kind);
    }
    return box ?? null;
  }

  /**
   * What passes through the boxes that a search finds, each stack counted once.
   * @param {string} search
   */
  through(search) {
    const run = this.#run;
    const { kinds, kindOf, shown } = this.#outline;
    const finds = finder(search);
    const found = kinds.map(({ label, remark }) => finds(`${label} ${remark}`));
    let total = 0;
    run.outermost(
      (stack) => (shown[stack] === stack && found[kindOf[stack]] ? 0 : -1),
      (_, stack) => {
        total += this.#below[stack];
      },
    );
    return total;
  }

  /**
   * The user's line with the largest part of a box: one of its own, or the one that called its library.
   * @param {CallBox} box
   */
  hottestLine({ item: { stacks, amounts } }) {
    const run = this.#run;
    /** @type {Map<number, number>} */
    const totals = new Map();
    stacks.forEach((stack, index) => {
      if (run.owners[stack]) addTo(totals, run.lineOf(run.owners[stack]).id, amounts[index]);
    });
    const [hottest] = ranked(totals, ([, amount]) => amount);
    return hottest ? run.lines[hottest[0]] : null;
  }

  /** @param {Calls} calls */
  #split({ kind, stacks, amounts }) {
    const { kinds, kindOf, shown, caller, callees } = this.#outline;
    /** @type {Map<number, Calls>} */
    const children = new Map();
    const add = (/** @type {number} */ stack, /** @type {number} */ amount) => {
      if (!stack || !amount) return;
      const number = kindOf[stack];
      const child = entry(children, number, () => ({ kind: kinds[number], stacks: [], amounts: [], value: 0 }));
      child.stacks.push(stack);
      child.amounts.push(amount);
      child.value += amount;
    };
    if (!this.options.inverted) {
      for (const stack of stacks) for (const callee of callees()[stack] ?? []) add(callee, this.#below[callee]);
    } else if (kind) {
      for (let index = 0; index < stacks.length; index++) add(caller[stacks[index]], amounts[index]);
    } else {
      for (let stack = 1; stack < shown.length; stack++) add(shown[stack], this.#weights[stack]);
    }
    return [...children.values()];
  }
}

/** @param {{ name: string }} func */
export function functionLabel({ name }) {
  return name === "_find_and_load" ? "import" : name.replaceAll(".<locals>", "");
}

/**
 * A line of the user's goes by its text.
 * @param {Run} run
 * @param {Func} func
 * @param {number | null} line null in a graph by function
 */
function caption(run, func, line) {
  const { kind, file } = func;
  const name = functionLabel(func);
  if (kind === "native" || kind === "gpu") return { label: name, remark: "" };
  const place = line === null ? file.name : `${file.name}:${line}`;
  const text = line !== null && kind === "own" && run.textOf({ file, line }).trim().slice(0, LONGEST_LABEL);
  return text ? { label: text, remark: `${name} ${place}` } : { label: name, remark: place };
}

import { entry, once } from "../base/collections.js";
import { Outline } from "./calltree.js";

/** @import { LineNotes, ProfileDocument, SourceFile } from "../documents.js" */
/** @typedef {{ id: number, name: string, file: SourceFile, line: number, kind: ProfileDocument["functions"][0][3] }} Func */
/** @typedef {{ id: number, file: SourceFile, line: number, func: Func, notes: Partial<LineNotes> }} Line */

export const NONE = -1;

/** @param {Func} func */
export const isAnonymous = ({ name }) => name.endsWith(">");

/** A profile, with its stack tree indexed. Stack 0 is the empty one, and a parent comes before its children. */
export class Run {
  /** @type {Map<string, Line>} */
  #linesByPlace = new Map();
  /** @type {Map<SourceFile, string[]>} */
  #texts = new Map();
  /** @type {Map<string, Outline>} */
  #outlines = new Map();

  /** @param {ProfileDocument} data */
  constructor(data) {
    this.data = data;
    this.thresholds = data.ranking.thresholds;
    this.parents = data.stacks.parent;
    this.size = Math.max(this.parents.length, 1);
    /** @type {Func[]} */
    this.functions = data.functions.map(([name, file, line, kind], id) => ({
      id,
      name,
      file: data.files[file],
      line,
      kind,
    }));
    this.lineOfFrame = data.frames.line.map((line, frame) => {
      const func = this.functions[data.frames.function[frame]];
      const make = () => ({ id: this.#linesByPlace.size, file: func.file, line, func, notes: {} });
      const place = entry(this.#linesByPlace, `${line} ${func.file.path}`, make);
      // A line that holds a lambda or a generator expression still goes by the function that it stands in.
      if (isAnonymous(place.func)) place.func = func;
      return place.id;
    });
    this.lines = [...this.#linesByPlace.values()];
    for (const [file, line, notes] of data.line_notes) Object.assign(this.lineAt(file, line)?.notes ?? {}, notes);
    /** For each stack, the innermost stack on the way to it whose frame is the user's; 0 if there is none. */
    this.owners = new Uint32Array(this.size);
    for (let stack = 1; stack < this.size; stack++) {
      this.owners[stack] = this.functionOf(stack).kind === "own" ? stack : this.owners[this.parents[stack]];
    }
    /** Whether samples say when they were taken. Some tools' files do not. */
    this.hasTimes = !data.origin || data.processes.some(({ samples }) => samples.bucket.some(Boolean));
  }

  /** @param {number} stack not 0 */
  functionOf(stack) {
    return this.functions[this.data.frames.function[this.data.stacks.frame[stack]]];
  }

  /** @param {number} stack not 0 */
  lineOf(stack) {
    return this.lines[this.lineOfFrame[this.data.stacks.frame[stack]]];
  }

  /**
   * The innermost line in the owner's file: not the owner's own, if only some functions count as the user's.
   * @param {number} stack one with an owner
   */
  innermostBesideOwner(stack) {
    const { file } = this.functionOf(this.owners[stack]);
    let step = stack;
    while (this.functionOf(step).file !== file) step = this.parents[step];
    return this.lineOf(step);
  }

  /**
   * @param {string} file
   * @param {number} line
   */
  lineAt(file, line) {
    return this.#linesByPlace.get(`${line} ${file}`);
  }

  /** @param {SourceFile} file one with a source */
  textsOf(file) {
    return entry(this.#texts, file, () => (file.source ?? "").replace(/\n$/, "").split("\n"));
  }

  /** @param {{ file: SourceFile, line: number }} place */
  textOf({ file, line }) {
    return (file.source === null ? file.excerpts[line] : this.textsOf(file)[line - 1]) ?? "";
  }

  /** @param {import("./calltree.js").GraphOptions} options */
  outline(options) {
    return entry(this.#outlines, `${options.folded} ${options.by_line}`, () => new Outline(this, options));
  }

  /** @param {string} name of a metric or a group of them */
  metricsOf(name) {
    return this.data.groups[name] ?? [this.data.metrics[name]];
  }

  /**
   * For each stack, its value plus those of all the stacks on top of it.
   * @param {Float64Array} own
   */
  below(own) {
    const sums = own.slice();
    for (let stack = this.size - 1; stack > 0; stack--) sums[this.parents[stack]] += sums[stack];
    return sums;
  }

  /**
   * Visits the stacks at which a key first appears on the way from the root, so that a recursion counts once.
   * @param {(stack: number) => number} keyOf a small number, or NONE
   * @param {(key: number, stack: number) => void} visit
   */
  outermost(keyOf, visit) {
    const { order, sizes } = this.#preorder();
    /** @type {Map<number, number>} */
    const openUntil = new Map();
    for (let position = 1; position < this.size; position++) {
      const stack = order[position];
      const key = keyOf(stack);
      if (key === NONE || position < (openUntil.get(key) ?? 0)) continue;
      openUntil.set(key, position + sizes[stack]);
      visit(key, stack);
    }
  }

  /** The stacks in an order in which each is followed by the `sizes[stack] - 1` on top of it. */
  #preorder = once(() => {
    const sizes = this.below(new Float64Array(this.size).fill(1));
    const [order, nextFree] = [new Uint32Array(this.size), new Uint32Array(this.size).fill(1)];
    for (let stack = 1; stack < this.size; stack++) {
      const position = nextFree[this.parents[stack]];
      nextFree[this.parents[stack]] += sizes[stack];
      order[position] = stack;
      nextFree[stack] = position + 1;
    }
    return { order, sizes };
  });
}

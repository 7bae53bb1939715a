import { entry } from "../base/collections.js";
import { IN_EDITOR, tellEditor } from "../base/host.js";
import { settings } from "../base/settings.js";
import { count, moment } from "../base/units.js";
import { functionLabel } from "./calltree.js";
import { snapped } from "./ranges.js";
import { Run } from "./run.js";
import { Slice } from "./slice.js";

/** @import { Lane, ProcessData, ProfileDocument, Selection } from "../documents.js" */

/** @type {Selection} */
const EVERYTHING = { range: null, lanes: [], frame: null };

/** What the views of a profile share: the run, and the part of it that is selected. */
export class Session {
  #selection;
  /** @type {Map<string, Slice>} */
  #slices = new Map();
  #page;

  /**
   * @param {ProfileDocument} data
   * @param {{ redraw(): void, showSource(file: string, line: number): void }} page
   */
  constructor(data, page) {
    this.#page = page;
    this.run = new Run(data);
    this.#selection = settings("run", EVERYTHING, { steps: true, checks: selectionChecks(this.run) });
    if (!this.slice().isWhole) this.#announce();
  }

  /** @returns {Selection} */
  get selection() {
    return { ...this.#selection };
  }

  /** @param {ProfileDocument} data newer, of the same run */
  update(data) {
    this.run = new Run(data);
    this.#slices.clear();
  }

  /** @param {(keyof Selection)[]} ignored the filters that a view sets itself, and shows in place of applying */
  slice(...ignored) {
    const selection = { ...this.selection, ...Object.fromEntries(ignored.map((name) => [name, EVERYTHING[name]])) };
    return entry(this.#slices, JSON.stringify(selection), () => new Slice(this.run, selection));
  }

  /** @param {Partial<Selection>} change */
  select(change) {
    const selection = { ...this.selection, ...change };
    if (JSON.stringify(selection) === JSON.stringify(this.selection)) return;
    Object.assign(this.#selection, change);
    for (const [key, slice] of this.#slices) if (!slice.isWhole) this.#slices.delete(key);
    this.#announce();
    this.#page.redraw();
  }

  /**
   * Returns the range that was taken, which is of whole time buckets.
   * @param {Selection["range"]} range
   */
  selectRange(range) {
    this.select({ range: range && snapped(this.run, range) });
    return this.selection.range;
  }

  /** @param {keyof Selection} [name] all filters if it is left out */
  clear(name) {
    this.select(name ? { [name]: EVERYTHING[name] } : EVERYTHING);
  }

  /** The active filters, in words. */
  filters() {
    const { range, lanes, frame } = this.selection;
    const [, name, line] = frame?.path.at(-1) ?? [];
    const time = (/** @type {number} */ value) => (range ? moment(value, (range[1] - range[0]) / 20, range[1]) : "");
    /** @type {[keyof Selection, string | null | undefined][]} */
    const labels = [
      ["range", range?.map(time).join(" to ")],
      ["lanes", lanes.length > 1 ? `${count(lanes.length)} threads or processes` : this.#nameLane(lanes[0])],
      [
        "frame",
        name === undefined ? null : `in ${functionLabel({ name })}${frame?.by_line && line ? `, line ${line}` : ""}`,
      ],
    ];
    return labels.flatMap(([filter, label]) => (label ? [{ filter, label }] : []));
  }

  /**
   * Goes to a line: in the editor if there is one, else in the page's own source view.
   * @param {string} file
   * @param {number} line
   */
  open(file, line) {
    if (IN_EDITOR) tellEditor({ type: "open", file, line, focus: true });
    else this.#page.showSource(file, line);
  }

  #announce() {
    const labels = this.filters().map(({ label }) => label);
    tellEditor({ type: "select", selection: labels.length ? this.selection : null, label: labels.join(", ") });
  }

  /** @param {Lane | undefined} lane */
  #nameLane(lane) {
    if (!lane) return null;
    const [node, pid, thread] = lane;
    const process = this.run.data.processes.findLast((each) => each.node === node && each.pid === pid);
    if (thread === null) return `process ${process ? processName(process) : pid}`;
    return `thread ${process?.threads.find(([id]) => id === thread)?.[1] || thread}`;
  }
}

/**
 * What a selection from the address has to be, since anybody can edit that.
 * @param {Run} run
 * @returns {Record<keyof Selection, (value: any) => boolean>}
 */
function selectionChecks({ data, hasTimes }) {
  const isTuple = (/** @type {unknown} */ value, /** @type {string} */ types) =>
    Array.isArray(value) && value.map((each) => typeof each).join(" ") === types;
  const lanes = data.processes.flatMap(({ node, pid, threads }) =>
    [null, ...threads.map(([id]) => id)].map((thread) => JSON.stringify([node, pid, thread])),
  );
  return {
    range: (range) =>
      hasTimes && isTuple(range, "number number") && range[0] >= 0 && range[0] < range[1] && range[1] <= data.wall_s,
    lanes: (chosen) => Array.isArray(chosen) && chosen.every((lane) => lanes.includes(JSON.stringify(lane))),
    frame: ({ path, inverted, folded, by_line }) =>
      isTuple([inverted, folded, by_line], "boolean boolean boolean") &&
      Array.isArray(path) &&
      path.length > 0 &&
      path.every((name) => isTuple(name, "string string number")),
  };
}

/** @param {ProcessData} process */
export function processName({ worker, name, pid }) {
  return worker ?? `${name.startsWith("-") ? `python ${name}` : name} (${pid})`;
}

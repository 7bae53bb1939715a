import { entry } from "../base/collections.js";
import { IN_EDITOR, settings, tellEditor } from "../base/host.js";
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
  #state = settings("selected place", { selection: EVERYTHING, startedAt: 0 });
  /** @type {Map<string, Slice>} */
  #slices = new Map();
  #page;

  /**
   * @param {ProfileDocument} data
   * @param {{ redraw(): void, showSource(file: string, line: number): void }} page
   */
  constructor(data, page) {
    this.#page = page;
    /** @type {Run} */
    this.run = this.update(data);
    if (!this.slice().isWhole) this.#announce();
  }

  get selection() {
    return this.#state.selection;
  }

  /**
   * The selection stays for newer data of the same run.
   * @param {ProfileDocument} data
   * @returns {Run}
   */
  update(data) {
    this.run = new Run(data);
    this.#slices.clear();
    if (this.#state.startedAt !== data.started_at && this.filters().length) {
      this.#state.selection = EVERYTHING;
      this.#announce();
    }
    this.#state.startedAt = data.started_at;
    return this.run;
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
    this.#state.selection = selection;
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

/** @param {ProcessData} process */
export function processName({ worker, name, pid }) {
  return worker ?? `${name.startsWith("-") ? `python ${name}` : name} (${pid})`;
}

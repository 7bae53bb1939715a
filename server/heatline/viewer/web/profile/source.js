import { ranked, sum } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { setter, settings } from "../base/settings.js";
import { share } from "../base/units.js";
import { checkbox, legend, nothing } from "../base/widgets.js";
import { WAIT_KINDS } from "./kinds.js";
import { around, listing } from "./listing.js";
import { heatShare } from "./ranking.js";

/** @import { SourceFile } from "../documents.js" */
/** @import { Session } from "./session.js" */

const CONTEXT_LINES = 2;
const SHOWN_WHOLE_UP_TO = 200;
const MOST_UNFOLDED_AT_ONCE = 500;

/** One file at a time. In a long one, the stretches without a cost are folded. */
export class SourceView {
  title = "Source";
  filtered = true;
  #settings = settings("run.source", { file: "", line: 0, whole: false });
  #files = h("select", { "aria-label": "File", onchange: () => this.#showChosenFile() });
  #legend = h("div", "push");
  #body = h("div", "scroller");
  /** @type {Set<number>} */
  #unfolded = new Set();
  #mustScroll = true;
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    const set = setter(this.#settings, () => this.draw());
    this.foldChoice = checkbox("All lines", this.#settings.whole, (whole) => set({ whole }));
    this.element = h("div", "fill", h("div", "toolbar", this.#files, this.foldChoice, this.#legend), this.#body);
  }

  /**
   * Sets the line to show at the next drawing.
   * @param {string} file
   * @param {number} line
   */
  aim(file, line) {
    if (file !== this.#settings.file) this.#unfolded.clear();
    Object.assign(this.#settings, { file, line });
    this.#mustScroll = true;
  }

  draw() {
    const slice = this.#session.slice();
    const file = this.#drawFileList();
    const waits = WAIT_KINDS.filter(({ field }) => slice.totals()[field]);
    fill(this.#legend, legend(waits.map(({ name, title }) => [name, title])));
    if (!file) return fill(this.#body, nothing("No sample landed in your code."));
    const marked = (file.path === this.#settings.file && this.#settings.line) || null;
    const unfold = (/** @type {number} */ from, /** @type {number} */ to) => {
      for (let line = from; line <= Math.min(to, from + MOST_UNFOLDED_AT_ONCE); line++) this.#unfolded.add(line);
      this.draw();
    };
    const numbers = this.#numbers(file, marked);
    fill(this.#body, listing(this.#session, file, { numbers, marked, unfold, withFindings: true }));
    if (this.#mustScroll) this.#scrollToMark();
  }

  #showChosenFile() {
    this.aim(this.#files.value, 0);
    this.draw();
  }

  /** Lists the files, the hottest first, and returns the one to show. */
  #drawFileList() {
    const slice = this.#session.slice();
    const byFile = Map.groupBy(slice.lines(), (row) => row.file);
    const chosen = slice.run.data.files.find((file) => file.path === this.#settings.file);
    if (chosen && !byFile.has(chosen)) byFile.set(chosen, []);
    const files = Array.from(byFile, ([file, rows]) => ({ file, heat: sum(rows, (row) => heatShare(slice, row)) }));
    files.sort((a, b) => b.heat - a.heat);
    const shown = chosen ?? files[0]?.file;
    const options = files.map(({ file, heat }) => {
      const text = `${file.name} (${share(heat, 1)} of the time)`;
      return h("option", { value: file.path, selected: file === shown }, text);
    });
    if (!this.#files.matches(":focus") || !this.#files.length) fill(this.#files, options);
    return shown;
  }

  /**
   * @param {SourceFile} file
   * @param {number | null} marked
   */
  #numbers(file, marked) {
    const session = this.#session;
    const length = file.source === null ? 0 : session.run.textsOf(file).length;
    this.foldChoice.hidden = length <= SHOWN_WHOLE_UP_TO;
    const whole = this.foldChoice.hidden || this.#settings.whole;
    const rows = session.slice().lines();
    const centres = [
      ...rows.filter((row) => row.file === file).map((row) => row.line),
      ...session.run.data.findings.filter((each) => each.file === file.path).map((each) => each.line),
      ...(marked ? [marked] : []),
    ];
    const numbers = new Set([
      ...centres.flatMap((line) => around(session, file, line, CONTEXT_LINES)),
      ...(whole ? Array.from({ length }, (_, index) => index + 1) : this.#unfolded),
    ]);
    return [...numbers].sort((a, b) => a - b);
  }

  #scrollToMark() {
    this.#mustScroll = false;
    const row = this.#body.querySelector('tr[aria-current="true"]');
    if (row instanceof HTMLElement) {
      row.scrollIntoView({ block: "center" });
      row.focus({ preventScroll: true });
    } else {
      this.#body.scrollTop = 0;
      const [hottest] = ranked(this.#body.querySelectorAll("tr[data-heat]"), (each) =>
        Number(each.getAttribute("data-heat")),
      );
      const isInSight = hottest && hottest.getBoundingClientRect().bottom < this.#body.getBoundingClientRect().bottom;
      if (!isInSight) hottest?.scrollIntoView({ block: "center" });
    }
  }
}

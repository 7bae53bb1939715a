import { fill, h } from "../base/dom.js";
import { snippet } from "../base/highlight.js";
import { hideTooltip, showTooltip } from "../base/tooltip.js";
import { moment } from "../base/units.js";
import { facts, legend, nothing, swatch } from "../base/widgets.js";
import { drawAxis } from "../charts/axis.js";
import { Brush } from "../charts/brush.js";
import { plot } from "../charts/plots.js";
import { Viewport } from "../charts/viewport.js";
import { THREAD_KINDS } from "./kinds.js";
import { laneRows } from "./lanes.js";
import { hotLines, memoryLines } from "./summary.js";

/** @import { Lane } from "../documents.js" */
/** @import { Row } from "./lanes.js" */
/** @import { Session } from "./session.js" */

const HOW = "Drag to select a range, click a name to select a thread or process (Shift adds), W and S to zoom.";

/** Processes, threads, memory and GPUs over time, above the lines of the selection. */
export class TimelineView {
  title = "Timeline";
  filtered = true;
  #axis = h("div", "axis");
  #list = h("div");
  #lanes = h("div", { class: "lanes", tabindex: 0, role: "group", "aria-label": `Timeline. ${HOW}` });
  #status = h("div", "status");
  #tables = h("div");
  #viewport = new Viewport("timeline", 1e-3, () => this.#drawPlots());
  /** @type {Map<Element, Row>} */
  #rows = new Map();
  #length = 0;
  #session;
  #brush;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    this.#brush = new Brush(this.#lanes, {
      select: (range) => session.selectRange(range),
      hover: (event) => this.#describe(event),
      click: (event) => {
        const line = this.#rowAt(event)?.lineAt?.(this.#brush.timeAt(event));
        if (line) session.open(line.file.path, line.line);
      },
    });
    this.#viewport.steerFrom(this.#lanes, () => this.#brush.element.getBoundingClientRect());
    this.#lanes.append(h("div", "lane ruler", h("span"), this.#axis), this.#list, this.#brush.element);
    this.element = h("div", "page full", this.#status, this.#lanes, this.#tables);
    new ResizeObserver(() => this.#drawPlots()).observe(this.#axis);
  }

  draw() {
    const session = this.#session;
    const slice = session.slice("range", "lanes");
    this.#lanes.hidden = !slice.run.hasTimes;
    fill(this.#tables, hotLines(session), memoryLines(session));
    if (!slice.run.hasTimes) {
      return fill(this.#status, nothing(`This file from ${slice.run.data.origin} does not say when things happened.`));
    }
    const { rows, leftOut } = laneRows(slice);
    const kinds = THREAD_KINDS.filter(({ field }) => slice.totals()[field]);
    /** @type {[string, string][]} */
    const keys = kinds.map(({ name, title }) => [name, title]);
    if (slice.isWhole && slice.parts.some(({ process }) => process.resident.length))
      keys.push(["resident", "Resident size"]);
    const omitted = leftOut.length > 0 && ` The least busy are left out: ${leftOut.join(" and ")}.`;
    fill(this.#status, h("span", {}, HOW, omitted), legend(keys));
    this.#rows = new Map(rows.map((row) => [h("div", "chart"), row]));
    fill(
      this.#list,
      Array.from(this.#rows, ([chart, row]) => this.#lane(row, chart)),
    );
    this.#keepZoom(slice.run.data.wall_s);
  }

  /**
   * A zoomed view keeps its times while the run grows.
   * @param {number} length
   */
  #keepZoom(length) {
    const { from, span } = this.#viewport;
    const scale = span < 1 && this.#length && length ? this.#length / length : 1;
    this.#length = length;
    this.#viewport.show(from * scale, span * scale);
  }

  #drawPlots() {
    const { from, span: width } = this.#viewport;
    const span = { from: from * this.#length, to: (from + width) * this.#length };
    drawAxis(this.#axis, span.from, span.to);
    for (const [chart, row] of this.#rows) fill(chart, plot(...row.shapes(span)));
    this.#brush.show(span, this.#session.selection.range);
  }

  /**
   * @param {Row} row
   * @param {Element} chart
   */
  #lane({ kind, title, remark, lane, of }, chart) {
    const { lanes } = this.#session.selection;
    const has = (/** @type {Lane | undefined} */ wanted) => lanes.some((each) => String(each) === String(wanted));
    const text = [h("span", { title }, title), h("small", {}, remark)];
    const onclick = (/** @type {MouseEvent} */ event) => {
      const adds = event.shiftKey || event.ctrlKey || event.metaKey;
      const others = adds ? lanes.filter((each) => String(each) !== String(lane)) : [];
      this.#session.select({
        lanes: !lane || (has(lane) && (adds || lanes.length === 1)) ? others : [...others, lane],
      });
    };
    const label = lane
      ? h("button", { "aria-pressed": has(lane), "data-key": `lane ${lane}`, onclick }, text)
      : h("span", {}, text);
    const faded = lanes.length > 0 && !has(lane) && !has(of);
    return h("div", `lane ${kind}${faded ? " faded" : ""}`, label, chart);
  }

  /** @param {MouseEvent} event */
  #rowAt({ target }) {
    const chart = target instanceof Element && target.closest(".chart");
    return chart ? this.#rows.get(chart) : undefined;
  }

  /** @param {PointerEvent} event */
  #describe(event) {
    const time = this.#brush.timeAt(event);
    const row = this.#rowAt(event);
    const readings = row?.readings(time) ?? [];
    if (!row || !readings.length) return hideTooltip();
    const line = row.lineAt?.(time);
    showTooltip(event, [
      h("b", {}, `${row.title} at ${moment(time, (this.#viewport.span * this.#length) / 200, this.#length)}`),
      facts(readings.map(([colour, title, value]) => [[swatch(colour), title], value])),
      line && h("p", "dim", `Mostly at ${line.file.name}:${line.line}`),
      line && snippet(this.#session.run.textOf(line)),
    ]);
  }
}

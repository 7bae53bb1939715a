import { clamp } from "../base/collections.js";
import { h } from "../base/dom.js";
import { hideTooltip } from "../base/tooltip.js";
import { onGesture } from "./viewport.js";

/** @import { Span } from "./plots.js" */
/** @typedef {[number, number] | null} Range */

const KEY_STEPS = 20;

/** Selects a range of time on a chart, by dragging or with the arrow keys. */
export class Brush {
  /** Lies over the part of the chart that stands for time. */
  element = h("div", "brush", h("i"));
  /** @type {Span} */ #span = { from: 0, to: 1 };
  /** @type {Range} */ #range = null;
  /** The keys go on from what was asked for, since a step may be too small to change what is taken. */
  #latest = { asked: this.#range, taken: this.#range };
  #dragging = false;
  #select;

  /**
   * @param {HTMLElement} area
   * @param {object} listeners
   * @param {(range: Range) => Range} listeners.select returns the range that it took, which may be rounded
   * @param {(event: MouseEvent) => void} [listeners.click]
   * @param {(event: PointerEvent) => void} [listeners.hover]
   */
  constructor(area, { select, click, hover }) {
    this.#select = (/** @type {Range} */ asked) => {
      this.#latest = { asked, taken: select(asked) };
      this.#draw(this.#latest.taken);
    };
    onGesture(area, {
      drag: (now, start) => {
        hideTooltip();
        const [a, b] = [this.timeAt(start), this.timeAt(now)];
        this.#dragging = true;
        this.#draw([Math.min(a, b), Math.max(a, b)]);
      },
      drop: () => {
        this.#dragging = false;
        this.#select(this.#range && this.#range[0] < this.#range[1] ? this.#range : null);
      },
      click,
      hover,
    });
    area.addEventListener("pointerleave", hideTooltip);
    area.addEventListener("keydown", (event) => event.target === area && this.#press(event));
  }

  /**
   * @param {Span} span
   * @param {Range} range
   */
  show(span, range) {
    this.#span = span;
    this.#draw(this.#dragging ? this.#range : range);
  }

  /** @param {{ clientX: number }} event */
  timeAt({ clientX }) {
    const { left, width } = this.element.getBoundingClientRect();
    return this.#span.from + clamp((clientX - left) / width, 0, 1) * (this.#span.to - this.#span.from);
  }

  /** @param {Range} range */
  #draw(range) {
    this.#range = range;
    this.element.classList.toggle("active", range !== null);
    const { from, to } = this.#span;
    range?.forEach((time, end) => {
      this.element.style.setProperty(end ? "--to" : "--from", String(clamp((time - from) / (to - from), 0, 1)));
    });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { from, to } = this.#span;
    const step = ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0) * ((to - from) / KEY_STEPS);
    if (!step) return;
    event.preventDefault();
    if (!this.#range) return this.#select(step > 0 ? [from, from + step] : [to + step, to]);
    const { asked, taken } = this.#latest;
    const [start, end] = asked && String(taken) === String(this.#range) ? asked : this.#range;
    if (event.shiftKey) return this.#select([start, Math.min(Math.max(end + step, start + Math.abs(step)), to)]);
    const shift = clamp(step, from - start, to - end);
    this.#select([start + shift, end + shift]);
  }
}

import { h } from "../base/dom.js";
import { colour } from "../base/theme.js";
import { hideTooltip } from "../base/tooltip.js";

const LABEL_PADDING = 5;
const FEWEST_CHARACTERS = 3;

/** A canvas as large as the space in sight, over a drawing that may be much taller. */
export class Surface {
  width = 0;
  height = 0;
  /** A copy of `scrollTop`, which is too slow to read for each box. */
  scrolled = 0;
  #spacer = h("div");
  #pending = false;
  #characterWidth = 7;
  #paint;

  /**
   * @param {string} className
   * @param {string} description
   * @param {() => void} paint
   */
  constructor(className, description, paint) {
    this.canvas = h("canvas", { class: className, tabindex: 0, role: "application", "aria-label": description });
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.element = h("div", { class: "surface", onscroll: () => this.redraw() }, this.canvas, this.#spacer);
    this.#paint = paint;
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.canvas.addEventListener("blur", hideTooltip);
    new ResizeObserver(() => this.redraw()).observe(this.element);
    this.canvas.addEventListener("restyle", () => this.redraw());
  }

  /** @param {number} pixels */
  set drawingHeight(pixels) {
    this.#spacer.style.height = `${Math.max(pixels - this.height, 0)}px`;
  }

  /** Paints once before the next frame, however often it is called. */
  redraw() {
    if (this.#pending) return;
    this.#pending = true;
    requestAnimationFrame(() => {
      this.#pending = false;
      if (this.#prepare()) this.#paint();
    });
  }

  /**
   * Scrolls as little as it takes to bring a stretch of the drawing into sight.
   * @param {number} top
   * @param {number} bottom
   */
  reveal(top, bottom) {
    this.element.scrollTop = Math.min(top, Math.max(this.scrolled, bottom - this.element.clientHeight));
    this.scrolled = this.element.scrollTop;
  }

  /**
   * @param {string} name of a colour
   * @param {number} left
   * @param {number} top
   * @param {number} width
   * @param {number} height
   */
  box(name, left, top, width, height) {
    this.context.fillStyle = colour(name);
    this.context.fillRect(left, top, width, height);
  }

  /**
   * Writes as much of a text as fits, and returns the width that it took.
   * @param {string} text
   * @param {number} left
   * @param {number} middle
   * @param {number} width
   */
  label(text, left, middle, width) {
    const room = Math.floor((width - 2 * LABEL_PADDING) / this.#characterWidth);
    if (room < Math.min(text.length, FEWEST_CHARACTERS)) return width;
    const shown = text.length > room ? `${text.slice(0, room - 1)}…` : text;
    this.context.fillText(shown, left + LABEL_PADDING, middle, width - 2 * LABEL_PADDING);
    return shown.length * this.#characterWidth + LABEL_PADDING;
  }

  #prepare() {
    const { canvas, context, element } = this;
    [this.width, this.height, this.scrolled] = [element.clientWidth, element.clientHeight, element.scrollTop];
    if (!this.width || !this.height) return false;
    const [width, height] = [this.width, this.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.style.height = `${this.height}px`;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    context.font = `11.5px ${getComputedStyle(canvas).fontFamily}`;
    context.textBaseline = "middle";
    this.#characterWidth = context.measureText("m").width;
    return true;
  }
}

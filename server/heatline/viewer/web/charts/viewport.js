import { clamp } from "../base/collections.js";
import { settings } from "../base/settings.js";

const KEY_ZOOM = 1.5;
const KEY_PAN = 0.2;
const WHEEL_ZOOM_PER_PIXEL = 0.004;
const LEAST_DRAG_PIXELS = 4;

/** The part of a chart's width that is in sight, as fractions of the whole. */
export class Viewport {
  #window;
  #narrowest;
  #changed;
  /** The point that the keys zoom around, as a fraction of what is in sight. */
  #anchor = 0.5;

  /**
   * @param {string} name in the address
   * @param {number} narrowest
   * @param {() => void} changed
   */
  constructor(name, narrowest, changed) {
    const checks = {
      from: (/** @type {number} */ from) => from >= 0 && from < 1,
      span: (/** @type {number} */ span) => span >= narrowest && span <= 1,
    };
    this.#window = settings(`run.${name}`, { from: 0, span: 1 }, { checks });
    this.#narrowest = narrowest;
    this.#changed = changed;
  }

  get from() {
    return this.#window.from;
  }

  get span() {
    return this.#window.span;
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  show(from, span) {
    this.#window.span = clamp(span, this.#narrowest, 1);
    this.#window.from = clamp(from, 0, 1 - this.span);
    this.#changed();
  }

  /**
   * Pans as little as it takes to bring a stretch into sight.
   * @param {number} from
   * @param {number} span
   */
  reveal(from, span) {
    if (from + span <= this.from || from >= this.from + this.span) this.show(from + (span - this.span) / 2, this.span);
  }

  /**
   * Lets the keys and the wheel move it.
   * @param {HTMLElement} element
   * @param {() => { left: number, width: number }} plot where on the screen the chart is
   */
  steerFrom(element, plot) {
    element.toggleAttribute("data-zoomable", true);
    element.addEventListener("zoomkey", (event) => this.#press(/** @type {KeyboardEvent} */ (event).key));
    const aim = (/** @type {MouseEvent} */ { clientX }) => {
      this.#anchor = clamp((clientX - plot().left) / plot().width, 0, 1);
    };
    element.addEventListener("pointermove", aim);
    element.addEventListener("pointerleave", () => this.aimAt(this.from + this.span / 2));
    const onwheel = (/** @type {WheelEvent} */ event) => {
      const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
      if (event.ctrlKey || event.metaKey || event.altKey) {
        aim(event);
        this.#zoom(Math.exp(event.deltaY * WHEEL_ZOOM_PER_PIXEL));
      } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
        this.pan(sideways / plot().width);
      } else {
        return;
      }
      event.preventDefault();
    };
    element.addEventListener("wheel", onwheel, { passive: false });
  }

  /** @param {number} point a fraction of the whole */
  aimAt(point) {
    this.#anchor = clamp((point - this.from) / this.span, 0, 1);
  }

  /** @param {number} screens */
  pan(screens) {
    this.show(this.from + screens * this.span, this.span);
  }

  /** @param {number} factor */
  #zoom(factor) {
    const span = clamp(this.span * factor, this.#narrowest, 1);
    this.show(this.from + this.#anchor * (this.span - span), span);
  }

  /** @param {string} key */
  #press(key) {
    const action = {
      w: () => this.#zoom(1 / KEY_ZOOM),
      s: () => this.#zoom(KEY_ZOOM),
      a: () => this.pan(-KEY_PAN),
      d: () => this.pan(KEY_PAN),
      0: () => this.show(0, 1),
    }[key.toLowerCase()];
    action?.();
  }
}

/**
 * Tells a drag from a click. A double click counts as one click.
 * @param {HTMLElement} element
 * @param {object} listeners
 * @param {(now: PointerEvent, start: PointerEvent, previous: PointerEvent) => void} listeners.drag
 * @param {() => void} [listeners.drop]
 * @param {(event: MouseEvent) => void} [listeners.click]
 * @param {(event: PointerEvent) => void} [listeners.hover]
 */
export function onGesture(element, { drag, drop, click, hover }) {
  /** @type {{ start: PointerEvent, previous: PointerEvent, dragging: boolean } | null} */
  let press = null;
  element.addEventListener("pointerdown", (event) => {
    const onButton = event.target instanceof Element && event.target.closest("button");
    press = event.button === 0 && !onButton ? { start: event, previous: event, dragging: false } : null;
  });
  element.addEventListener("pointermove", (event) => {
    if (!press || !event.buttons) return hover?.(event);
    press.dragging ||= Math.abs(event.clientX - press.start.clientX) >= LEAST_DRAG_PIXELS;
    if (!press.dragging) return;
    element.setPointerCapture(event.pointerId);
    drag(event, press.start, press.previous);
    press.previous = event;
  });
  element.addEventListener("pointerup", () => {
    if (!press?.dragging) return;
    press = null;
    drop?.();
  });
  element.addEventListener("click", (event) => {
    if (press && event.detail < 2) click?.(event);
    press = null;
  });
}

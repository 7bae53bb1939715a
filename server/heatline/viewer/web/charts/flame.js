import { clamp } from "../base/collections.js";
import { finder } from "../base/search.js";
import { colour } from "../base/theme.js";
import { hideTooltip, showTooltip, speakTooltip } from "../base/tooltip.js";
import { pathOf } from "./boxes.js";
import { Surface } from "./surface.js";
import { onGesture, Viewport } from "./viewport.js";

/** @import { Child } from "../base/dom.js" */
/** @import { Box } from "./boxes.js" */

/**
 * @template Item
 * @typedef {object} Presenter
 * @property {(box: Box<Item>) => { base: string, tint?: string, strength?: number }} paint names of colours
 * @property {(box: Box<Item>) => Child[]} describe
 * @property {(box: Box<Item>) => void} choose
 * @property {(box: Box<Item>) => void} [open]
 */

const ROW = 21;
const NARROWEST_PIXELS = 1.5;
const GLIDE_MS = 160;
const FADED = 0.3;

/**
 * A flame graph that grows downwards.
 * @template Item
 */
export class FlameChart {
  /** @type {Box<Item> | null} */ #root = null;
  /** @type {Box<Item> | null} */ #chosen = null;
  /** @type {Box<Item> | null} */ #cursor = null;
  /** @type {ReturnType<typeof finder> | null} */ #finds = null;
  #glide = 0;
  #presenter;
  #surface;
  #viewport;

  /**
   * @param {string} name in the address
   * @param {string} title
   * @param {Presenter<Item>} presenter
   */
  constructor(name, title, presenter) {
    this.#presenter = presenter;
    this.#surface = new Surface("flame", `${title}. Arrow keys move, Enter zooms.`, () => this.#paint());
    this.#viewport = new Viewport(name, 1e-9, () => this.#surface.redraw());
    this.element = this.#surface.element;
    const { canvas } = this.#surface;
    this.#viewport.steerFrom(canvas, () => canvas.getBoundingClientRect());
    onGesture(canvas, {
      drag: (now, _, previous) => this.#viewport.pan((previous.clientX - now.clientX) / this.#surface.width),
      click: (event) => this.#choose(this.#boxAt(event)),
      hover: (event) => this.#point(this.#boxAt(event), event),
    });
    canvas.addEventListener("pointerleave", () => this.#point(null, { clientX: 0, clientY: 0 }));
    canvas.addEventListener("dblclick", () => this.#chosen && presenter.open?.(this.#chosen));
    canvas.addEventListener("keydown", (event) => this.#press(event));
  }

  /**
   * A zoom that fitted the chosen box follows it to its new place, and any other stays.
   * @param {Box<Item> | null} root
   * @param {Box<Item> | null} chosen
   * @param {string} search part of the labels to mark
   */
  show(root, chosen, search) {
    const [before, viewport] = [this.#extent(this.#chosen), this.#viewport];
    const fitted = Math.abs(before.from - viewport.from) + Math.abs(before.span - viewport.span) < 1e-12;
    const moved = Boolean(this.#root) && pathOf(chosen) !== pathOf(this.#chosen);
    [this.#root, this.#chosen, this.#finds] = [root, chosen, search.trim() ? finder(search) : null];
    this.#cursor = root && (this.#cursor?.counterpart(root) ?? null);
    const { from, span } = this.#extent(chosen);
    if (moved) this.#glideToChosen();
    else if (fitted && !this.#glide) viewport.show(from, span);
    this.#surface.redraw();
  }

  /** @param {Box<Item> | null} box */
  #extent(box) {
    const whole = this.#root?.value;
    return box && whole ? { from: box.start / whole, span: box.value / whole } : { from: 0, span: 1 };
  }

  #glideToChosen() {
    const { from, span } = this.#extent(this.#chosen);
    cancelAnimationFrame(this.#glide);
    const viewport = this.#viewport;
    const start = { from: viewport.from, span: viewport.span, time: performance.now() };
    const instant = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const step = () => {
      const left = instant ? 0 : Math.max(1 - (performance.now() - start.time) / GLIDE_MS, 0) ** 3;
      viewport.show(from + (start.from - from) * left, span + (start.span - span) * left);
      this.#glide = left ? requestAnimationFrame(step) : 0;
    };
    step();
  }

  /** @param {Box<Item>} box */
  #place(box) {
    const { from, span } = this.#extent(box);
    const { width, scrolled } = this.#surface;
    const x = (/** @type {number} */ point) => ((point - this.#viewport.from) / this.#viewport.span) * width;
    const left = Math.round(clamp(x(from), 0, width));
    return { left, width: Math.round(clamp(x(from + span), 0, width + 1)) - left, top: box.depth * ROW - scrolled };
  }

  #paint() {
    const root = this.#root;
    if (!root?.value) return;
    const surface = this.#surface;
    const [from, span] = [this.#viewport.from * root.value, this.#viewport.span * root.value];
    const least = (NARROWEST_PIXELS * span) / surface.width;
    // Rows far below the fold wait for a scroll, since each may take a pass over all stacks to make.
    const [firstRow, lastRow] = [surface.scrolled / ROW - 1, (surface.scrolled + surface.height) / ROW + 4];
    let depth = 0;
    for (const pending = [root]; pending.length; ) {
      const box = /** @type {Box<Item>} */ (pending.pop());
      depth = Math.max(depth, box.depth);
      if (box.depth >= firstRow) this.#paintBox(box);
      if (box.depth > lastRow) continue;
      const children = box.children();
      const thin = children.findIndex((child) => child.value < least);
      for (const child of thin < 0 ? children : children.slice(0, thin)) {
        if (child.start < from + span && child.start + child.value > from) pending.push(child);
      }
      if (thin >= 0) this.#paintCrowd(children[thin], children[children.length - 1]);
    }
    surface.drawingHeight = (depth + 1) * ROW;
    this.#outline(this.#chosen, "accent");
    this.#outline(this.#cursor, "text");
  }

  /** @param {Box<Item>} box */
  #paintBox(box) {
    const { context } = this.#surface;
    const { left, width, top } = this.#place(box);
    const { base, tint, strength = 1 } = this.#presenter.paint(box);
    const found = box.parent && this.#finds?.(`${box.label} ${box.remark}`);
    const opacity = found || (!this.#finds && box.depth >= (this.#chosen?.depth ?? 0)) ? 1 : FADED;
    const cover = (/** @type {string} */ name, /** @type {number} */ alpha) => {
      context.globalAlpha = alpha;
      this.#surface.box(name, left, top, Math.max(width - 1, 1), ROW - 1);
    };
    cover(found ? "flame-found" : base, opacity);
    if (tint && !found) cover(tint, opacity * strength);
    if (width > ROW) {
      context.globalAlpha = Math.max(opacity, 0.65);
      context.fillStyle = colour("flame-text");
      const taken = this.#surface.label(box.label, left, top + ROW / 2, width);
      context.globalAlpha *= 0.72;
      this.#surface.label(box.remark, left + taken + 2, top + ROW / 2, width - taken - 2);
    }
    context.globalAlpha = 1;
  }

  /**
   * Boxes too narrow to draw are one low strip, so that their time is not taken for their parent's own.
   * @param {Box<Item>} first
   * @param {Box<Item>} last
   */
  #paintCrowd(first, last) {
    const [{ left, top }, end] = [this.#place(first), this.#place(last)];
    this.#surface.box("flame-crowd", left, top, end.left + end.width - left, ROW / 3);
  }

  /**
   * @param {Box<Item> | null} box
   * @param {string} name
   */
  #outline(box, name) {
    if (!box) return;
    const { left, width, top } = this.#place(box);
    Object.assign(this.#surface.context, { strokeStyle: colour(name), lineWidth: 2 });
    if (width) this.#surface.context.strokeRect(left + 1, top + 1, Math.max(width - 3, 0), ROW - 3);
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const { from, span } = this.#viewport;
    const value = (from + (offsetX / this.#surface.width) * span) * (this.#root?.value ?? 0);
    let box = this.#root;
    for (let depth = Math.floor((offsetY + this.#surface.scrolled) / ROW); box && depth > 0; depth--) {
      if (this.#place(box).width < 1) return null;
      box = box.children().find((child) => value < child.start + child.value) ?? null;
    }
    return box;
  }

  /**
   * @param {Box<Item> | null} box
   * @param {{ clientX: number, clientY: number }} at
   */
  #point(box, at) {
    if (box) showTooltip(at, this.#presenter.describe(box));
    else hideTooltip();
    if (box !== this.#cursor) this.#surface.redraw();
    this.#cursor = box;
  }

  /** @param {Box<Item> | null} box */
  #choose(box) {
    if (!box) return;
    hideTooltip();
    this.#presenter.choose(box);
    this.#surface.reveal(box.depth * ROW, (box.depth + 1) * ROW); // its details may have covered it
    this.#glideToChosen();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const box = this.#cursor ?? this.#chosen ?? this.#root;
    if (!box) return;
    const siblings = box.parent?.children() ?? [box];
    const at = siblings.indexOf(box);
    const moves = { ArrowUp: box.parent, ArrowDown: box.children()[0], ArrowLeft: siblings[at - 1] };
    const all = /** @type {Record<string, Box<Item> | null>} */ ({ ...moves, ArrowRight: siblings[at + 1] });
    if (event.key === "Enter") {
      if (box === this.#chosen) this.#presenter.open?.(box);
      else this.#choose(box);
    } else if (event.key in all) {
      this.#moveCursor(all[event.key] ?? box);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {Box<Item>} box */
  #moveCursor(box) {
    const { from, span } = this.#extent(box);
    this.#viewport.reveal(from, span);
    this.#viewport.aimAt(from + span / 2);
    this.#surface.reveal(box.depth * ROW, (box.depth + 1) * ROW);
    const [{ left, top }, canvas] = [this.#place(box), this.#surface.canvas.getBoundingClientRect()];
    this.#point(box, { clientX: canvas.left + left, clientY: canvas.top + top + ROW / 2 });
    speakTooltip();
  }
}

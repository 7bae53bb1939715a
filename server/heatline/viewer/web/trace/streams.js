import { clamp, firstAbove } from "../base/collections.js";
import { colour } from "../base/theme.js";
import { hideTooltip, showTooltip, speakTooltip } from "../base/tooltip.js";
import { count, microseconds } from "../base/units.js";
import { ticks } from "../charts/axis.js";
import { Surface } from "../charts/surface.js";
import { onGesture, Viewport } from "../charts/viewport.js";
import { Palette } from "./palette.js";
import { Row } from "./rows.js";

/** @import { Child } from "../base/dom.js" */
/** @import { Stream, Timeline } from "../documents.js" */
/** @typedef {{ row: Row, index: number }} Happening one event */
/** @typedef {{ owner: string, stream: Stream | null, row: Row | null }} Line an owner's heading if it has no stream */

const LINE = 20;
const AXIS = 22;
const WIDEST_NAMES = 210;
const LABELLED_FROM_PIXELS = 30;
const SLACK_PIXELS = 3;
const NARROWEST_US = 0.05;

/** Devices' streams and hosts' threads over time. */
export class StreamChart {
  /** @type {Happening | null} */ chosen = null;
  /** @type {Line[]} */ #lines = [];
  /** @type {Set<Stream | string>} */ #folded = new Set();
  #strip = new OffscreenCanvas(1, 1);
  #timeline;
  #presenter;
  #rows;
  #surface;
  #viewport;

  /**
   * @param {Timeline} timeline
   * @param {{ describe(event: Happening): Child[], chose(): void, open(): void }} presenter
   */
  constructor(timeline, presenter) {
    this.#timeline = timeline;
    this.#presenter = presenter;
    this.palette = new Palette(timeline.ops);
    this.#rows = new Map(
      timeline.streams.map((each) => [each, each.rows.slice(1).map((_, depth) => new Row(each, depth))]),
    );
    this.#surface = new Surface("streams", "Streams. Arrow keys move among operations, F fits one.", () =>
      this.#paint(),
    );
    this.#viewport = new Viewport("streams", Math.min(NARROWEST_US / this.#length, 1), () => this.redraw());
    this.element = this.#surface.element;
    const { canvas } = this.#surface;
    this.#viewport.steerFrom(canvas, () => ({
      left: canvas.getBoundingClientRect().left + this.#left,
      width: this.#scale.width,
    }));
    onGesture(canvas, {
      drag: (now, _, previous) => {
        this.#viewport.pan((previous.clientX - now.clientX) / this.#scale.width);
        this.element.scrollTop += previous.clientY - now.clientY;
      },
      click: (event) =>
        event.offsetX < this.#left ? this.#fold(this.#lineAt(event)) : this.choose(this.#eventAt(event)),
      hover: (event) => {
        const found = this.#eventAt(event);
        if (found) showTooltip(event, presenter.describe(found));
        else hideTooltip();
      },
    });
    canvas.addEventListener("dblclick", () => this.fit());
    canvas.addEventListener("keydown", (event) => this.#press(event));
    this.#layOut();
  }

  /** @param {Stream} stream */
  rowsOf(stream) {
    return this.#rows.get(stream) ?? [];
  }

  redraw() {
    this.#surface.redraw();
  }

  /** @param {Happening | null} event */
  choose(event) {
    this.chosen = event;
    this.#presenter.chose();
    this.redraw();
  }

  /**
   * Chooses an event and brings it into sight.
   * @param {Happening} event
   */
  goTo(event) {
    const { row, index } = event;
    if ([this.#folded.delete(row.stream), this.#folded.delete(row.stream.owner)].includes(true)) this.#layOut();
    this.choose(event);
    const [from, span] = [row.starts[index] / this.#length, row.durations[index] / this.#length];
    this.#viewport.reveal(from, span);
    this.#viewport.aimAt(from + span / 2);
    const line = this.#lines.findIndex((each) => each.row === row);
    this.#surface.reveal(line * LINE, AXIS + (line + 1) * LINE);
  }

  /** Zooms to the chosen event, with as much again on each side. */
  fit() {
    if (!this.chosen) return;
    const { row, index } = this.chosen;
    this.#viewport.show(
      (row.starts[index] - row.durations[index]) / this.#length,
      (3 * row.durations[index]) / this.#length,
    );
  }

  get #length() {
    return this.#timeline.length_us || 1;
  }

  get #left() {
    return Math.min(WIDEST_NAMES, Math.round(this.#surface.width / 4));
  }

  get #scale() {
    const width = Math.max(this.#surface.width - this.#left, 1);
    return {
      from: this.#viewport.from * this.#length,
      perMicrosecond: width / (this.#viewport.span * this.#length),
      width,
    };
  }

  #layOut() {
    this.#lines = [...Map.groupBy(this.#timeline.streams, (stream) => stream.owner)].flatMap(([owner, streams]) => {
      const rows = (this.#folded.has(owner) ? [] : streams).flatMap((stream) =>
        this.rowsOf(stream).slice(0, this.#folded.has(stream) ? 1 : undefined),
      );
      return [{ owner, stream: null, row: null }, ...rows.map((row) => ({ owner, stream: row.stream, row }))];
    });
    this.redraw();
  }

  /** @param {Line | undefined} line */
  #fold(line) {
    if (!line) return;
    const what = line.stream ?? line.owner;
    if (!this.#folded.delete(what)) this.#folded.add(what);
    this.#layOut();
  }

  /** @param {MouseEvent} event */
  #lineAt({ offsetY }) {
    return offsetY < AXIS ? undefined : this.#lines[Math.floor((offsetY - AXIS + this.#surface.scrolled) / LINE)];
  }

  /** @param {MouseEvent} event */
  #eventAt(event) {
    const [row, { from, perMicrosecond }, x] = [this.#lineAt(event)?.row, this.#scale, event.offsetX - this.#left];
    const index = row && x >= 0 ? row.at(from + x / perMicrosecond, SLACK_PIXELS / perMicrosecond) : -1;
    return row && index >= 0 ? { row, index } : null;
  }

  #paint() {
    const surface = this.#surface;
    surface.drawingHeight = AXIS + this.#lines.length * LINE;
    const first = Math.floor(surface.scrolled / LINE);
    const lines = this.#lines.slice(first, first + Math.ceil(surface.height / LINE) + 1);
    const top = AXIS + first * LINE - surface.scrolled;
    const { from, perMicrosecond, width } = this.#scale;
    const marks = ticks(from / 1e6, (from + width / perMicrosecond) / 1e6, width);
    for (const { place } of marks) surface.box("grid", Math.round(this.#left + place * width), 0, 1, surface.height);
    this.#paintEvents(lines, top);
    for (const [index, line] of lines.entries()) this.#paintName(line, top + index * LINE, index === 0);
    this.#paintChosen();
    surface.box("background", 0, 0, surface.width, AXIS);
    surface.box("border", 0, AXIS - 1, surface.width, 1);
    surface.context.fillStyle = colour("dim");
    for (const { place, label } of marks) surface.context.fillText(label, this.#left + place * width + 3, AXIS / 2);
  }

  /**
   * Each row is one line of an image, stretched: a rectangle for each of many thousand events would be too slow.
   * @param {Line[]} lines
   * @param {number} top
   */
  #paintEvents(lines, top) {
    const [surface, scale, left] = [this.#surface, this.#scale, this.#left];
    const image = new ImageData(scale.width, Math.max(lines.length, 1));
    const colours = this.palette.colours();
    /** @type {(() => void)[]} */
    const labels = [];
    for (const [number, { row }] of lines.entries()) {
      const pixels = new Uint32Array(image.data.buffer, 4 * number * scale.width, scale.width);
      row?.rasterise(pixels, scale, colours, (index, x, width) => {
        if (width < LABELLED_FROM_PIXELS) return;
        const [name] = this.#timeline.ops[row.ops[index]];
        const text = row.stream.role === "idle" ? `${microseconds(row.durations[index])} ${name}` : name;
        labels.push(() => surface.label(text, left + x, top + (number + 0.5) * LINE, width));
      });
    }
    Object.assign(this.#strip, { width: image.width, height: image.height });
    this.#strip.getContext("2d")?.putImageData(image, 0, 0);
    surface.context.imageSmoothingEnabled = false;
    surface.context.drawImage(this.#strip, left, top, image.width, image.height * LINE);
    surface.context.fillStyle = colour("flame-text");
    for (const label of labels) label();
  }

  /**
   * @param {Line} line
   * @param {number} top
   * @param {boolean} isFirstInSight
   */
  #paintName({ owner, stream, row }, top, isFirstInSight) {
    const surface = this.#surface;
    const arrow = (/** @type {Stream | string} */ what) => (this.#folded.has(what) ? "▸ " : "▾ ");
    surface.box(row?.depth === 0 ? "grid" : "background", 0, top, surface.width, 1);
    if (!stream || !row) {
      surface.box("raised", 0, top, surface.width, LINE);
      surface.context.fillStyle = colour("text");
      surface.label(arrow(owner) + owner, 0, top + LINE / 2, surface.width);
    } else if (row.depth === 0 || isFirstInSight) {
      const name = stream.role === "idle" ? count(stream.op.length, "idle gap") : stream.name;
      surface.context.fillStyle = colour("dim");
      surface.label(
        (stream.rows.length > 2 ? arrow(stream) : "  ") + name,
        8,
        Math.max(top, AXIS) + LINE / 2,
        this.#left - 8,
      );
    }
  }

  #paintChosen() {
    const line = this.#lines.findIndex((each) => each.row && each.row === this.chosen?.row);
    if (!this.chosen || line < 0) return;
    const [{ row, index }, { from, perMicrosecond, width }, { context, scrolled }] = [
      this.chosen,
      this.#scale,
      this.#surface,
    ];
    const [start, end] = [row.starts[index], row.end(index)].map((time) => (time - from) * perMicrosecond);
    if (end < 0 || start > width) return;
    const [left, right] = [clamp(start, 0, width), clamp(end, 0, width)];
    Object.assign(context, { strokeStyle: colour("text"), lineWidth: 2 });
    context.strokeRect(this.#left + left, AXIS + line * LINE - scrolled + 1, Math.max(right - left - 1, 1), LINE - 1);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = {
      ArrowLeft: () => this.#step(-1, 0),
      ArrowRight: () => this.#step(1, 0),
      ArrowUp: () => this.#step(0, -1),
      ArrowDown: () => this.#step(0, 1),
      Enter: () => this.#presenter.open(),
      f: () => this.fit(),
    }[event.key];
    if (action) event.preventDefault();
    if (event.key === "Escape") this.choose(null);
    action?.();
  }

  /**
   * @param {number} along
   * @param {number} down
   */
  #step(along, down) {
    const rows = this.#lines.flatMap(({ row }) => (row?.starts.length ? [row] : []));
    const { chosen } = this;
    const row = rows[chosen ? clamp(rows.indexOf(chosen.row) + down, 0, rows.length - 1) : 0];
    if (!row) return;
    const time = chosen ? chosen.row.starts[chosen.index] : this.#scale.from;
    const index =
      row === chosen?.row ? chosen.index + along : chosen ? row.at(time, Infinity) : firstAbove(row.starts, time);
    const event = { row, index: clamp(index, 0, row.starts.length - 1) };
    this.goTo(event);
    speakTooltip(this.#presenter.describe(event));
  }
}

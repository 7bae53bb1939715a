import { firstAbove } from "../base/collections.js";
import { fill, h } from "../base/dom.js";
import { settings } from "../base/settings.js";
import { count, microseconds, moment } from "../base/units.js";
import { facts, legendOfKinds, searchBox } from "../base/widgets.js";
import { baseName, link } from "./cells.js";
import { KIND_TITLES } from "./palette.js";
import { findEvents } from "./search.js";
import { StreamChart } from "./streams.js";

/** @import { Stream, Timeline, TraceAnalysis } from "../documents.js" */
/** @import { Navigation } from "./report.js" */
/** @import { Happening } from "./streams.js" */

const HOW = "W and S zoom, A and D pan, F fits the chosen operation. A click on a name folds it.";
const MOST_CALLERS = 12;

/** A trace's streams, above what is known of the chosen operation. */
export class StreamsView {
  title = "Timeline";
  #matches = h("span", { role: "status" });
  #details = h("div", { class: "details", hidden: true });
  #settings = settings("run.streams", { search: "" });
  #box = searchBox("Search operations", "", (text) => this.search(text));
  /** @type {Stream[]} */
  #searched = [];
  #timeline;
  #sources;
  #navigation;
  #chart;

  /**
   * @param {Timeline} timeline
   * @param {TraceAnalysis} analysis
   * @param {Navigation} navigation
   */
  constructor(timeline, { sources }, navigation) {
    this.#timeline = timeline;
    this.#sources = sources;
    this.#navigation = navigation;
    this.#chart = new StreamChart(timeline, {
      describe: (event) => [h("code", {}, this.#op(event)[0]), this.#facts(event)],
      chose: () => this.#drawDetails(),
      open: () => {
        const place = this.#chart.chosen && this.#placeOf(this.#chart.chosen);
        if (place) navigation.open?.(place.file, place.line);
      },
    });
    this.#box.addEventListener("keydown", (event) => event.key === "Enter" && this.#nextMatch());
    const kinds = new Set();
    for (const { op } of timeline.streams)
      for (let index = 0; index < op.length; index++) kinds.add(timeline.ops[op[index]][2]);
    const keys = legendOfKinds("op", KIND_TITLES, kinds);
    const clocks = !timeline.share_clock && " The traces' clocks do not overlap, so each starts at 0.";
    const toolbar = h(
      "div",
      "toolbar",
      h("span", "dim", HOW, clocks),
      h("div", "push group", this.#matches, this.#box),
    );
    this.element = h("div", "fill", toolbar, h("div", "status", keys), this.#chart.element, this.#details);
    this.search(this.#settings.search);
  }

  draw() {
    this.#chart.redraw();
  }

  /** @param {string} text as `findEvents` takes it */
  search(text) {
    const nothing = { found: null, streams: [], count: 0, where: "" };
    const { found, streams, count: matches, where } = text.trim() ? findEvents(this.#timeline, text) : nothing;
    this.#settings.search = this.#box.value = text;
    this.#searched = streams;
    this.#chart.palette.found = found;
    fill(
      this.#matches,
      found && h("mark", {}, `${count(matches)} found${where}${matches ? "; Enter goes to the next" : ""}`),
    );
    this.draw();
  }

  #nextMatch() {
    const { chosen, palette } = this.#chart;
    const rows = this.#searched.flatMap((stream) => this.#chart.rowsOf(stream));
    const firstAfter = (/** @type {number} */ time) =>
      rows
        .flatMap((row) => {
          const from = firstAbove(row.starts, time);
          const offset = row.ops.subarray(from).findIndex((op) => palette.found?.[op] === 1);
          return offset < 0 ? [] : [{ row, index: from + offset }];
        })
        .sort((a, b) => a.row.starts[a.index] - b.row.starts[b.index])[0];
    const next = (chosen && firstAfter(chosen.row.starts[chosen.index])) ?? firstAfter(-Infinity);
    if (!next) return;
    this.#chart.goTo(next);
    this.#chart.fit();
  }

  /** @param {Happening} event */
  #op({ row, index }) {
    return this.#timeline.ops[row.ops[index]];
  }

  /** @param {Happening} event */
  #facts(event) {
    const { row, index } = event;
    const [, type, , scope, engine] = this.#op(event);
    const [start, length] = [row.starts[index], row.durations[index]];
    const delay = row.stream.launches?.delay_us[row.first + index] ?? Number.NaN;
    return facts([
      ["Duration", microseconds(length)],
      ["Start", moment(start / 1e6, Math.max(length / 1e7, 1e-9), start / 1e6)],
      row.stream.role !== "idle" && ["On", `${row.stream.owner}, ${row.stream.name}`],
      delay >= 0 && ["Launched", `${microseconds(delay)} earlier`],
      Boolean(type) && ["Type", type],
      Boolean(scope) && ["Scope", scope],
      Boolean(engine) && ["Engine", engine],
    ]);
  }

  /**
   * The host's events around this one or around its launch, the innermost first.
   * @param {Happening} event
   */
  #callers({ row, index }) {
    const { launches, trace, role } = row.stream;
    const track = launches?.track[row.first + index];
    const stream =
      role === "host"
        ? row.stream
        : this.#timeline.streams.find((each) => each.role === "host" && each.trace === trace && each.track === track);
    const time = row.starts[index] + (launches ? -launches.delay_us[row.first + index] : row.durations[index] / 2);
    const rows = stream ? this.#chart.rowsOf(stream).slice(0, role === "host" ? row.depth : undefined) : [];
    return rows
      .map((each) => ({ row: each, index: each.at(time) }))
      .filter((each) => each.index >= 0)
      .reverse();
  }

  /**
   * The innermost function of the user's that an event ran in, or was launched from.
   * @param {Happening} event
   */
  #placeOf(event) {
    for (const each of [event, ...this.#callers(event)]) {
      const [name, type, , , , file, line] = this.#op(each);
      const source = this.#sources.find(
        ({ place }) =>
          file &&
          baseName(place.file) === baseName(file) &&
          place.function.endsWith(type || name) &&
          Math.abs(line - place.line) <= place.last_line - place.line,
      );
      if (source) return source.place;
    }
    return null;
  }

  #drawDetails() {
    const event = this.#chart.chosen;
    this.#details.hidden = !event;
    if (!event) return;
    const place = this.#placeOf(event);
    const callers = this.#callers(event)
      .slice(0, MOST_CALLERS)
      .map((caller) => {
        const [name] = this.#op(caller);
        return h("button", { class: "place", title: name, onclick: () => this.#chart.goTo(caller) }, name);
      });
    const heading = h("h3", {}, event.row.stream.role === "host" ? "Inside" : "Launched from");
    fill(
      this.#details,
      h("div", "toolbar", h("h2", {}, h("code", {}, this.#op(event)[0])), place && link(place, this.#navigation)),
      h("div", "pair", this.#facts(event), callers.length > 0 && h("div", "callers", heading, callers)),
    );
  }
}

import { fill, h } from "./dom.js";
import { settings } from "./settings.js";
import { themePicker } from "./theme.js";
import { hideTooltip } from "./tooltip.js";
import { facts } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {HTMLElement} element
 * @property {() => void} draw called when it comes into sight, and when its data changes while it is there
 * @property {boolean} [filtered] whether the selection applies to it, so that the filter bar shows
 */

/** @type {[string, string][]} */
const KEYS = [
  ["1 to 9", "Go to a view"],
  ["/", "Search"],
  ["W, S", "Zoom in and out; so does Ctrl with the wheel"],
  ["A, D", "Pan; so does dragging"],
  ["0", "Show everything"],
  ["Arrows", "Move among rows, frames or operations; move the selected range"],
  ["Shift + arrows", "Resize the selected range"],
  ["Enter", "Select, or go to the source"],
  ["Esc", "Clear the selection"],
];

/** Its title, or "" for the first. */
export const shownView = () => settings("", { view: "" }, { steps: true });

/** The frame around the views: the title, the tabs and the keys that work everywhere. */
export class Shell {
  /** For what the page's host offers. */
  controls = h("div", "group");
  /** For what is true of every view. */
  banner = h("div", "banner");
  #settings = shownView();
  #heading = h("div", "heading");
  #tabs = h("div", { role: "tablist", "aria-label": "Views", onkeydown: (event) => this.#moveAmongTabs(event) });
  #panel = h("main", { role: "tabpanel" });
  #help = h("div", { class: "help", popover: "auto", id: "keys" }, h("h2", {}, "Keys"), facts(KEYS));
  #filterBar;
  #views;

  /**
   * @param {View[]} views
   * @param {{ element: HTMLElement, draw(): void, clear(): void }} [filterBar]
   */
  constructor(views, filterBar) {
    this.#views = views;
    this.#filterBar = filterBar;
    const help = h("button", { class: "button", popovertarget: "keys", "aria-label": "Keys" }, "?");
    const header = h("header", "top", h("i", "logo"), this.#heading, this.controls, themePicker(), help);
    this.element = h("div", "shell", header, this.banner, this.#tabs, filterBar?.element, this.#panel, this.#help);
  }

  get #current() {
    return this.#views.find((view) => view.title === this.#settings.view) ?? this.#views[0];
  }

  /**
   * @param {string} title
   * @param {Child[]} remarks
   */
  name(title, ...remarks) {
    document.title = `${title} – Heatline`;
    const parts = remarks.map((remark) => remark && h("span", {}, remark));
    fill(this.#heading, h("h1", {}, title), parts);
  }

  /** @param {string} title */
  go(title) {
    if (title !== this.#current.title) this.#settings.view = title;
    hideTooltip();
    this.draw();
  }

  draw() {
    const current = this.#current;
    const tab = (/** @type {View} */ { title }) => {
      const selected = title === current.title;
      const state = { role: "tab", "aria-selected": selected, tabindex: selected ? 0 : -1, "data-key": title };
      return h("button", { ...state, onclick: () => this.go(title) }, title);
    };
    fill(this.#tabs, this.#views.map(tab));
    if (this.#filterBar) {
      this.#filterBar.element.hidden = !current.filtered;
      if (current.filtered) this.#filterBar.draw();
    }
    this.#panel.ariaLabel = current.title;
    if (this.#panel.firstChild !== current.element) this.#panel.replaceChildren(current.element);
    current.draw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const typing = event.target instanceof Element && event.target.matches("input[type=search], select");
    if (typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const view = this.#views[Number(event.key) - 1];
    if (view) {
      this.#goAndFocus(view);
    } else if (event.key === "/") {
      event.preventDefault();
      /** @type {HTMLElement | null} */ (this.#panel.querySelector("input[type=search]"))?.focus();
    } else if (event.key === "?") {
      this.#help.togglePopover();
    } else if (event.key === "Escape") {
      hideTooltip();
      if (!this.#help.matches(":popover-open")) this.#filterBar?.clear();
    } else {
      // So that W, A, S and D work without a click on the chart first.
      this.#panel.querySelector("[data-zoomable]")?.dispatchEvent(new KeyboardEvent("zoomkey", event));
    }
  }

  /** @param {KeyboardEvent} event */
  #moveAmongTabs(event) {
    const [at, length] = [this.#views.indexOf(this.#current), this.#views.length];
    const next = { ArrowRight: at + 1, ArrowLeft: at + length - 1, Home: 0, End: length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    this.#goAndFocus(this.#views[next % length]);
  }

  /** @param {View} view */
  #goAndFocus(view) {
    this.go(view.title);
    /** @type {HTMLElement} */ (this.#tabs.querySelector("[aria-selected=true]")).focus();
  }
}

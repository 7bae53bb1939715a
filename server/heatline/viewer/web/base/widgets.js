import { h } from "./dom.js";
import { NOT_MEASURED } from "./units.js";

/** @import { Child } from "./dom.js" */
/** @typedef {(file: string, line: number) => void} Open goes to a line of source */
/** @typedef {[colour: string, value: number | null]} Part */

/**
 * A figure as text, with its exact value attached.
 * @param {number | null} value
 * @param {(value: number) => string} write
 */
export function figure(value, write) {
  return value === null ? h("span", "dim", NOT_MEASURED) : h("data", { value }, write(value));
}

/**
 * @param {Part[]} parts
 * @param {number} whole the value that fills the bar
 */
export function bar(parts, whole) {
  const segment = (/** @type {Part} */ [colour, value]) =>
    value ? h("i", { "--colour": `var(--${colour})`, "--share": Math.min(value / whole, 1) }) : null;
  return h("span", { class: "bar", "aria-hidden": true }, parts.map(segment));
}

/**
 * A figure beside its bar.
 * @param {number} value
 * @param {(value: number) => string} write
 * @param {string} colour
 * @param {number} whole the value that fills the bar
 */
export function measure(value, write, colour, whole) {
  return h("span", "measure", figure(value, write), bar([[colour, value]], whole));
}

/**
 * A link to a line of source.
 * @param {{ name: string, path: string, line: number }} place `name` is the file's short name
 * @param {(() => void) | null} open null if there is nowhere to go
 */
export function placeLink({ name, path, line }, open) {
  const text = `${name}:${line}`;
  const label = h("bdi", {}, text); // it keeps its order where the place is cut at its start
  if (!open) return h("span", { class: "place", title: path }, label);
  const onclick = (/** @type {Event} */ event) => {
    event.stopPropagation();
    open();
  };
  return h("button", { class: "place", title: path, "data-key": `place ${text}`, onclick }, label);
}

/** @param {string} colour */
export function swatch(colour) {
  return h("i", { class: "swatch", "--colour": `var(--${colour})` });
}

/** @param {[colour: string, ...text: Child[]][]} keys */
export function legend(keys) {
  return h(
    "div",
    "legend",
    keys.map(([colour, ...text]) => h("span", {}, swatch(colour), text)),
  );
}

/** @type {(colourPrefix: string, titles: Record<string, string>, present: Set<string>) => HTMLElement} */
export const legendOfKinds = (colourPrefix, titles, present) =>
  legend(Object.keys(titles).flatMap((kind) => (present.has(kind) ? [[`${colourPrefix}-${kind}`, titles[kind]]] : [])));

/**
 * Names and their values, in two columns.
 * @param {([name: Child | Child[], value: Child | Child[]] | null | false)[]} pairs
 */
export function facts(pairs) {
  return h(
    "dl",
    "facts",
    pairs.flatMap((pair) => (pair ? [h("dt", {}, pair[0]), h("dd", {}, pair[1])] : [])),
  );
}

/**
 * A headline figure.
 * @param {string} title
 * @param {Child} value
 * @param {Child[]} remarks
 */
export function tile(title, value, ...remarks) {
  return h("div", "tile", h("h3", {}, title), h("b", {}, value), h("small", {}, remarks));
}

/**
 * @param {string} title
 * @param {Child} remark
 * @param {(Child | Child[])[]} content
 */
export function section(title, remark, ...content) {
  return h("section", { "aria-label": title }, h("h2", {}, title, remark && h("small", {}, remark)), ...content);
}

/**
 * @param {string} title
 * @param {Child | Child[]} content
 */
export function folded(title, content) {
  return h("details", {}, h("summary", {}, title), content);
}

/** @param {string} text */
export function strong(text) {
  return h("strong", {}, text);
}

/** @param {string[]} texts */
export function warnings(texts) {
  return texts.map((text) => h("p", "warning", prose(text)));
}

/** @param {string} why */
export function nothing(why) {
  return h("p", "nothing", prose(why));
}

/**
 * @param {string} title
 * @param {boolean} checked
 * @param {(checked: boolean) => void} change
 */
export function checkbox(title, checked, change) {
  const box = h("input", { type: "checkbox", checked, onchange: () => change(box.checked) });
  return h("label", {}, box, title);
}

/**
 * @param {string} title
 * @param {string} value
 * @param {(text: string) => void} change
 */
export function searchBox(title, value, change) {
  const attributes = { type: "search", placeholder: title, "aria-label": title, "aria-keyshortcuts": "/", value };
  const box = h("input", { ...attributes, spellcheck: "false", oninput: () => change(box.value) });
  return box;
}

/**
 * One of a few, side by side.
 * @param {string} title
 * @param {{ id: string, title: string }[]} options
 * @param {string} chosen
 * @param {(id: string) => void} choose
 */
export function choices(title, options, chosen, choose) {
  const option = (/** @type {{ id: string, title: string }} */ { id, title: text }) => {
    const radio = { type: "radio", name: title, checked: id === chosen, "data-key": `${title} ${id}` };
    return h("label", {}, h("input", { ...radio, onchange: () => choose(id) }), text);
  };
  return h("div", { class: "choices", role: "radiogroup", "aria-label": title }, options.map(option));
}

/**
 * Text in which backquotes mark code.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

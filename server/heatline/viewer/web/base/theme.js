import { entry } from "./collections.js";
import { h } from "./dom.js";
import { IN_EDITOR } from "./host.js";
import { settings } from "./settings.js";

const THEMES = [
  ["", "System theme"],
  ["light", "Light"],
  ["dark", "Dark"],
  ["contrast", "High contrast"],
];
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const contrastSystem = matchMedia("(prefers-contrast: more), (forced-colors: active)");
/** @type {Map<string, string>} */
const colours = new Map();
const readChoice = () =>
  settings("", { theme: "" }, { checks: { theme: (id) => THEMES.some(([each]) => each === id) } });
let choice = readChoice();
let wasPicked = false;

/** Keeps the page in the theme of the editor or the system. Canvases are told through a `restyle` event. */
export function followTheme() {
  addEventListener("resize", restyleCanvases); // the screen's resolution may have changed
  darkSystem.addEventListener("change", apply);
  contrastSystem.addEventListener("change", apply);
  new MutationObserver(apply).observe(document.body, { attributeFilter: ["class"] });
  new MutationObserver(apply).observe(document.documentElement, { attributeFilter: ["style"] });
  apply();
}

/** After the address has changed. Back is for places, so it does not undo the choice of a theme. */
export function restoreTheme() {
  const { theme } = choice;
  choice = readChoice();
  if (wasPicked) choice.theme = theme;
  apply();
}

export function themePicker() {
  if (IN_EDITOR) return null;
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = ({ target }) => {
    choice.theme = target.value;
    wasPicked = true;
    apply();
  };
  const options = THEMES.map(([value, title]) => h("option", { value, selected: value === choice.theme }, title));
  return h("select", { "aria-label": "Theme", onchange }, options);
}

/**
 * The value of one of the style sheet's colours, for a canvas.
 * @param {string} name
 */
export function colour(name) {
  return entry(colours, name, () => {
    const probe = document.body.appendChild(h("i", { class: "probe", "--probed": `var(--${name})` }));
    const value = getComputedStyle(probe).color;
    probe.remove();
    return value;
  });
}

function apply() {
  const chosen = choice.theme;
  const { classList, dataset } = document.body;
  const editorIsLight = classList.contains("vscode-light") || classList.contains("vscode-high-contrast-light");
  const dark = IN_EDITOR ? !editorIsLight : chosen === "dark" || (chosen !== "light" && darkSystem.matches);
  const contrast = IN_EDITOR
    ? classList.value.includes("vscode-high-contrast")
    : chosen === "contrast" || (!chosen && contrastSystem.matches);
  dataset.theme = dark ? "dark" : "light";
  document.body.toggleAttribute("data-contrast", contrast);
  colours.clear();
  restyleCanvases();
}

function restyleCanvases() {
  for (const canvas of document.querySelectorAll("canvas")) canvas.dispatchEvent(new Event("restyle"));
}

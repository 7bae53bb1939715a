// The page's state, as the text after the `#` of its address: `view=Source&flame.inverted=true&run.range=[1,2]`.
// Only what differs from its default is written. A key that starts with `run.` fits only the run that `run` names.

import { keepState, keptState } from "./host.js";

/** A zoom changes with every frame, and browsers refuse to change the address that often. */
const WRITING_INTERVAL_MS = 200;
const HARMLESS_ESCAPES = /%(2C|2F|3A|5B|5D)/g;

let texts = new URLSearchParams(keptState());
let currentRun = "";
const unwritten = { change: false, step: false };
let isResting = false;

/**
 * A view's settings. They outlast new data and a reload.
 * @template {Record<string, any>} Settings
 * @param {string} prefix of their keys
 * @param {Settings} defaults
 * @param {object} [options]
 * @param {boolean} [options.steps] whether Back undoes each change by itself
 * @param {Partial<Record<keyof Settings, (value: any) => boolean>>} [options.checks] where the default's type is not all
 * @returns {Settings}
 */
export function settings(prefix, defaults, { steps = false, checks = {} } = {}) {
  const keyOf = (/** @type {string} */ name) => (prefix ? `${prefix}.${name}` : name);
  const values = Object.entries(defaults).map(([name, usual]) => {
    const text = texts.get(keyOf(name));
    const value = text === null || typeof usual === "string" ? text : parse(text);
    const hasItsType = typeof usual === "number" ? Number.isFinite(value) : typeof value === typeof usual;
    const isValid = value !== null && hasItsType && (checks[name]?.(value) ?? true);
    return [name, isValid ? value : usual];
  });
  return new Proxy(Object.fromEntries(values), {
    set(target, /** @type {string} */ name, value) {
      target[name] = value;
      const text = textOf(value);
      change(keyOf(name), text === textOf(defaults[name]) ? null : text, steps);
      return true;
    },
  });
}

/**
 * Makes the function through which a view's controls change its settings.
 * @template {object} Settings
 * @param {Settings} values
 * @param {() => void} redraw
 */
export function setter(values, redraw) {
  return (/** @type {Partial<Settings>} */ change) => {
    Object.assign(values, change);
    redraw();
  };
}

/**
 * To be called before a run's views are made. Another run's zoom and selection go; the tab and the options stay.
 * @param {string} run
 */
export function enterRun(run) {
  if ((texts.get("run") ?? run) !== run) for (const key of keysOfRun()) change(key, null, false);
  currentRun = run;
  nameRun();
}

/**
 * After Back, Forward or an edit of the address, the views have to be made again, to read their settings.
 * @param {() => void} listener
 */
export function onNavigation(listener) {
  addEventListener("popstate", () => {
    texts = new URLSearchParams(keptState());
    Object.assign(unwritten, { change: false, step: false });
    listener();
  });
}

/** @param {unknown} value */
const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

const keysOfRun = () => [...texts.keys()].filter((key) => key.startsWith("run."));

function nameRun() {
  if (keysOfRun().length) texts.set("run", currentRun);
  else texts.delete("run");
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/**
 * @param {string} key
 * @param {string | null} text null for the default
 * @param {boolean} isStep
 */
function change(key, text, isStep) {
  if (texts.get(key) === text) return;
  if (text === null) texts.delete(key);
  else texts.set(key, text);
  if (key.startsWith("run.")) nameRun();
  unwritten.change = true;
  unwritten.step ||= isStep;
  if (isResting) return;
  isResting = true;
  queueMicrotask(write); // so that all that one action changes is one step
}

function write() {
  const { change, step } = unwritten;
  Object.assign(unwritten, { change: false, step: false });
  isResting = change;
  if (!change) return;
  setTimeout(write, WRITING_INTERVAL_MS);
  keepState(String(texts).replace(HARMLESS_ESCAPES, decodeURIComponent), step);
}

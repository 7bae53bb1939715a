// What surrounds the page: the editor, or a browser tab.

/** @typedef {{ postMessage(message: object): void, getState(): any, setState(state: object): void }} EditorApi */

/** @type {EditorApi | undefined} */
const editor = /** @type {any} */ (globalThis).acquireVsCodeApi?.();
/** @type {Record<string, any>} */
const remembered = editor?.getState() ?? {};

export const IN_EDITOR = Boolean(editor);

/** @param {{ type: "ready" | "open" | "select" | "optimize" } & Record<string, unknown>} message */
export function tellEditor(message) {
  editor?.postMessage(message);
}

/**
 * A view's settings. They outlast new data and, in the editor, a reload. A name that ends in "zoom" or "place" is for
 * those that fit only one run.
 * @template {object} Settings
 * @param {string} name
 * @param {Settings} defaults
 * @returns {Settings}
 */
export function settings(name, defaults) {
  remembered[name] = { ...defaults, ...remembered[name] };
  return new Proxy(remembered[name], {
    set(target, key, value) {
      target[key] = value;
      saveSoon();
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

/** For another run, which the old zoom and selection do not fit. The tab and the options stay. */
export function forgetPlaces() {
  for (const name of Object.keys(remembered)) if (/(zoom|place)$/.test(name)) delete remembered[name];
}

let saving = false;

function saveSoon() {
  if (saving || !editor) return;
  saving = true;
  queueMicrotask(() => {
    saving = false;
    editor.setState(remembered);
  });
}

// What surrounds the page: the editor, a notebook's frame, or a browser tab.

/** @typedef {{ postMessage(message: object): void, getState(): any, setState(state: object): void }} EditorApi */

/** @type {EditorApi | undefined} */
const editor = /** @type {any} */ (globalThis).acquireVsCodeApi?.();

export const IN_EDITOR = Boolean(editor);
/** A saved page gets no newer figures, and a served one only while its server answers. */
export const updates = { canArrive: IN_EDITOR };

/** @param {{ type: "ready" | "open" | "select" | "optimize" } & Record<string, unknown>} message */
export function tellEditor(message) {
  editor?.postMessage(message);
}

/** What `keepState` was last given, or what the user has put in the address. */
export function keptState() {
  return String(editor ? (editor.getState()?.text ?? "") : (globalThis.location?.hash.slice(1) ?? ""));
}

/**
 * Keeps a text for a reload: in the address, or with the editor.
 * @param {string} text
 * @param {boolean} isStep whether Back is to return to the text before
 */
export function keepState(text, isStep) {
  if (editor) return editor.setState({ text });
  if (window !== top) return; // the address and the Back button are the notebook's
  const address = Object.assign(new URL(location.href), { hash: text });
  if (address.href === location.href) return;
  if (isStep) history.pushState(null, "", address);
  else history.replaceState(null, "", address);
}

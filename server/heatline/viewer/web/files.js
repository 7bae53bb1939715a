// The files that the user drops on the page, or chooses.

import { h } from "./base/dom.js";

/** @typedef {[name: string, file: File]} Dropped */
/** @typedef {(files: Dropped[]) => void} Take */

/**
 * Returns the function that asks for files.
 * @param {Take} take
 */
export function filePicker(take) {
  const onchange = () => {
    const files = Array.from(picker.files ?? [], (file) => /** @type {Dropped} */ ([file.name, file]));
    picker.value = ""; // or else choosing the same file again would be no change
    if (files.length) take(files);
  };
  const picker = document.body.appendChild(h("input", { type: "file", multiple: true, hidden: true, onchange }));
  return () => picker.click();
}

/** @param {Take} take */
export function takeDrops(take) {
  const mark = (/** @type {boolean} */ on) => document.body.toggleAttribute("data-dropping", on);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    mark(true);
  });
  addEventListener("dragleave", () => mark(false));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    mark(false);
    const found = Array.from(event.dataTransfer?.items ?? [], (item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesIn(entry) : file ? [/** @type {Dropped} */ ([file.name, file])] : [];
    });
    if (found.length) take((await Promise.all(found)).flat());
  });
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Dropped[]>}
 */
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, () => resolve(null)),
    );
    return file ? [[entry.fullPath, file]] : [];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {() => Promise<FileSystemEntry[]>} */
  const nextBatch = () => new Promise((resolve) => reader.readEntries(resolve, () => resolve([])));
  const entries = [];
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) entries.push(...batch);
  return (await Promise.all(entries.map(filesIn))).flat();
}

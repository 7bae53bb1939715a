// The client of `heatline.viewer.serving`: follows its file, and has it read the files that the user opens.

import { fill, h } from "./base/dom.js";
import { updates } from "./base/host.js";
import { settings } from "./base/settings.js";
import { shownView } from "./base/shell.js";
import { prose } from "./base/widgets.js";
import { filePicker, takeDrops } from "./files.js";

/** @import { Shell } from "./base/shell.js" */
/** @import { Dropped } from "./files.js" */

/**
 * @typedef {object} Page
 * @property {(packed: string, isAnother: boolean) => Promise<void>} showData
 * @property {(content: HTMLElement) => void} showMessage
 * @property {() => void} showAgain
 */

const POLL_MS = 1000;
const RETRY_MS = 5000;
const ENDED = "`heatline view` has ended. Run it again.";
const NOT_TAKEN = "`heatline view` has ended, or this is more than the 4 GB that it takes. Run `heatline view FILE`.";

/** Which of the server's drops is shown. Without one, its own file is. */
const shownDrop = () => settings("", { opened: "", swapped: false }, { steps: true });

export class Server {
  #notice = h("div", { class: "notice", role: "alert", hidden: true, onclick: () => this.#tell(null) });
  #choose = filePicker((files) => this.#send(files));
  #loaded = "";
  /** Counts the loads, so that an earlier one can tell that it is no longer wanted. */
  #turn = 0;
  #page;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
  }

  start() {
    document.body.append(this.#notice);
    takeDrops((files) => this.#send(files));
    return this.load();
  }

  /** Whether the address names something other than what is shown. */
  get hasMoved() {
    return dropRoute() !== this.#loaded;
  }

  /** Shows what the address names. */
  async load() {
    const [turn, route] = [++this.#turn, dropRoute()];
    this.#loaded = route;
    if (!route) return this.#follow(turn);
    const answer = await ask(route);
    if (turn !== this.#turn) return;
    updates.canArrive = false;
    if (answer?.ok) await this.#page.showData(answer.text, true);
    else this.#page.showMessage(this.#welcome(answer?.text ?? ENDED));
  }

  /**
   * @param {Shell} shell
   * @param {boolean} isComparison
   */
  addControls(shell, isComparison) {
    const swap = () => {
      shownDrop().swapped = !shownDrop().swapped;
      void this.load();
    };
    const help = "Open a profile or a trace, or two profiles to compare";
    shell.controls.append(h("button", { class: "button", title: help, onclick: this.#choose }, "Open…"));
    if (isComparison) shell.banner.append(h("button", { class: "button", "data-key": "swap", onclick: swap }, "Swap"));
  }

  /** @param {number} turn */
  async #follow(turn) {
    for (let seen = 0; turn === this.#turn; await pause(updates.canArrive ? POLL_MS : RETRY_MS)) {
      const answer = await ask(`data?seen=${seen}`);
      if (turn !== this.#turn) return;
      const isAnswered = Boolean(answer?.ok);
      const hasChanged = isAnswered !== updates.canArrive;
      updates.canArrive = isAnswered;
      const [revision, data] = (answer?.ok && JSON.parse(answer.text)) || [seen, null];
      if (data) await this.#page.showData(data, seen === 0);
      else if (seen === 0) return this.#page.showMessage(this.#welcome(isAnswered ? null : ENDED));
      else if (hasChanged) this.#page.showAgain();
      seen = revision;
      // No answer may be a tunnel that is down for a while. A refusal is from another server.
      if (answer && !answer.ok) return;
    }
  }

  /** @param {string | null} problem */
  #welcome(problem) {
    return h(
      "div",
      "welcome",
      problem && h("p", "warning", prose(problem)),
      h("h1", {}, "Drop a profile here"),
      h("p", {}, prose("A `*.heatline` file, Scalene's JSON, a speedscope file, or a device trace's file or folder.")),
      h("p", {}, "Two profiles are compared. Nothing leaves this machine."),
      h("button", { class: "button", onclick: this.#choose }, "Choose files…"),
    );
  }

  /** @param {Dropped[]} files */
  async #send(files) {
    this.#tell(`Reading ${files.length === 1 ? files[0][0] : `${files.length} files`}…`);
    const listing = JSON.stringify(files.map(([name, file]) => [name, file.size, file.lastModified / 1000]));
    const body = new Blob([`${listing}\n`, ...files.map(([, file]) => file)]);
    const answer = await ask("drop", { method: "POST", body });
    if (!answer?.ok) return this.#tell(answer?.text ?? NOT_TAKEN, true);
    Object.assign(shownDrop(), { opened: answer.text, swapped: false });
    shownView().view = "";
    await this.load();
    this.#tell(null);
  }

  /** @param {string | null} text */
  #tell(text, isError = false) {
    this.#notice.hidden = text === null;
    this.#notice.classList.toggle("alarm", isError);
    fill(this.#notice, prose(text ?? ""));
  }
}

function dropRoute() {
  const { opened, swapped } = shownDrop();
  return opened && `drop?id=${encodeURIComponent(opened)}${swapped ? "&swapped" : ""}`;
}

/**
 * Null if the server did not answer.
 * @param {string} route
 * @param {RequestInit} [options]
 */
async function ask(route, options) {
  try {
    const response = await fetch(route, options);
    return { ok: response.ok, text: await response.text() };
  } catch {
    return null;
  }
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

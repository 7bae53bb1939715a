import { entry } from "../base/collections.js";
import { colour } from "../base/theme.js";

/** @import { Operation } from "../documents.js" */

/** The kinds of `heatline.traces.model.Kind`, and those of idle gaps. Each has a colour `op-KIND`. */
export const KIND_TITLES = {
  compute: "Compute",
  communication: "Communication",
  memory: "Copy or fill",
  idle_host: "Idle, waiting for the host",
  idle: "Idle",
  operation: "Operation",
  runtime: "Runtime call",
  frame: "Python",
  builtin: "Built-in",
  scope: "Module or label",
  other: "Other",
};
const SHADES = 4;
const SHADE_STEP = 0.11;
const FADED = 0.8;

/** A colour for each op: that of its kind, in a shade that tells it from its neighbours. */
export class Palette {
  /** @type {Uint8Array | null} which ops a search has found */
  found = null;
  /** @type {{ theme: string, found: Uint8Array | null, colours: Uint32Array } | undefined} */
  #made;
  #ops;

  /** @param {Operation[]} ops */
  constructor(ops) {
    this.#ops = ops;
  }

  /** As little-endian pixels without alpha. */
  colours() {
    const [theme, found] = [colour("background"), this.found];
    if (this.#made?.theme === theme && this.#made.found === found) return this.#made.colours;
    /** @type {Map<string, number>} */
    const mixed = new Map();
    const colours = Uint32Array.from(this.#ops, ([name, type, kind], op) => {
      const shade = kind.startsWith("idle") ? 0 : hash(type || name) % SHADES;
      const [base, paleness] = found?.[op] ? ["flame-found", 0] : [`op-${kind}`, found ? FADED : shade * SHADE_STEP];
      return entry(mixed, `${base} ${paleness}`, () => mix(colour(base), theme, paleness));
    });
    this.#made = { theme, found, colours };
    return colours;
  }
}

/** @param {string} text */
function hash(text) {
  let value = text.length;
  for (let index = 0; index < Math.min(text.length, 64); index++) value = (value * 31 + text.charCodeAt(index)) % 65521;
  return value;
}

/**
 * @param {string} first as `rgb(…)`
 * @param {string} second
 * @param {number} share of the second
 */
function mix(first, second, share) {
  const [a, b] = [first, second].map((text) => (text.match(/[\d.]+/g) ?? []).map(Number));
  return [0, 1, 2].reduce((pixel, at) => pixel | (Math.round(a[at] + (b[at] - a[at]) * share) << (8 * at)), 0);
}

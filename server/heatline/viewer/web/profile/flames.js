import { fill, h } from "../base/dom.js";
import { tellEditor } from "../base/host.js";
import { setter, settings } from "../base/settings.js";
import { share } from "../base/units.js";
import { checkbox, choices, facts, figure, legendOfKinds, nothing, searchBox } from "../base/widgets.js";
import { FlameChart } from "../charts/flame.js";
import { CallTree } from "./calltree.js";
import { link } from "./cells.js";
import { around, listing } from "./listing.js";
import { quantities } from "./quantities.js";

/** @import { CallBox, Calls, GraphOptions } from "./calltree.js" */
/** @import { Quantity } from "./quantities.js" */
/** @import { Session } from "./session.js" */

const CONTEXT_LINES = 4;
/** @type {[keyof GraphOptions, string][]} */
const OPTIONS = [
  ["inverted", "Inverted"],
  ["folded", "Fold libraries"],
  ["by_line", "By line"],
];
const KINDS = { own: "Your code", library: "Library", native: "Native library", gpu: "GPU" };

/** The flame graph, over the source of the chosen frame. */
export class FlameView {
  title = "Flame graph";
  filtered = true;
  #settings = settings("flame", { quantity: "cpu", search: "", inverted: false, folded: true, by_line: true });
  #set = setter(this.#settings, () => this.draw());
  #picker = h("div");
  #status = h("div", { class: "status", role: "status" });
  #details = h("div", "details");
  /** @type {{ weights: Float64Array, tree: CallTree, quantity: Quantity } | undefined} */
  #drawn;
  #session;

  /** @type {FlameChart<Calls>} */
  #chart = new FlameChart("flame", "Flame graph", {
    paint: (box) => this.#paint(box),
    describe: (box) => [h("code", {}, box.label), h("p", "dim", box.remark), this.#facts(box)],
    choose: (box) => this.#choose(box),
    open: (box) => {
      const line = this.#drawn?.tree.hottestLine(box);
      if (line) this.#session.open(line.file.path, line.line);
    },
  });

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    const toggles = OPTIONS.map(([option, title]) =>
      checkbox(title, this.#settings[option], (on) => {
        this.#settings[option] = on;
        this.#drawn = undefined;
        // The chosen box is not in the new graph.
        if (session.selection.frame) session.clear("frame");
        else this.draw();
      }),
    );
    const search = searchBox("Search frames", this.#settings.search, (text) => this.#set({ search: text }));
    const toolbar = h("div", "toolbar", this.#picker, toggles, h("div", "push", search));
    this.element = h("div", "fill", toolbar, this.#status, this.#chart.element, this.#details);
  }

  draw() {
    const slice = this.#session.slice("frame");
    const offered = quantities(slice);
    const quantity = offered.find(({ id }) => id === this.#settings.quantity) ?? offered[0];
    const picker = choices("Weigh by", offered, quantity.id, (id) => this.#set({ quantity: id }));
    fill(this.#picker, picker);
    const weights = slice.weights(quantity.id);
    if (this.#drawn?.weights !== weights) {
      const { inverted, folded, by_line } = this.#settings;
      this.#drawn = { weights, quantity, tree: new CallTree(slice.run, weights, { inverted, folded, by_line }) };
    }
    const { tree } = this.#drawn;
    const { frame } = this.#session.selection;
    const chosen = frame && tree.find(frame.path);
    const search = this.#settings.search.trim();
    this.#chart.show(tree.root, chosen, search);
    this.#drawStatus(tree, quantity, search ? tree.through(search) : null);
    this.#drawDetails(tree, chosen);
  }

  /**
   * @param {CallTree} tree
   * @param {Quantity} quantity
   * @param {number | null} found
   */
  #drawStatus({ root, options }, { id, write }, found) {
    if (!root.value) return fill(this.#status, nothing("None was recorded here, so there is nothing to draw."));
    const slice = this.#session.slice("frame");
    const { footprints, isPeakExact } = id === "peak" ? slice.memory : slice.gpuMemory;
    const ofPeak = id.endsWith("peak");
    const kinds = new Set(slice.run.functions.map((func) => func.kind));
    fill(
      this.#status,
      h(
        "span",
        {},
        ofPeak && !isPeakExact && "Up to ",
        figure(root.value, write),
        " in all",
        ofPeak && footprints.length > 1 && ", each process at its own peak",
        id === "wall" && ", summed over threads",
        found !== null && h("mark", {}, figure(found, write), ` (${share(found, root.value)}) matches`),
        found === 0 && options.folded && " Folded frames are not searched.",
      ),
      legendOfKinds("flame", KINDS, kinds),
    );
  }

  /**
   * @param {CallTree} tree
   * @param {CallBox | null} box
   */
  #drawDetails(tree, box) {
    this.#details.hidden = !box;
    if (!box) return;
    const session = this.#session;
    const line = tree.hottestLine(box);
    const numbers = line ? around(session, line.file, line.line, CONTEXT_LINES) : [];
    fill(
      this.#details,
      h(
        "div",
        "toolbar",
        h("h2", {}, h("code", {}, box.label)),
        line && link(session, line),
        h("div", "push", this.#facts(box)),
      ),
      line
        ? listing(session, line.file, { numbers, marked: line.line })
        : nothing("None of your code is on this stack."),
    );
  }

  /** @param {CallBox} box */
  #facts(box) {
    if (!this.#drawn) return null;
    const { tree, quantity } = this.#drawn;
    const amount = (/** @type {number} */ value) => [
      figure(value, quantity.write),
      ` (${share(value, tree.root.value)})`,
    ];
    const own = box.parent ? "Own" : "Outside Python code";
    return facts([[quantity.title, amount(box.value)], !tree.options.inverted && [own, amount(tree.own(box))]]);
  }

  /**
   * The user's code is the warmer, the more of the whole it spends itself.
   * @param {CallBox} box
   */
  #paint(box) {
    const kind = box.item.kind?.func.kind ?? "library";
    if (kind !== "own" || !this.#drawn) return { base: `flame-${kind}` };
    const { tree } = this.#drawn;
    const strength = Math.min(2 * Math.sqrt(tree.own(box) / tree.root.value), 1);
    return { base: "flame-own", tint: "flame-hot", strength };
  }

  /** @param {CallBox} box */
  #choose(box) {
    if (!this.#drawn) return;
    const { tree } = this.#drawn;
    const line = tree.hottestLine(box);
    const path = box.lineage().flatMap(({ item }) => (item.kind ? [item.kind.name] : []));
    this.#session.select({ frame: box.parent && { ...tree.options, path } });
    if (line) tellEditor({ type: "open", file: line.file.path, line: line.line, focus: false });
  }
}

// The boxes of a flame graph, whatever they stand for.

/**
 * A box for each item of a tree.
 * @template Item
 */
export class Box {
  /** The sum of the values to its left. */
  start = 0;
  depth = 0;
  /** @type {Box<Item>[] | undefined} */
  #children;
  #tree;

  /**
   * @param {Item} item
   * @param {Box<Item> | null} parent
   * @param {{ partsOf(item: Item): Item[], describe(item: Item): { label: string, remark: string, value: number } }} tree
   */
  constructor(item, parent, tree) {
    const { label, remark, value } = tree.describe(item);
    this.item = item;
    /** @type {Box<Item> | null} */
    this.parent = parent;
    this.depth = (parent?.depth ?? -1) + 1;
    this.label = label;
    this.remark = remark;
    this.value = value;
    this.#tree = tree;
  }

  /** Side by side, the widest first. They are made only when they are first wide enough to see. */
  children() {
    if (this.#children) return this.#children;
    const parts = this.#tree.partsOf(this.item).map((part) => new Box(part, this, this.#tree));
    this.#children = parts.filter((child) => child.value > 0).sort((a, b) => b.value - a.value);
    let start = this.start;
    for (const child of this.#children) {
      child.start = start;
      start += child.value;
    }
    return this.#children;
  }

  /** The boxes that lead from the root, which is left out, to this one. */
  lineage() {
    const boxes = [];
    for (let step = /** @type {Box<Item>} */ (this); step.parent; step = step.parent) boxes.push(step);
    return boxes.reverse();
  }

  /** @param {Box<Item>} root of a newer graph, in which the same box is wanted */
  counterpart(root) {
    /** @type {Box<Item> | undefined} */
    let found = root;
    for (const { label, remark } of this.lineage()) {
      found = found?.children().find((child) => child.label === label && child.remark === remark);
    }
    return found ?? null;
  }
}

/** @param {Box<unknown> | null} box */
export function pathOf(box) {
  return JSON.stringify(box?.lineage().map(({ label, remark }) => [label, remark]) ?? []);
}

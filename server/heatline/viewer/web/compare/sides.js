import { h } from "../base/dom.js";
import { count, date } from "../base/units.js";

/** @import { ComparisonDocument, Side } from "../documents.js" */

/**
 * Says which run is which.
 * @param {ComparisonDocument} comparison
 */
export function sides({ before, after }) {
  return [side("Before", before), side("After", after)];
}

/**
 * @param {string} title
 * @param {Side} content
 */
function side(title, { name, program, started_at, runs }) {
  // To the second, since two runs of one program may differ in nothing else.
  const remarks = [name !== program && program, date(started_at, "medium"), runs > 1 && count(runs, "run")];
  return h(
    "p",
    "side",
    h("span", "badge", title),
    " ",
    h("b", {}, name),
    " ",
    h("span", "dim", remarks.filter(Boolean).join(" · ")),
  );
}

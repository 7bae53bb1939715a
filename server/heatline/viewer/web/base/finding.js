import { h } from "./dom.js";
import { table } from "./table.js";
import { count, microseconds } from "./units.js";
import { facts, folded, prose } from "./widgets.js";

/** @import { Finding } from "../documents.js" */
/** @import { Child } from "./dom.js" */

const MOST_FLAGGED = 20;

/**
 * A card that names a problem, its cost and its remedy.
 * @param {Finding} finding of a profile or of a trace
 * @param {Child} link
 * @param {Child} [action]
 */
export function findingCard(finding, link, action) {
  const { title, problem, advice, rule, time_us, count: cases } = finding;
  const cost = cases !== null && time_us === null ? count(cases, "case") : finding.cost.text;
  return h(
    "article",
    "finding",
    h("header", {}, h("h3", {}, title), h("b", {}, cost)),
    h("p", {}, prose(problem)),
    h("p", "advice", prose(advice)),
    h("footer", {}, link, h("span", "dim", rule), action, evidenceOf(finding)),
  );
}

/** @param {Finding} finding */
function evidenceOf({ rule, evidence, saving_us, columns, rows }) {
  const text = (/** @type {string | number | null} */ cell) =>
    typeof cell === "number"
      ? cell.toLocaleString("en", { maximumFractionDigits: 2 })
      : h("span", { class: "clamped", title: cell }, cell);
  const flagged = table(`Flagged by ${rule}`, {
    columns: columns.map((title, index) => ({
      title: title.replaceAll("_", "_\u200b"), // where a heading such as aic_mac_ratio may break
      kind: rows.some((row) => typeof row[index] === "string") ? "text" : undefined,
      cell: (row) => text(row[index]),
    })),
    rows: rows.slice(0, MOST_FLAGGED),
    key: String,
  });
  const parts = [
    evidence !== "" && h("p", {}, prose(evidence)),
    saving_us !== null && facts([["Estimated saving", microseconds(saving_us)]]),
    rows.length > 0 && h("div", "scroller", flagged),
  ];
  return parts.some(Boolean) && folded("Evidence", parts);
}

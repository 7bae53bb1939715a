import { highest } from "./collections.js";
import { fill, h } from "./dom.js";
import { count } from "./units.js";
import { bar, figure, nothing } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [help]
 * @property {"text" | "wide" | "minor"} [kind] a figure unless it says otherwise; a minor one gives way on a small page
 * @property {(row: Row) => number | string | null} [value] to sort by
 * @property {(row: Row) => Child | Child[]} cell
 */

/**
 * @template Row
 * @typedef {object} Rows
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {(row: Row) => string} key
 * @property {(row: Row) => void} [choose]
 * @property {string | null} [chosen] the key of the row to mark
 */

const PAGE_ROWS = 100;

/**
 * @template Row
 * @param {string} title
 * @param {Rows<Row>} content
 * @param {(column: Column<Row>) => HTMLElement} heading
 */
export function table(title, { columns, rows, key, choose, chosen }, heading = (column) => columnHeading(column)) {
  const body = rows.map((row) => {
    const cells = columns.map((column) => h("td", column.kind ?? {}, column.cell(row)));
    const active = choose && { tabindex: -1, onclick: () => choose(row), "aria-current": key(row) === chosen };
    return h("tr", { "data-key": key(row), ...active }, cells);
  });
  const head = h("thead", {}, h("tr", {}, columns.map(heading)));
  return h("table", { "aria-label": title }, head, walkable(h("tbody", {}, body)));
}

/**
 * @param {Column<never>} column
 * @param {Child} content
 */
export function columnHeading(column, content = column.title) {
  return h("th", { scope: "col", class: column.kind, title: column.help }, content);
}

/**
 * Makes columns of figures, with bars that are scaled to the largest. One in which no row reaches `least` is left out.
 * @template Row
 * @param {Row[]} rows
 * @returns {(title: string, value: (row: Row) => number | null, write: (value: number) => string,
 *   more?: { kind?: "minor", help?: string, least?: number, mark?: (text: HTMLElement, row: Row) => HTMLElement,
 *   colour?: string, parts?: (row: Row) => import("./widgets.js").Part[] }) => Column<Row>[]}
 */
export function columnsOver(rows) {
  return (title, value, write, { colour, parts, mark, least = 0, ...more } = {}) => {
    const most = highest(rows, value);
    const cell = (/** @type {Row} */ row) => {
      const amount = value(row);
      if (!amount || amount < least) return null;
      const segments = parts?.(row) ?? (colour ? [[colour, amount]] : null);
      const text = mark ? mark(figure(amount, write), row) : figure(amount, write);
      return segments ? h("span", "measure", text, bar(segments, most)) : text;
    };
    return most && most >= least ? [{ title, value, cell, ...more }] : [];
  };
}

/**
 * Makes a table's rows one stop for Tab, among which the arrow keys move and Enter chooses.
 * @param {HTMLElement} body
 */
export function walkable(body) {
  const rows = () => /** @type {HTMLElement[]} */ ([...body.querySelectorAll("tr[tabindex]")]);
  (body.querySelector('tr[aria-current="true"]') ?? rows()[0])?.setAttribute("tabindex", "0");
  body.addEventListener("keydown", (event) => {
    const all = rows();
    const at = all.indexOf(/** @type {HTMLElement} */ (event.target));
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: all.length - 1, Enter: at }[event.key];
    if (at < 0 || next === undefined || !all[next]) return;
    event.preventDefault();
    for (const row of all) row.tabIndex = row === all[next] ? 0 : -1;
    all[next].focus();
    if (event.key === "Enter") all[at].click();
  });
  return body;
}

/**
 * A table that a click on a heading sorts, and that grows a page at a time.
 * @param {string} title
 * @param {{ sortBy: string, descending: boolean }} order
 */
export function sortableTable(title, order) {
  const element = h("div", "scroller");
  let limit = PAGE_ROWS;

  /** @type {<Row>(content: Rows<Row>, whyEmpty: string) => void} */
  const show = (content, whyEmpty) => {
    const heading = (/** @type {Column<never>} */ column) => {
      if (!column.value) return columnHeading(column);
      const isSorted = order.sortBy === column.title;
      const onclick = () => {
        order.descending = isSorted ? !order.descending : column.kind !== "text" && column.kind !== "wide";
        order.sortBy = column.title;
        show(content, whyEmpty);
      };
      const cell = columnHeading(column, h("button", { "data-key": `sort ${column.title}`, onclick }, column.title));
      if (isSorted) cell.ariaSort = order.descending ? "descending" : "ascending";
      return cell;
    };
    const rows = sorted(content, order).slice(0, limit);
    const left = content.rows.length - rows.length;
    const onclick = () => {
      limit += 4 * PAGE_ROWS;
      show(content, whyEmpty);
    };
    fill(
      element,
      rows.length ? table(title, { ...content, rows }, heading) : nothing(whyEmpty),
      left > 0 && h("button", { class: "more", "data-key": "more", onclick }, `Show more (${count(left)} left)`),
    );
  };

  return { element, show };
}

/**
 * @template Row
 * @param {Rows<Row>} content
 * @param {{ sortBy: string, descending: boolean }} order
 */
function sorted({ columns, rows }, { sortBy, descending }) {
  const value = columns.find((column) => column.title === sortBy)?.value;
  if (!value) return rows;
  const sign = descending ? -1 : 1;
  return rows.toSorted((first, second) => {
    const [a, b] = [value(first) ?? -1, value(second) ?? -1];
    return sign * (typeof a === "string" ? a.localeCompare(String(b)) : a - Number(b));
  });
}

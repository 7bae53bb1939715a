// The costs that the user's lines do not show. They come as finished rows, for the whole run.

import { highest } from "../base/collections.js";
import { h } from "../base/dom.js";
import { columnsOver, table } from "../base/table.js";
import { bytes, seconds } from "../base/units.js";
import { folded, measure, section } from "../base/widgets.js";
import { link } from "./cells.js";

/** @import { Column } from "../base/table.js" */
/** @import { CostRow, CostTable } from "../documents.js" */
/** @import { Session } from "./session.js" */

/**
 * The tables that matter in this run.
 * @param {Session} session
 */
export function beyondLines(session) {
  const tables = session.run.data.beyond_lines?.tables.filter((each) => !each.folded) ?? [];
  return tables.map((each) => section(each.title, remark(session, each.remark), costTable(session, each)));
}

/**
 * The other tables, for those who look for them.
 * @param {Session} session
 */
export function foldedTables(session) {
  const tables = session.run.data.beyond_lines?.tables.filter((each) => each.folded) ?? [];
  return tables.map((each) =>
    folded(each.title, [h("p", "dim", remark(session, each.remark)), costTable(session, each)]),
  );
}

/** @param {Session} session */
export function residentParts(session) {
  const { resident_parts: rows = [], resident_remark = "" } = session.run.data.beyond_lines ?? {};
  const most = highest(rows, ([, , size]) => size);
  const content = table("Parts of resident size", {
    columns: [
      { title: "Part", kind: "text", cell: ([name]) => name },
      { title: "What it is", kind: "wide", cell: ([, meaning]) => h("span", "dim", meaning) },
      { title: "Size", cell: ([, , size]) => measure(size, bytes, "resident", most) },
    ],
    rows,
    key: ([name]) => `resident ${name}`,
  });
  return rows.length > 0 && section("Resident size", remark(session, resident_remark), content);
}

/** @type {(session: Session, text: string) => string} */
const remark = (session, text) => (session.slice().isWhole ? text : `${text}; not narrowed to the selection`);

/**
 * @param {Session} session
 * @param {CostTable} content
 */
function costTable(session, { title, subject, rows }) {
  const { thresholds, data } = session.run;
  const column = columnsOver(rows);
  const [time, size] = [{ least: thresholds.least_seconds }, { least: thresholds.least_bytes }];
  const place = (/** @type {CostRow} */ row) => {
    const file = data.files.find(({ path }) => path === row.place?.[0]);
    return file && row.place && link(session, { file, line: row.place[1] });
  };
  const name = (/** @type {CostRow} */ row) =>
    h("span", "wrapping", row.name, row.detail && h("span", "dim", `\u2003${row.detail}`));
  /** @type {Column<CostRow>[]} */
  const places = rows.some((row) => row.place) ? [{ title: "Line", kind: "text", cell: place }] : [];
  return table(title, {
    columns: [
      ...places,
      { title: subject, kind: "wide", cell: name },
      ...column("CPU time", (row) => row.cpu_s, seconds, { ...time, colour: "total" }),
      ...column("Waiting", (row) => row.wait_s, seconds, { ...time, colour: "wait" }),
      ...column("Peak memory", (row) => row.peak_bytes, bytes, { ...size, colour: "memory" }),
      ...column("Resident", (row) => row.resident_bytes, bytes, { ...size, colour: "resident" }),
    ],
    rows,
    key: (row) => `${title} ${row.name} ${row.place}`,
  });
}

// The columns that the tables of a trace share.

import { sum } from "../base/collections.js";
import { h } from "../base/dom.js";
import { columnsOver } from "../base/table.js";
import { bytes, count, magnitude, microseconds, share } from "../base/units.js";
import { placeLink } from "../base/widgets.js";
import { searchForRow } from "./search.js";

/** @import { Column, Rows } from "../base/table.js" */
/** @import { FunctionPlace, OpRow, SourceRow } from "../documents.js" */
/** @import { Navigation } from "./report.js" */

/**
 * @param {FunctionPlace} place
 * @param {Navigation} navigation
 */
export function link({ file, line }, { open }) {
  return placeLink({ name: baseName(file), path: file, line }, open ? () => open(file, line) : null);
}

/** @param {string} path */
export function baseName(path) {
  return path.replace(/^.*[/\\]/, "");
}

/**
 * @param {OpRow[]} rows all of the table's, shown or not
 * @param {import("./search.js").Table} table which they are
 * @param {Navigation} navigation
 * @returns {Rows<OpRow>}
 */
export function opRows(rows, table, { find }) {
  const onDevice = (/** @type {OpRow} */ row) => row.device_us;
  const whole = sum(rows, onDevice);
  const mean = (/** @type {OpRow} */ row) => (row.count && row.device_us ? row.device_us / row.count : null);
  const column = columnsOver(rows);
  const title = table === "name" ? "Name" : "Type";
  /** @type {Column<OpRow>[]} */
  const columns = [
    { title, kind: "wide", value: (row) => row.name, cell: (row) => h("code", { title: row.name }, row.name) },
    ...column("Count", (row) => row.count || row.host_count, count),
    ...column("Mean", mean, microseconds, { kind: "minor" }),
    ...column("Share", onDevice, (value) => share(value, whole)),
    ...column("Device time", onDevice, microseconds, { colour: "op-compute" }),
    ...column("Host time", (row) => row.host_us, microseconds, {
      colour: "op-operation",
      help: "Less what is nested in it",
    }),
    ...column("With nested", (row) => row.host_total_us, microseconds, { kind: "minor" }),
    ...column("Memory", (row) => row.bytes, bytes, { kind: "minor" }),
    ...column("Parameters", (row) => row.parameters, magnitude, { kind: "minor" }),
    ...column("FLOPs", (row) => row.flops, magnitude, { kind: "minor" }),
  ];
  return { columns, rows, key: (row) => row.name, choose: find && ((row) => find(searchForRow(table, row.name))) };
}

/**
 * @param {SourceRow[]} rows
 * @param {Navigation} navigation
 * @returns {Column<SourceRow>[]}
 */
export function functionColumns(rows, navigation) {
  const column = columnsOver(rows);
  return [
    {
      title: "Function",
      kind: "text",
      value: (row) => row.place.function,
      cell: (row) => h("code", {}, row.place.function),
    },
    { title: "Defined at", kind: "text", value: (row) => row.place.file, cell: (row) => link(row.place, navigation) },
    { title: "Mostly", kind: "wide", cell: (row) => h("code", "dim", row.top_ops.join(", ")) },
    ...column("Count", (row) => row.op_count || row.host_op_count, count),
    ...column("Device time", (row) => row.device_us, microseconds, { colour: "op-compute" }),
    ...column("Host time", (row) => row.host_us, microseconds, { colour: "op-operation" }),
  ];
}

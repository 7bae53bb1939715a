// Finds events in a trace's timeline: by any part of a name or type, or exactly those that a row of a table sums.

import { sum } from "../base/collections.js";
import { finder } from "../base/search.js";

/** @import { Operation, Stream, Timeline } from "../documents.js" */
/** @typedef {keyof typeof TABLES} Table */

/** As `heatline.profiles.trace_blanks` labels such rows. */
export const NOT_RECORDED = { name: "(no name recorded)", type: "(no type recorded)" };

/**
 * What a row is named for, as in `heatline.traces.tables`, and where its events are. The first place with any counts.
 * @satisfies {Record<string, { keyOf: (op: Operation, role: string) => string | false, roles: string[] }>}
 */
const TABLES = {
  type: { keyOf: ([name, type]) => (type === null ? NOT_RECORDED.type : type || name), roles: ["device"] },
  name: {
    keyOf: ([name, , kind], role) => (role === "device" || kind === "operation") && name,
    roles: ["device", "host"],
  },
  host: { keyOf: ([name, type]) => type || name, roles: ["host"] },
};

/** @type {(table: Table, name: string) => string} */
export const searchForRow = (table, name) => `${table}:${name}`;

/**
 * Which ops are found, in which streams, and in how many events.
 * @param {Timeline} timeline
 * @param {string} search
 */
export function findEvents({ ops, streams }, search) {
  const among = (/** @type {Stream[]} */ searched, /** @type {(op: Operation) => boolean} */ isWanted) => {
    const found = Uint8Array.from(ops, (op) => Number(isWanted(op)));
    return { found, streams: searched, count: sum(searched, ({ op }) => op.reduce((n, each) => n + found[each], 0)) };
  };
  const [prefix, table] = Object.entries(TABLES).find(([name]) => search.startsWith(`${name}:`)) ?? [];
  if (!table) {
    const finds = finder(search);
    return { ...among(streams, ([name, type]) => finds(name, type ?? "")), where: "" };
  }
  const wanted = search.slice(`${prefix}:`.length);
  const results = table.roles.map((role) => {
    const searched = streams.filter((stream) => stream.role === role);
    return { ...among(searched, (op) => table.keyOf(op, role) === wanted), where: ` on the ${role}` };
  });
  return results.find(({ count }) => count) ?? results[0];
}

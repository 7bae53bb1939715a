// Answers `page_queries.py` with the page's own modules, which are in the folder that the argument names.

import { json } from "node:stream/consumers";

// Browsers have this, but Node only from version 21.
Map.groupBy ??= (items, keyOf) => {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
};

const load = (name) => import(`${process.argv[2]}/${name}.js`);
const units = await load("base/units");
const { unpack } = await load("base/unpack");
const { steps } = await load("profile/memory");
const { heatLevel, heatShare, linesThatMatter, rankedFunctions } = await load("profile/ranking");
const { Run } = await load("profile/run");
const { Slice } = await load("profile/slice");
const { hotRows } = await load("profile/summary");

const place = (row) => [row.file.path, row.line];

/** Whatever else a row has is taken as a figure, so a new one reaches the comparison by itself. */
const figuresOf = ({ id, file, func, kind, notes, usages, ...figures }) => ({ ...figures, file: file.path });

function describe(slice) {
  const { run } = slice;
  const atPeak = new Map();
  slice.weights("peak").forEach((bytes, stack) => {
    const line = run.owners[stack] && run.lineOf(run.owners[stack]);
    if (line) atPeak.set(line.id, (atPeak.get(line.id) ?? 0) + bytes);
  });
  return {
    totals: slice.totals(),
    recorded_s: slice.recordedSeconds(),
    ranking: slice.ranking(),
    footprint: steps(slice.memory.footprints),
    lines: slice.lines().map((row) => ({
      ...figuresOf(row),
      ...row.notes,
      text: run.textOf(row),
      at_peak_bytes: atPeak.get(row.id) ?? 0,
      memory_timeline: steps(row.usages),
      heat_share: heatShare(slice, row),
      heat_level: heatLevel(slice, row),
    })),
    functions: rankedFunctions(slice).map(figuresOf),
    lines_that_matter: [4, 8, 1000].map((most) => linesThatMatter(slice, most).map(place)),
    summary_lines: hotRows(slice).map(place),
  };
}

async function answer({ data, selections, unit, values }) {
  if (unit) return values.map((each) => units[unit](...each));
  const run = new Run(await unpack(data));
  return selections.map((selection) => describe(new Slice(run, selection)));
}

process.stdout.write(JSON.stringify(await Promise.all((await json(process.stdin)).map(answer))));

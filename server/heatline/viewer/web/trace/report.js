import { IN_EDITOR, tellEditor } from "../base/host.js";
import { Shell } from "../base/shell.js";
import { graphView } from "./graph.js";
import { operationsView } from "./operations.js";
import { traceSummaryView } from "./summary.js";
import { StreamsView } from "./timeline.js";

/** @import { View } from "../base/shell.js" */
/** @import { TraceDocument } from "../documents.js" */
/**
 * Where a view of a trace can send the user. Each is missing if there is no such place.
 * @typedef {{ open?: import("../base/widgets.js").Open, find?: (text: string) => void }} Navigation
 */

/**
 * A trace alone. It holds no source, so only an editor has anywhere to go to.
 * @param {TraceDocument} data
 */
export function traceShell(data) {
  /** @type {Navigation} */
  const navigation = IN_EDITOR ? { open: (file, line) => tellEditor({ type: "open", file, line, focus: true }) } : {};
  const streams = data.timeline && new StreamsView(data.timeline, data.analysis, navigation);
  if (streams) {
    navigation.find = (text) => {
      streams.search(text);
      shell.go(streams.title);
    };
  }
  const views = traceViews(data, "Summary", navigation);
  const shell = new Shell(streams ? views.toSpliced(2, 0, streams) : views);
  shell.name(data.name, data.analysis.format);
  return shell;
}

/**
 * The views that need no events.
 * @param {Pick<TraceDocument, "analysis" | "graphs" | "thresholds">} content
 * @param {string} firstTitle
 * @param {Navigation} navigation
 * @returns {View[]}
 */
export function traceViews({ analysis, graphs, thresholds }, firstTitle, navigation) {
  const hasGraph = graphs.length > 0 || analysis.scopes.length > 0;
  return [
    { title: firstTitle, ...traceSummaryView(analysis, thresholds, navigation) },
    operationsView(analysis, navigation),
    ...(hasGraph ? [graphView(analysis, graphs)] : []),
  ];
}

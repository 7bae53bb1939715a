import { h } from "../base/dom.js";
import { updates } from "../base/host.js";
import { Shell } from "../base/shell.js";
import { date } from "../base/units.js";
import { changesView } from "../compare/changes.js";
import { differentialView } from "../compare/differential.js";
import { sides } from "../compare/sides.js";
import { traceViews } from "../trace/report.js";
import { filterBar } from "./filterbar.js";
import { FlameView } from "./flames.js";
import { functionsView } from "./functions.js";
import { Session } from "./session.js";
import { SourceView } from "./source.js";
import { summaryView } from "./summary.js";
import { TimelineView } from "./timeline.js";

/** @import { ProfileDocument } from "../documents.js" */

/** The views of a profile, with those of its comparison and its trace. */
export class ProfileReport {
  /** @param {ProfileDocument} data */
  constructor(data) {
    const showSource = (/** @type {string} */ file, /** @type {number} */ line) => {
      source.aim(file, line);
      this.shell.go(source.title);
    };
    const session = new Session(data, { redraw: () => this.shell.draw(), showSource });
    const source = new SourceView(session);
    const own = [
      summaryView(session),
      source,
      functionsView(session),
      new FlameView(session),
      new TimelineView(session),
    ];
    const open = (/** @type {string} */ file, /** @type {number} */ line) => session.open(file, line);
    const { comparison, trace } = data;
    const { thresholds } = session.run;
    const changes = comparison ? [changesView(comparison, open)] : [];
    const differential = comparison?.graphs.length ? [differentialView(comparison.graphs, open)] : [];
    const after = trace ? traceViews({ analysis: trace, graphs: [], thresholds }, "Trace", { open }) : [];
    this.session = session;
    /** @type {Shell} */
    this.shell = new Shell([...changes, ...differential, ...own, ...after], filterBar(session));
    if (comparison) this.shell.banner.append(...sides(comparison));
    this.#name();
  }

  /** @param {ProfileDocument} data */
  update(data) {
    this.session.update(data);
    this.#name();
  }

  #name() {
    const { program, started_at, origin, state, signal, exit_code, narrowed_to } = this.session.run.data;
    const failure = signal ? `ended by ${signal}` : exit_code ? `exit status ${exit_code}` : null;
    const unfinished = exit_code === null && !origin && h("span", "badge", "no end recorded");
    const progress = updates.canArrive
      ? h("span", "badge live", "running")
      : h("span", "badge alarm", "no longer updated");
    const badge = state === "live" ? progress : failure ? h("span", "badge alarm", failure) : unfinished;
    const part = narrowed_to && h("span", "badge", `only ${narrowed_to}`);
    this.shell.name(program.replace(/^[^-].*\//, ""), part, date(started_at), origin && `recorded by ${origin}`, badge);
  }
}

// Sums of samples, and their translation into figures, by the rules of `heatline.profiles.costs`.

import { sum } from "../base/collections.js";

/** @import { Samples } from "../documents.js" */
/** @import { Run } from "./run.js" */

/** The metrics or groups that add up to each figure. The names are those of `heatline report --json`. */
const SOURCES = {
  cpu_s: ["cpu"],
  python_s: ["python"],
  native_s: ["native"],
  system_s: ["system"],
  unsplit_s: ["unsplit"],
  wait_s: ["wait"],
  gil_wait_s: ["gil_wait"],
  await_s: ["await"],
  preempted_s: ["preempted"],
  gc_s: ["gc"],
  alloc_bytes: ["alloc"],
  python_alloc_bytes: ["alloc_python"],
  copy_bytes: ["copy"],
  gpu_s: ["gpu"],
  gpu_sync_s: ["gpu_sync"],
  gpu_launches: ["gpu_launch"],
  gpu_copy_bytes: ["gpu_to_device", "gpu_to_host"],
};
/** The groups that may be estimated from samples, and those of which a part may be inferred. */
const SAMPLED = ["cpu", "wait", "gil_wait", "await", "gc", "alloc", "copy"];
const INFERABLE = { cpu: "inferred_s", gpu: "gpu_inferred_s" };

/** @typedef {keyof typeof SOURCES} Sampled */

/** The costs of many items at once, such as all lines: columns for each metric that has any. */
export class Costs {
  /** @type {(Record<"weights" | "estimated" | "inferred" | "counts", Float64Array> | undefined)[]} */
  #byMetric = [];
  #run;
  #size;
  #fields;

  /**
   * @param {Run} run
   * @param {Set<number>} measured
   * @param {number} size
   */
  constructor(run, measured, size) {
    this.#run = run;
    this.#size = size;
    this.#fields = Object.entries(SOURCES).map(([field, names]) => {
      const metrics = names.flatMap((name) => run.metricsOf(name));
      const known = metrics.some((metric) => measured.has(metric)) && !run.data.unmeasured.includes(field);
      return { field: /** @type {Sampled} */ (field), metrics, known, divisor: field.endsWith("_s") ? 1e9 : 1 };
    });
  }

  /**
   * @param {number} item
   * @param {Samples} samples
   * @param {number} index
   */
  add(item, samples, index) {
    const empty = () => new Float64Array(this.#size);
    const [metric, weight] = [samples.metric[index], samples.weight[index]];
    this.#byMetric[metric] ??= { weights: empty(), estimated: empty(), inferred: empty(), counts: empty() };
    const columns = this.#byMetric[metric];
    columns.weights[item] += weight;
    columns.counts[item] += samples.count[index];
    if (!samples.exact[index]) columns.estimated[item] += weight;
    if (samples.inferred[index]) columns.inferred[item] += weight;
  }

  /**
   * `rough` lists the groups that rest on too few samples, and `inferred` those that are partly inferred.
   * @param {number} item
   */
  figures(item) {
    const run = this.#run;
    const { rough_below_samples, rough_above_estimated_share, inferred_share } = run.thresholds;
    /** @type {(column: "weights" | "estimated" | "inferred" | "counts", metrics: number[]) => number} */
    const total = (column, metrics) => sum(metrics, (metric) => this.#byMetric[metric]?.[column][item] ?? 0);
    /** @type {(column: "estimated" | "inferred", group: string) => number} */
    const part = (column, group) => total(column, run.metricsOf(group)) / total("weights", run.metricsOf(group));
    const rough = SAMPLED.filter((group) => part("estimated", group) > rough_above_estimated_share).filter(
      (group) => total("counts", run.metricsOf(group)) < rough_below_samples,
    );
    const inferred = Object.entries(INFERABLE)
      .filter(([group, field]) => part("inferred", group) > inferred_share && !run.data.unmeasured.includes(field))
      .map(([group]) => group);
    const row = /** @type {Record<Sampled, number | null>} */ ({});
    for (const { field, metrics, known, divisor } of this.#fields) {
      row[field] = known ? total("weights", metrics) / divisor : null;
    }
    return Object.assign(row, { rough, inferred });
  }
}

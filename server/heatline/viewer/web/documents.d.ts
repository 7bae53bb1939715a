// Generated from the structs of heatline.viewer by tests/lsp/typescript.py. Do not edit.

export interface ProfileDocument {
  kind: "profile";
  program: string;
  started_at: number;
  wall_s: number;
  elapsed_s: number | null;
  paused_s: number;
  exit_code: number | null;
  signal: string | null;
  origin: string | null;
  unmeasured: Array<string>;
  narrowed_to: string | null;
  variables: Array<Variable> | null;
  trace: TraceAnalysis | null;
  warnings: Array<string>;
  devices: Array<Device>;
  scope: string;
  metrics: Record<string, number>;
  groups: Record<string, Array<number>>;
  files: Array<SourceFile>;
  functions: Array<[string, number, number, "gpu" | "library" | "native" | "own"]>;
  frames: Frames;
  stacks: Stacks;
  processes: Array<ProcessData>;
  state: "done" | "live" | "summarising";
  ranking: Ranking;
  line_notes: Array<[string, number, LineNotes]>;
  startup_cpu_s: number | null;
  function_peaks: Array<[string, number, string, number | null]>;
  findings: Array<Finding>;
  beyond_lines: BeyondLines | null;
  comparison: ComparisonDocument | null;
}
export interface TraceDocument {
  kind: "trace";
  name: string;
  analysis: TraceAnalysis;
  timeline: Timeline | null;
  graphs: Array<ModelGraph>;
  thresholds: Thresholds;
}
export type Selection = { range: [number, number] | null; lanes: Array<Lane>; frame: FramePath | null };
export type Variable = { name: string; kind: string; bytes: number; file: string; line: number | null };
export interface TraceAnalysis {
  format: string;
  files: Array<InputFile>;
  warnings: Array<string>;
  warning_codes: Array<string>;
  op_count: number;
  device_time_us: number | null;
  host_event_count: number;
  host_time_us: number | null;
  devices: Array<DeviceSummary>;
  op_types: Array<OpRow>;
  op_names: Array<OpRow>;
  scopes: Array<OpRow>;
  host_ops: Array<OpRow>;
  frames: Array<SourceRow>;
  sources: Array<SourceRow>;
  findings: Array<Finding>;
  not_measured: Array<Unmeasured>;
  graphs: Array<GraphSummary>;
  xla_modules: Array<XlaModule>;
}
export interface Device {
  host: string;
  index: number;
  name: string;
  total_bytes: number | null;
  readings: Array<Reading>;
}
export type SourceFile = { path: string; name: string; source: string | null; excerpts: Record<number, string> };
export type Frames = { function: Uint32Array; line: Uint32Array };
export type Stacks = { parent: Uint32Array; frame: Uint32Array };
export interface ProcessData {
  pid: number;
  name: string;
  worker: string | null;
  started_s: number;
  ended_s: number;
  bucket_s: number;
  measured: Array<number>;
  threads: Array<Thread>;
  resident: Array<[number, number]>;
  node: string;
  samples: Samples;
  memory: LiveMemory | null;
  gpu_memory: LiveMemory | null;
  resident_growth: LiveMemory | null;
}
export interface Ranking {
  line_weights: Record<string, number>;
  function_weights: Record<string, number>;
  whole_s: number;
  is_sequential: boolean;
  thresholds: Thresholds;
}
export interface LineNotes {
  startup: boolean;
  waits_for_workers: boolean;
  waits_for_tasks: boolean;
  waits_in_background: boolean;
  critical_wait_share: number;
  critical_await_share: number;
  leak_bytes: number | null;
  gpu_leak_bytes: number | null;
}
export interface Finding {
  rule: string;
  title: string;
  file: string;
  line: number;
  last_line: number;
  cost: Cost;
  problem: string;
  advice: string;
  rewritable: boolean;
  needs_model: boolean;
  confidence: string | null;
  evidence: string;
  count: number | null;
  time_us: number | null;
  share: number | null;
  saving_us: number | null;
  minor: boolean;
  place: FunctionPlace | null;
  columns: Array<string>;
  rows: Array<Array<string | number | null>>;
}
export interface BeyondLines {
  main_cause: string | null;
  kernel_cpu_s: number | null;
  peak_resident_bytes: number | null;
  tables: Array<CostTable>;
  resident_remark: string;
  resident_parts: Array<[string, string, number]>;
}
export interface ComparisonDocument {
  before: Side;
  after: Side;
  verdict: string;
  method: string;
  caveats: Array<string>;
  totals: Array<ChangedFigure>;
  lines: Array<ChangedLine>;
  functions: Array<ChangedFunction>;
  graphs: Array<ChangeGraph>;
}
export type Timeline = { length_us: number; share_clock: boolean; ops: Array<Operation>; streams: Array<Stream> };
export type ModelGraph = { name: string; nodes: Array<[string, string, Array<number>, number | null]> };
export interface Thresholds {
  least_share: number;
  notable_share: number;
  heat_levels: Array<number>;
  hot_level: number;
  least_seconds: number;
  least_bytes: number;
  least_traffic_bytes: number;
  least_alloc_samples: number;
  inferred_share: number;
  rough_below_samples: number;
  rough_above_estimated_share: number;
}
export type Lane = [node: string, pid: number, thread: number | null];
export type FramePath = { path: Array<[string, string, number]>; inverted: boolean; folded: boolean; by_line: boolean };
export type InputFile = { name: string; format: string; use: string };
export interface DeviceSummary {
  name: string;
  op_count: number;
  time_us: number;
  busy: number | null;
  span_us: number | null;
  busy_us: number | null;
  idle_us: number | null;
  idle: Idle | null;
  communication_us: number | null;
  exposed_communication_us: number | null;
  compute_op_count: number;
  compute_time_us: number;
  compute_busy: number | null;
  launched_op_count: number;
  uncounted_copies: number;
}
export interface OpRow {
  name: string;
  count: number;
  device_us: number | null;
  host_count: number;
  host_us: number | null;
  host_total_us: number | null;
  bytes: number | null;
  parameters: number | null;
  flops: number | null;
}
export interface SourceRow {
  place: FunctionPlace;
  op_count: number;
  device_us: number | null;
  host_op_count: number;
  host_us: number | null;
  top_ops: Array<string>;
}
export type Unmeasured = { rule: string; title: string; message: string };
export interface GraphSummary {
  name: string;
  nodes: number;
  edges: number;
  parameters: number | null;
  flops: number | null;
  op_types: Record<string, number>;
  placement: Record<string, number>;
  xla_clusters: Record<string, number>;
  nodes_on_gpu: number;
  nhwc_nodes: number;
  batch_norm_names: number;
  fused_batch_norms: number;
  scopes: Array<ScopeNode>;
}
export type XlaModule = { name: string; number: number | null; hlo_files: Array<string>; other_files: Array<string> };
export type Reading = [
  time_s: number,
  utilisation: number | null,
  used_bytes: number | null,
  own_utilisation: number | null,
  own_bytes: number | null,
];
export type Thread = [id: number, name: string, other_names: Array<string>, is_main: boolean];
export interface Samples {
  stack: Uint32Array;
  thread: Uint32Array;
  metric: Uint8Array;
  bucket: Uint32Array;
  weight: Float64Array;
  count: Float64Array;
  inferred: Uint8Array;
  exact: Uint8Array;
}
export interface LiveMemory {
  stack: Uint32Array;
  at_peak_bytes: Float64Array;
  first_level: Uint32Array;
  levels: Levels;
  footprint: Array<Level>;
  line_peaks: Array<LinePeak>;
  reserved: Array<Level>;
}
export type Cost = { text: string; share: number; seconds: number | null; bytes: number | null };
export interface FunctionPlace {
  file: string;
  line: number;
  last_line: number;
  function: string;
  precision: "function" | "line";
}
export type CostTable = { title: string; remark: string; subject: string; rows: Array<CostRow>; folded: boolean };
export type Side = { name: string; program: string; started_at: number; runs: number };
export interface ChangedFigure {
  title: string;
  counts_bytes: boolean;
  before: number;
  after: number;
  real: boolean;
  difference: string;
  proportion: string;
  dismissal: string;
}
export interface ChangedLine {
  status: string;
  place: Link;
  text: string;
  old_text: string | null;
  changes: Array<ChangedFigure>;
}
export type ChangedFunction = { name: string; place: Link; change: ChangedFigure };
export interface ChangeGraph {
  id: string;
  title: string;
  counts_bytes: boolean;
  functions: Array<[string, string, string, number, "gpu" | "library" | "native" | "own", boolean]>;
  function: Uint32Array;
  parent: Uint32Array;
  before: Float64Array;
  after: Float64Array;
  noise: Float64Array;
  real: Uint8Array;
}
export type Operation = [
  name: string,
  type: string | null,
  kind: string,
  scope: string,
  engine: string,
  file: string,
  line: number,
];
export interface Stream {
  owner: string;
  name: string;
  start_us: Float64Array;
  duration_us: Float32Array;
  op: Uint32Array;
  rows: Array<number>;
  role: string;
  trace: number;
  track: number | null;
  launches: StreamLaunches | null;
}
export interface Idle {
  communication_us: number;
  host_us: number | null;
  between_kernels_us: number | null;
  other_us: number | null;
  unknown_us: number;
}
export type ScopeNode = { name: string; nodes: number; parameters: number | null; flops: number | null };
export interface Levels {
  bucket: Uint32Array;
  end_bytes: Float64Array;
  max_bytes: Float64Array;
  lead: Uint8Array;
  tail: Uint8Array;
}
export type Level = [bucket: number, end_bytes: number, max_bytes: number, lead: number, tail: number];
export type LinePeak = [file: string, line: number, bytes: number];
export interface CostRow {
  name: string;
  detail: string;
  place: [string, number] | null;
  cpu_s: number;
  wait_s: number;
  peak_bytes: number | null;
  resident_bytes: number | null;
}
export type Link = { path: string; name: string; line: number };
export type StreamLaunches = { delay_us: Float64Array; track: Int32Array };

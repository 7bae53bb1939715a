// Generated from server/heatline/lsp/messages.py by tests/lsp/typescript.py. Do not edit.

export const ServerCommand = {
  profile: "heatline.server.profile",
  prepareRun: "heatline.server.prepareRun",
  runExited: "heatline.server.runExited",
  stop: "heatline.server.stop",
  kill: "heatline.server.kill",
  pause: "heatline.server.pause",
  resume: "heatline.server.resume",
  openProfile: "heatline.server.openProfile",
  analyzeTrace: "heatline.server.analyzeTrace",
  pastRuns: "heatline.server.pastRuns",
  compare: "heatline.server.compare",
  endComparison: "heatline.server.endComparison",
  select: "heatline.server.select",
  chooseWorkers: "heatline.server.chooseWorkers",
  clearFilters: "heatline.server.clearFilters",
  exportFormats: "heatline.server.exportFormats",
  export: "heatline.server.export",
  viewerPage: "heatline.server.viewerPage",
  viewerData: "heatline.server.viewerData",
  clear: "heatline.server.clear",
  showPlace: "heatline.server.showPlace",
  locate: "heatline.server.locate",
  nextHotLine: "heatline.server.nextHotLine",
  optimize: "heatline.server.optimize",
  applyRewrite: "heatline.server.applyRewrite",
} as const;

export const ServerNotification = {
  heat: "heatline/heat",
  profile: "heatline/profile",
  run: "heatline/run",
  proposal: "heatline/proposal",
  start: "heatline/start",
  alert: "heatline/alert",
} as const;

export const ServerRequest = {
  consent: "heatline/consent",
} as const;

export type MetricId = "allocation" | "copy" | "cpu" | "gpu" | "gpuMemory" | "peakMemory" | "time" | "wait";

export interface Options {
  metric?: "allocation" | "copy" | "cpu" | "gpu" | "gpuMemory" | "peakMemory" | "time" | "wait";
  codeLens?: boolean;
  hotSpotHints?: boolean;
  live?: boolean;
  ignoredFindings?: Array<string>;
  reviews?: boolean;
  terminal?: boolean;
  buttons?: boolean;
  decorations?: boolean;
  restore?: boolean | string;
}

export interface RunRequest {
  script?: string | null;
  module?: string | null;
  args?: Array<string>;
  python?: string | null;
  pythonArgs?: Array<string>;
  root?: string | null;
  cwd?: string | null;
  env?: Record<string, string | null>;
  workload?: string;
  cpuOnly?: boolean;
  noGpu?: boolean;
  startPaused?: boolean;
  trace?: boolean;
  ray?: boolean;
  variables?: boolean;
  retainers?: boolean;
  profileAll?: boolean;
  profileOnly?: Array<string>;
  profileExclude?: Array<string>;
}

export interface PreparedRun {
  runId: string;
  title: string;
  command: Array<string>;
  profilePath: string;
  argumentsId: string;
}

export interface RunState {
  runId: string;
  running: boolean;
  paused: boolean;
  stopping: boolean;
}

export interface PastRun {
  path: string;
  name: string;
  savedAt: number;
  argumentsId: string | null;
  arguments: string;
  outcome: string;
  isShown: boolean;
}

export interface Button {
  title: string;
  command: string;
  argument: unknown;
}

export interface Alert {
  text: string;
  severity: "error" | "info" | "warning";
  buttons: Array<Button>;
}

export interface Workers {
  nodes: Array<string>;
  workers: Array<string>;
}

export interface SelectRequest {
  selection: Record<string, unknown> | null;
  label: string;
}

export interface ExportFormat {
  id: string;
  title: string;
  suffix: string;
}

export interface ExportRequest {
  format: string;
  path: string;
}

export interface Place {
  file: string;
  line: number;
}

export interface OptimizeRequest {
  place: Place;
  askModel?: boolean;
  run?: RunRequest | null;
  chooseRun?: boolean;
  tryNumba?: boolean;
}

export interface Question {
  key: string;
  message: string;
  detail: string;
  allow: string;
  always: string;
}

export interface Proposal {
  id: string;
  uri: string;
  headline: string;
  evidence: Array<string>;
  checked: boolean;
  oldText: string;
  newText: string;
  firstLine: number;
  short: Proposal | null;
}

export interface Cursor {
  uri: string;
  line: number;
}

export interface Trend {
  text: string;
  worse: boolean;
}

export interface LineHeat {
  line: number;
  level: number;
  label: string | null;
  stale: boolean;
  trend: Trend | null;
}

export interface Heat {
  uri: string;
  version: number;
  lines: Array<LineHeat>;
}

export interface Entry {
  label: string;
  description: string;
  tooltip: string;
  level: number;
  place: Place | null;
}

export interface Section {
  id: "changes" | "devices" | "findings" | "functions" | "imports" | "libraries" | "lines" | "notes" | "packages" | "resident" | "totals" | "traced" | "unattributed" | "variables";
  title: string;
  entries: Array<Entry>;
}

export interface MetricChoice {
  id: "allocation" | "copy" | "cpu" | "gpu" | "gpuMemory" | "peakMemory" | "time" | "wait";
  title: string;
  description: string;
  measured: boolean;
}

export interface Rename {
  old: string;
  new: string;
}

export interface Overview {
  path: string;
  headline: string;
  metric: "allocation" | "copy" | "cpu" | "gpu" | "gpuMemory" | "peakMemory" | "time" | "wait";
  metrics: Array<MetricChoice>;
  sections: Array<Section>;
  revision: number;
  live: boolean;
  isTrace: boolean;
  compared: boolean;
  selected: boolean;
  filter: string | null;
  allWorkers: Workers;
  chosenWorkers: Workers;
  renames: Array<Rename>;
}

export interface ProfileState {
  overview: Overview | null;
}

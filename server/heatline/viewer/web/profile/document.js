// What `heatline.viewer.profile_document` sends. The names are those of `heatline.profiles.model`.

/** @typedef {[bucket: number, endBytes: number, maxBytes: number, lead: number, tail: number]} Level */
/** @typedef {"own" | "library" | "native" | "gpu"} FunctionKind */

/**
 * A process's live memory. The levels of holding `i` run from `first_level[i]` to `first_level[i + 1]`.
 * @typedef {object} Ledger
 * @property {Uint32Array} stack
 * @property {Float64Array} at_peak_bytes
 * @property {Uint32Array} first_level
 * @property {{ bucket: Uint32Array, end_bytes: Float64Array, max_bytes: Float64Array, lead: Uint8Array, tail: Uint8Array }} levels
 * @property {Level[]} footprint
 * @property {Level[]} reserved by PyTorch's caching allocator
 * @property {[file: string, line: number, bytes: number][]} line_peaks
 */

/**
 * @typedef {object} Process
 * @property {string} node
 * @property {number} pid
 * @property {string} name
 * @property {string | null} worker
 * @property {number} started_s
 * @property {number} ended_s
 * @property {number} bucket_s
 * @property {number[]} measured
 * @property {[id: number, name: string][]} threads
 * @property {[time: number, bytes: number][]} resident
 * @property {Record<"stack" | "thread" | "bucket", Uint32Array> & Record<"weight" | "count", Float64Array> &
 *   Record<"metric" | "inferred" | "exact", Uint8Array>} samples
 * @property {Ledger | null} memory
 * @property {Ledger | null} gpu_memory
 */

/**
 * @typedef {object} Device
 * @property {number} index
 * @property {string} name
 * @property {[time: number, utilisation: number | null, usedBytes: number | null][]} readings
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {string} name
 * @property {string | null} source
 * @property {Record<number, string>} excerpts
 */

/**
 * @typedef {object} Finding
 * @property {string} rule
 * @property {string} title
 * @property {string} file
 * @property {number} line
 * @property {{ text: string }} cost
 * @property {string} problem
 * @property {string} advice
 * @property {boolean} rewritable
 */

/** @typedef {{ startup?: boolean, waits_for_workers?: boolean, leak_bytes?: number, gpu_leak_bytes?: number }} Notes */

/**
 * @typedef {object} ProfileDocument
 * @property {"profile"} kind
 * @property {"live" | "judging" | "done"} state only when it is done are there findings, notes and functions' peaks
 * @property {string} program
 * @property {number} started_at
 * @property {number} wall_s
 * @property {number} paused_s
 * @property {number | null} exit_code
 * @property {string | null} signal
 * @property {string | null} origin
 * @property {string[]} unmeasured
 * @property {string[]} warnings
 * @property {string} scope
 * @property {number | null} startup_cpu_s
 * @property {Record<string, number>} metrics the number of each, by name
 * @property {Record<string, number[]>} groups
 * @property {SourceFile[]} files
 * @property {[name: string, file: number, line: number, kind: FunctionKind][]} functions
 * @property {{ function: Uint32Array, line: Uint32Array }} frames
 * @property {{ parent: Uint32Array, frame: Uint32Array }} stacks
 * @property {Process[]} processes
 * @property {Device[]} devices
 * @property {[file: string, line: number, notes: Notes][]} line_notes
 * @property {[file: string, line: number, name: string, bytes: number | null][]} function_peaks
 * @property {Finding[]} findings
 * @property {{ name: string, kind: string, bytes: number, file: string, line: number | null }[] | null} variables
 * @property {import("../trace/document.js").Analysis | null} trace of `heatline run --trace`
 * @property {import("../compare/document.js").Comparison} [comparison] with an earlier run
 */

/**
 * As `heatline.analysis.selection.Selection`.
 * @typedef {[file: string, name: string, line: number]} FrameName
 * @typedef {{ inverted: boolean, folded: boolean, by_line: boolean }} GraphOptions
 * @typedef {[node: string, pid: number, thread: number | null]} Lane
 * @typedef {object} Selection
 * @property {[number, number] | null} range
 * @property {Lane[]} lanes
 * @property {(GraphOptions & { path: FrameName[] }) | null} frame
 */

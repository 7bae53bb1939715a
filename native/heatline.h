/* The recorder's whole interface. cffi reads the declarations between the markers.
 *
 * Calls that take part in recording are made from Python, with the GIL held. No Python symbol is linked: the
 * interpreter is found at run time, so the library also loads where it cannot record. */
#pragma once

#include <stdint.h>

#ifdef _WIN32
#pragma clang attribute push(__attribute__((dllexport)), apply_to = function)
#else
#pragma GCC visibility push(default)
#endif
/* cffi: begin */

enum heatline_result {
    HEATLINE_OK,
    HEATLINE_ALREADY_RUNNING,
    HEATLINE_UNSUPPORTED_PYTHON,
    HEATLINE_MISSING_SYMBOL,
    HEATLINE_NO_JOURNAL,
    HEATLINE_NO_MEMORY,
    HEATLINE_SANDBOXED
};

/* Fields are only ever added at the end, and those past the caller's `size` count as 0. */
struct heatline_options {
    uint32_t size;
    uint32_t with_memory;
    uint32_t with_gpu;
    /* A seccomp filter may answer process_vm_readv by killing the process, so under one the recorder does not try
     * that call unless this says that a throwaway process survived it. */
    uint32_t sandbox_allows_copy;
    uint32_t cpu_interval_ms;           /* 0 leaves it to the recorder */
    uint32_t allocation_interval_bytes; /* a power of two, or 0 likewise */
    uint32_t is_child;                  /* of the program, and so perhaps one of many brief processes */
};

enum heatline_capability {
    HEATLINE_CAN_TIME_THREADS = 1,
    HEATLINE_CAN_READ_PROC_MEM = 2,
    HEATLINE_CAN_SEE_THREAD_STATE = 4,
    HEATLINE_CAN_SEE_SYSTEM_CALLS = 8
};

/* Record this process into a new journal in `folder`. `python` names a layout, such as "3.12" or "3.14t".
 * `description` is stored as it is, and CUPTI is looked for in the folders of packages that it names.
 * On failure nothing is left changed. */
int heatline_start(const char *folder, const char *python, const char *description,
                   const struct heatline_options *options);

/* Finish the journal and take the hooks out. `outcome` is stored as it is. Does nothing if not recording. */
void heatline_stop(const char *outcome);

/* A tuple of what `os.register_at_fork` takes as `before`, `after_in_parent` and `after_in_child`. Call it after a
 * start that succeeded. */
void *heatline_fork_callbacks(void);

/* A sentence for a `heatline_result`. */
const char *heatline_explain(int result);

/* The names of the layouts, then NULL. */
const char *heatline_layout_name(int index);

/* The `heatline_capability` bits that this machine allows. */
int heatline_capabilities(void);

/* Whether process_vm_readv works. Call it in a throwaway process, which it keeps from dumping core. */
int heatline_can_copy_memory(void);

/* cffi: end */
/* For `heatline.agent.probe.watching`: these are the interpreter's own functions. */
struct heatline_line_filter_api {
    void *(*frame_code)(void *frame);
    int (*frame_offset)(void *frame); /* NULL on 3.10 */
    int (*frame_line)(void *frame);
    void *(*call)(void *function, const char *format, ...);
    int (*is_true)(void *object);
    void (*release)(void *object_or_null);
};

/* `on_line(frame, previous_line)` returns whether it wants that place again. The caller keeps it alive. */
void heatline_line_filter_setup(const struct heatline_line_filter_api *functions, void *on_line);

/* A `Py_tracefunc`. */
int heatline_line_filter(void *unused, void *frame, int event, void *argument);

#ifdef _WIN32
#pragma clang attribute pop
#else
#pragma GCC visibility pop
#endif

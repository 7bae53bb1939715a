/* The seam between the recorder and CPython's private structures: one table for each version.
 *
 * The tables in `layouts/` are generated from each version's headers. Members are offsets in bytes unless they say
 * otherwise, and ABSENT where a version has no such field. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ABSENT (-1)

enum opcode_class {
    OPCODE_OTHER,
    OPCODE_C_CALL,   /* specialised for a callee written in C */
    OPCODE_ANY_CALL, /* the callee may be C or Python */
    OPCODE_SEND      /* resumes an inner generator or coroutine */
};

struct layout {
    const char *name;

    int object_size, object_type;
    int object_refcount;        /* in free-threaded builds, the owning thread's */
    int object_shared_refcount; /* free-threaded builds */
    int var_object_length;
    int type_dealloc, type_descr_set, type_as_async, async_send;
    int type_name, type_iternext, type_methods, type_getset;
    int builtin_method;
    int bytes_data;
    int string_length, string_state, string_ascii_data, string_compact_data;
    uint32_t string_kind_mask, string_compact_mask, string_ascii_mask;

    int thread_next, thread_number, thread_pthread, thread_tid;
    int thread_frame;
    int thread_status; /* where absent, the interpreter keeps one pointer to the state that has the GIL */
    uint32_t thread_active_mask;
    int cframe_frame; /* where present, `thread_frame` leads to a C frame, which has the frame */

    int frame_size; /* enough for all the fields below */
    int frame_code, frame_previous, frame_owner, frame_is_entry, frame_bytecode_copy;
    int frame_instruction; /* a pointer; where absent, `frame_last_index` counts code units */
    int frame_last_index;
    int frame_generator;                       /* where absent, a generator's frame lies inside it */
    int frame_object_frame;                    /* where absent, the frame object is the frame */
    int owner_generator, owner_first_internal; /* values of the `owner` field */
    uintptr_t reference_tag_mask;
    int call_cache_bytes; /* how far a caller's instruction has moved on while it runs a Python callee */

    int code_size;
    int code_name, code_file, code_first_line, code_line_table, code_first_traceable;
    int code_variables;    /* how many slots of a frame come before its value stack */
    int code_instructions; /* inline; where absent, `code_bytes` is a bytes object that has them */
    int code_bytes, code_copies, copies_entries;
    bool has_location_table; /* the format of 3.11 and later */

    int generator_frame; /* the frame is inline if `generator_state` is present, else this points to it */
    int generator_state, frame_state;
    int first_suspended_state, last_suspended_state;
    int frame_stack_pointer; /* to the top of the value stack; or, with `frame_stack_depth`, to its bottom */
    int frame_stack_depth, frame_locals;
    int awaited_slot; /* how many slots below the top of the value stack the awaited object is */

    int gc_collecting_to_garbage;                      /* the distance between those two fields */
    int gc_generations_to_garbage, gc_generation_size; /* absent where a function visits the collector's objects */

    bool may_tail_call;

    int code_executors;  /* the JIT's traces that start in a code object */
    int thread_executor; /* where absent, so are the rest */
    int executor_operations, executor_length, executor_memory, executor_memory_size, executor_first_stencil;
    int operation_size;

    uint8_t opcodes[256]; /* enum opcode_class */
};

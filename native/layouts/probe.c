/* generate.py compiles this against one CPython's headers, and reads the members of its `struct layout` from the
 * assembly. Nothing is run, so the compiler may be for any target, but it must optimise. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <stddef.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))

#include <internal/pycore_interp.h>
#if SINCE(14)
#include <internal/pycore_interpframe.h>
#include <internal/pycore_optimizer.h>
#endif
#if SINCE(11)
#include <internal/pycore_code.h>
#include <internal/pycore_frame.h>
typedef _PyInterpreterFrame Frame;
#else
#include <frameobject.h>
typedef PyFrameObject Frame;
#endif

#define VALUE(member, value) __asm__ volatile(".ascii \"MEMBER " #member " %c0\"" ::"i"((int)(value)))
#define FIELD(member, type, field) VALUE(member, offsetof(type, field))
#define NONE(member) __asm__ volatile(".ascii \"MEMBER " #member " ABSENT\"")

/* The 32 bits at `offset` in a structure whose only set bits are those of the initialiser. */
#define BITS(type, offset, ...)                                                                                        \
    ({                                                                                                                 \
        static const type example = {__VA_ARGS__};                                                                     \
        uint32_t bits;                                                                                                 \
        __builtin_memcpy(&bits, (const char *)&example + (offset), sizeof bits);                                       \
        bits;                                                                                                          \
    })

/* After a member that is no bit-field, as in free-threaded builds, MSVC puts the bit-fields in a word of their own. */
#define STRING_STATE (offsetof(PyASCIIObject, state) + sizeof((PyASCIIObject){0}.state) - sizeof(uint32_t))
#define STRING_MASK(member, field, ones) VALUE(member, BITS(PyASCIIObject, STRING_STATE, .state.field = ones))

void probe_objects(void) {
    VALUE(object_size, sizeof(PyObject));
    FIELD(object_type, PyObject, ob_type);
#ifdef Py_GIL_DISABLED
    FIELD(object_refcount, PyObject, ob_ref_local);
    FIELD(object_shared_refcount, PyObject, ob_ref_shared);
#else
    FIELD(object_refcount, PyObject, ob_refcnt);
    NONE(object_shared_refcount);
#endif
    FIELD(var_object_length, PyVarObject, ob_size);
    FIELD(type_dealloc, PyTypeObject, tp_dealloc);
    FIELD(type_descr_set, PyTypeObject, tp_descr_set);
    FIELD(type_as_async, PyTypeObject, tp_as_async);
    FIELD(async_send, PyAsyncMethods, am_send);
    FIELD(type_name, PyTypeObject, tp_name);
    FIELD(type_iternext, PyTypeObject, tp_iternext);
    FIELD(type_methods, PyTypeObject, tp_methods);
    FIELD(type_getset, PyTypeObject, tp_getset);
    FIELD(builtin_method, PyCFunctionObject, m_ml);
    FIELD(bytes_data, PyBytesObject, ob_sval);
    FIELD(string_length, PyASCIIObject, length);
    VALUE(string_state, STRING_STATE);
    VALUE(string_ascii_data, sizeof(PyASCIIObject));
    VALUE(string_compact_data, sizeof(PyCompactUnicodeObject));
    STRING_MASK(string_kind_mask, kind, 7);
    STRING_MASK(string_compact_mask, compact, 1);
    STRING_MASK(string_ascii_mask, ascii, 1);
    VALUE(gc_collecting_to_garbage,
          offsetof(struct _gc_runtime_state, garbage) - offsetof(struct _gc_runtime_state, collecting));
#if SINCE(12)
    NONE(gc_generations_to_garbage);
#else
    VALUE(gc_generations_to_garbage,
          offsetof(struct _gc_runtime_state, garbage) - offsetof(struct _gc_runtime_state, generations));
    VALUE(gc_generation_size, sizeof(struct gc_generation));
#endif
}

void probe_threads(void) {
    FIELD(thread_next, PyThreadState, next);
    FIELD(thread_number, PyThreadState, id);
    FIELD(thread_pthread, PyThreadState, thread_id);
#if SINCE(11)
    FIELD(thread_tid, PyThreadState, native_thread_id);
#elif defined(_WIN32)
    FIELD(thread_tid, PyThreadState, thread_id); /* there `threading.get_ident()` is the system's id */
#else
    NONE(thread_tid);
#endif
#if SINCE(12)
    FIELD(thread_status, PyThreadState, _status);
    VALUE(thread_active_mask, BITS(PyThreadState, offsetof(PyThreadState, _status), ._status.active = 1));
#else
    NONE(thread_status);
#endif
#if SINCE(13)
    FIELD(thread_frame, PyThreadState, current_frame);
    NONE(cframe_frame);
#elif SINCE(11)
    FIELD(thread_frame, PyThreadState, cframe);
    FIELD(cframe_frame, _PyCFrame, current_frame);
#else
    FIELD(thread_frame, PyThreadState, frame);
    NONE(cframe_frame);
#endif
}

void probe_frames(void) {
#if SINCE(13)
    FIELD(frame_code, Frame, f_executable);
    FIELD(frame_instruction, Frame, instr_ptr);
    VALUE(call_cache_bytes, 0);
#elif SINCE(11)
    FIELD(frame_code, Frame, f_code);
    FIELD(frame_instruction, Frame, prev_instr);
    VALUE(call_cache_bytes, sizeof(_PyCallCache));
#else
    FIELD(frame_code, Frame, f_code);
    NONE(frame_instruction);
    VALUE(call_cache_bytes, 0);
#endif
#if SINCE(11)
    FIELD(frame_size, Frame, localsplus);
    FIELD(frame_previous, Frame, previous);
    FIELD(frame_owner, Frame, owner);
    NONE(frame_last_index);
    NONE(frame_generator);
    FIELD(frame_object_frame, PyFrameObject, f_frame);
    VALUE(owner_generator, FRAME_OWNED_BY_GENERATOR);
    VALUE(owner_first_internal, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#else
    FIELD(frame_size, Frame, f_blockstack);
    FIELD(frame_previous, Frame, f_back);
    NONE(frame_owner);
    FIELD(frame_last_index, Frame, f_lasti);
    FIELD(frame_generator, Frame, f_gen);
    NONE(frame_object_frame);
#endif
#if PY_MINOR_VERSION == 11
    FIELD(frame_is_entry, Frame, is_entry);
#else
    NONE(frame_is_entry);
#endif
    VALUE(reference_tag_mask, SINCE(14) ? 3 : 0);
}

void probe_code(void) {
    FIELD(code_file, PyCodeObject, co_filename);
    FIELD(code_first_line, PyCodeObject, co_firstlineno);
    FIELD(code_line_table, PyCodeObject, co_linetable);
    VALUE(has_location_table, SINCE(11));
#if SINCE(11)
    FIELD(code_size, PyCodeObject, co_code_adaptive);
    FIELD(code_name, PyCodeObject, co_qualname);
    FIELD(code_variables, PyCodeObject, co_nlocalsplus);
    FIELD(code_first_traceable, PyCodeObject, _co_firsttraceable);
    FIELD(code_instructions, PyCodeObject, co_code_adaptive);
    NONE(code_bytes);
#else
    VALUE(code_size, sizeof(PyCodeObject));
    FIELD(code_name, PyCodeObject, co_name);
    NONE(code_variables);
    NONE(code_first_traceable);
    NONE(code_instructions);
    FIELD(code_bytes, PyCodeObject, co_code);
#endif
#if SINCE(14) && defined(Py_GIL_DISABLED)
    FIELD(frame_bytecode_copy, Frame, tlbc_index);
    FIELD(code_copies, PyCodeObject, co_tlbc);
    FIELD(copies_entries, _PyCodeArray, entries);
#else
    NONE(frame_bytecode_copy);
#endif
}

void probe_generators(void) {
#if SINCE(11)
    FIELD(generator_frame, PyGenObject, gi_iframe);
    FIELD(generator_state, PyGenObject, gi_frame_state);
#else
    FIELD(generator_frame, PyGenObject, gi_frame);
    NONE(generator_state);
    FIELD(frame_state, Frame, f_state);
#endif
    VALUE(first_suspended_state, FRAME_SUSPENDED);
    VALUE(last_suspended_state, FRAME_EXECUTING - 1);
#if SINCE(14)
    FIELD(frame_stack_pointer, Frame, stackpointer);
    NONE(frame_stack_depth);
#elif SINCE(11)
    NONE(frame_stack_pointer);
    FIELD(frame_stack_depth, Frame, stacktop);
    FIELD(frame_locals, Frame, localsplus);
#else
    FIELD(frame_stack_pointer, Frame, f_valuestack);
    FIELD(frame_stack_depth, Frame, f_stackdepth);
#endif
    VALUE(awaited_slot, SINCE(15) ? 2 : 1);
}

void probe_dispatch(void) {
    VALUE(may_tail_call, SINCE(14));
#if SINCE(13)
    FIELD(code_executors, PyCodeObject, co_executors);
#else
    NONE(code_executors);
#endif
#if SINCE(14)
    FIELD(thread_executor, PyThreadState, current_executor);
    FIELD(executor_operations, _PyExecutorObject, trace);
    FIELD(executor_length, _PyExecutorObject, code_size);
    FIELD(executor_memory, _PyExecutorObject, jit_code);
    FIELD(executor_memory_size, _PyExecutorObject, jit_size);
#if SINCE(15)
    FIELD(executor_first_stencil, _PyExecutorObject, jit_code);
#else
    FIELD(executor_first_stencil, _PyExecutorObject, jit_side_entry);
#endif
    VALUE(operation_size, sizeof(_PyUOpInstruction));
    _Static_assert(offsetof(_PyUOpInstruction, error_target) == 6 && offsetof(_PyUOpInstruction, operand0) == 8,
                   "cpython/jit.c has this structure");
#else
    NONE(thread_executor);
#endif
}

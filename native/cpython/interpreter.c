#include "cpython/interpreter.h"

#include "core/reader.h"

#define GC_SEARCH_BYTES 16384
#define FIELD_SEARCH_BYTES 32768

struct interpreter python;

static const struct layout layouts[] = {
#include "layouts/all.inc"
};

const struct layout *layout_at(int index) {
    return index >= 0 && (size_t)index < LENGTH(layouts) ? &layouts[index] : NULL;
}

static bool is_list(struct reader *reader, uintptr_t address) {
    return reader_word(reader, reader_word(reader, address) + python.layout.object_type) == python.list_type;
}

/* The collector's place in the interpreter's state differs between machines and patch releases. It is the first to
 * hold two lists side by side: `gc.garbage` and `gc.callbacks`. */
static const int *find_gc_flag(void) {
    static struct reader reader;
    reader_begin(&reader, READ_PROBED);
    uintptr_t start = (uintptr_t)python.state;
    for (uintptr_t garbage = start + 64; garbage < start + GC_SEARCH_BYTES; garbage += sizeof garbage) {
        if (!is_list(&reader, garbage) || !is_list(&reader, garbage + sizeof garbage)) continue;
        const int *flag = (const int *)(garbage - python.layout.gc_collecting_to_garbage);
        return *flag == 0 || *flag == 1 ? flag : NULL;
    }
    return NULL;
}

/* The getters would fault on a state that has been freed. So they are asked once, about words that hold their own
 * offsets, and from then on the fields are read through a reader. */
static bool find_offsets(void *(*thread_interpreter)(void *), void *(*next_interpreter)(void *)) {
    size_t *offsets = pages_new(FIELD_SEARCH_BYTES);
    if (!offsets) return false;
    for (size_t at = 0; at < FIELD_SEARCH_BYTES; at += sizeof *offsets) offsets[at / sizeof *offsets] = at;
    python.thread_interpreter = (size_t)thread_interpreter(offsets);
    python.interpreter_next = (size_t)next_interpreter(offsets);
    python.interpreter_threads = (size_t)python.first_thread_state(offsets);
    pages_free(offsets, FIELD_SEARCH_BYTES);
    return true;
}

static bool find_symbols(void) {
    void *(*main_state)(void), *(*thread_interpreter)(void *), *(*next_interpreter)(void *);
    const struct {
        void *place;
        const char *name, *older_name;
    } symbols[] = {
        {&python.code_type, "PyCode_Type", NULL},
        {&python.string_type, "PyUnicode_Type", NULL},
        {&python.bytes_type, "PyBytes_Type", NULL},
        {&python.list_type, "PyList_Type", NULL},
        {&python.builtin_type, "PyCFunction_Type", NULL},
        {&python.method_descriptor_type, "PyMethodDescr_Type", NULL},
        {&python.slot_wrapper_type, "PyWrapperDescr_Type", NULL},
        {&python.property_type, "PyProperty_Type", NULL},
        {&python.generator_type, "PyGen_Type", NULL},
        {&python.coroutine_type, "PyCoro_Type", NULL},
        {&python.async_generator_type, "PyAsyncGen_Type", NULL},
        {&python.async_step_type, "_PyAsyncGenASend_Type", NULL},
        {&main_state, "PyInterpreterState_Main", NULL},
        {&python.this_thread_state, "PyGILState_GetThisThreadState", NULL},
        {&python.first_thread_state, "PyInterpreterState_ThreadHead", NULL},
        {&python.newest_interpreter, "PyInterpreterState_Head", NULL},
        {&next_interpreter, "PyInterpreterState_Next", NULL},
        {&thread_interpreter, "PyThreadState_GetInterpreter", NULL},
        {&python.new_function, "PyCFunction_NewEx", NULL},
        {&python.build_value, "Py_BuildValue", NULL},
        {&python.is_finalizing, "Py_IsFinalizing", "_Py_IsFinalizing"},
        {&python.current_thread_state, "PyThreadState_GetUnchecked", "_PyThreadState_UncheckedGet"},
        {&python.add_pending_call, "Py_AddPendingCall", NULL},
        {&python.allocator_name, "_PyMem_GetCurrentAllocatorName", NULL},
        {&python.get_allocator, "PyMem_GetAllocator", NULL},
        {&python.set_allocator, "PyMem_SetAllocator", NULL},
        {&python.get_arena_allocator, "PyObject_GetArenaAllocator", NULL},
        {&python.set_arena_allocator, "PyObject_SetArenaAllocator", NULL},
        {&python.thread_ident, "PyThread_get_thread_ident", NULL},
        {&python.modules, "PyImport_GetModuleDict", NULL},
        {&python.interned_string, "PyUnicode_InternFromString", NULL},
        {&python.generic_attribute, "PyObject_GenericGetAttr", NULL},
        {&python.class_attribute, "_PyType_Lookup", NULL},
        {&python.get_item, "PyObject_GetItem", NULL},
        {&python.dictionary_keys, "PyDict_Keys", NULL},
        {&python.dictionary_values, "PyDict_Values", NULL},
        {&python.list_length, "PyList_Size", NULL},
        {&python.list_item, "PyList_GetItem", NULL},
        {&python.as_natural_number, "PyLong_AsUnsignedLongLong", NULL},
        {&python.call_without_arguments, "PyObject_CallNoArgs", NULL},
        {&python.capsule_pointer, "PyCapsule_GetPointer", NULL},
        {&python.is_subtype, "PyType_IsSubtype", NULL},
        {&python.tuple_item, "PyTuple_GetItem", NULL},
        {&python.get_buffer, "PyObject_GetBuffer", NULL},
        {&python.release_buffer, "PyBuffer_Release", NULL},
        {&python.clear_error, "PyErr_Clear", NULL},
        {&python.release, "Py_DecRef", NULL},
    };
    for (size_t index = 0; index < LENGTH(symbols); index++) {
        void *address = os_symbol(NULL, symbols[index].name);
        if (!address && symbols[index].older_name) address = os_symbol(NULL, symbols[index].older_name);
        if (!address) return false;
        memcpy(symbols[index].place, &address, sizeof address);
    }
    python.visit_objects = os_symbol(NULL, "PyUnstable_GC_VisitObjects");
    python.state = main_state();
    python.eval_loop = os_symbol_range("_PyEval_EvalFrameDefault");
    python.runtime = os_symbol_range("_PyRuntime");
    return python.eval_loop.start != 0 && find_offsets(thread_interpreter, next_interpreter);
}

enum heatline_result interpreter_find(const char *layout_name) {
    if (python.layout.name) return HEATLINE_OK;
    const struct layout *layout;
    for (int index = 0; (layout = layout_at(index)) && strcmp(layout->name, layout_name) != 0;) index++;
    if (!layout) return HEATLINE_UNSUPPORTED_PYTHON;
    if (!find_symbols()) return HEATLINE_MISSING_SYMBOL;
    python.layout = *layout;
    python.gc_collecting = find_gc_flag();
    return HEATLINE_OK;
}

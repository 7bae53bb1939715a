/* Names are noted when they are given, so that they survive a crash and no thread is too brief for it.
 *
 * Each `threading.Thread` calls `_thread.get_native_id` as it starts, and so does each `multiprocessing.Process` once
 * it is the current one. A later name is set through a property. Both are wrapped in C, where Python cannot see it. */
#include "cpu/names.h"

#include "cpu/lifecycle.h"
#include "cpython/interpreter.h"
#include "cpython/objects.h"
#include "cpython/slots.h"
#include "cpython/strings.h"
#include "stack/walk.h"

static struct slot_hook native_id_hook, property_hook;
static struct python_method native_id_method;

/* They are only compared, so no reference is held. */
static void *thread_name_property, *process_name_property;

/* Releases `name`. With an id of 0, it is the process's. */
static void note(os_id id, void *name) {
    if (name && session_enter()) {
        const struct thread *thread = id ? threads_find(id) : NULL;
        char text[NAME_BYTES] = {0};
        reader_begin(&shared_walk->reader, READ_PROBED);
        if (read_string(&shared_walk->reader, (uintptr_t)name, text, sizeof text)) {
            if (!id) memcpy(journal->name, text, sizeof text);
            if (thread && thread->record != SHARED_THREAD_RECORD)
                memcpy(THREADS[thread->record].name, text, sizeof text);
        }
        session_leave();
    }
    object_release(name);
}

static bool is_calling_thread(void *thread) { return object_number(thread, "_ident") == python.thread_ident(); }

static void note_if_calling(void *thread) {
    if (is_calling_thread(thread)) note(os_thread_id(), object_attribute(thread, "_name"));
}

static void note_started(void *thread) {
    os_id id = (os_id)object_number(thread, "_native_id");
    /* Under gevent a `Thread` may be a greenlet, which has the id of the thread that runs it. */
    if (id && (id != os_thread_id() || is_calling_thread(thread))) note(id, object_attribute(thread, "_name"));
}

static void note_process(void *module) {
    note(0, object_take_attribute(object_attribute(module, "_current_process"), "_name"));
}

static void find_name_property(void **property, void *module, const char *class_name) {
    void *class = object_attribute(module, class_name), *found = object_class_member(class, "name");
    if (found) STORE(*property, found); /* else the program may have put a subclass in its place */
    object_release(found);
    object_release(class);
}

/* Either module may have been imported since the last time. */
static void look_at_modules(void) {
    void *threading = object_module("threading"), *processes = object_module("multiprocessing.process");
    find_name_property(&thread_name_property, threading, "Thread");
    find_name_property(&process_name_property, processes, "BaseProcess");
    note_process(processes);
    object_release(processes);
    object_release(threading);
}

static void *note_then_get_native_id(void *module, void *unused) {
    if (LOAD(session.active)) {
        /* A thread's start is frequent, so it pays only for a look at the threads that are starting. */
        if (PEEK(thread_name_property) && !os_is_main_thread(os_thread_id()))
            object_each_key(object_take_attribute(object_module("threading"), "_limbo"), note_if_calling);
        else
            look_at_modules();
    }
    return ((const struct python_method *)native_id_hook.original)->call(module, unused);
}

static int set_then_note(void *property, void *object, void *value) {
    int status = ((int (*)(void *, void *, void *))property_hook.original)(property, object, value);
    if (status != 0) return status;
    if (property == PEEK(thread_name_property)) note_started(object);
    if (property == PEEK(process_name_property)) look_at_modules();
    return status;
}

static void hook_native_id(void) {
    /* The reference is kept, since the hook may be taken out without the GIL. */
    static void *function;
    if (native_id_hook.slot) return;
    object_release(function);
    function = object_take_attribute(object_module("_thread"), "get_native_id");
    if (!function || word_at(function, python.layout.object_type) != python.builtin_type) return;
    const struct python_method *method = (const void *)word_at(function, python.layout.builtin_method);
    if (method->flags != METH_NOARGS) return;
    native_id_method = *method;
    native_id_method.call = note_then_get_native_id;
    slot_hook(&native_id_hook, (uintptr_t)function + python.layout.builtin_method, &native_id_method);
}

void names_hook(void) {
    hook_native_id();
    slot_hook(&property_hook, python.property_type + python.layout.type_descr_set, set_then_note);
    look_at_modules();
    object_each_value(object_take_attribute(object_module("threading"), "_active"), note_started);
}

void names_unhook(void) {
    slot_unhook(&native_id_hook);
    slot_unhook(&property_hook);
}

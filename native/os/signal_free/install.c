#include "core/session.h"
#include "cpu/greenlets.h"
#include "cpu/watcher.h"
#include "os/posix/hooks/hooks.h"
#include "os/signal_free/allocators.h"
#include "os/signal_free/system.h"
#include "os/signal_free/wrappers.h"
#include "stack/folders.h"

enum { EXEC_BUILTIN, EXEC_DYNAMIC };

static void *exec_builtin(CALL_PARAMETERS), *exec_dynamic(CALL_PARAMETERS);

static struct wrapper import_wrappers[] = {
    [EXEC_BUILTIN] = {"_imp", NULL, "exec_builtin", .call = exec_builtin},
    [EXEC_DYNAMIC] = {"_imp", NULL, "exec_dynamic", .call = exec_dynamic},
    {0},
};

static struct wrapper *const lists[] = {import_wrappers, thread_wrappers, process_wrappers};

#define FOR_EACH_WRAPPER(wrapper)                                                                                      \
    for (size_t list = 0; list < LENGTH(lists); list++)                                                                \
        for (struct wrapper *wrapper = lists[list]; wrapper->name; wrapper++)

void os_hooks_refresh(void) {
    os_each_library(loaded_add);
    watcher_look_for_threads(); /* a library's initialiser may have started some */
}

static void hook_what_is_imported(void) {
    os_hooks_refresh();
    FOR_EACH_WRAPPER(wrapper) wrapper_install(wrapper);
    if (session.with_memory) numpy_allocator_hook();
}

static void *import_then_hook(int which, struct call call) {
    void *result = wrapper_call_original(&import_wrappers[which], call);
    if (!result || !LOAD(session.active)) return result;
    hook_what_is_imported();
    greenlets_hook();
    return result;
}

static void *exec_builtin(CALL_PARAMETERS) { return import_then_hook(EXEC_BUILTIN, THIS_CALL); }
static void *exec_dynamic(CALL_PARAMETERS) { return import_then_hook(EXEC_DYNAMIC, THIS_CALL); }

void os_hooks_install(bool with_memory, bool with_gpu) {
    (void)with_gpu;
    fork_register_handlers();
    programs_prepare();
    folders_forget();
    if (with_memory) raw_allocator_hook();
    hook_what_is_imported();
}

void os_hooks_remove(void) {
    FOR_EACH_WRAPPER(wrapper) slot_unhook(&wrapper->slot);
    allocators_unhook();
}

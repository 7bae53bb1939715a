/* Extension modules letting go of the GIL, and taking it again. */
#include "memory/pool_calls.h"
#include "os/hooks/hook.h"

static void *(*save_thread)(void);
static void (*restore_thread)(void *state);

static void *hook_PyEval_SaveThread(void) {
    pool_calls_begin(CALLER);
    return save_thread();
}

static void hook_PyEval_RestoreThread(void *state) {
    pool_calls_end(CALLER);
    restore_thread(state);
}

const struct hook *gil_hooks(void) {
    static const struct hook hooks[] = {HOOK(PyEval_SaveThread), HOOK(PyEval_RestoreThread), {0}};
    const struct symbol symbols[] = {{&save_thread, hooks[0].name}, {&restore_thread, hooks[1].name}, {0}};
    return libraries_bind(NULL, symbols) ? &hooks[2] : hooks;
}

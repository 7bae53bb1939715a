#include "core/libraries.h"
#include "cpython/interpreter.h"
#include "os/posix/hooks/hooks.h"

bool loaded_add(struct range text, const char *path, bool is_runtime) {
    if (!text.end || libraries_find(text.start)) return false;
    if (range_holds(text, python.eval_loop.start)) return libraries_add(text, LIBRARY_INTERPRETER, path);
    bool is_own = range_holds(text, (uintptr_t)libraries_find);
    return libraries_add(text, is_runtime || is_own ? LIBRARY_RUNTIME : LIBRARY_OTHER, path);
}

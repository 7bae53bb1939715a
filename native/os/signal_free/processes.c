/* Child processes, the ends of this one that run no exit handler, and changes of its working folder. */
#include <sys/wait.h>

#include "cpu/lifecycle.h"
#include "cpu/usage.h"
#include "cpython/objects.h"
#include "cpython/strings.h"
#include "memory/reconcile.h"
#include "os/posix/hooks/hooks.h"
#include "os/signal_free/wrappers.h"
#include "stack/folders.h"
#include "stack/walk.h"

enum { CHDIR, FCHDIR, EXIT, EXECV, EXECVE, FORK_EXEC, SPAWN, SPAWNP, SYSTEM, WAIT, WAITPID, WAIT3, WAIT4 };

static void *call_original(int which, struct call call) {
    return wrapper_call_original(&process_wrappers[which], call);
}

static void *argument_of(int which, struct call call, size_t index) {
    return wrapper_argument(&process_wrappers[which], call, index);
}

/* Of `str` or `bytes`. Asking a path object would run the program's code, so that gives "". */
static void read_path(void *object, char *path) {
    *path = 0;
    if (!object || !session_enter()) return;
    reader_begin(&shared_walk->reader, READ_PROBED);
    if (word_at(object, python.layout.object_type) == python.bytes_type)
        strncat(path, (const char *)object + python.layout.bytes_data, OS_LONGEST_PATH - 1);
    else if (!read_string(&shared_walk->reader, (uintptr_t)object, path, OS_LONGEST_PATH))
        *path = 0;
    session_leave();
}

static void *change_folder(int which, struct call call) {
    void *result = call_original(which, call);
    if (result) folders_note_change();
    return result;
}

/* The workers of multiprocessing end this way. */
static void *exit_at_once(int which, struct call call) {
    reconcile_before_exit();
    lifecycle_before_exit();
    return call_original(which, call);
}

static void *execute(int which, struct call call) {
    char path[OS_LONGEST_PATH];
    read_path(argument_of(which, call, 0), path);
    programs_before_exec(*path ? path : "?");
    return call_original(which, call);
}

static void *spawn(int which, struct call call) {
    void *child = call_original(which, call);
    if (!child) return NULL;
    char path[OS_LONGEST_PATH];
    /* `fork_exec` has a tuple of the places to try, whose last parts are all the same. */
    read_path(which == FORK_EXEC ? object_item_of_tuple(argument_of(which, call, 1), 0) : argument_of(which, call, 0),
              path);
    programs_note_start((os_id)object_as_number(child), path);
    return child;
}

static void *run_shell(int which, struct call call) {
    programs_note_start(0, "sh");
    void *status = call_original(which, call);
    if (status) usage_note_child(0, "sh", CPU_NOT_TOLD, 0);
    return status;
}

static void *wait_for_child(int which, struct call call) {
    void *result = call_original(which, call);
    os_id child = (os_id)object_as_number(object_item_of_tuple(result, 0));
    int status = (int)object_as_number(object_item_of_tuple(result, 1));
    if (child > 0 && (WIFEXITED(status) || WIFSIGNALED(status))) programs_note_end(child, CPU_NOT_TOLD, 0);
    return result;
}

#define EACH_WRAPPER(WRAP)                                                                                             \
    WRAP(CHDIR, "posix", chdir, change_folder)                                                                         \
    WRAP(FCHDIR, "posix", fchdir, change_folder)                                                                       \
    WRAP(EXIT, "posix", _exit, exit_at_once)                                                                           \
    WRAP(EXECV, "posix", execv, execute)                                                                               \
    WRAP(EXECVE, "posix", execve, execute)                                                                             \
    WRAP(FORK_EXEC, "_posixsubprocess", fork_exec, spawn)                                                              \
    WRAP(SPAWN, "posix", posix_spawn, spawn)                                                                           \
    WRAP(SPAWNP, "posix", posix_spawnp, spawn)                                                                         \
    WRAP(SYSTEM, "posix", system, run_shell)                                                                           \
    WRAP(WAIT, "posix", wait, wait_for_child)                                                                          \
    WRAP(WAITPID, "posix", waitpid, wait_for_child)                                                                    \
    WRAP(WAIT3, "posix", wait3, wait_for_child)                                                                        \
    WRAP(WAIT4, "posix", wait4, wait_for_child)

#define DEFINE(which, module, name, how)                                                                               \
    static void *wrap_##name(CALL_PARAMETERS) { return how(which, THIS_CALL); }
#define LIST(which, module, name, how) [which] = {module, NULL, #name, .call = wrap_##name},

EACH_WRAPPER(DEFINE)

struct wrapper process_wrappers[] = {EACH_WRAPPER(LIST){0}};

#include "os/hooks/threads.h"

#include <stdlib.h>
#include <string.h>

#include "core/libraries.h"
#include "cpu/handover.h"
#include "cpu/lifecycle.h"

struct launch *launch_new(void *run, void *argument, uintptr_t caller, const char *profiler_file) {
    struct launch *launch = malloc(sizeof *launch);
    if (!launch) return NULL;
    const struct library *starter = libraries_find(caller);
    enum thread_role role = starter && starter->kind == LIBRARY_INTERPRETER ? ROLE_PYTHON : ROLE_LIBRARY;
    uint64_t start = role == ROLE_PYTHON ? handover_start_thread() : 0;
    *launch = (struct launch){run, argument, role, starter && strstr(starter->path, profiler_file), start};
    return launch;
}

struct launch launch_begin(struct launch *block) {
    struct launch launch = *block;
    free(block);
    os_notice_own_exit();
    lifecycle_begin_own(launch.role, launch.is_profiler_thread);
    handover_begin_thread(launch.start);
    return launch;
}

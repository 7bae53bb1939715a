#include <signal.h>
#include <string.h>

#include "cpu/lifecycle.h"
#include "cpu/usage.h"
#include "os/posix/hooks/hooks.h"

#define PROGRAM_SLOTS 1024

/* Which program each child has become. The child writes this just before its exec, where it may share its parent's
 * memory and must take no lock. The pages are shared, so that it works after a real fork too. */
static struct program {
    os_id pid;
    char name[60];
} * programs;

void programs_prepare(void) {
    if (!programs) STORE(programs, os_shared_pages_new(PROGRAM_SLOTS * sizeof *programs));
}

static struct program program_at(os_id pid, const char *path) {
    struct program program = {.pid = pid};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t at = 0; name[at] && at < sizeof program.name - 1; at++) program.name[at] = name[at];
    return program;
}

static void remember(struct program program) {
    if (LOAD(programs)) programs[program.pid % PROGRAM_SLOTS] = program;
}

/* The kernel throws away the CPU time of a child whose parent has said that it will not wait. Children inherit that. */
static bool ignores_children(void) {
    struct sigaction action;
    return !sigaction(SIGCHLD, NULL, &action) && (action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT);
}

void programs_before_exec(const char *path) {
    if (!path) return;
    struct program program = program_at(os_process_id(), path);
    remember(program);
    if (ignores_children()) usage_tell(os_parent_process_id(), PROBLEM_DISCARDED_CHILDREN);
    lifecycle_before_exec(program.name);
}

void programs_note_start(os_id child, const char *path) {
    if (child) remember(program_at(child, path));
    if (ignores_children()) usage_tell(os_process_id(), PROBLEM_DISCARDED_CHILDREN);
}

void programs_note_end(os_id child, int64_t cpu_ns, uint32_t peak_kb) {
    struct program program = LOAD(programs) ? programs[child % PROGRAM_SLOTS] : (struct program){0};
    usage_note_child(child, program.pid == child ? program.name : "", cpu_ns, peak_kb);
}

/* Child processes, and the ends of this one that run no exit handler. A child that cannot be recorded is still known
 * by the program that it ran, by the line that waited for it, and by the CPU time that the wait tells. */
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "cpu/lifecycle.h"
#include "cpu/usage.h"
#include "gpu/tracer.h"
#include "memory/reconcile.h"
#include "os/linux/hooks/hooks.h"

#define PROGRAM_SLOTS 1024

/* Which program each child has become. The child writes this just before its exec, where it may share its parent's
 * memory and must take no lock. The pages are shared, so that it works after a real fork too. */
static struct program {
    os_id pid;
    char name[60];
} * programs;

static bool has_gpu;

void children_prepare(bool with_gpu) {
    if (!programs) STORE(programs, os_shared_pages_new(PROGRAM_SLOTS * sizeof *programs));
    STORE(has_gpu, with_gpu);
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

static void note_if_discarded(void) {
    if (ignores_children()) usage_tell(os_process_id(), PROBLEM_DISCARDED_CHILDREN);
}

static void before_exec(const char *path) {
    if (!path) return;
    struct program program = program_at(os_process_id(), path);
    remember(program);
    if (ignores_children()) usage_tell(os_parent_process_id(), PROBLEM_DISCARDED_CHILDREN);
    lifecycle_before_exec(program.name);
}

static int hook_execv(const char *path, char *const arguments[]) {
    before_exec(path);
    return execv(path, arguments);
}

static int hook_execve(const char *path, char *const arguments[], char *const environment[]) {
    before_exec(path);
    return execve(path, arguments, environment);
}

#define DEFINE_SPAWN_HOOK(name)                                                                                        \
    static int hook_##name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,                    \
                           const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) {  \
        int error = name(pid, path, actions, attributes, arguments, environment);                                      \
        if (!error && pid) remember(program_at(*pid, path));                                                           \
        if (!error) note_if_discarded();                                                                               \
        return error;                                                                                                  \
    }

DEFINE_SPAWN_HOOK(posix_spawn)
DEFINE_SPAWN_HOOK(posix_spawnp)

static void note_end_of(os_id child, int64_t cpu_ns, uint32_t peak_kb) {
    struct program program = LOAD(programs) ? programs[child % PROGRAM_SLOTS] : (struct program){0};
    usage_note_child(child, program.pid == child ? program.name : "", cpu_ns, peak_kb);
}

/* libc makes the same system call for all four of the following, and only `wait4` tells everything. */
static pid_t hook_wait4(pid_t wanted, int *status, int options, struct rusage *usage) {
    int own_status;
    struct rusage own_usage;
    if (!status) status = &own_status;
    if (!usage) usage = &own_usage;
    pid_t child = wait4(wanted, status, options, usage);
    if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
        note_end_of(child, cpu_ns_in(usage), (uint32_t)usage->ru_maxrss);
    return child;
}

/* A function is hooked only if the recorder calls it by name somewhere, which is how got.c learns its address. */
static pid_t hook_wait3(int *status, int options, struct rusage *usage) {
    return PEEK(session.active) ? hook_wait4(-1, status, options, usage) : wait3(status, options, usage);
}

static pid_t hook_waitpid(pid_t wanted, int *status, int options) {
    return PEEK(session.active) ? hook_wait4(wanted, status, options, NULL) : waitpid(wanted, status, options);
}

static pid_t hook_wait(int *status) { return PEEK(session.active) ? hook_wait4(-1, status, 0, NULL) : wait(status); }

static int hook_waitid(idtype_t kind, id_t wanted, siginfo_t *news, int options) {
    int error = waitid(kind, wanted, news, options);
    if (error || !news || news->si_pid <= 0 || options & WNOWAIT) return error;
    if (news->si_code == CLD_EXITED || news->si_code == CLD_KILLED || news->si_code == CLD_DUMPED)
        note_end_of(news->si_pid, CPU_NOT_TOLD, 0);
    return 0;
}

static int hook_system(const char *command) {
    note_if_discarded();
    int status = system(command);
    usage_note_child(0, "sh", CPU_NOT_TOLD, 0);
    return status;
}

/* The workers of multiprocessing end this way. CUPTI would take their last records with it. */
static void hook__exit(int status) {
    if (LOAD(has_gpu)) tracer_release();
    reconcile_before_exit();
    lifecycle_before_exit();
    _exit(status);
}

const struct hook child_hooks[] = {
    HOOK(execv),   HOOK(execve), HOOK(posix_spawn), HOOK(posix_spawnp), HOOK(wait4), HOOK(wait3),
    HOOK(waitpid), HOOK(wait),   HOOK(waitid),      HOOK(system),       HOOK(_exit), {0},
};

/* Child processes, and the ends of this one that run no exit handler. */
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "cpu/lifecycle.h"
#include "cpu/usage.h"
#include "gpu/tracer.h"
#include "memory/reconcile.h"
#include "os/linux/hooks/hooks.h"

static bool has_gpu;

void children_prepare(bool with_gpu) {
    programs_prepare();
    STORE(has_gpu, with_gpu);
}

static int hook_execv(const char *path, char *const arguments[]) {
    programs_before_exec(path);
    return execv(path, arguments);
}

static int hook_execve(const char *path, char *const arguments[], char *const environment[]) {
    programs_before_exec(path);
    return execve(path, arguments, environment);
}

#define DEFINE_SPAWN_HOOK(name)                                                                                        \
    static int hook_##name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,                    \
                           const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) {  \
        int error = name(pid, path, actions, attributes, arguments, environment);                                      \
        if (!error) programs_note_start(pid ? *pid : 0, path);                                                         \
        return error;                                                                                                  \
    }

DEFINE_SPAWN_HOOK(posix_spawn)
DEFINE_SPAWN_HOOK(posix_spawnp)

/* libc makes the same system call for all four of the following, and only `wait4` tells everything. */
static pid_t hook_wait4(pid_t wanted, int *status, int options, struct rusage *usage) {
    int own_status;
    struct rusage own_usage;
    if (!status) status = &own_status;
    if (!usage) usage = &own_usage;
    pid_t child = wait4(wanted, status, options, usage);
    if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
        programs_note_end(child, cpu_ns_in(usage), (uint32_t)usage->ru_maxrss);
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
        programs_note_end(news->si_pid, CPU_NOT_TOLD, 0);
    return 0;
}

static int hook_system(const char *command) {
    programs_note_start(0, "sh");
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

/* The throwaway process of gpu/trial.h. Its standard input is a file in the run folder that holds a `struct trial`. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "gpu/trial.h"
#include "os/linux/linux.h"

#ifndef TRIAL_PATIENCE_S /* a test builds with less */
#define TRIAL_PATIENCE_S 30
#endif
#define TRIAL_PROCESS_NAME "heatline-trial" /* by which record/process/monitor.py leaves it out */
#define STACK_BYTES (256 << 10)

static const char *run_folder, *recorder;
static struct trial *trial;
static char loader[PATH_MAX], name[32];

static bool trial_read(struct trial *out) { return pread(STDIN_FILENO, out, sizeof *out, 0) == sizeof *out; }

static bool trial_write(const struct trial *in) { return pwrite(STDIN_FILENO, in, sizeof *in, 0) == sizeof *in; }

static uint64_t mix_in_file(uint64_t hash, const char *path) {
    struct stat file = {0};
    stat(path, &file);
    for (; *path; path++) hash = mix(hash ^ (uint8_t)*path);
    return mix(mix(hash ^ (uint64_t)file.st_size) ^ (uint64_t)file.st_mtime);
}

/* An empty file in the user's cache stands for a pair that has passed. One that failed is tried again in each run. */
static bool find_pass_mark(char *path) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && *cache == '/';
    if (!has_cache && !(home && *home == '/')) return false;
    const char *below = has_cache ? "" : "/.cache";
    return snprintf(path, PATH_MAX, "%s%s/heatline/%s", has_cache ? cache : home, below, name) < PATH_MAX;
}

static void make_pass_mark(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0) close(file);
}

static void fail(enum gpu_status status, uint32_t detail) {
    trial->status = status;
    trial->detail = detail;
    *trial->text = 0;
}

/* The program's thread cannot take a signal until the supervisor has ended. A terminal's Ctrl-C comes to both. */
static bool program_is_told_to_stop(void) {
    uint64_t stopping = 1 << (SIGINT - 1) | 1 << (SIGTERM - 1) | 1 << (SIGHUP - 1) | 1 << (SIGQUIT - 1);
    return (procfs_pending_signals(session.pid) | procfs_pending_signals(getpid())) & stopping;
}

/* The loader can run the recorder's library as a program, which begins at `trial_main`. */
static void run_trial(void) {
    pid_t child;
    int ending;
    char *arguments[] = {loader, (char *)recorder, NULL};
    if (!trial_write(trial) || posix_spawn(&child, loader, NULL, NULL, arguments, environ) != 0)
        return fail(GPU_TRIAL_NOT_RUN, 0);
    for (int64_t deadline = os_now_ns() + TRIAL_PATIENCE_S * SECONDS; waitpid(child, &ending, WNOHANG) != child;
         os_nap()) {
        bool is_late = os_now_ns() > deadline;
        if (!is_late && !program_is_told_to_stop()) continue;
        kill(child, SIGKILL); /* without waiting, since a process that is stuck in a driver may never end */
        return fail(is_late ? GPU_TRIAL_HUNG : GPU_TRIAL_UNFINISHED, TRIAL_PATIENCE_S);
    }
    if (!trial_read(trial) || !trial->has_started) return fail(GPU_TRIAL_NOT_RUN, 0);
    if (ending || !trial->status) fail(GPU_TRIAL_CRASHED, WIFSIGNALED(ending) ? WTERMSIG(ending) : 0);
}

/* A run's processes take turns at one file, so that only the first of them tries. One that has dropped its
 * privileges cannot open that, and tries by itself. */
static bool open_files(void) {
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++) close(file);
    syscall(SYS_close_range, 0U, ~0U, 0);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", run_folder, name);
    return (open(path, O_RDWR | O_CREAT, 0600) == STDIN_FILENO || memfd_create(name, 0) == STDIN_FILENO) &&
           open("/dev/null", O_WRONLY) == STDOUT_FILENO && dup(STDOUT_FILENO) == STDERR_FILENO;
}

static void take_turn(void) {
    for (; flock(STDIN_FILENO, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; os_nap())
        if (program_is_told_to_stop()) return fail(GPU_TRIAL_UNFINISHED, 0);
    struct trial earlier;
    if (trial_read(&earlier) && earlier.status) {
        *trial = earlier;
    } else {
        run_trial();
        if (trial->status != GPU_TRIAL_UNFINISHED) trial_write(trial);
    }
    flock(STDIN_FILENO, LOCK_UN); /* a trial that could not be killed still has the file */
}

/* It shares the program's memory while the calling thread sleeps, but has its own descriptors and signal handlers. */
static int supervise(void *unused) {
    (void)unused;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_NAME, TRIAL_PROCESS_NAME, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    if (open_files()) take_turn();
    return 0;
}

/* A child that has run another program always sends SIGCHLD and can be taken by any `wait`. This one does neither, so
 * it stands between the program and the trial. */
static void run_supervisor(void) {
    char *stack = pages_new(STACK_BYTES);
    pid_t child = stack ? clone(supervise, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, NULL) : -1;
    if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, NULL, __WCLONE));
    pages_free(stack, STACK_BYTES);
    if (!trial->status) fail(GPU_TRIAL_NOT_RUN, 0);
}

bool os_trial_has_passed(struct trial *pair) {
    loaded_absolute_path(DRIVER_FILE, pair->driver);
    snprintf(name, sizeof name, "gpu-trial-%016lx", mix_in_file(mix_in_file(0, pair->driver), pair->cupti));
    char mark[PATH_MAX];
    return find_pass_mark(mark) && access(mark, F_OK) == 0;
}

void os_trial_run(struct trial *its_trial, const char *its_run_folder) {
    trial = its_trial;
    run_folder = its_run_folder;
    Dl_info own = {0};
    dladdr(os_trial_run, &own);
    recorder = own.dli_fname;
    loaded_path_with("/ld-linux", loader);
    run_supervisor();
    char mark[PATH_MAX];
    if (trial->status == GPU_TRACED && find_pass_mark(mark)) make_pass_mark(mark);
}

__attribute__((used)) static _Noreturn void run_as_program(void) {
    static struct trial given;
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}); /* unlike 0, this also keeps a crash from the system's reporter */
    setenv("CUDA_CACHE_DISABLE", "1", true);        /* or the driver would store the kernel in the user's home */
    if (!trial_read(&given)) exit(EXIT_FAILURE);
    given.has_started = true;
    if (!trial_write(&given)) exit(EXIT_FAILURE);
    struct outcome outcome = trial_perform(&given);
    given.status = outcome.status;
    given.detail = outcome.detail;
    snprintf(given.text, sizeof given.text, "%s", outcome.text ? outcome.text : "");
    /* Not _exit: a crash in CUPTI's exit handlers would be the program's too. */
    exit(trial_write(&given) ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* The library's entry point. The loader has started libc. The frame is marked as the outermost, because CUPTI unwinds
 * the stack as it loads. */
#if defined(__x86_64__)
#define ENTRY_BODY ".cfi_undefined rip\n endbr64\n xor %ebp, %ebp\n and $-16, %rsp\n call run_as_program\n"
#else
#define ENTRY_BODY ".cfi_undefined x30\n hint 34\n mov x29, 0\n bl run_as_program\n"
#endif
__asm__(".pushsection .text\n .p2align 4\n .globl trial_main\n .hidden trial_main\n"
        "trial_main:\n .cfi_startproc\n" ENTRY_BODY ".cfi_endproc\n .popsection\n");

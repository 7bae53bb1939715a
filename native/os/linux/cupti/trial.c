/* The throwaway process of gpu/trial_process.h. The file that they share is its standard input. */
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

#include "gpu/trial_process.h"
#include "os/linux/linux.h"

#define TRIAL_PROCESS_NAME "heatline-trial" /* by which record/process/monitor.py leaves it out */
#define STACK_BYTES (256 << 10)

static const char *run_folder, *recorder;
static struct trial *trial;
static char loader[PATH_MAX], name[TRIAL_NAME_BYTES];
static pid_t trial_pid;

static bool trial_read(struct trial *out) { return pread(STDIN_FILENO, out, sizeof *out, 0) == sizeof *out; }

static bool trial_write(const struct trial *in) { return pwrite(STDIN_FILENO, in, sizeof *in, 0) == sizeof *in; }

static uint64_t stamp_of(const char *path) {
    struct stat file = {0};
    stat(path, &file);
    return mix(mix((uint64_t)file.st_size) ^ (uint64_t)file.st_mtime);
}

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

/* The program's thread cannot take a signal until the supervisor has ended. A terminal's Ctrl-C comes to both. */
static bool program_is_told_to_stop(void) {
    uint64_t stopping = 1 << (SIGINT - 1) | 1 << (SIGTERM - 1) | 1 << (SIGHUP - 1) | 1 << (SIGQUIT - 1);
    return (procfs_pending_signals(session.pid) | procfs_pending_signals(getpid())) & stopping;
}

/* The loader can run the recorder's library as a program, which begins at `trial_main`. */
static bool start(void) {
    char *arguments[] = {loader, (char *)recorder, NULL};
    return posix_spawn(&trial_pid, loader, NULL, NULL, arguments, environ) == 0;
}

static enum trial_ending poll_trial(uint32_t *cause) {
    int ending;
    if (waitpid(trial_pid, &ending, WNOHANG) != trial_pid) return TRIAL_IS_RUNNING;
    *cause = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
    return ending ? TRIAL_DIED : TRIAL_EXITED;
}

static void kill_trial(void) { kill(trial_pid, SIGKILL); }

static bool take_file(void) { return flock(STDIN_FILENO, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

static void release_file(void) { flock(STDIN_FILENO, LOCK_UN); }

static const struct trial_process process = {trial_read, trial_write, take_file,  release_file,
                                             start,      poll_trial,  kill_trial, program_is_told_to_stop};

/* A process that has dropped its privileges cannot open the run's file, and tries by itself. */
static bool open_files(void) {
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++) close(file);
    syscall(SYS_close_range, 0U, ~0U, 0);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", run_folder, name);
    return (open(path, O_RDWR | O_CREAT, 0600) == STDIN_FILENO || memfd_create(name, 0) == STDIN_FILENO) &&
           open("/dev/null", O_WRONLY) == STDOUT_FILENO && dup(STDOUT_FILENO) == STDERR_FILENO;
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
    if (open_files()) trial_supervise(&process, trial);
    return 0;
}

/* A child that has run another program always sends SIGCHLD and can be taken by any `wait`. This one does neither, so
 * it stands between the program and the trial. */
static void run_supervisor(void) {
    char *stack = pages_new(STACK_BYTES);
    pid_t child = stack ? clone(supervise, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, NULL) : -1;
    if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, NULL, __WCLONE));
    pages_free(stack, STACK_BYTES);
    if (!trial->status) trial->status = GPU_TRIAL_NOT_RUN;
}

bool os_trial_has_passed(struct trial *pair) {
    loaded_absolute_path(DRIVER_FILE, pair->driver);
    trial_name(pair, stamp_of, name);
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
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}); /* unlike 0, this also keeps a crash from the system's reporter */
    setenv("CUDA_CACHE_DISABLE", "1", true);        /* or the driver would store the kernel in the user's home */
    trial_serve(&process);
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

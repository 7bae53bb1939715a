/* Samples come as a signal from a timer on each thread's CPU clock. The program must never receive one of those.
 *
 * The recorder's handler stays in place. What the program sets for the signal is remembered, shown back to it, and
 * called for signals that come from elsewhere. A thread that blocks the signal has its timer stopped, since it could
 * otherwise see the signal as pending or take it with sigwait. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#include "core/libraries.h"
#include "cpu/attribution.h"
#include "cpu/lifecycle.h"
#include "cpython/interpreter.h"
#include "memory/touches.h"
#include "os/linux/hooks/hooks.h"

/* It is ignored by default, so one that arrives after an exec or a stop does no harm; and programs seldom use it. */
#define SAMPLE_SIGNAL SIGURG

static struct sigaction program_action;
static bool taken;
static char timer_mark; /* its address tells these timers' signals from any other */

int os_timer_new(os_id thread) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event.sigev_value.sival_ptr = &timer_mark;
    event._sigev_un._tid = thread;
    int timer;
    return syscall(SYS_timer_create, thread_clock(thread, CLOCK_EXACT), &event, &timer) ? -1 : timer;
}

bool os_timer_set(int timer, int64_t first_ns, int64_t every_ns) {
    struct itimerspec times = {.it_interval = timespec_of(every_ns), .it_value = timespec_of(first_ns)};
    return syscall(SYS_timer_settime, timer, 0, &times, NULL) == 0;
}

bool os_timer_free(int timer) { return syscall(SYS_timer_delete, timer) == 0; }

#if defined(__x86_64__)
const struct instruction os_system_call_instruction = {2, {0x0f, 0x05}};
#define REGISTERS(machine) machine.gregs[REG_RIP], machine.gregs[REG_RSP], 0
/* The processor sets its resume flag for an instruction that faulted, and a tick in the kernel is delivered there. */
#define HAS_FAULTED(machine) (machine.gregs[REG_EFL] >> 16 & 1)
#else
const struct instruction os_system_call_instruction = {4, {0x01, 0x00, 0x00, 0xd4}}; /* svc 0 */
#define REGISTERS(machine) machine.pc, machine.sp, machine.regs[30]
#define HAS_FAULTED(machine) false
#endif

static void sample_own_thread(const ucontext_t *context) {
    struct thread *thread = own_thread();
    if (!thread || !cpu_wants_sample(thread)) return;
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    struct interruption interruption = {REGISTERS(context->uc_mcontext),
                                        own_thread_state(),
                                        os_cpu_times(thread->id),
                                        usage.ru_minflt + usage.ru_majflt,
                                        usage.ru_nvcsw,
                                        HAS_FAULTED(context->uc_mcontext),
                                        false};
    touches_take_sample(thread, &interruption);
}

static void handle(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    bool was_sample = info->si_code == SI_TIMER && info->si_value.sival_ptr == &timer_mark;
    if (was_sample && session_enter()) {
        sample_own_thread(context);
        session_leave();
    }
    errno = saved_errno;
    struct sigaction action = program_action;
    if (was_sample || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
    if (action.sa_flags & SA_RESETHAND) program_action.sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

/* The program's alternate stack may be too small for a sample. So it is used only by a runtime that handles this
 * signal there itself, as Go does, whose ordinary stacks are smaller still. Python asks for it for every handler. */
static int flags_of_program(void) {
    if (program_action.sa_handler == SIG_DFL || program_action.sa_handler == SIG_IGN) return SA_RESTART;
    const struct library *library = libraries_find((uintptr_t)program_action.sa_handler);
    bool is_pythons = library && library->kind == LIBRARY_INTERPRETER;
    return program_action.sa_flags & (is_pythons ? SA_RESTART : SA_RESTART | SA_ONSTACK);
}

static bool install(void) {
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | flags_of_program()};
    /* Another handler that jumped away from the middle of a sample would leave the lock held. */
    sigfillset(&action.sa_mask);
    return sigaction(SAMPLE_SIGNAL, &action, NULL) == 0;
}

static bool is_installed(void) {
    struct sigaction current;
    return sigaction(SAMPLE_SIGNAL, NULL, &current) == 0 && current.sa_sigaction == handle;
}

void os_sampling_start(void) {
    ASSERT_LOCKED();
    taken = (is_installed() || sigaction(SAMPLE_SIGNAL, NULL, &program_action) == 0) && install();
}

void os_sampling_stop(void) {
    if (is_installed()) {
        /* Ignoring the signal discards any sample that is still on its way. */
        sigaction(SAMPLE_SIGNAL, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        sigaction(SAMPLE_SIGNAL, &program_action, NULL);
    }
    taken = false;
}

bool os_sampling_works(void) { return taken; }

/* Code that is not hooked can replace the handler. */
bool os_sampling_was_lost(void) {
    ASSERT_LOCKED();
    if (!taken || is_installed()) return false;
    taken = false;
    return true;
}

bool os_blocks_samples(void) {
    sigset_t blocked;
    return pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && sigismember(&blocked, SAMPLE_SIGNAL);
}

static int hook_sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
    if (number != SAMPLE_SIGNAL || !session_enter_to_close()) return sigaction(number, action, previous);
    bool is_virtual = taken;
    if (is_virtual) {
        struct sigaction before = program_action;
        if (action) program_action = *action;
        if (previous) *previous = before;
        if (action) install();
    }
    session_leave();
    return is_virtual ? 0 : sigaction(number, action, previous);
}

static sighandler_t hook_signal(int number, sighandler_t handler) {
    if (number != SAMPLE_SIGNAL) return signal(number, handler);
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, previous;
    return hook_sigaction(number, &action, &previous) ? SIG_ERR : previous.sa_handler;
}

static void follow_mask(int how, const sigset_t *set) {
    if (!set || (how != SIG_SETMASK && !sigismember(set, SAMPLE_SIGNAL)) || !session_enter()) return;
    struct thread *thread = own_thread();
    if (thread) cpu_set_blocks_samples(thread, how != SIG_UNBLOCK && sigismember(set, SAMPLE_SIGNAL));
    session_leave();
}

static int hook_pthread_sigmask(int how, const sigset_t *set, sigset_t *previous) {
    follow_mask(how, set);
    return pthread_sigmask(how, set, previous);
}

static int hook_sigprocmask(int how, const sigset_t *set, sigset_t *previous) {
    follow_mask(how, set);
    return sigprocmask(how, set, previous);
}

const struct hook signal_hooks[] = {HOOK(sigaction), HOOK(signal), HOOK(pthread_sigmask), HOOK(sigprocmask), {0}};

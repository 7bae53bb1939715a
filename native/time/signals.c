/* The recorder's handler stays in place. What the program sets for the signal is remembered, shown back to it, and
 * called for signals that come from elsewhere. A thread that blocks the signal has its timer stopped, since it could
 * otherwise see the signal as pending or take it with sigwait. */
#include "time/signals.h"

#include <errno.h>
#include <pthread.h>

#include "base/session.h"
#include "hooks/libraries.h"
#include "time/cpu.h"

static struct sigaction program_action;
static bool taken;

static void handle(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    bool was_sample = cpu_handle_signal(info, context);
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

void signals_take(void) {
    taken = (is_installed() || sigaction(SAMPLE_SIGNAL, NULL, &program_action) == 0) && install();
}

void signals_give_back(void) {
    if (is_installed()) {
        /* Ignoring the signal discards any sample that is still on its way. */
        sigaction(SAMPLE_SIGNAL, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        sigaction(SAMPLE_SIGNAL, &program_action, NULL);
    }
    taken = false;
}

bool signals_are_ours(void) { return taken; }

void signals_check(void) {
    if (!taken || is_installed()) return;
    taken = false;
    FOR_EACH_THREAD (thread) cpu_pause_thread(thread);
}

bool signals_are_blocked(void) {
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
    struct thread *thread = threads_own();
    if (thread) {
        thread->sampling.blocks_signal = how != SIG_UNBLOCK && sigismember(set, SAMPLE_SIGNAL);
        if (thread->sampling.blocks_signal)
            cpu_pause_thread(thread);
        else if (thread->sampling.timer >= 0 || thread->role != ROLE_LIBRARY)
            cpu_sample_thread(thread);
    }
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

const struct hook signal_hooks[] = {
    {"sigaction", hook_sigaction, NULL},
    {"signal", hook_signal, NULL},
    {"pthread_sigmask", hook_pthread_sigmask, NULL},
    {"sigprocmask", hook_sigprocmask, NULL},
    {NULL, NULL, NULL},
};

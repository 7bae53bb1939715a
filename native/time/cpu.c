#include "time/cpu.h"

#include <sys/resource.h>

#include "base/pause.h"
#include "base/session.h"
#include "journal/intern.h"
#include "time/helpers.h"
#include "time/kind.h"
#include "time/signals.h"

/* The kernel checks these timers at its tick, every 1 to 10 ms. This is just under the common 4 ms tick, so that each
 * sample then stands for one tick, which the kernel has counted as either user or system time. */
#ifndef INTERVAL_NS /* the stress test builds with a shorter one */
#define INTERVAL_NS (3 * MILLISECONDS)
#endif
/* A sample costs some 40 us with the caches that it spoils. Once there are plenty, a little over 100 a second do. */
#define LATER_INTERVAL_NS (3 * INTERVAL_NS)
#define PLENTY_OF_SAMPLES 1000
#define FIRST_INTERVAL_NS (50 * MICROSECONDS) /* so that threads shorter than the interval have their chance */
#define REST_PER_FRAME_NS (2 * MICROSECONDS)  /* on very deep stacks, samples thin out to keep their cost low */
#define LEAST_PREEMPTION_NS (200 * MICROSECONDS)
#define MOST_UNCLAIMED_NS (20 * MILLISECONDS)

enum clock_kind { CLOCK_TICKED_TOTAL, CLOCK_TICKED_USER, CLOCK_EXACT };

static int64_t chosen_interval_ns; /* or 0 */
static uint64_t own_samples, *samples_taken = &own_samples;
static char timer_mark; /* its address tells these timers' signals from any other */

/* CPU time of threads that ended before, or soon after, their first sample. The next new thread to be sampled stands
 * for them: among many short threads, the few that a tick hits are a fair sample of all. */
static int64_t unclaimed_ns;

/* The kernel's encoding of a thread's clock, which pthread_getcpuclockid also uses. */
static clockid_t thread_clock(pid_t tid, enum clock_kind kind) { return (clockid_t)(~(unsigned)tid << 3 | 4 | kind); }

int64_t cpu_read_exact_clock(pid_t tid) { return clock_ns(thread_clock(tid, CLOCK_EXACT)); }

struct cpu_clocks cpu_read_clocks(pid_t tid) {
    return (struct cpu_clocks){cpu_read_exact_clock(tid), clock_ns(thread_clock(tid, CLOCK_TICKED_USER)),
                               clock_ns(thread_clock(tid, CLOCK_TICKED_TOTAL))};
}

static int create_timer(pid_t tid) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event.sigev_value.sival_ptr = &timer_mark;
    event._sigev_un._tid = tid;
    int timer;
    return syscall(SYS_timer_create, thread_clock(tid, CLOCK_EXACT), &event, &timer) ? -1 : timer;
}

bool cpu_can_time_threads(void) {
    int timer = create_timer(current_tid());
    return timer >= 0 && syscall(SYS_timer_delete, timer) == 0;
}

void cpu_open(void) { unclaimed_ns = 0; }

void cpu_count_afresh(void) {
    static pid_t owner; /* a child that starts a recording of its own leaves its parent's count alone */
    if (owner != getpid()) {
        void *page = mmap(NULL, sizeof *samples_taken, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        STORE(samples_taken, page == MAP_FAILED ? &own_samples : page);
        owner = getpid();
    }
    STORE(*samples_taken, 0);
}

void cpu_set_interval(int milliseconds) { chosen_interval_ns = milliseconds * MILLISECONDS; }

int64_t cpu_interval_ns(void) {
    if (chosen_interval_ns > 0) return chosen_interval_ns;
    return PEEK(*samples_taken) < PLENTY_OF_SAMPLES ? INTERVAL_NS : LATER_INTERVAL_NS;
}

static bool set_timer(int timer, int64_t first_ns, int64_t every_ns) {
    struct itimerspec times = {.it_interval = {every_ns / SECONDS, every_ns % SECONDS}, 
                               .it_value = {first_ns / SECONDS, first_ns % SECONDS}};
    return timer >= 0 && syscall(SYS_timer_settime, timer, 0, &times, NULL) == 0;
}

void cpu_sample_thread(struct thread *thread) {
    struct sampling *sampling = &thread->sampling;
    if (sampling->armed || sampling->blocks_signal || !signals_are_ours() || thread->life != THREAD_ALIVE) return;
    if (sampling->timer < 0) sampling->timer = create_timer(thread->tid);
    sampling->interval_ns = cpu_interval_ns();
    STORE(sampling->armed, set_timer(sampling->timer, FIRST_INTERVAL_NS, sampling->interval_ns));
}

void cpu_pause_thread(struct thread *thread) {
    if (thread->sampling.armed) set_timer(thread->sampling.timer, 0, 0);
    STORE(thread->sampling.armed, false);
}

struct usage {
    int64_t cpu_ns;
    double system_share;
};

static struct usage take_usage(struct thread *thread) {
    struct cpu_clocks now = cpu_read_clocks(thread->tid), *charged = &thread->sampling.charged;
    if (now.exact < 0) return (struct usage){0};
    int64_t total = now.ticked_total - charged->ticked_total, user = now.ticked_user - charged->ticked_user;
    struct usage usage = {now.exact - charged->exact, total > 0 && user >= 0 ? 1 - MIN((double)user / total, 1) : 0};
    charged->ticked_total = now.ticked_total;
    charged->ticked_user = now.ticked_user;
    STORE(charged->exact, now.exact);
    return usage;
}

static void add_usage(struct cost cost, struct usage usage) {
    struct cost system = cost;
    system.metric = METRIC_SYSTEM;
    system.weight = (int64_t)(usage.cpu_ns * usage.system_share);
    cost.weight = usage.cpu_ns - system.weight;
    (cost.weight >= system.weight ? &system : &cost)->count = 0;
    timeline_add(cost);
    timeline_add(system);
}

void cpu_charge(struct thread *thread, struct cost cost) {
    cost.thread = thread->record;
    add_usage(cost, take_usage(thread));
}

void cpu_finish_thread(struct thread *thread) {
    struct sampling *sampling = &thread->sampling;
    if (sampling->timer >= 0) syscall(SYS_timer_delete, sampling->timer);
    sampling->timer = -1;
    STORE(sampling->armed, false);
    if (thread->role == ROLE_LIBRARY && sampling->stack == EMPTY_STACK) {
        helpers_charge(thread, 0);
    } else if (thread->role == ROLE_PYTHON && sampling->count < 2 && unclaimed_ns < MOST_UNCLAIMED_NS) {
        unclaimed_ns += take_usage(thread).cpu_ns;
    } else {
        cpu_charge(thread, (struct cost){.stack = sampling->stack, .metric = sampling->metric});
    }
}

static uint32_t with_library_frame(uint32_t stack, const struct library *library) {
    const char *slash = strrchr(library->path, '/');
    uint32_t function = intern_function(slash ? slash + 1 : library->path, library->path, LIBRARY_LINE);
    return intern_child(stack, intern_frame(function, 0));
}

static void plan_next_sample(struct sampling *sampling, size_t depth) {
    __atomic_add_fetch(samples_taken, !is_paused(), __ATOMIC_RELAXED);
    int64_t interval = cpu_interval_ns(), rest = REST_PER_FRAME_NS * (int64_t)depth;
    if (sampling->armed && sampling->interval_ns != interval && set_timer(sampling->timer, interval, interval))
        sampling->interval_ns = interval;
    sampling->rest_until = rest > interval ? sampling->charged.exact + rest : 0;
}

static void take_sample(struct thread *thread, const ucontext_t *context) {
    struct sampling *sampling = &thread->sampling;
    if (sampling->rest_until && cpu_read_exact_clock(thread->tid) < sampling->rest_until) return;
    int64_t now = timeline_advance();
    /* A stale pointer may lead to any page, but with no other thread, nothing can unmap that after it was probed. */
    bool can_probe = threads_alive() == 1 || !session.can_copy;
    uint32_t stack = threads_capture_own(thread, can_probe ? READ_PROBED : READ_COPIED, FOR_SAMPLE);
    if (stack == NO_RECORD) return; /* the next sample gets this one's time */
    if (stack == EMPTY_STACK && thread->role == ROLE_LIBRARY) {
        sampling->stack = EMPTY_STACK;
        helpers_charge(thread, 1);
        return;
    }
    struct position position = kind_read_position(&shared_walk->reader, context);
    struct cost cost = {stack, thread->record, kind_of_user_time(shared_walk, position), 0, 1, 0};
    struct usage usage = take_usage(thread);
    struct rusage counters = {0};
    getrusage(RUSAGE_THREAD, &counters);

    /* Away from a system call, kernel time is this line's only if it is all there was, or came from page faults. */
    long page_faults = counters.ru_minflt + counters.ru_majflt;
    if (position.at_system_call)
        usage.system_share = 1;
    else if (usage.system_share < 1 && page_faults == sampling->page_faults)
        usage.system_share = 0;

    int64_t off_cpu = now - sampling->taken_ns - usage.cpu_ns;
    if (sampling->count && counters.ru_nvcsw == sampling->voluntary_switches && off_cpu > LEAST_PREEMPTION_NS) {
        timeline_add((struct cost){stack, thread->record, METRIC_PREEMPTED, 0, 1, off_cpu});
        STORE(sampling->preempted_ns, sampling->preempted_ns + off_cpu);
    }
    if (!sampling->count && thread->role == ROLE_PYTHON) {
        usage.cpu_ns += unclaimed_ns;
        unclaimed_ns = 0;
    }
    if (python.gc_collecting && !python.is_finalizing() && PEEK(*python.gc_collecting) && !position.library &&
        !position.at_system_call)
        timeline_add((struct cost){stack, thread->record, METRIC_GC, 0, 1, usage.cpu_ns});
    if (position.library) {
        cost.stack = with_library_frame(stack, position.library);
        sampling->library_stack = stack;
        sampling->library_ns = now;
    }
    add_usage(cost, usage);

    sampling->in_library = position.library != NULL;
    sampling->stack = cost.stack;
    sampling->metric = cost.metric;
    STORE(sampling->count, sampling->count + 1);
    sampling->taken_ns = now;
    sampling->page_faults = page_faults;
    STORE(sampling->voluntary_switches, counters.ru_nvcsw);
    plan_next_sample(sampling, shared_walk->depth);
}

bool cpu_handle_signal(const siginfo_t *info, const ucontext_t *context) {
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &timer_mark) return false;
    if (session_enter()) {
        struct thread *thread = threads_own();
        if (thread) take_sample(thread, context);
        session_leave();
    }
    return true;
}

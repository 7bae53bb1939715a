#include "cpu/attribution.h"

#include "cpu/kind.h"
#include "cpu/library_threads.h"
#include "cpython/interpreter.h"
#include "journal/intern.h"
#include "journal/timeline.h"
#include "stack/running.h"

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
#define MOST_UNSWEPT_NS (500 * MILLISECONDS) /* a timer hits each thread that meets a tick, and a sweep far fewer */
#define COARSE_STEP_NS (16 * MILLISECONDS)

/* Libraries block all signals around a spawn, and in their housekeeping threads. That deserves no warning. */
#define FEW_COARSE_SAMPLES 10

static int64_t chosen_interval_ns, tick_ns; /* either may be 0 */
static int64_t opened_ns;
static size_t early_samples;
static uint64_t own_samples, *samples_taken = &own_samples;

/* CPU time of threads that ended before, or soon after, their first sample. The next new thread to be sampled stands
 * for them: among many short threads, the few that a tick hits are a fair sample of all. */
static int64_t unclaimed_ns;
static int64_t all_taken_ns, watchers_ns; /* what the threads' clocks explain of the process's */

void cpu_count_afresh(void) {
    static os_id counting_process; /* a child that starts a recording of its own leaves its parent's count alone */
    if (counting_process != os_process_id()) {
        uint64_t *shared = os_shared_pages_new(sizeof *shared);
        STORE(samples_taken, shared ? shared : &own_samples);
        counting_process = os_process_id();
    }
    STORE(*samples_taken, 0);
    tick_ns = os_cpu_clocks_lag() ? INTERVAL_NS : MAX(os_tick_ns(), 0); /* there, early sweeps stand in for ticks */
}

void cpu_open(int interval_ms) {
    chosen_interval_ns = interval_ms * MILLISECONDS;
    unclaimed_ns = all_taken_ns = 0;
    STORE(watchers_ns, 0);
    STORE(opened_ns, journal->started_ns);
    early_samples = 0;
    journal->usage.tick_ns = chosen_interval_ns ? 0 : (uint32_t)tick_ns;
}

int64_t cpu_interval_ns(void) {
    if (chosen_interval_ns > 0) return chosen_interval_ns;
    bool is_young = os_cpu_clocks_lag() && os_now_ns() - PEEK(opened_ns) < EARLY_SAMPLES * INTERVAL_NS;
    return is_young || PEEK(*samples_taken) < PLENTY_OF_SAMPLES ? INTERVAL_NS : LATER_INTERVAL_NS;
}

/* A process that lives for a few ticks says little by itself, so its samples are later pooled with its siblings'.
 * They are a fair sample of all of them only if no tick is passed over. */
static bool is_early(const struct thread *thread) {
    return thread->role == ROLE_MAIN && journal->usage.tick_ns && early_samples < EARLY_SAMPLES;
}

static int64_t next_interval_ns(const struct thread *thread) {
    return is_early(thread) ? FIRST_INTERVAL_NS : cpu_interval_ns();
}

/* A long system call holds a sample back for many ticks. */
static void note_early_sample(uint32_t stack, int64_t ticked_ns, int64_t cpu_ns) {
    uint32_t ticks = (uint32_t)MAX((ticked_ns + tick_ns / 2) / tick_ns, 1);
    if (stack != NO_RECORD && !is_paused())
        journal->early[early_samples++] = (struct early_sample){stack, ticks, cpu_ns};
}

static void start_timer(struct thread *thread) {
    struct sampling *sampling = thread->sampling;
    if (sampling->armed || sampling->blocks_samples || !os_sampling_works() || thread->life != THREAD_ALIVE) return;
    if (!os_has_timers()) {
        STORE(sampling->armed, true);
        return;
    }
    if (sampling->timer < 0 && (sampling->timer = os_timer_new(thread->id)) < 0) return;
    sampling->interval_ns = next_interval_ns(thread);
    STORE(sampling->armed, os_timer_set(sampling->timer, FIRST_INTERVAL_NS, sampling->interval_ns));
}

void cpu_stop_timer(struct thread *thread) {
    ASSERT_LOCKED();
    if (thread->sampling->armed) os_timer_set(thread->sampling->timer, 0, 0);
    STORE(thread->sampling->armed, false);
}

void cpu_set_blocks_samples(struct thread *thread, bool blocks) {
    ASSERT_LOCKED();
    thread->sampling->blocks_samples = blocks;
    if (blocks)
        cpu_stop_timer(thread);
    else if (thread->sampling->timer >= 0 || thread->role != ROLE_LIBRARY)
        start_timer(thread);
}

struct usage {
    int64_t cpu_ns;
    double system_share;
};

static struct usage take_usage(struct thread *thread, struct cpu_times now) {
    ASSERT_LOCKED();
    struct cpu_times *charged = &thread->sampling->charged;
    if (now.exact < 0) return (struct usage){0};
    int64_t total = now.ticked_total - charged->ticked_total, user = now.ticked_user - charged->ticked_user;
    struct usage usage = {now.exact - charged->exact, thread->sampling->system_share}; /* until a tick tells more */
    if (total > 0)
        usage.system_share = thread->sampling->ticked_share = user >= 0 ? 1 - MIN((double)user / total, 1) : 0;
    charged->ticked_total = now.ticked_total;
    charged->ticked_user = now.ticked_user;
    all_taken_ns += now.exact - charged->exact;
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

/* A lagging clock is brought up to date as the thread enters the kernel, so system time is the latest samples'. */
static void share_among_held(struct thread *thread, struct usage usage) {
    struct sampling *sampling = thread->sampling;
    int64_t system_ns = (int64_t)(usage.cpu_ns * usage.system_share);
    for (; sampling->held_count; sampling->held_count--) {
        struct sighting seen = sampling->held[sampling->held_count - 1];
        int64_t part_ns = MAX(usage.cpu_ns / sampling->held_count, 1);
        int64_t in_kernel_ns = seen.may_be_in_kernel ? MIN(system_ns, part_ns) : 0;
        struct cost cost = {seen.stack, thread->record, seen.metric, 0, 1, 0};
        add_usage(cost, (struct usage){part_ns, (double)in_kernel_ns / (double)part_ns});
        if (seen.is_collecting) timeline_add((struct cost){seen.stack, thread->record, METRIC_GC, 0, 1, part_ns});
        usage.cpu_ns -= part_ns;
        system_ns -= in_kernel_ns;
    }
}

static void charge(struct thread *thread, struct cpu_times now, uint32_t count) {
    if (thread->sampling->held_count) return share_among_held(thread, take_usage(thread, now));
    struct cost cost = {thread->sampling->stack, thread->record, thread->sampling->metric, 0, count, 0};
    add_usage(cost, take_usage(thread, now));
}

static void charge_to_client(struct thread *thread, struct cpu_times now, uint32_t count) {
    struct usage usage = take_usage(thread, now);
    uint32_t stack = library_threads_stack_for(thread, usage.cpu_ns);
    add_usage((struct cost){stack, thread->record, METRIC_NATIVE, CELL_INFERRED, count, 0}, usage);
}

void cpu_charge_rest(struct thread *thread) {
    if (thread->role == ROLE_LIBRARY && thread->sampling->stack == EMPTY_STACK)
        charge_to_client(thread, os_cpu_times(thread->id), 0);
    else
        charge(thread, os_cpu_times(thread->id), 0);
}

void cpu_disown_since(int64_t cpu_ns) {
    if (!session_enter()) return;
    struct thread *thread = threads_find(os_thread_id());
    if (thread && thread->life == THREAD_ALIVE) {
        int64_t *charged = &thread->sampling->charged.exact;
        STORE(*charged, *charged + MAX(os_cpu_ns(thread->id) - MAX(cpu_ns, *charged), 0));
    }
    session_leave();
}

void cpu_note_watchers_time(int64_t cpu_ns) { STORE(watchers_ns, cpu_ns); }

/* A coarse clock that rounds down takes up to a step with it as its thread ends. The process's clock keeps that. */
static int64_t lost_by_rounding(void) {
    int64_t unexplained_ns = os_process_cpu_ns() - journal->usage.cpu_before_ns - LOAD(watchers_ns) - all_taken_ns;
    int64_t lost_ns = MIN(MAX(unexplained_ns - (int64_t)(thread_counts.alive + 1) * COARSE_STEP_NS, 0), COARSE_STEP_NS);
    all_taken_ns += lost_ns;
    return lost_ns;
}

void cpu_finish_thread(struct thread *thread) {
    struct sampling *sampling = thread->sampling;
    if (sampling->timer >= 0) os_timer_free(sampling->timer);
    sampling->timer = -1;
    STORE(sampling->armed, false);
    bool can_pass_on =
        thread->role == ROLE_PYTHON && unclaimed_ns < (os_has_timers() ? MOST_UNCLAIMED_NS : MOST_UNSWEPT_NS);
    if (can_pass_on && sampling->count < 2 && !sampling->held_count)
        unclaimed_ns += take_usage(thread, os_cpu_times(thread->id)).cpu_ns;
    else
        cpu_charge_rest(thread);
    if (can_pass_on && !os_cpu_clocks_are_exact()) unclaimed_ns += lost_by_rounding();
}

/* Without the interrupted address, the kind of time can only be judged from the instruction. */
void cpu_sample_coarsely(struct thread *thread, struct walk *walk) {
    struct sampling *sampling = thread->sampling;
    if (!walk && thread->role == ROLE_LIBRARY) {
        charge_to_client(thread, os_cpu_times(thread->id), 1);
        return;
    }
    bool had_timer = sampling->armed;
    start_timer(thread);
    uint32_t stack = walk ? walk_intern(walk) : NO_RECORD;
    if (stack == NO_RECORD) return;
    if (!had_timer && !sampling->armed && ++sampling->coarse_count > FEW_COARSE_SAMPLES)
        journal_note(PROBLEM_NO_SIGNALS);
    sampling->stack = stack;
    sampling->metric = kind_of_user_time(walk, (struct position){0});
    charge(thread, os_cpu_times(thread->id), 1);
}

static void plan_next_sample(struct thread *thread, size_t depth) {
    struct sampling *sampling = thread->sampling;
    __atomic_add_fetch(samples_taken, !is_paused(), __ATOMIC_RELAXED);
    int64_t interval = next_interval_ns(thread), rest = REST_PER_FRAME_NS * (int64_t)depth;
    if (sampling->armed && sampling->interval_ns != interval && os_timer_set(sampling->timer, interval, interval))
        sampling->interval_ns = interval;
    sampling->rest_until = rest > cpu_interval_ns() ? sampling->charged.exact + rest : 0;
}

bool cpu_wants_sample(const struct thread *thread) {
    return !thread->sampling->rest_until || os_cpu_ns(thread->id) >= thread->sampling->rest_until;
}

static bool is_collecting(struct position position) {
    return python.gc_collecting && !python.is_finalizing() && PEEK(*python.gc_collecting) && !position.library &&
           !position.at_system_call && !position.is_without_gil;
}

/* The time of the brief threads that this one stands for, if this is its first sample. */
static int64_t claim_unclaimed(const struct thread *thread) {
    int64_t claimed_ns = !thread->sampling->count && thread->role == ROLE_PYTHON ? unclaimed_ns : 0;
    unclaimed_ns -= claimed_ns;
    return claimed_ns;
}

static void charge_stopped(struct thread *thread, const struct interruption *interruption, struct position position,
                           uint32_t python_stack, struct cost cost) {
    struct sampling *sampling = thread->sampling;
    int64_t ticked_ns = interruption->times.ticked_total - sampling->charged.ticked_total;
    struct usage usage = take_usage(thread, interruption->times);

    /* Away from a system call, kernel time is this line's only if it set off the timer, or came from page faults. Where
     * samples come oftener than the kernel's ticks, the latest tick stands for those until the next. */
    bool is_all_kernel = os_has_timers() && ticked_ns > 0 && sampling->ticked_share == 1;
    bool has_faulted = interruption->page_faults != sampling->page_faults;
    usage.system_share = position.at_system_call ? 1 : is_all_kernel || has_faulted ? sampling->ticked_share : 0;
    sampling->system_share = usage.system_share;

    int64_t off_cpu = journal->latest_ns - sampling->taken_ns - usage.cpu_ns;
    bool has_blocked = interruption->voluntary_switches != sampling->voluntary_switches ||
                       interruption->voluntary_switches == NOT_COUNTED;
    if (sampling->count && !has_blocked && off_cpu > LEAST_PREEMPTION_NS) {
        timeline_add((struct cost){python_stack, thread->record, METRIC_PREEMPTED, 0, 1, off_cpu});
        STORE(sampling->preempted_ns, sampling->preempted_ns + off_cpu);
    }
    usage.cpu_ns += claim_unclaimed(thread);
    if (is_collecting(position))
        timeline_add((struct cost){python_stack, thread->record, METRIC_GC, 0, 1, usage.cpu_ns});
    add_usage(cost, usage);
    if (is_early(thread)) note_early_sample(cost.stack, ticked_ns, usage.cpu_ns);
}

static void charge_running(struct thread *thread, const struct interruption *interruption, struct position position,
                           struct cost cost) {
    struct sampling *sampling = thread->sampling;
    journal_note(PROBLEM_NO_REGISTERS);
    bool may_be_in_kernel = cost.metric == METRIC_NATIVE || interruption->page_faults != sampling->page_faults;
    if (!sampling->held_count)
        sampling->held_since_ns = MAX(sampling->taken_ns, journal->latest_ns - cpu_interval_ns());
    uint32_t place =
        sampling->held_count < LENGTH(sampling->held) ? sampling->held_count++ : random_word() % LENGTH(sampling->held);
    sampling->held[place] = (struct sighting){cost.stack, cost.metric, is_collecting(position), may_be_in_kernel};
    STORE(sampling->charged.exact, sampling->charged.exact - claim_unclaimed(thread));
    int64_t gained_ns = interruption->times.exact - sampling->charged.exact;
    bool has_caught_up = gained_ns > (journal->latest_ns - sampling->held_since_ns) / 2;
    bool is_full = sampling->held_count == LENGTH(sampling->held);
    bool has_moved = interruption->times.exact != sampling->seen.exact;
    /* A brief child may be killed at any moment. */
    if ((has_moved && (has_caught_up || is_full)) || (session.is_child && is_early(thread)))
        charge(thread, interruption->times, 1);
    if (is_early(thread)) note_early_sample(cost.stack, tick_ns, interruption->times.exact - sampling->seen.exact);
}

static uint32_t capture(const struct thread *thread, const struct interruption *interruption) {
    if (!interruption->instruction_pointer) return running_capture(thread, interruption->python_state);
    /* A stale pointer may lead to any page, but with no other thread, nothing can unmap that after it was probed. */
    bool can_probe = thread_counts.alive == 1 || !session.can_copy;
    return capture_thread(thread, interruption->python_state, can_probe ? READ_PROBED : READ_COPIED, FOR_SAMPLE);
}

void cpu_sample(struct thread *thread, const struct interruption *interruption) {
    struct sampling *sampling = thread->sampling;
    int64_t now = timeline_advance();
    uint32_t stack = capture(thread, interruption);
    if (stack == NO_RECORD) return; /* the next sample gets this one's time */
    if (stack == EMPTY_STACK && thread->role == ROLE_LIBRARY) {
        sampling->stack = EMPTY_STACK;
        charge_to_client(thread, interruption->times, 1);
        return;
    }
    bool is_stopped = interruption->instruction_pointer;
    struct position position = is_stopped ? kind_read_position(&shared_walk->reader, interruption)
                                          : kind_infer_position(shared_walk, interruption->python_state);
    /* It has been woken and waits for a core, so its time was used before this place. */
    bool is_at_wait = position.is_without_gil && kind_is_at_wait(shared_walk);
    if (is_at_wait && interruption->is_queued) {
        if (sampling->count) charge(thread, interruption->times, 0);
        return;
    }
    stack = kind_correct_line(shared_walk, stack, position);
    struct cost cost = {stack, thread->record, kind_of_user_time(shared_walk, position), 0, 1, 0};
    if (position.library) cost.stack = intern_library(stack, position.library->path);
    if (is_stopped)
        charge_stopped(thread, interruption, position, stack, cost);
    else
        charge_running(thread, interruption, position, cost);

    sampling->in_library = (position.library || position.is_without_gil) && !is_at_wait;
    if (sampling->in_library) {
        sampling->library_stack = stack;
        sampling->library = position.library ? position.library->text.start : 0;
        sampling->library_ns = now;
    }
    sampling->stack = cost.stack;
    sampling->metric = cost.metric;
    STORE(sampling->count, sampling->count + 1);
    sampling->taken_ns = now;
    sampling->seen = interruption->times;
    sampling->page_faults = interruption->page_faults;
    STORE(sampling->voluntary_switches, interruption->voluntary_switches);
    plan_next_sample(thread, shared_walk->depth);
}

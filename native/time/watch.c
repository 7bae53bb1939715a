#include "time/watch.h"

#include "base/procfs.h"
#include "base/session.h"
#include "journal/intern.h"
#include "time/cpu.h"
#include "time/helpers.h"
#include "time/kind.h"

/* A sample that is this much CPU time late means that signals are not arriving. */
#define OVERDUE_NS (50 * MILLISECONDS)
#define MOST_UNEXPLAINED_NS (500 * MILLISECONDS)

/* Libraries block all signals around a spawn, and in their housekeeping threads. That deserves no warning. */
#define FEW_COARSE_SAMPLES 10

/* Among many threads, those that have slept for long are looked at less often. */
#define MANY_THREADS 32
#define IDLE_PER_LOOK 8
#define LONGEST_UNWATCHED_NS SECONDS
#define BETWEEN_LOOKS_AT_HELPERS_NS (50 * MILLISECONDS)

struct sighting {
    struct thread_activity activity;
    bool has_stack; /* in the tick's walk */
    bool in_library;
};

static bool read_activity(const struct thread *thread, const struct tick *tick, struct thread_activity *activity) {
    /* The more telling file becomes unreadable when a process drops its privileges. */
    return (tick->sees_system_calls && procfs_read_system_call(thread->tid, activity)) ||
           procfs_read_state(thread->tid, activity);
}

static bool read_stack(const struct thread *thread, const struct tick *tick) {
    walk_begin(tick->walk, tick->method);
    return tick->can_read_stacks && walk_thread(tick->walk, thread->watch.thread_state, thread->watch.main_state) &&
           tick->walk->depth;
}

static struct sighting look_at(const struct thread *thread, const struct tick *tick, int64_t cpu) {
    struct sighting sighting = {0};
    /* If the thread ran while it was being read, what was read may be a mix of two moments. */
    for (int attempt = 0; attempt < 3; attempt++) {
        if (!read_activity(thread, tick, &sighting.activity) || !sighting.activity.blocked) break;
        sighting.has_stack = read_stack(thread, tick);
        uintptr_t stack_pointer = sighting.activity.stack_pointer;
        sighting.in_library = sighting.has_stack && sighting.activity.futex &&
                              kind_calling_library(&tick->walk->reader, stack_pointer) != NULL;
        int64_t before = cpu;
        if ((cpu = cpu_read_exact_clock(thread->tid)) == before) return sighting;
    }
    return (struct sighting){0};
}

static void add_wait(const struct thread *thread, int64_t weight) {
    timeline_add((struct cost){thread->block.stack, thread->record, thread->block.metric, 0, 1, weight});
}

/* A tick that finds a thread blocked stands for the time since the last one. The watcher is likelier to get a busy
 * core just when the program blocks, so the total is held to the time that the thread really spent off the CPU. */
static void charge_wait(struct thread *thread, int64_t elapsed) {
    int64_t weight = MIN(elapsed, thread->watch.unexplained_ns);
    if (!thread->block.blocked || weight <= 0) return;
    thread->watch.unexplained_ns -= weight;
    add_wait(thread, weight);
}

static void note_sighting(struct thread *thread, const struct tick *tick, struct sighting sighting) {
    uint32_t stack = sighting.has_stack ? walk_intern(tick->walk) : NO_RECORD;
    uintptr_t futex = sighting.activity.futex;
    thread->block = (struct block_state){
        .blocked = stack != NO_RECORD,
        .on_futex = futex || !sighting.activity.stack_pointer,
        .in_library = sighting.in_library,
        .metric = range_holds(python.runtime, futex) ? METRIC_GIL_WAIT : METRIC_WAIT,
        .stack = stack,
        .since_ns = tick->now_ns,
    };
}

/* Without the interrupted address, the kind of time can only be judged from the instruction. */
static void sample_from_outside(struct thread *thread, const struct tick *tick, bool has_stack) {
    if (!has_stack && thread->role == ROLE_LIBRARY) {
        helpers_charge(thread, 1);
        return;
    }
    bool had_timer = thread->sampling.armed;
    cpu_sample_thread(thread);
    uint32_t stack = has_stack ? walk_intern(tick->walk) : NO_RECORD;
    if (stack == NO_RECORD) return;
    if (!had_timer && !thread->sampling.armed && ++thread->watch.coarse_samples > FEW_COARSE_SAMPLES)
        journal_note(PROBLEM_NO_SIGNALS);
    thread->sampling.stack = stack;
    thread->sampling.metric = kind_of_user_time(tick->walk, (struct position){0});
    cpu_charge(thread, (struct cost){.stack = stack, .metric = thread->sampling.metric, .count = 1});
}

static bool enter(const struct thread *thread) {
    if (!session_enter()) return false;
    if (thread->life == THREAD_ALIVE) {
        timeline_advance();
        return true;
    }
    session_leave();
    return false;
}

static void catch_up_on_cpu(struct thread *thread, const struct tick *tick, int64_t cpu) {
    int64_t uncharged = cpu - LOAD(thread->sampling.charged.exact);
    bool can_wait = LOAD(thread->sampling.armed) || thread->block.blocked;
    if (uncharged <= (can_wait ? OVERDUE_NS + cpu_interval_ns() : 0)) return;
    bool has_stack = read_stack(thread, tick);
    if (!enter(thread)) return;
    sample_from_outside(thread, tick, has_stack);
    session_leave();
}

/* Ticks may be far apart, so the end of a long wait is worked out: it is the time since then that was not run. */
static int64_t rest_of_wait(const struct thread *thread, int64_t now, int64_t cpu) {
    const struct block_state *block = &thread->block;
    return block->still_ns ? MAX(now - block->still_ns - (cpu - block->still_cpu), 0) : 0;
}

void watch_finish_thread(struct thread *thread) {
    int64_t cpu = thread->block.still_ns ? cpu_read_exact_clock(thread->tid) : -1;
    if (cpu >= 0) add_wait(thread, rest_of_wait(thread, now_ns(), cpu));
}

static void account_for_waiting(struct thread *thread, const struct tick *tick, struct sighting sighting, int64_t cpu,
                                int64_t elapsed) {
    /* If it is blocked again, each of the two waits has had half of the time, on average. */
    int64_t rest = rest_of_wait(thread, tick->now_ns, cpu) / (sighting.has_stack ? 2 : 1);
    charge_wait(thread, rest + thread->block.withheld_ns);
    note_sighting(thread, tick, sighting);
    /* It was running at its last sample. Only a brief wait also stands for others that the tick may have missed. */
    int64_t longest = MAX(tick->now_ns - thread->sampling.taken_ns, 1);
    thread->block.withheld_ns = MAX(elapsed - rest - longest, 0);
    charge_wait(thread, elapsed - rest - thread->block.withheld_ns);
}

static void stay_blocked(struct thread *thread, const struct tick *tick, int64_t cpu, int64_t elapsed) {
    charge_wait(thread, elapsed);
    thread->block.still_ns = tick->now_ns;
    thread->block.still_cpu = cpu;
    if (tick->now_ns - thread->block.since_ns >= thread->block.withheld_ns) thread->block.withheld_ns = 0;
    if (tick->thread_count > MANY_THREADS)
        thread->watch.next_look_ns =
            tick->now_ns + MIN((tick->now_ns - thread->block.since_ns) / IDLE_PER_LOOK, LONGEST_UNWATCHED_NS);
}

static bool is_due(struct thread *thread, const struct tick *tick) {
    uint32_t samples = LOAD(thread->sampling.count);
    bool has_woken = samples != thread->watch.seen_samples || LOAD(thread->life) != THREAD_ALIVE;
    thread->watch.seen_samples = samples;
    return has_woken || tick->now_ns >= thread->watch.next_look_ns;
}

static void tell_pace(struct thread *thread, struct tick *tick, bool was_blocked, int64_t ran) {
    long switches = LOAD(thread->sampling.voluntary_switches);
    tick->is_eventful |= was_blocked || thread->block.blocked || switches != thread->watch.seen_switches;
    tick->has_runner |= thread->watch.thread_state && !thread->block.blocked;
    tick->ran_ns += ran;
    thread->watch.seen_switches = switches;
}

void watch_thread(struct thread *thread, struct tick *tick) {
    struct watch *watch = &thread->watch;
    if (!is_due(thread, tick)) return;
    int64_t cpu = cpu_read_exact_clock(thread->tid);
    if (cpu < 0 && session_enter()) {
        threads_retire(thread);
        session_leave();
    }
    if (cpu < 0 || LOAD(thread->life) != THREAD_ALIVE) return;
    if (LOAD(watch->predates) && watch->thread_state && enter(thread)) {
        threads_recognise(thread);
        session_leave();
    }

    int64_t elapsed = MAX(tick->now_ns - watch->seen_ns, 0), ran = cpu - watch->seen_cpu;
    watch->seen_ns += elapsed;
    watch->seen_cpu = cpu;
    watch->next_look_ns = 0;
    int64_t preempted = LOAD(thread->sampling.preempted_ns) - watch->seen_preempted_ns;
    watch->seen_preempted_ns += preempted;
    watch->unexplained_ns = MAX(MIN(watch->unexplained_ns, MOST_UNEXPLAINED_NS) + elapsed - ran - preempted, 0);

    /* A thread whose clock stood still is blocked where it was, and one that used the whole tick is running. */
    bool was_blocked = thread->block.blocked;
    if (was_blocked && !ran) {
        if (!enter(thread)) return;
        stay_blocked(thread, tick, cpu, elapsed);
        session_leave();
        return;
    }
    struct sighting sighting = {0};
    if (watch->thread_state && ran < elapsed - elapsed / 64 && !LOAD(thread->waits_for_recorder))
        sighting = look_at(thread, tick, cpu);
    if ((was_blocked || sighting.has_stack) && enter(thread)) {
        account_for_waiting(thread, tick, sighting, cpu, elapsed);
        session_leave();
    }
    tell_pace(thread, tick, was_blocked, ran);
    /* A library's idle workers have no stack to be blocked on. */
    if (!ran && !watch->thread_state && tick->thread_count > MANY_THREADS)
        watch->next_look_ns = tick->now_ns + BETWEEN_LOOKS_AT_HELPERS_NS;
    if (ran) catch_up_on_cpu(thread, tick, cpu);
}

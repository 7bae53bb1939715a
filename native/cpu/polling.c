#include "cpu/polling.h"

#include "cpu/attribution.h"
#include "cpu/gil_waits.h"
#include "cpu/kind.h"
#include "cpython/interpreter.h"
#include "journal/timeline.h"
#include "stack/running.h"

/* A sample that is this much CPU time late means that the thread's timer is not getting through. */
#define OVERDUE_NS (50 * MILLISECONDS)
#define MOST_UNEXPLAINED_NS (500 * MILLISECONDS)
#define LEAST_LEFT_OVER_NS (20 * MILLISECONDS)

/* Among many threads, those that have slept for long are looked at less often. */
#define MANY_THREADS 32
#define IDLE_PER_LOOK 8
#define LONGEST_UNWATCHED_NS SECONDS
#define BETWEEN_LOOKS_AT_WORKERS_NS (50 * MILLISECONDS)
#define MOST_EMPLOYER_SEARCHES 100

#define BRIEF_LIFE_NS (500 * MILLISECONDS)

#define BRIEF_WAITS_PER_CHECK 16
#define NOTABLE_QUEUE_NS SECONDS

struct snapshot {
    struct thread_activity activity;
    bool has_stack; /* in the tick's walk */
    const struct library *library;
    bool is_coarse; /* it may be waiting for the GIL or a core */
};

/* The most telling source starts to fail when a process drops its privileges, and the next when it loses /proc. All
 * that is left then is that a thread lets go of the GIL before it blocks, and that its clock stands still. */
static void read_activity(const struct thread *thread, const struct tick *tick, struct snapshot *snapshot) {
    if (tick->sees_waits && os_thread_wait(thread->id, &snapshot->activity)) return;
    bool has_state = os_thread_state(thread->id, &snapshot->activity);
    if (!has_state) {
        walk_begin(tick->walk, tick->method);
        snapshot->activity =
            (struct thread_activity){.blocked = !running_has_gil(&tick->walk->reader, thread->states->current)};
    }
    bool may_want_gil = tick->thread_count > 1 && python.layout.object_shared_refcount == ABSENT;
    snapshot->is_coarse = !has_state || (may_want_gil && os_has_hooks());
}

static bool read_stack(const struct thread *thread, const struct tick *tick) {
    walk_begin(tick->walk, tick->method);
    tick->walk->origin = LOAD(thread->states->origin);
    return tick->can_read_stacks && walk_thread(tick->walk, thread->states->current, thread->states->main) &&
           tick->walk->depth;
}

static struct snapshot take_snapshot(const struct thread *thread, const struct tick *tick, int64_t cpu) {
    struct snapshot snapshot = {0};
    /* If the thread ran while it was being read, what was read may be a mix of two moments. */
    for (int attempt = 0; attempt < 3; attempt++) {
        read_activity(thread, tick, &snapshot);
        bool is_waiting = snapshot.activity.blocked && !LOAD(thread->waits_for_recorder);
        snapshot.has_stack = is_waiting && read_stack(thread, tick);
        bool on_lock = snapshot.has_stack && snapshot.activity.lock;
        snapshot.library = on_lock ? kind_waiting_library(&tick->walk->reader, snapshot.activity.stack_pointer) : NULL;
        if (snapshot.activity.is_held) os_thread_resume(thread->id);
        if (!is_waiting) break;
        int64_t before = cpu;
        if (snapshot.activity.is_held || (cpu = os_cpu_ns(thread->id)) == before) return snapshot;
    }
    return (struct snapshot){0};
}

static void add_wait(const struct thread *thread, int64_t weight) {
    if (thread->wait->is_undecided)
        thread->wait->undecided_ns += weight;
    else
        timeline_add((struct cost){thread->wait->stack, thread->record, thread->wait->metric, 0, 1, weight});
}

static void decide_wait(const struct thread *thread, bool is_for_gil) {
    if (!thread->wait->is_undecided) return;
    thread->wait->is_undecided = false;
    thread->wait->metric = is_for_gil ? METRIC_GIL_WAIT : METRIC_WAIT;
    add_wait(thread, thread->wait->undecided_ns);
}

/* A tick that finds a thread blocked stands for the time since the last one. The watcher is likelier to get a busy
 * core just when the program blocks, so the total is held to the time that the thread really spent off the CPU. */
static void charge_wait(struct thread *thread, int64_t elapsed) {
    int64_t weight = MIN(elapsed, thread->polling->unexplained_ns);
    if (!thread->wait->blocked || weight <= 0) return;
    STORE(thread->polling->unexplained_ns, thread->polling->unexplained_ns - weight);
    add_wait(thread, weight);
    thread->polling->waited_ns += weight;
    thread->polling->debt.owed_ns -= weight;
}

/* The standard library's extensions wait for the outside world, and not for threads of their own. */
static void infer_cause(struct thread *thread, const struct tick *tick) {
    enum gil_wait judged = gil_waits_judge(thread, tick);
    const struct library *library = running_library(tick->walk);
    if (!kind_is_third_party(library)) library = NULL;
    thread->wait->metric = judged == SURELY_FOR_GIL ? METRIC_GIL_WAIT : METRIC_WAIT;
    thread->wait->is_undecided = judged == PERHAPS_FOR_GIL;
    thread->wait->in_library = library != NULL;
    if (!library) kind_note_wait(tick->walk);
    thread->wait->library = library ? library->text.start : 0;
}

static void note_snapshot(struct thread *thread, const struct tick *tick, struct snapshot snapshot) {
    ASSERT_LOCKED();
    uint32_t stack = snapshot.has_stack ? walk_intern(tick->walk) : NO_RECORD;
    /* If GIL waits were never told apart in this process, that has a warning of its own. */
    if (snapshot.is_coarse && journal->measured & 1 << METRIC_GIL_WAIT) journal_note(PROBLEM_COARSE_WAITS);
    uintptr_t lock = snapshot.activity.lock;
    *thread->wait = (struct wait_state){
        .blocked = stack != NO_RECORD,
        .on_lock = lock || !snapshot.activity.stack_pointer,
        .in_library = snapshot.library != NULL,
        .library = snapshot.library ? snapshot.library->text.start : 0,
        .metric = range_holds(python.runtime, lock) ? METRIC_GIL_WAIT : METRIC_WAIT,
        .stack = stack,
        .since_ns = tick->now_ns,
    };
    if (thread->wait->blocked && !os_has_hooks()) infer_cause(thread, tick);
}

static bool enter(const struct thread *thread) {
    if (!timeline_enter()) return false;
    if (thread->life == THREAD_ALIVE) return true;
    session_leave();
    return false;
}

/* Which library a thread without Python frames works for shows when it is idle. */
static void find_employer(struct thread *thread, const struct tick *tick, int64_t ran, int64_t elapsed) {
    struct thread_activity activity;
    if (thread->wait->library || thread->polling->employer_searches == MOST_EMPLOYER_SEARCHES || ran > elapsed / 2 ||
        !tick->sees_waits || !tick->can_read_stacks)
        return;
    thread->polling->employer_searches++;
    if (!os_thread_wait(thread->id, &activity) || !activity.stack_pointer) return;
    walk_begin(tick->walk, tick->method);
    const struct library *library = kind_waiting_library(&tick->walk->reader, activity.stack_pointer);
    if (activity.is_held) os_thread_resume(thread->id);
    if (!library || !enter(thread)) return;
    thread->wait->library = library->text.start;
    session_leave();
}

static void catch_up_on_cpu(struct thread *thread, const struct tick *tick, int64_t cpu) {
    int64_t uncharged = cpu - LOAD(thread->sampling->charged.exact);
    bool can_wait = LOAD(thread->sampling->armed) || thread->wait->blocked;
    if (uncharged <= (can_wait ? OVERDUE_NS + cpu_interval_ns() : 0)) return;
    bool has_stack = read_stack(thread, tick);
    if (!enter(thread)) return;
    cpu_sample_coarsely(thread, has_stack ? tick->walk : NULL);
    session_leave();
}

/* Ticks may be far apart, so the end of a long wait is worked out: it is the time since then that was not run. */
static int64_t rest_of_wait(const struct thread *thread, int64_t now, int64_t cpu) {
    const struct wait_state *wait = thread->wait;
    return wait->still_ns ? MAX(now - wait->still_ns - (cpu - wait->still_cpu), 0) : 0;
}

/* Off the CPU since the last look, and not known as preemption. */
static int64_t unseen_time(const struct thread *thread, int64_t now, int64_t cpu, int64_t preempted) {
    const struct polling *polling = thread->polling;
    return MAX(now - PEEK(polling->seen_ns), 0) - (cpu - PEEK(polling->seen_cpu)) -
           (preempted - PEEK(polling->seen_preempted_ns));
}

/* Of many brief children, the few that a tick finds blocked stand for all. So each of those gets what its ticks stood
 * for, though it has not waited so long itself; or what it is known to have waited, if that is more. */
static void pay_debt(const struct thread *thread, int64_t uncharged_ns) {
    struct wait_claim debt = thread->polling->debt;
    int64_t weight = MIN(MAX(debt.owed_ns, uncharged_ns), debt.tick_ns);
    if (weight > 0) timeline_add((struct cost){debt.stack, thread->record, debt.metric, 0, 0, weight});
}

void polling_finish_thread(struct thread *thread) {
    ASSERT_LOCKED();
    decide_wait(thread, false);
    int64_t cpu = os_cpu_ns(thread->id), now = os_now_ns();
    if (cpu < 0) return;
    /* Only of a brief thread can much be left: ticks have sampled the rest of a longer life. */
    struct wait_claim claim = thread->polling->claim;
    int64_t earlier = MIN(PEEK(thread->polling->unexplained_ns), MAX(claim.tick_ns, LEAST_LEFT_OVER_NS));
    int64_t uncharged = MAX(earlier + unseen_time(thread, now, cpu, thread->sampling->preempted_ns), 0);
    /* The claim comes first: a later wait has had its share of the edges, as the whole of the tick that found it. */
    int64_t rest = rest_of_wait(thread, now, cpu) - (claim.stack == thread->wait->stack ? 0 : claim.owed_ns);
    rest = MAX(rest, 0);
    if (rest) add_wait(thread, rest);
    if (thread->role == ROLE_PYTHON) brief_waits_settle(thread->record, claim, MAX(uncharged - rest, 0));
    if (thread->role == ROLE_MAIN && session.is_child && now - journal->started_ns < BRIEF_LIFE_NS)
        pay_debt(thread, uncharged - rest);
}

static void account_for_waiting(struct thread *thread, const struct tick *tick, struct snapshot snapshot, int64_t cpu,
                                int64_t elapsed) {
    decide_wait(thread, gil_waits_confirm(thread));
    /* If it is blocked again, each of the two waits has had half of the time, on average. */
    int64_t rest = rest_of_wait(thread, tick->now_ns, cpu) / (snapshot.has_stack ? 2 : 1);
    charge_wait(thread, rest + thread->wait->withheld_ns);
    note_snapshot(thread, tick, snapshot);
    if (thread->wait->blocked) {
        int64_t worth = tick->worth_ns ?: elapsed - rest, owed = MAX(thread->polling->debt.owed_ns, 0) + worth;
        thread->polling->debt = (struct wait_claim){thread->wait->stack, thread->wait->metric, worth, owed};
    }
    /* It was running at its last sample. Only a brief wait also stands for others that the tick may have missed. */
    int64_t longest = MAX(tick->now_ns - thread->sampling->taken_ns, 1);
    thread->wait->withheld_ns = MAX(elapsed - rest - longest, 0);
    charge_wait(thread, elapsed - rest - thread->wait->withheld_ns);
    if (thread->wait->blocked && thread->role == ROLE_PYTHON && elapsed < tick->length_ns) {
        int64_t owed = tick->length_ns - elapsed + thread->wait->withheld_ns;
        thread->polling->claim = (struct wait_claim){thread->wait->stack, thread->wait->metric, tick->length_ns, owed};
    }
}

static void stay_blocked(struct thread *thread, const struct tick *tick, int64_t cpu, int64_t elapsed) {
    ASSERT_LOCKED();
    decide_wait(thread, false); /* it would have woken to ask for the GIL */
    charge_wait(thread, elapsed);
    thread->polling->debt = (struct wait_claim){0}; /* a wait that is seen twice is timed to its end */
    thread->wait->still_ns = tick->now_ns;
    thread->wait->still_cpu = cpu;
    if (tick->now_ns - thread->wait->since_ns >= thread->wait->withheld_ns) thread->wait->withheld_ns = 0;
    if (tick->thread_count > MANY_THREADS)
        thread->polling->next_look_ns =
            tick->now_ns + MIN((tick->now_ns - thread->wait->since_ns) / IDLE_PER_LOOK, LONGEST_UNWATCHED_NS);
}

/* On a busy machine a thread queues for a core after each wait. That is neither waiting nor known as preemption, and
 * beside brief waits it can be most of the time that their lines take. */
static void count_brief_wait(struct thread *thread) {
    struct polling *polling = thread->polling;
    uint32_t earlier = polling->brief_waits++;
    if (earlier % BRIEF_WAITS_PER_CHECK) return;
    int64_t all_queued = os_thread_queued_ns(thread->id), queued = all_queued - polling->seen_preempted_ns;
    if (!earlier) polling->first_queued_ns = queued;
    if (all_queued >= 0 && queued - polling->first_queued_ns > MAX(NOTABLE_QUEUE_NS, polling->waited_ns / 2))
        journal_lock_and_note(PROBLEM_SHORT_OF_CORES);
}

bool polling_is_due(struct thread *thread, const struct tick *tick) {
    uint32_t samples = LOAD(thread->sampling->count);
    bool has_woken = samples != thread->polling->seen_samples || LOAD(thread->life) != THREAD_ALIVE;
    thread->polling->seen_samples = samples;
    return has_woken || tick->now_ns >= thread->polling->next_look_ns;
}

static void add_to_tick(struct thread *thread, struct tick *tick, bool was_blocked, int64_t ran) {
    long switches = LOAD(thread->sampling->voluntary_switches);
    tick->is_eventful |= was_blocked || thread->wait->blocked || switches != thread->polling->seen_switches;
    tick->has_runner |= thread->states->current && !thread->wait->blocked;
    tick->ran_ns += ran;
    thread->polling->seen_switches = switches;
}

void polling_look_at(struct thread *thread, struct tick *tick, int64_t cpu) {
    struct polling *polling = thread->polling;
    int64_t elapsed = MAX(tick->now_ns - polling->seen_ns, 0), ran = cpu - polling->seen_cpu;
    int64_t preempted = LOAD(thread->sampling->preempted_ns),
            unseen = unseen_time(thread, tick->now_ns, cpu, preempted);
    STORE(polling->unexplained_ns, MAX(MIN(polling->unexplained_ns, MOST_UNEXPLAINED_NS) + unseen, 0));
    STORE(polling->seen_ns, polling->seen_ns + elapsed);
    STORE(polling->seen_cpu, cpu);
    STORE(polling->seen_preempted_ns, preempted);
    polling->next_look_ns = 0;

    /* A thread whose clock stood still is blocked where it was, and one that used the whole tick is running. */
    bool was_blocked = thread->wait->blocked;
    if (was_blocked && !ran && os_cpu_clocks_are_exact()) {
        if (!enter(thread)) return;
        stay_blocked(thread, tick, cpu, elapsed);
        session_leave();
        return;
    }
    if (was_blocked && !thread->wait->still_ns) count_brief_wait(thread);
    struct snapshot snapshot = {0};
    if (thread->states->current && ran < elapsed - elapsed / 64) snapshot = take_snapshot(thread, tick, cpu);
    if ((was_blocked || snapshot.has_stack) && enter(thread)) {
        account_for_waiting(thread, tick, snapshot, cpu, elapsed);
        session_leave();
    }
    add_to_tick(thread, tick, was_blocked, ran);
    /* A library's idle workers have no stack to be blocked on. */
    if (!ran && !thread->states->current && tick->thread_count > MANY_THREADS)
        polling->next_look_ns = tick->now_ns + BETWEEN_LOOKS_AT_WORKERS_NS;
    if (!thread->states->current) find_employer(thread, tick, ran, elapsed);
    if (ran) catch_up_on_cpu(thread, tick, cpu);
}

#include "cpu/sweep.h"

#include "cpu/attribution.h"
#include "stack/running.h"

#define LEAST_RUN_NS (50 * MICROSECONDS) /* being suspended uses a little of a thread's CPU time too */
#define STILL_NS (6 * MILLISECONDS)      /* a little over the switch interval */
#define RECENTLY_NS (100 * MILLISECONDS)
#define IDLE_SWEEP_NS (10 * MILLISECONDS)
#define SLOW_STOP_NS (5 * MILLISECONDS)
#define SLEEPERS_PER_SWEEP 64
#define SLEEP_PER_COST 4

static struct {
    long page_faults;
    size_t turn, sleepers;
} sweeps;

struct sweep {
    int64_t now_ns;
    long new_faults; /* of the whole process; negative until they are needed */
    sample_taker *take_sample;
};

void sweep_open(void) {
    sweeps.page_faults = os_memory_counts().page_faults;
    sweeps.turn = sweeps.sleepers = 0;
}

/* These systems count page faults only by process, so each thread that runs may have made the new ones. */
static long new_faults(struct sweep *sweep) {
    if (sweep->new_faults < 0) {
        long before = sweeps.page_faults;
        sweeps.page_faults = os_memory_counts().page_faults;
        sweep->new_faults = MAX(sweeps.page_faults - before, 0);
    }
    return sweep->new_faults;
}

/* A coarse clock cannot show that a thread is running now, but it tells where the kernel's last tick found it. */
static bool was_ticked_in_kernel(const struct thread *thread, struct cpu_times now) {
    struct cpu_times before = thread->sampling->charged;
    return now.ticked_total - before.ticked_total > 2 * (now.ticked_user - before.ticked_user);
}

static bool is_running(const struct thread *thread, enum thread_look look, struct cpu_times times, bool works_in_call) {
    if (look != LOOK_IN_CALL) return look == LOOK_RUNNING;
    return os_cpu_clocks_are_exact() ? works_in_call : was_ticked_in_kernel(thread, times);
}

/* The look comes before the lock. Otherwise the thread would meanwhile run on to its next large allocation, and wait
 * for the lock there. If it has the lock itself, it is at such a place anyway. */
static enum thread_look look_and_enter(const struct thread *thread, struct interruption *interruption) {
    enum thread_look look = os_thread_suspend(thread->id, interruption);
    if (look == LOOK_FAILED) return look;
    if (look == LOOK_RUNNING && !interruption->instruction_pointer) running_glimpse(interruption->python_state);
    if (session_try_enter()) return look;
    os_thread_resume(thread->id);
    if (!session_enter()) return LOOK_FAILED;
    if (!interruption->instruction_pointer) return look;
    if ((look = os_thread_suspend(thread->id, interruption)) == LOOK_FAILED) session_leave();
    return look;
}

static void sample(struct thread *thread, struct sweep *sweep, bool works_in_call) {
    struct interruption interruption = {.python_state = thread->states->current, .voluntary_switches = NOT_COUNTED};
    interruption.page_faults = thread->sampling->page_faults + new_faults(sweep);
    thread->sweeping->was_running = false;
    int64_t start_ns = os_now_ns();
    enum thread_look look = cpu_wants_sample(thread) ? look_and_enter(thread, &interruption) : LOOK_FAILED;
    if (look == LOOK_FAILED) return;
    bool is_charged = session.active && thread->life == THREAD_ALIVE;
    /* A thread that works in a long system call stops only as that ends, after its clock was read. */
    bool was_slow = look == LOOK_IN_CALL && os_now_ns() - start_ns > SLOW_STOP_NS;
    bool runs = thread->sweeping->was_running = was_slow || is_running(thread, look, interruption.times, works_in_call);
    if (is_charged && runs) sweep->take_sample(thread, &interruption);
    os_thread_resume(thread->id);
    /* Samples find it running at fair moments, so the latest stands for the work before this wait too. */
    if (is_charged && (was_slow || !runs) && thread->sampling->count) cpu_charge_rest(thread);
    session_leave();
}

static void look_at(struct thread *thread, struct sweep *sweep) {
    struct sweeping *seen = thread->sweeping;
    int64_t cpu = os_cpu_ns(thread->id), ran = cpu - seen->cpu, elapsed = sweep->now_ns - seen->moved_ns;
    if (cpu < 0) return;
    bool has_moved = ran >= (os_cpu_clocks_lag() ? 1 : LEAST_RUN_NS);
    if (!has_moved && !seen->was_running && elapsed > STILL_NS && seen->pause == PAUSE_OPEN) seen->pause = PAUSE_LONG;
    if (has_moved && seen->pause == PAUSE_OPEN) seen->pause = PAUSE_BRIEF;
    if (has_moved) seen->cpu = cpu, seen->moved_ns = sweep->now_ns;
    /* A coarse clock moves long after the work, so there a thread is sampled for as long as it may be running. */
    if (!os_cpu_clocks_are_exact()) {
        if (has_moved || elapsed < RECENTLY_NS) sample(thread, sweep, false);
    } else if (has_moved || (os_cpu_clocks_lag() && seen->was_running && elapsed < LONGEST_LAG_NS)) {
        sample(thread, sweep, ran > elapsed - elapsed / 4 || os_cpu_ns(thread->id) != cpu);
    }
}

int64_t sweep_threads(const struct tick *tick, sample_taker *take_sample) {
    struct sweep sweep = {os_now_ns(), -1, take_sample};
    walk_begin(tick->walk, tick->method);
    thread_states_match(&tick->walk->reader);
    size_t turns = sweeps.sleepers / SLEEPERS_PER_SWEEP + 1;
    bool has_runner = false;
    sweeps.sleepers = 0;
    sweeps.turn++;
    /* Those without Python frames are left to the ticks, which charge the line that they work for. */
    FOR_EACH_THREAD (thread) {
        if (LOAD(thread->life) != THREAD_ALIVE || !LOAD(thread->sampling->armed) || !thread->states->current) continue;
        bool is_asleep = sweep.now_ns - thread->sweeping->moved_ns >= RECENTLY_NS;
        if (!is_asleep || sweeps.sleepers++ % turns == sweeps.turn % turns) look_at(thread, &sweep);
        has_runner |= sweep.now_ns - thread->sweeping->moved_ns < RECENTLY_NS;
    }
    int64_t interval = has_runner ? cpu_interval_ns() : MAX(cpu_interval_ns(), IDLE_SWEEP_NS);
    /* On a busy machine most of a sweep's length is a wait for a core, which is no reason to rest for long. */
    int64_t rest = MIN((os_now_ns() - sweep.now_ns) * SLEEP_PER_COST, IDLE_SWEEP_NS);
    return tick_around(MAX(interval, rest));
}

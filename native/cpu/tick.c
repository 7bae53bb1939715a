#include "cpu/tick.h"

#include "base/sampler.h"

#ifndef MEAN_TICK_NS /* the stress test builds with a shorter one */
#define MEAN_TICK_NS (10 * MILLISECONDS)
#endif
#define SLOWEST_TICK_NS (25 * MEAN_TICK_NS)

/* While no thread blocks or wakes, ticks have nothing to tell, and grow with the length of the calm. */
#define CALM_PER_TICK 16
#define SLOWEST_CALM_TICK_NS (4 * MEAN_TICK_NS)
#define MOST_SLOWNESS 25

/* Ticks may use a 400th of the program's CPU time, a 100th of the time in which it wants none, and a reserve. */
#define BUSY_TIME_PER_COST 400
#define IDLE_TIME_PER_COST 100
#define RESERVE_NS (10 * MILLISECONDS)

/* Between sweeps, which keep the watcher awake anyway, ticks may use a 100th of all time. */
#define SWEPT_TIME_PER_COST 100
#define TICKS_AVERAGED 32

static int64_t calm_ns, reserve_ns, usual_cost_ns;

int64_t tick_around(int64_t mean_ns) { return mean_ns * 3 / 5 + (int64_t)(random_word() % (mean_ns * 4 / 5)); }

/* A process that gets only part of a core, as each of a large pool's workers does, moves slower by as much. */
static int64_t calm_tick(const struct tick *tick) {
    double slowness = tick->has_runner ? MAX((double)tick->length_ns / (double)(tick->ran_ns + 1), 1) : 1;
    double stretched = (double)MIN(calm_ns / CALM_PER_TICK, SLOWEST_CALM_TICK_NS) * MIN(slowness, MOST_SLOWNESS);
    return (int64_t)MIN(stretched, (double)calm_ns);
}

/* The sleep in which a tick's cost is earned back, or 0 while the reserve lasts. */
static int64_t affordable_tick(const struct tick *tick, int64_t cost_ns) {
    int64_t idle_ns = tick->has_runner ? 0 : MAX(tick->length_ns - tick->ran_ns, 0);
    int64_t earned_ns = tick->ran_ns / BUSY_TIME_PER_COST + idle_ns / IDLE_TIME_PER_COST;
    reserve_ns = MAX(MIN(reserve_ns + earned_ns, RESERVE_NS) - cost_ns, 0);
    /* One that keeps blocking only happened to be running, and is not short of a core. */
    int64_t most_per_cost = tick->is_eventful ? BUSY_TIME_PER_COST : SLOWEST_TICK_NS;
    return reserve_ns ? 0 : cost_ns * MIN(tick->length_ns / (earned_ns + 1), most_per_cost);
}

/* Such a system does not count how often a thread blocks, so no calm can be trusted. With a coarse clock, the end of
 * a wait is known only from the tick that finds it over. */
static int64_t swept_tick(int64_t cost_ns) {
    usual_cost_ns += (cost_ns - usual_cost_ns) / TICKS_AVERAGED;
    int64_t slowest = os_cpu_clocks_are_exact() ? SLOWEST_TICK_NS : 2 * MEAN_TICK_NS;
    return MAX(MIN(usual_cost_ns * SWEPT_TIME_PER_COST, slowest), MEAN_TICK_NS);
}

int64_t tick_next_sleep(const struct tick *tick, int64_t cost_ns) {
    if (!os_has_timers()) return tick_around(tick->is_memory_growing ? MEAN_TICK_NS : swept_tick(cost_ns));
    calm_ns = tick->is_eventful ? 0 : calm_ns + tick->length_ns;
    int64_t calm = calm_tick(tick), affordable = affordable_tick(tick, cost_ns);
    if (tick->is_memory_growing) return tick_around(MEAN_TICK_NS); /* beside the page faults, that costs little */
    return tick_around(MAX(MAX(calm, MIN(affordable, SLOWEST_TICK_NS)), MEAN_TICK_NS));
}

int64_t tick_first_sleep(struct tick *tick, bool is_child) {
    calm_ns = usual_cost_ns = 0;
    reserve_ns = RESERVE_NS;
    if (!is_child) return tick_around(MEAN_TICK_NS);
    tick->worth_ns = MEAN_TICK_NS;
    return 1 + (int64_t)(random_word() % MEAN_TICK_NS);
}

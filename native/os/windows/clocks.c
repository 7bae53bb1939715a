/* Elapsed time and CPU time.
 *
 * GetThreadTimes moves only at the kernel's tick. A thread's count of cycles is exact, but Microsoft promises no rate
 * for it. It is used where it is seen to keep step with the time-stamp counter, whose rate can be measured. */
#include <x86intrin.h>

#include "os/windows/win32.h"

#define COMPARISON_NS (200 * MICROSECONDS)
#define MOST_COMPARISONS 5 /* one is spoilt if the thread loses its core */

static int64_t counts_per_second;
static double ns_per_cycle; /* 0 if cycles are of no use */

int64_t os_now_ns(void) {
    LARGE_INTEGER count;
    QueryPerformanceCounter(&count);
    return count.QuadPart / counts_per_second * SECONDS +
           count.QuadPart % counts_per_second * SECONDS / counts_per_second;
}

static double measure_ns_per_cycle(void) {
    ULONG64 before, after;
    if (!QueryThreadCycleTime(GetCurrentThread(), &before)) return 0;
    int64_t start_ns = os_now_ns(), took_ns;
    uint64_t start = __rdtsc();
    while ((took_ns = os_now_ns() - start_ns) < COMPARISON_NS) continue;
    double stamps = (double)(__rdtsc() - start);
    if (!QueryThreadCycleTime(GetCurrentThread(), &after)) return 0;
    double ratio = (double)(after - before) / stamps;
    return ratio > 0.95 && ratio < 1.05 ? (double)took_ns / stamps : 0;
}

void clocks_prepare(void) {
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    counts_per_second = frequency.QuadPart;
    for (int attempt = 0; attempt < MOST_COMPARISONS && !ns_per_cycle; attempt++) ns_per_cycle = measure_ns_per_cycle();
}

bool os_cpu_clocks_are_exact(void) { return ns_per_cycle; }
bool os_cpu_clocks_lag(void) { return false; }

static int64_t cycle_ns_of(HANDLE thread) {
    ULONG64 cycles;
    return QueryThreadCycleTime(thread, &cycles) ? (int64_t)((double)cycles * ns_per_cycle) : -1;
}

struct cpu_times cpu_times_of(HANDLE thread) {
    FILETIME created, exited, kernel, user;
    if (!GetThreadTimes(thread, &created, &exited, &kernel, &user)) return (struct cpu_times){-1, -1, -1};
    int64_t total = ns_of(kernel) + ns_of(user);
    return (struct cpu_times){ns_per_cycle ? cycle_ns_of(thread) : total, ns_of(user), total};
}

int64_t cpu_ns_of(HANDLE thread) { return ns_per_cycle ? cycle_ns_of(thread) : cpu_times_of(thread).exact; }

int64_t os_process_cpu_ns(void) {
    FILETIME created, exited, kernel, user;
    return GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user) ? ns_of(kernel) + ns_of(user) : -1;
}

/* Windows adds nothing up for a parent. hooks/children.c asks each child. */
int64_t os_children_cpu_ns(void) { return 0; }

int64_t os_thread_queued_ns(os_id thread) {
    (void)thread;
    return -1;
}

/* There are no timers on CPU time. */
bool os_has_timers(void) { return false; }
int64_t os_tick_ns(void) { return 0; }

int os_timer_new(os_id thread) {
    (void)thread;
    return -1;
}

bool os_timer_set(int timer, int64_t first_ns, int64_t every_ns) {
    (void)timer, (void)first_ns, (void)every_ns;
    return false;
}

bool os_timer_free(int timer) {
    (void)timer;
    return false;
}

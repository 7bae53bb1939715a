/* A stand-in for QueryThreadCycleTime, which Wine lacks and real Windows has. With it, the recorder takes the paths
 * that it takes there. It asks Linux for a thread's clock, so it runs only under Wine.
 *
 * Build it into the library with -DQueryThreadCycleTime=count_cycles. */
#include <windows.h>
#include <x86intrin.h>

enum { LINUX_GETTID = 186, LINUX_CLOCK_GETTIME = 228, LINUX_MONOTONIC = 1, MOST_IDS = 1 << 16 };

static int linux_ids[MOST_IDS];

static long long linux_call(long long number, long long first, void *second) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
    return number;
}

static long long linux_clock_ns(int clock) {
    long long time[2];
    return linux_call(LINUX_CLOCK_GETTIME, clock, time) ? -1 : time[0] * 1000000000 + time[1];
}

static double cycles_per_ns;

static void NTAPI on_thread(void *module, DWORD reason, void *unused) {
    (void)module, (void)unused;
    linux_ids[GetCurrentThreadId() / 4 % MOST_IDS] = (int)linux_call(LINUX_GETTID, 0, NULL);
    if (reason != DLL_PROCESS_ATTACH) return;
    long long start_ns = linux_clock_ns(LINUX_MONOTONIC);
    unsigned long long start = __rdtsc();
    Sleep(20);
    cycles_per_ns = (double)(__rdtsc() - start) / (double)(linux_clock_ns(LINUX_MONOTONIC) - start_ns);
}

__attribute__((section(".CRT$XLB"), used)) static const PIMAGE_TLS_CALLBACK notify = on_thread;

static BOOL WINAPI count(HANDLE thread, ULONG64 *cycles) {
    int id = linux_ids[(thread == GetCurrentThread() ? GetCurrentThreadId() : GetThreadId(thread)) / 4 % MOST_IDS];
    long long cpu_ns = id ? linux_clock_ns((int)(~(unsigned)id << 3 | 6)) : -1;
    *cycles = (ULONG64)((double)cpu_ns * cycles_per_ns);
    return cpu_ns >= 0;
}

BOOL(WINAPI *__imp_count_cycles)(HANDLE, ULONG64 *) = count;

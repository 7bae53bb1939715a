/* Waiting on a word. An ordinary timeout ends only at the kernel's tick, every 15.6 ms, which is too seldom for
 * samples. A finer tick would change the program's own sleeps, so the watcher has a high-resolution timer instead. */
#include "os/windows/win32.h"

#ifndef CREATE_WAITABLE_TIMER_HIGH_RESOLUTION
#define CREATE_WAITABLE_TIMER_HIGH_RESOLUTION 2
#endif

static HANDLE wakeup;
static int *watchers_word;
static _Thread_local HANDLE own_timer;

void sleeps_refine(void) {
    if (!wakeup) STORE(wakeup, CreateEventW(NULL, FALSE, FALSE, NULL));
    /* It fails before Windows 10 version 1803. */
    if (wakeup) own_timer = CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS);
}

void sleeps_forget(void) {
    if (own_timer) CloseHandle(own_timer);
    own_timer = NULL;
}

void os_nap(void) { Sleep(1); }

static bool wait_coarsely(int *word, int expected, int64_t timeout_ns) {
    note_waiting_on(RECORDERS_LOCK);
    bool has_woken =
        WaitOnAddress(word, &expected, sizeof expected, (DWORD)((timeout_ns + MILLISECONDS - 1) / MILLISECONDS));
    note_waiting_on(0);
    return has_woken;
}

bool os_wait(int *word, int expected, int64_t timeout_ns) {
    LARGE_INTEGER due = {.QuadPart = -MAX(timeout_ns / NS_PER_FILETIME, 1)};
    if (!own_timer || !SetWaitableTimer(own_timer, &due, 0, NULL, NULL, FALSE))
        return wait_coarsely(word, expected, timeout_ns);
    __atomic_store_n(&watchers_word, word, __ATOMIC_SEQ_CST);
    bool has_woken = __atomic_load_n(word, __ATOMIC_SEQ_CST) != expected ||
                     WaitForMultipleObjects(2, (HANDLE[]){wakeup, own_timer}, FALSE, INFINITE) == WAIT_OBJECT_0;
    STORE(watchers_word, NULL);
    return has_woken;
}

void os_wake(int *word) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (LOAD(watchers_word) == word) SetEvent(wakeup);
    WakeByAddressSingle(word);
}

/* The interpreter's waits for the GIL. From 3.13 it waits on a condition variable, which lies in `_PyRuntime`. Before
 * that it makes one out of a semaphore, whose handle lies there. */
#include "cpython/interpreter.h"
#include "os/windows/hooks/hooks.h"

/* `struct _gil_runtime_state`, as 3.10 to 3.12 have it on Windows. */
struct gil {
    unsigned long interval;
    uintptr_t last_holder;
    int locked;
    unsigned long switch_number;
    struct {
        HANDLE semaphore;
        int waiting;
        CRITICAL_SECTION mutex;
    } conditions[2];
};

static const struct gil *gil;

/* Its place differs between patch releases. The caller holds it, which shows. */
void waits_prepare(void) {
    unsigned long (*switch_interval)(void) = os_symbol(NULL, "_PyEval_GetSwitchInterval");
    uintptr_t holder = (uintptr_t)python.current_thread_state(), place = python.runtime.start;
    for (; switch_interval && !gil && place + sizeof *gil <= python.runtime.end; place += sizeof place) {
        const struct gil *candidate = (const void *)place;
        if (candidate->last_holder == holder && candidate->locked == 1 && candidate->interval == switch_interval())
            STORE(gil, candidate);
    }
}

static DWORD WINAPI hook_WaitForSingleObjectEx(HANDLE handle, DWORD timeout, BOOL is_alertable) {
    if (!gil || (handle != gil->conditions[0].semaphore && handle != gil->conditions[1].semaphore))
        return WaitForSingleObjectEx(handle, timeout, is_alertable);
    note_waiting_on((uintptr_t)gil);
    DWORD result = WaitForSingleObjectEx(handle, timeout, is_alertable);
    note_waiting_on(0);
    return result;
}

static BOOL WINAPI hook_SleepConditionVariableSRW(CONDITION_VARIABLE *condition, SRWLOCK *lock, DWORD timeout,
                                                  ULONG flags) {
    note_waiting_on((uintptr_t)condition);
    BOOL has_woken = SleepConditionVariableSRW(condition, lock, timeout, flags);
    note_waiting_on(0);
    return has_woken;
}

/* The GIL's mutex, among others. */
static void WINAPI hook_AcquireSRWLockExclusive(SRWLOCK *lock) {
    if (TryAcquireSRWLockExclusive(lock)) return;
    note_waiting_on((uintptr_t)lock);
    AcquireSRWLockExclusive(lock);
    note_waiting_on(0);
}

static void WINAPI hook_EnterCriticalSection(CRITICAL_SECTION *lock) {
    if (TryEnterCriticalSection(lock)) return;
    note_waiting_on((uintptr_t)lock);
    EnterCriticalSection(lock);
    note_waiting_on(0);
}

const struct hook wait_hooks[] = {HOOK(WaitForSingleObjectEx),
                                  HOOK(SleepConditionVariableSRW),
                                  HOOK(AcquireSRWLockExclusive),
                                  HOOK(EnterCriticalSection),
                                  {0}};

/* Threads starting and ending. */
#include "os/hooks/threads.h"

#include <process.h>
#include <stdlib.h>

#include "cpu/watcher.h"
#include "os/windows/hooks/hooks.h"

static void WINAPI on_thread_exit(void *unused) {
    (void)unused;
    watcher_note_thread_exit();
}

/* The first call comes as a recording starts, before any hook is in. */
void os_notice_own_exit(void) {
    static DWORD slot = FLS_OUT_OF_INDEXES;
    if (slot == FLS_OUT_OF_INDEXES) slot = FlsAlloc(on_thread_exit);
    if (slot != FLS_OUT_OF_INDEXES) FlsSetValue(slot, &slot);
}

static unsigned WINAPI run_thread(void *block) {
    struct launch launch = launch_begin(block);
    return ((_beginthreadex_proc_type)launch.run)(launch.argument);
}

static void discard(struct launch *launch) {
    int64_t saved_errors = os_save_errors();
    free(launch);
    os_restore_errors(saved_errors);
}

static uintptr_t hook__beginthreadex(void *security, unsigned stack_bytes, _beginthreadex_proc_type run, void *argument,
                                     unsigned flags, unsigned *id) {
    struct launch *launch = run ? launch_new((void *)run, argument, CALLER, CUPTI_FILE) : NULL;
    if (!launch) return _beginthreadex(security, stack_bytes, run, argument, flags, id);
    uintptr_t thread = _beginthreadex(security, stack_bytes, run_thread, launch, flags, id);
    if (!thread) discard(launch);
    return thread;
}

static HANDLE WINAPI hook_CreateThread(SECURITY_ATTRIBUTES *security, SIZE_T stack_bytes, LPTHREAD_START_ROUTINE run,
                                       void *argument, DWORD flags, DWORD *id) {
    struct launch *launch = launch_new((void *)run, argument, CALLER, CUPTI_FILE);
    if (!launch) return CreateThread(security, stack_bytes, run, argument, flags, id);
    HANDLE thread = CreateThread(security, stack_bytes, (LPTHREAD_START_ROUTINE)(void *)run_thread, launch, flags, id);
    if (!thread) discard(launch);
    return thread;
}

const struct hook thread_hooks[] = {HOOK(_beginthreadex), HOOK(CreateThread), {0}};

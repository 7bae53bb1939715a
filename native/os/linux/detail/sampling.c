/* Samples come from timers (os/linux/hooks/signals.c), so no thread is ever suspended. */
#include "os/os.h"

bool os_has_timers(void) { return true; }

bool os_has_hooks(void) { return true; }

enum thread_look os_thread_suspend(os_id thread, struct interruption *interruption) {
    (void)thread, (void)interruption;
    return LOOK_FAILED;
}

void os_thread_resume(os_id thread) { (void)thread; }

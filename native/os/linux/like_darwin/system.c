/* Linux under os/signal_free/, telling no more than macOS does, so that all but os/darwin/ itself can be run here. */
#include "os/signal_free/system.h"

#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "core/lock.h"
#include "os/linux/linux.h"

#define QUANTUM_NS (10 * MILLISECONDS)

/* macOS brings a thread's clock up to date as it gets or leaves a core, enters the kernel, or ends a quantum. Its user
 * and system time add up to that clock, so here the latest of Linux's ticks divide what it gains. */
static struct told {
    os_id thread;
    bool was_on_core;
    struct cpu_times real, times;
    double user_share;
} told[1024];
static struct lock telling;
static os_id telling_process;

static struct cpu_times with_lag(os_id thread, struct cpu_times now, bool is_on_core) {
    struct told *last = &told[(size_t)thread % LENGTH(told)];
    if (last->thread != thread) *last = (struct told){.thread = thread, .user_share = 1};
    int64_t ticked = now.ticked_total - last->real.ticked_total, user = now.ticked_user - last->real.ticked_user;
    int64_t gained = MAX(now.exact - last->times.exact, 0);
    if (is_on_core && gained < QUANTUM_NS && user >= ticked) {
        gained = gained && !last->was_on_core;
    } else if (ticked > 0) {
        last->user_share = (double)MAX(MIN(user, ticked), 0) / (double)ticked;
        last->real = now;
    }
    last->was_on_core = is_on_core;
    last->times.ticked_user += (int64_t)((double)gained * last->user_share);
    last->times.ticked_total = last->times.exact += gained;
    return last->times;
}

static bool has_core(os_id thread) {
    int64_t before = clock_ns(thread_clock(thread, CLOCK_EXACT));
    return clock_ns(thread_clock(thread, CLOCK_EXACT)) != before;
}

struct cpu_times os_cpu_times(os_id thread) {
    struct cpu_times now = thread_times(thread);
    if (now.exact < 0) return now;
    bool is_on_core = thread != os_thread_id() && has_core(thread);
    os_id process = os_process_id();
    if (__atomic_exchange_n(&telling_process, process, __ATOMIC_ACQ_REL) != process)
        lock_release(&telling); /* a fork */
    if (!lock_acquire(&telling)) return now;
    now = with_lag(thread, now, is_on_core);
    lock_release(&telling);
    return now;
}

int64_t os_cpu_ns(os_id thread) { return os_cpu_times(thread).exact; }

enum thread_look os_thread_suspend(os_id thread, struct interruption *interruption) {
    struct thread_activity activity;
    interruption->times = os_cpu_times(thread);
    if (interruption->times.exact < 0 || !os_thread_state(thread, &activity)) return LOOK_FAILED;
    interruption->is_queued = !has_core(thread);
    return activity.blocked ? LOOK_WAITING : LOOK_RUNNING;
}

void os_thread_resume(os_id thread) { (void)thread; }

const struct instruction os_system_call_instruction; /* there are no registers to find it by */

static int64_t bytes_after(const char *text, const char *field) {
    const char *line = strstr(text, field);
    return line ? strtoll(line + strlen(field), NULL, 10) << 10 : 0;
}

/* To macOS, all that has no file behind it is private, even if it is shared. */
bool os_resident_size(struct resident_size *size) {
    char text[2048];
    if (!procfs_read("status", text, sizeof text)) return false;
    *size = (struct resident_size){bytes_after(text, "RssAnon:") + bytes_after(text, "RssShmem:"),
                                   bytes_after(text, "RssFile:")};
    return size->private;
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *visit) {
    (void)size;
    ((os_library_visitor *)visit)(loaded_text(object), object->dlpi_name, loaded_is_runtime(object));
    return 0;
}

void os_each_library(os_library_visitor *visit) { dl_iterate_phdr(visit_object, visit); }

size_t os_block_size(void *block) { return malloc_usable_size(block); }

#include "memory/fault_watch.h"

#include "cpu/kind.h"
#include "cpu/sweep.h"
#include "journal/intern.h"
#include "memory/caller.h"
#include "stack/running.h"

#define WATCH_NS (400 * MICROSECONDS)
#define LONGEST_BLINK_NS (30 * MICROSECONDS) /* after more, the watcher has been without a core */
#define MOST_LOOKS 6
#define WEIGHT_NS MILLISECONDS /* as of a sample that landed in a fault */

static bool look_at(const struct thread *thread) {
    uint32_t stack = running_capture(thread, thread->states->current);
    if (stack == NO_RECORD) return false;
    const struct library *library = running_library(shared_walk);
    bool is_native = library || !running_has_gil(&shared_walk->reader, thread->states->current);
    if (!is_native || (library && touches_is_hooked_library(library->text.start))) return false;
    struct interruption now = {0};
    enum thread_look look = os_thread_suspend(thread->id, &now);
    if (look != LOOK_FAILED) os_thread_resume(thread->id);
    if (look != LOOK_RUNNING || now.is_queued || kind_is_at_wait(shared_walk)) return false;
    if (library) stack = intern_library(stack, library->path);
    touches_add((struct touch){stack, thread->record, true, ANY_FOLDER, WEIGHT_NS, 0});
    return true;
}

static bool look_at_runners(void) {
    if (!enter_for_memory()) return false;
    bool has_found = false;
    FOR_EACH_THREAD (thread) {
        bool has_run = journal->latest_ns - thread->sweeping->moved_ns < 2 * LONGEST_LAG_NS;
        if (thread->life == THREAD_ALIVE && thread->states->current && has_run) has_found |= look_at(thread);
    }
    session_leave();
    return has_found;
}

bool fault_watch_run(void) {
    bool has_found = false;
    int64_t now = os_now_ns(), deadline = now + WATCH_NS;
    long faults = os_memory_counts().page_faults;
    for (int looks = 0; looks < MOST_LOOKS && now < deadline;) {
        long faults_before = faults;
        int64_t before = now;
        faults = os_memory_counts().page_faults;
        now = os_now_ns();
        if (faults == faults_before || now - before > LONGEST_BLINK_NS) continue;
        has_found |= look_at_runners();
        looks++;
        now = os_now_ns();
        faults = os_memory_counts().page_faults;
    }
    return has_found;
}

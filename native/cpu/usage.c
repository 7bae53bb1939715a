#include "cpu/usage.h"

#include "cpython/interpreter.h"
#include "journal/intern.h"
#include "journal/timeline.h"
#include "stack/thread_states.h"

#define MAILBOXES 1024

static uint32_t *mailboxes; /* by process id, and shared with all forks */
static int64_t claimed_ns;  /* of the CPU time of all children that were waited for */

void usage_prepare(void) {
    if (!mailboxes) STORE(mailboxes, os_shared_pages_new(MAILBOXES * sizeof *mailboxes));
}

void usage_tell(os_id process, enum problem problem) {
    if (LOAD(mailboxes) && process > 0) __atomic_or_fetch(&mailboxes[process % MAILBOXES], problem, __ATOMIC_RELAXED);
}

void usage_read_mail(void) {
    ASSERT_LOCKED();
    if (mailboxes) journal_note(__atomic_exchange_n(&mailboxes[journal->pid % MAILBOXES], 0, __ATOMIC_RELAXED));
}

void usage_open(void) {
    ASSERT_LOCKED();
    claimed_ns = os_children_cpu_ns();
}

static uint32_t text_or_none(const char *text) {
    uint32_t offset = intern_text(text);
    return offset == NO_RECORD ? 0 : offset;
}

void usage_note_end(const char *successor) {
    ASSERT_LOCKED();
    usage_read_mail();
    journal->usage.successor = text_or_none(successor);
    journal->usage.resident_peak = os_resident_peak();
    journal->usage.cpu_at_end_ns = os_process_cpu_ns();
}

void usage_note_child(os_id child, const char *program, int64_t cpu_ns, uint32_t peak_kb) {
    if (!timeline_enter()) return;
    usage_read_mail();
    if (cpu_ns == CPU_NOT_TOLD) cpu_ns = MAX(os_children_cpu_ns() - claimed_ns, 0);
    claimed_ns += cpu_ns;
    /* Later children only go unnamed, which is no reason to end the recording. */
    if (journal->tables[TABLE_CHILDREN].count < journal_capacity(TABLE_CHILDREN)) {
        uint32_t stack = capture_thread(threads_find(os_thread_id()), own_thread_state(), READ_PROBED, FOR_EVENT);
        struct child_record record = {
            .pid = child, .peak_kb = peak_kb, .cpu_ns = cpu_ns, .ended_ns = journal->latest_ns};
        record.stack = stack == NO_RECORD ? EMPTY_STACK : stack;
        record.program = text_or_none(program);
        journal_append(TABLE_CHILDREN, &record);
    }
    session_leave();
}

#include "gpu/buffers.h"

#include "gpu/calls.h"
#include "gpu/cupti.h"
#include "gpu/work.h"

/* While a device stays busy, a buffer comes back only once it is full, which this one is after about 2,500 kernels. */
#define BUFFER_BYTES (512 << 10)
#define MOST_BUFFERS 512
/* Launching threads need the session's lock too. */
#define RECORDS_PER_LOCK 32

struct buffer {
    struct buffer *next;
    _Alignas(64) uint64_t words[(BUFFER_BYTES - 64) / sizeof(uint64_t)];
};
_Static_assert(sizeof(struct buffer) == BUFFER_BYTES, "it is a whole number of pages");

/* Those that CUPTI has. */
static struct lock lock;
static struct buffer *lent;
static int lent_count;

void buffers_give(uint8_t **bytes, size_t *size, size_t *most_records) {
    int64_t errors = os_save_errors();
    /* An older CUPTI crashes when it is refused a buffer, though its header allows that. */
    bool refuses = LOAD(lent_count) >= MOST_BUFFERS && cupti.version >= CUPTI_OF_12_9;
    struct buffer *buffer = refuses ? NULL : pages_new(sizeof *buffer);
    *bytes = buffer ? (uint8_t *)buffer->words : NULL;
    *size = buffer ? sizeof buffer->words : 0;
    *most_records = 0;
    if (buffer && lock_acquire(&lock)) {
        buffer->next = lent;
        lent = buffer;
        STORE(lent_count, lent_count + 1);
        lock_release(&lock);
    }
    os_restore_errors(errors);
}

static void free_buffer(const uint8_t *bytes) {
    if (!lock_acquire(&lock)) return;
    struct buffer **link = &lent, *buffer;
    while ((buffer = *link) && (uint8_t *)buffer->words != bytes) link = &buffer->next;
    if (buffer) {
        *link = buffer->next;
        STORE(lent_count, lent_count - 1);
    }
    lock_release(&lock);
    pages_free(buffer, sizeof *buffer);
}

/* Of the kinds that are asked for, a kernel's record is the largest. Its size is learnt from those that are read. */
static size_t kernel_bytes = LARGEST_RECORD;

/* Moves `record` on. If it returns CUPTI's error instead, `record` stays the last that was read, or NULL. */
static int read_next(uint8_t *bytes, size_t filled, struct activity **record) {
    struct activity *next = *record;
    int error = filled ? cupti.next_record(bytes, filled, &next) : ERROR_NO_MORE_RECORDS;
    if (error) return error;
    if (*record && (*record)->kind == ACTIVITY_KERNEL) STORE(kernel_bytes, (size_t)((char *)next - (char *)*record));
    *record = next;
    return 0;
}

/* An invalid record does not tell its size, so the rest of its buffer cannot be read, but only measured. */
static uint32_t count_unreadable(const uint8_t *bytes, size_t filled, const struct activity *last_read) {
    size_t rest = filled - (last_read ? (size_t)((const uint8_t *)last_read - bytes) : 0), each = LOAD(kernel_bytes);
    return (uint32_t)MAX((rest + each - 1) / each - (last_read != NULL), 1);
}

void buffers_take(void *context, uint32_t stream, uint8_t *bytes, size_t size, size_t filled) {
    (void)size;
    calls_mark_if_profiler_thread();
    struct activity *record = NULL, *batch[RECORDS_PER_LOCK];
    for (int error = 0; !error;) {
        size_t count = 0;
        while (count < LENGTH(batch) && !(error = read_next(bytes, filled, &record))) batch[count++] = record;
        if (!session_enter()) break;
        for (size_t index = 0; index < count; index++) work_finished(batch[index]);
        if (error && error != ERROR_NO_MORE_RECORDS) journal->gpu.unreadable += count_unreadable(bytes, filled, record);
        session_leave();
    }
    buffers_count_dropped(context, stream);
    free_buffer(bytes);
}

bool buffers_hold_records(void) {
    if (!lock_acquire(&lock)) return false;
    uint64_t written = 0;
    for (const struct buffer *buffer = lent; buffer && !written; buffer = buffer->next)
        for (size_t index = 0; index < LARGEST_RECORD / sizeof written; index++) written |= PEEK(buffer->words[index]);
    lock_release(&lock);
    return written;
}

void buffers_count_dropped(void *context, uint32_t stream) {
    size_t dropped = 0;
    if (cupti.count_dropped(context, stream, &dropped) != 0 || !dropped || !session_enter()) return;
    journal->gpu.dropped += dropped;
    session_leave();
}

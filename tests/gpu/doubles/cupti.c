/* A double of libcupti. Records wait in the client's buffers until their work has ended. They come back late, the
 * newest first, and on a thread of this library's unless they are flushed. names.inc is made from NVIDIA's headers.
 *
 * As in CUDA 13, each thread fills a buffer of its own, unless DOUBLE_ONE_BUFFER is set.
 *
 * An environment variable DOUBLE_<function> makes that function return the error that it holds. Less than 0 is a signal
 * to die of, or with -1 it hangs. */
#include <stdio.h>

#include "double.h"

#define MOST_RECORDS 2000
#define LATENESS_US 30000
#define MOST_CALLBACKS 1024
#define COSTLY_BYTES (256 << 20)
#define COSTLY_NS 200000000
#define RECORDS_WITH_OLD_CLOCK 3
#define MAY_FAIL                                                                                                       \
    char variable[64];                                                                                                 \
    snprintf(variable, sizeof variable, "DOUBLE_%s", __func__);                                                        \
    if (setting(variable, 0) < 0) break_down(-setting(variable, 0));                                                   \
    if (setting(variable, 0)) return setting(variable, 0)

static const char *const names[CUPTI_CB_DOMAIN_RUNTIME_API + 1][MOST_CALLBACKS] = {
#define NAME(API, name) [CUPTI_CB_DOMAIN_##API##_API][CUPTI_##API##_TRACE_CBID_##name] = #name,
#include "names.inc"
};

struct buffer {
    struct buffer *older;
    uint8_t *bytes;
    size_t size, count;
    uint64_t complete_ns;
    pthread_t thread;
    struct work works[MOST_RECORDS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, delivering = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc subscriber;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool has_callback[CUPTI_CB_DOMAIN_RUNTIME_API + 1][MOST_CALLBACKS], has_kind[256];
static struct buffer *newest;
static size_t dropped, seen, drop_every, records_per_buffer;
static bool has_one_buffer, was_used;
static uint64_t traced_until_ns;
static int64_t clock_offset_ns;
static int records_with_old_clock, flushes;

static long version(void) { return setting("DOUBLE_CUPTI_VERSION", CUPTI_API_VERSION); }

static void break_down(int signal_number) {
    while (signal_number == 1) sleep(1);
    die_of(signal_number);
}

/* With DOUBLE_COSTLY, each thread that does CUPTI's work takes memory for it, once. */
static void take_memory(void) {
    static _Thread_local bool has_taken;
    if (has_taken || !setting("DOUBLE_COSTLY", 0)) return;
    has_taken = true;
    char *volatile block = malloc(COSTLY_BYTES);
    memcpy(block, untouched_pages(COSTLY_BYTES), COSTLY_BYTES / 16);
}

/* And those that are not the program's take CPU time. */
static void labour(void) {
    take_memory();
    for (struct timespec used = {0}; setting("DOUBLE_COSTLY", 0) && !used.tv_sec && used.tv_nsec < COSTLY_NS;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data) {
    CUpti_CallbackFunc callback = subscriber;
    take_memory();
    if (callback && has_callback[domain][id]) callback(NULL, domain, id, data);
}

static struct buffer *new_buffer(pthread_t thread) {
    struct buffer fresh = {.older = newest, .thread = thread};
    size_t most_records;
    request(&fresh.bytes, &fresh.size, &most_records);
    if (!fresh.bytes && version() < 27) abort(); /* as before CUDA 12.9 */
    if (!fresh.bytes) return NULL;
    if ((uintptr_t)fresh.bytes % 8 || fresh.size < records_per_buffer * sizeof(KERNEL_RECORD)) abort();
    *(newest = malloc(sizeof fresh)) = fresh;
    return newest;
}

static struct buffer *own_buffer(void) {
    struct buffer *buffer = newest;
    while (buffer && !has_one_buffer && !pthread_equal(buffer->thread, pthread_self())) buffer = buffer->older;
    return buffer && buffer->count < records_per_buffer ? buffer : new_buffer(pthread_self());
}

static void on_work(struct work work) {
    if (!has_kind[work.kind]) return;
    pthread_mutex_lock(&lock);
    struct buffer *buffer = drop_every && ++seen % drop_every == 0 ? NULL : own_buffer();
    if (buffer) {
        ((KERNEL_RECORD *)buffer->bytes)->correlationId = work.correlation; /* a record is begun at its launch */
        buffer->works[buffer->count++] = work;
        buffer->complete_ns = LATER(buffer->complete_ns, work.end);
    }
    dropped += !buffer;
    traced_until_ns = LATER(traced_until_ns, work.end);
    pthread_mutex_unlock(&lock);
}

static size_t size_of(CUpti_ActivityKind kind) {
    return kind == CUPTI_ACTIVITY_KIND_MEMCPY    ? sizeof(COPY_RECORD)
           : kind == CUPTI_ACTIVITY_KIND_MEMSET  ? sizeof(MEMSET_RECORD)
           : kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ? sizeof(PEER_RECORD)
                                                 : sizeof(KERNEL_RECORD);
}

/* Every other byte is noise, so that a field which is read from a wrong place is wrong. */
static void write_record(void *place, struct work work) {
    int64_t offset_ns = records_with_old_clock-- > 0 ? 0 : clock_offset_ns;
    bool is_timed = work.end <= now_ns() && !setting("DOUBLE_GIVES_NO_TIMES", 0);
    work.start = is_timed ? work.start + offset_ns : CUPTI_TIMESTAMP_UNKNOWN;
    work.end = is_timed ? work.end + offset_ns : CUPTI_TIMESTAMP_UNKNOWN;
    memset(place, 0x5a, size_of(work.kind));
#define FILL(TYPE)                                                                                                     \
    TYPE *record = place;                                                                                              \
    record->kind = work.kind, record->start = work.start, record->end = work.end, record->deviceId = work.device,      \
    record->correlationId = work.correlation
    if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        FILL(COPY_RECORD), record->bytes = work.bytes, record->copyKind = work.direction;
        int host = work.is_pageable ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
        record->srcKind = record->dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
        *(work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? &record->srcKind : &record->dstKind) = host;
    } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        FILL(PEER_RECORD), record->bytes = work.bytes, record->copyKind = work.direction;
    } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        FILL(MEMSET_RECORD), record->bytes = work.bytes;
    } else {
        FILL(KERNEL_RECORD), record->name = work.name;
        if (strcmp(work.name, "invalid") == 0) record->kind = CUPTI_ACTIVITY_KIND_INVALID;
    }
}

static struct buffer *take_buffer(size_t least_count, uint64_t complete_by_ns) {
    pthread_mutex_lock(&lock);
    struct buffer **link = &newest, *found;
    while (*link && ((*link)->count < least_count || (*link)->complete_ns > complete_by_ns)) link = &(*link)->older;
    if ((found = *link)) *link = found->older;
    pthread_mutex_unlock(&lock);
    return found;
}

static void deliver(size_t least_count, uint64_t complete_by_ns) {
    pthread_mutex_lock(&delivering);
    for (struct buffer *buffer; (buffer = take_buffer(least_count, complete_by_ns)); free(buffer)) {
        size_t filled = 0;
        for (struct work *work = buffer->works + buffer->count; work-- > buffer->works; filled += size_of(work->kind))
            write_record(buffer->bytes + filled, *work);
        complete(NULL, 0, buffer->bytes, buffer->size, filled);
        labour();
        /* A thread whose buffer was taken early gets another at once, which only a forced flush gives back empty. */
        pthread_mutex_lock(&lock);
        if (!has_one_buffer && buffer->count < records_per_buffer && complete_by_ns != UINT64_MAX)
            new_buffer(buffer->thread);
        pthread_mutex_unlock(&lock);
    }
    pthread_mutex_unlock(&delivering);
}

static void *deliver_late(void *unused) {
    labour();
    while (usleep(LATENESS_US), true) deliver(records_per_buffer, now_ns());
    return unused;
}

static void start(void) {
    static const struct tool tool = {on_call, on_work};
    pthread_t worker;
    records_per_buffer = setting("DOUBLE_FILLS_BUFFERS", 0) ? MOST_RECORDS : 50;
    drop_every = setting("DOUBLE_DROP_EVERY", 0);
    has_one_buffer = setting("DOUBLE_ONE_BUFFER", 0);
    ((__typeof__(double_set_tool) *)find_symbol(open_driver(), "double_set_tool"))(&tool);
    pthread_create(&worker, NULL, deliver_late, NULL);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

CUptiResult cuptiGetVersion(uint32_t *number) {
    MAY_FAIL;
    *number = version();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *ns) {
    *ns = now_ns() + clock_offset_ns;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device) {
    *device = (uintptr_t)context - 1;
    return CUPTI_SUCCESS;
}

/* The header wants this before any kind is enabled. After that, the first records keep the old clock. */
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    uint64_t before_ns = now_ns();
    clock_offset_ns = clock() - before_ns;
    records_with_old_clock = was_used ? RECORDS_WITH_OLD_CLOCK : 0;
    return CUPTI_SUCCESS;
}

/* The header wants the device synchronised and the buffers flushed. Before CUDA 12.6 it could crash even then. */
CUptiResult cuptiFinalize(void) {
    MAY_FAIL;
    if (version() < 24 || newest || traced_until_ns > now_ns()) abort();
    was_used = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *user_data) {
    MAY_FAIL;
    if (subscriber) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    pthread_once(&once, start);
    memset(has_callback, 0, sizeof has_callback);
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    if (!subscriber || handle != (CUpti_SubscriberHandle)&subscriber) return CUPTI_ERROR_INVALID_PARAMETER;
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    *name = id < MOST_CALLBACKS ? names[domain][id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    MAY_FAIL;
    if (handle != (CUpti_SubscriberHandle)&subscriber) return CUPTI_ERROR_INVALID_PARAMETER;
    has_callback[domain][id] = enable;
    return CUPTI_SUCCESS;
}

/* The last client to register gets all the buffers that come back, whoever gave them. */
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc give,
                                           CUpti_BuffersCallbackCompleteFunc take) {
    MAY_FAIL;
    pthread_once(&once, start);
    request = give;
    complete = take;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    MAY_FAIL;
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL) abort(); /* it would make kernels run one at a time */
    has_kind[kind] = was_used = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    has_kind[kind] = false;
    return CUPTI_SUCCESS;
}

int double_count_flushes(void) { return flushes; }

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    MAY_FAIL;
    if (!complete) return CUPTI_ERROR_INVALID_OPERATION;
    flushes++;
    bool is_forced = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    deliver(!is_forced, is_forced ? UINT64_MAX : now_ns());
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t filled, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;
    if (next >= buffer + filled) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return (*record)->kind == CUPTI_ACTIVITY_KIND_INVALID ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    pthread_mutex_lock(&lock);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

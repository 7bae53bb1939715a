#include "gpu/cupti.h"

#include "core/libraries.h"
#include "journal/intern.h"

static const enum activity_kind activities[] = {ACTIVITY_KERNEL, ACTIVITY_COPY, ACTIVITY_MEMSET, ACTIVITY_PEER_COPY};

struct cupti cupti;
static void *subscriber;

void cupti_report(struct outcome outcome) {
    if (!session_enter()) return;
    uint32_t detail = outcome.text ? intern_text(outcome.text) : outcome.detail;
    if (outcome.status == GPU_YIELDED) detail = (uint32_t)((os_now_ns() - journal->started_ns) / MILLISECONDS);
    if (detail != NO_RECORD) {
        journal->gpu.detail = detail;
        STORE(journal->gpu.status, outcome.status);
        journal->gpu.is_collecting = outcome.status == GPU_TRACED;
    }
    session_leave();
}

struct outcome cupti_load(const char *path) {
    static const struct symbol symbols[] = {
        {&cupti.get_version, "cuptiGetVersion"},
        {&cupti.get_time, "cuptiGetTimestamp"},
        {&cupti.get_device, "cuptiGetDeviceId"},
        {&cupti.subscribe, "cuptiSubscribe"},
        {&cupti.unsubscribe, "cuptiUnsubscribe"},
        {&cupti.get_callback_name, "cuptiGetCallbackName"},
        {&cupti.enable_callback, "cuptiEnableCallback"},
        {&cupti.register_buffers, "cuptiActivityRegisterCallbacks"},
        {&cupti.enable_activity, "cuptiActivityEnable"},
        {&cupti.disable_activity, "cuptiActivityDisable"},
        {&cupti.flush, "cuptiActivityFlushAll"},
        {&cupti.next_record, "cuptiActivityGetNextRecord"},
        {&cupti.count_dropped, "cuptiActivityGetNumDroppedRecords"},
        {&cupti.finalize, "cuptiFinalize"},
        {NULL, NULL},
    };
    const char *why_not = NULL;
    void *library = os_library_load(path, &why_not);
    if (!library) return (struct outcome){GPU_UNLOADABLE, 0, why_not};
    const char *missing = libraries_bind(library, symbols);
    if (missing) return (struct outcome){GPU_MISSING_SYMBOL, 0, missing};
    int error = cupti.get_version(&cupti.version);
    if (error) return refusal(error);
    /* It counted up to 28, and from CUDA 13 is written as 130501. Records of a later CUDA may be laid out anew. */
    bool is_known = cupti.version >= OLDEST_CUPTI && cupti.version / 10000 <= NEWEST_CUDA;
    return (struct outcome){is_known ? GPU_TRACED : GPU_UNKNOWN_VERSION, cupti.version, NULL};
}

static int enable_calls(void) {
    STORE(cupti.starts, cupti.starts + 1);
    for (uint32_t domain = DOMAIN_DRIVER; domain <= DOMAIN_RUNTIME; domain++) {
        int error = 0, enabled = 0;
        for (uint32_t id = 1; id < MOST_CALLBACKS; id++) {
            const char *name = NULL;
            if (cupti.get_callback_name(domain, id, &name) != 0 || !name) continue;
            if ((cupti.kinds[domain][id] = kind_of_call(name)) == CALL_IGNORED) continue;
            /* A call that the driver is too old to have is no loss. */
            enabled += (error = cupti.enable_callback(true, subscriber, domain, id)) == 0;
        }
        if (!enabled) return error ? error : ERROR_UNKNOWN;
    }
    return 0;
}

int cupti_start(call_observer *observe, buffer_giver *give, buffer_taker *take) {
    /* This comes first: it is the one call that fails, rather than take over, if another client has CUPTI. */
    int error = cupti.subscribe(&subscriber, observe, NULL);
    if (error) return error;
    if (!(error = cupti.register_buffers(give, take))) error = enable_calls();
    for (size_t index = 0; !error && index < LENGTH(activities); index++) {
        int its_error = cupti.enable_activity(activities[index]);
        if (activities[index] != ACTIVITY_PEER_COPY) error = its_error; /* not every machine has peers */
    }
    if (error) cupti_stop();
    return error;
}

void cupti_stop_records(void) {
    for (size_t index = 0; index < LENGTH(activities); index++) cupti.disable_activity(activities[index]);
}

void cupti_stop(void) {
    cupti_stop_records();
    cupti.flush(FLUSH_FORCED);
    cupti.unsubscribe(subscriber);
}

void cupti_detach(void) {
    if (cupti.version >= CUPTI_OF_12_6) cupti.finalize(); /* before that, it crashes programs that use graphs */
}

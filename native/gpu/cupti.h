/* Load CUPTI, and start and end a session with it. */
#pragma once

#include "gpu/abi.h"
#include "gpu/kinds.h"
#include "journal/journal.h"

#define MOST_CALLBACKS 2048

/* How timing the device went. */
struct outcome {
    enum gpu_status status;
    uint32_t detail;
    const char *text; /* stands for `detail`, unless it is NULL */
};

static inline struct outcome refusal(int error) { return (struct outcome){GPU_REFUSED, (uint32_t)error, NULL}; }

/* Tell the journal's reader. It takes the session's lock itself. */
void cupti_report(struct outcome outcome);

/* Each function returns 0 or CUPTI's error. */
struct cupti {
    uint32_t version;
    uint16_t starts;                                   /* how many sessions there have been */
    uint8_t kinds[DOMAIN_RUNTIME + 1][MOST_CALLBACKS]; /* enum call_kind, by domain and id */
    int (*get_version)(uint32_t *version);
    int (*get_time)(uint64_t *ns);
    int (*get_device)(void *context, uint32_t *device);
    int (*subscribe)(void **subscriber, call_observer *observer, void *user_data);
    int (*unsubscribe)(void *subscriber);
    int (*get_callback_name)(uint32_t domain, uint32_t id, const char **name);
    int (*enable_callback)(uint32_t enable, void *subscriber, uint32_t domain, uint32_t id);
    int (*register_buffers)(buffer_giver *give, buffer_taker *take);
    int (*enable_activity)(uint32_t kind);
    int (*disable_activity)(uint32_t kind);
    int (*flush)(uint32_t flags);
    int (*next_record)(uint8_t *buffer, size_t filled, struct activity **record);
    int (*count_dropped)(void *context, uint32_t stream, size_t *dropped);
    int (*finalize)(void);
};

extern struct cupti cupti;

/* Fills `cupti` if the status is GPU_TRACED. */
struct outcome cupti_load(const char *path);

/* Returns 0, or CUPTI's error after undoing what it had done. */
int cupti_start(call_observer *observe, buffer_giver *give, buffer_taker *take);

/* Work that is queued from now on gets no record. */
void cupti_stop_records(void);

/* Every buffer comes back, whether its work has ended or not. */
void cupti_stop(void);

/* After `cupti_stop`, once the device has ended the work that was traced: leave CUPTI as if it had never been used. */
void cupti_detach(void);

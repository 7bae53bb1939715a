#include "gpu/operation.h"

static struct operation read_copy(const struct activity *record) {
    struct operation operation = {record->copy.device, record->copy.correlation, "copy on device",
                                  .bytes = record->bytes};
    if (record->copy_kind == COPY_TO_DEVICE || record->copy_kind == COPY_TO_ARRAY) {
        operation.name = "copy to device";
        operation.direction = METRIC_GPU_TO_DEVICE;
        operation.is_pageable = record->source_kind == MEMORY_PAGEABLE;
    } else if (record->copy_kind == COPY_TO_HOST || record->copy_kind == COPY_ARRAY_TO_HOST) {
        operation.name = "copy to host";
        operation.direction = METRIC_GPU_TO_HOST;
        operation.is_pageable = record->target_kind == MEMORY_PAGEABLE;
    }
    return operation;
}

bool operation_read(const struct activity *record, struct operation *operation) {
    switch (record->kind) {
    case ACTIVITY_KERNEL:
        *operation = (struct operation){record->kernel.device, record->kernel.correlation, .name = record->kernel.name};
        break;
    case ACTIVITY_COPY: *operation = read_copy(record); break;
    case ACTIVITY_MEMSET:
        *operation = (struct operation){record->copy.device, record->copy.correlation, .name = "memset"};
        break;
    case ACTIVITY_PEER_COPY:
        *operation =
            (struct operation){record->peer_copy.device, record->peer_copy.correlation, .name = "copy between devices"};
        break;
    default: return false;
    }
    operation->start_ns = record->start;
    operation->end_ns = record->end;
    operation->is_timed = record->start && record->start <= record->end && record->end <= INT64_MAX;
    return true;
}

#include "gpu/piece.h"

static struct piece read_copy(const struct activity *record) {
    struct piece piece = {record->copy.device, record->copy.correlation, "copy on device", .bytes = record->bytes};
    if (record->copy_kind == COPY_TO_DEVICE || record->copy_kind == COPY_TO_ARRAY) {
        piece.name = "copy to device";
        piece.direction = METRIC_GPU_TO_DEVICE;
        piece.is_pageable = record->source_kind == MEMORY_PAGEABLE;
    } else if (record->copy_kind == COPY_TO_HOST || record->copy_kind == COPY_ARRAY_TO_HOST) {
        piece.name = "copy to host";
        piece.direction = METRIC_GPU_TO_HOST;
        piece.is_pageable = record->target_kind == MEMORY_PAGEABLE;
    }
    return piece;
}

bool piece_read(const struct activity *record, struct piece *piece) {
    switch (record->kind) {
    case ACTIVITY_KERNEL:
        *piece = (struct piece){record->kernel.device, record->kernel.correlation, .name = record->kernel.name};
        break;
    case ACTIVITY_COPY: *piece = read_copy(record); break;
    case ACTIVITY_MEMSET:
        *piece = (struct piece){record->copy.device, record->copy.correlation, .name = "memset"};
        break;
    case ACTIVITY_PEER_COPY:
        *piece =
            (struct piece){record->peer_copy.device, record->peer_copy.correlation, .name = "copy between devices"};
        break;
    default: return false;
    }
    piece->start_ns = record->start;
    piece->end_ns = record->end;
    piece->is_timed = record->start && record->start <= record->end && record->end <= INT64_MAX;
    return true;
}

/* A kernel, copy or memset that the device ran, in one shape whatever the kind of its record. */
#pragma once

#include "base/base.h"
#include "gpu/abi.h"
#include "journal/format.h"

struct operation {
    uint32_t device, correlation;
    const char *name;
    enum metric direction; /* 0 unless it moved bytes between the host and a device */
    uint64_t bytes;
    bool is_pageable; /* the host's end of such a copy */
    bool is_timed;
    uint64_t start_ns, end_ns;
};

/* Returns false if the record is of another kind. */
bool operation_read(const struct activity *record, struct operation *operation);

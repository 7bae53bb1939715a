/* The buffers that CUPTI fills with records. It may ask for them, and give them back, on any thread. */
#pragma once

#include "base/base.h"
#include "gpu/abi.h"

buffer_giver buffers_give;
buffer_taker buffers_take;

/* Whether CUPTI still has one that it has written to. From CUDA 13 each thread has its own, and may keep it empty. */
bool buffers_hold_records(void);

void buffers_count_dropped(void *context, uint32_t stream);

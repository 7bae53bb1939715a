/* The sampled blocks that are alive. The allocator hooks call these; they take the session's lock themselves. */
#pragma once

#include "base/filter.h"
#include "core/session.h"

/* The usual distance between samples. Blocks this large or larger are all recorded, at their exact size. */
#ifndef ALLOCATION_INTERVAL /* the stress test builds with a shorter one */
#define ALLOCATION_INTERVAL (512 * 1024)
#endif

/* A block that has left the table but still counts as alive, while it is being resized. */
struct block {
    uint32_t session; /* 0 if it was not sampled */
    uint32_t holder;
    int64_t weight;
    bool is_exact;  /* the weight is its size */
    bool is_region; /* it was one of memory/regions.h */
};

extern struct filter sampled_blocks;

/* Count `size` bytes. If this returns true, `allocation_weight` must follow. */
static inline bool allocation_is_picked(size_t size) {
    return size >= ALLOCATION_INTERVAL || sampler_hit(&local.allocations, size);
}

int64_t allocation_weight(size_t size);

static inline bool may_be_sampled(const void *address) { return filter_may_hold(&sampled_blocks, (uintptr_t)address); }

/* These two need the lock held. The interval is the bytes between samples, or 0 for the default. */
void heap_open(uint32_t interval);
void heap_close(void);

/* `maker` is an address in the native code that asked for the block, or FOR_PYTHON. */
#define FOR_PYTHON 0
void heap_allocated(void *address, size_t size, int64_t weight, uintptr_t maker);

/* Call it before the real release, or another thread could get the address first. */
void heap_freed(void *address);

struct block heap_detach(void *address);

struct resize {
    struct block block;
    void *address;
    size_t old_size; /* 0 if it is not known: the whole new block then counts as growth */
    size_t new_size;
    int64_t growth_weight; /* what the sampler charged for the added bytes */
    uintptr_t maker;
};

/* Only growth counts as allocated, and a block passes to the line whose growth was sampled. */
void heap_resized(struct resize resize);

#include "memory/heap.h"

#include "memory/caller.h"
#include "memory/contents.h"
#include "memory/holders.h"
#include "memory/remainder.h"
#include "memory/resident.h"
#include "stack/walk.h"

#define HEAVIEST ((INT64_C(1) << (63 - HOLDER_BITS)) - 1)
#define EXACT_MARK (UINT64_C(1) << 63)

/* A sample's cost grows with the depth of its stack, so on very deep ones the interval does too. */
#define FRAMES_PER_INTERVAL 250
#define MOST_INTERVALS 16

struct filter sampled_blocks;
static uint32_t chosen_interval;
static struct map blocks; /* address -> exact mark, weight and holder */

int64_t allocation_weight(size_t size) {
    if (size >= ALLOCATION_INTERVAL) return (int64_t)size;
    uint32_t usual = ALLOCATION_INTERVAL * MIN(MAX(local.allocation_depth / FRAMES_PER_INTERVAL, 1), MOST_INTERVALS);
    return sampler_weigh(&local.allocations, PEEK(chosen_interval) ?: usual);
}

void heap_open(uint32_t interval) {
    ASSERT_LOCKED();
    STORE(chosen_interval, interval);
    blocks = (struct map){0};
    contents_open();
    filter_clear(&sampled_blocks);
}

void heap_close(void) {
    ASSERT_LOCKED();
    map_clear(&blocks);
    contents_close();
    filter_clear(&sampled_blocks);
}

static struct range range_of(void *address, size_t size) {
    return (struct range){(uintptr_t)address, (uintptr_t)address + size};
}

static struct block take(void *address) {
    ASSERT_LOCKED();
    uint64_t packed;
    if (!address || !map_remove(&blocks, (uintptr_t)address, &packed)) return (struct block){0};
    filter_remove(&sampled_blocks, (uintptr_t)address);
    contents_remove(address);
    int64_t weight = (int64_t)(packed >> HOLDER_BITS) & HEAVIEST;
    bool is_region = packed & EXACT_MARK && resident_release_block(range_of(address, (size_t)weight));
    return (struct block){session.number, packed & ((1 << HOLDER_BITS) - 1), weight, packed & EXACT_MARK, is_region};
}

static void release(struct block block) {
    if (block.session != session.number) return;
    holder_change(block.holder, -block.weight);
    if (!block.is_region) remainder_note_blocks(HOLDERS[block.holder].stack, -block.weight);
}

/* A block that was resized is written as it grows, and may be resized very often, so it gets no region. */
static void keep(void *address, size_t size, uint32_t holder, int64_t weight, uintptr_t maker, bool is_new) {
    /* A block that is still listed here was freed through a pointer to `free` that no hook replaced. */
    release(take(address));
    if (holder == NO_RECORD || weight <= 0 || weight > HEAVIEST) return;
    uint64_t mark = size >= ALLOCATION_INTERVAL ? EXACT_MARK : 0;
    if (!journal_index(&blocks, (uintptr_t)address, mark | (uint64_t)weight << HOLDER_BITS | holder)) return;
    filter_add(&sampled_blocks, (uintptr_t)address);
    contents_add(address, size, holder, weight, maker);
    holder_change(holder, weight);
    regions_disprove(range_of(address, size));
    struct touch caller = {.stack = HOLDERS[holder].stack, .thread = SHARED_THREAD_RECORD};
    if (!is_new || !resident_add_block(range_of(address, size), caller)) remainder_note_blocks(caller.stack, weight);
}

/* Returns the holder for the calling thread's stack. */
static uint32_t charge(size_t size, int64_t weight, uintptr_t maker) {
    enum metric metric = maker == FOR_PYTHON ? METRIC_ALLOC_PYTHON : METRIC_ALLOC_NATIVE;
    uint32_t stack = charge_caller(metric, weight, size >= ALLOCATION_INTERVAL);
    local.allocation_depth = MIN(shared_walk->depth, UINT16_MAX);
    return holder_in(SPACE_HOST, stack);
}

void heap_allocated(void *address, size_t size, int64_t weight, uintptr_t maker) {
    if (!address || !weight || !enter_for_memory()) return;
    keep(address, size, charge(size, weight, maker), weight, maker, true);
    session_leave();
}

void heap_freed(void *address) {
    if (!address || !session_enter()) return;
    if (map_find(&blocks, (uintptr_t)address)) timeline_advance();
    release(take(address));
    session_leave();
}

struct block heap_detach(void *address) {
    struct block block = {0};
    if (may_be_sampled(address) && timeline_enter()) {
        block = take(address);
        session_leave();
    }
    return block;
}

void heap_resized(struct resize resize) {
    bool is_large = resize.new_size >= ALLOCATION_INTERVAL;
    if ((!resize.block.session && !resize.growth_weight && !is_large) || !enter_for_memory()) return;
    struct block block = resize.block.session == session.number ? resize.block : (struct block){0};
    int64_t weight = (resize.old_size ? block.weight : 0) + resize.growth_weight;
    if (is_large)
        weight = (int64_t)resize.new_size;
    else if (resize.new_size < resize.old_size)
        weight = (int64_t)((double)block.weight * (double)resize.new_size / (double)resize.old_size);
    release(block);
    if (resize.growth_weight || !block.session) {
        size_t growth = resize.new_size - MIN(resize.old_size, resize.new_size);
        block.holder = charge(growth, resize.growth_weight, resize.maker);
    }
    keep(resize.address, resize.new_size, block.holder, weight, resize.maker, false);
    session_leave();
}

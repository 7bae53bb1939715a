#include "gpu/memory.h"

#include "gpu/call_site.h"
#include "journal/intern.h"
#include "memory/caller.h"
#include "memory/holders.h"

#define MOST_ALIASES 4096
#define MOST_UNSETTLED 8192 /* an expandable segment is mapped in pieces of 20 MB */

/* How long an allocation waits for its tensor, if its thread makes no other call. That of a map comes only after all
 * of the segment's pieces, which can be thousands. */
#define BLOCK_TIMEOUT_NS (500 * MILLISECONDS)
#define MAP_TIMEOUT_NS (20 * SECONDS)

struct allocation {
    uint64_t address;
    int64_t size;
    struct cost cost;
    struct moment moment;
    uint32_t holder; /* NO_RECORD if recording was paused */
    const struct per_thread *thread;
    int64_t due_ns;
};

/* From an address to a size and a tag: the holder of a block, or the device of one of PyTorch's segments. */
static struct map blocks, segments;

/* From the handle of memory that was created on a device to the address where it was last counted, or 0. */
static struct map handles;

/* Further maps of such memory. One of them takes over the count if the counted one is unmapped first. */
static struct alias { uint64_t address, counted_at, handle; } aliases[MOST_ALIASES];
static size_t alias_count;

static struct allocation unsettled[MOST_UNSETTLED];
static size_t unsettled_count;
static bool expects_tensors;

static struct counter {
    int64_t by_device[MOST_GPUS];
    int64_t total;
} allocated, reserved;

void memory_open(void) {
    blocks = segments = handles = (struct map){0};
    allocated = reserved = (struct counter){0};
    alias_count = 0;
    STORE(unsettled_count, 0);
}

void memory_close(void) {
    map_clear(&blocks);
    map_clear(&segments);
    map_clear(&handles);
}

static void put(struct map *map, uint64_t address, int64_t size, uint32_t tag) {
    journal_index(map, address, (uint64_t)size << HOLDER_BITS | tag);
}

/* Returns the size, or 0 if the address is not there. */
static int64_t take(struct map *map, uint64_t address, uint32_t *tag) {
    uint64_t packed = 0;
    map_remove(map, address, &packed);
    *tag = packed & ((1 << HOLDER_BITS) - 1);
    return (int64_t)(packed >> HOLDER_BITS);
}

static int64_t release_block(uint64_t address) {
    uint32_t holder;
    int64_t size = take(&blocks, address, &holder);
    holder_change(holder, -size);
    return size;
}

static struct allocation new_allocation(uint64_t address, int64_t size) {
    struct cost cost = is_paused() ? (struct cost){.stack = NO_RECORD} : call_site();
    uint32_t holder = cost.stack == NO_RECORD ? NO_RECORD : holder_in(SPACE_DEVICE, cost.stack);
    return (struct allocation){address, size, cost, timeline_moment(), holder, &local, journal->latest_ns};
}

static void charge(const struct allocation *allocation, enum metric metric, int64_t bytes) {
    const struct cost *cost = &allocation->cost;
    journal->measured |= 1 << metric;
    timeline_add_at(allocation->moment, (struct cost){cost->stack, cost->thread, metric, cost->flags, 1, bytes});
}

static void keep_block(const struct allocation *allocation) {
    release_block(allocation->address); /* one that went with its context */
    if (allocation->holder == NO_RECORD) return;
    charge(allocation, METRIC_GPU_ALLOC, allocation->size);
    put(&blocks, allocation->address, allocation->size, allocation->holder);
    holder_change(allocation->holder, allocation->size);
}

static void set_counter(struct counter *counter, enum metric metric, uint32_t device, int64_t bytes) {
    int64_t before = counter->total;
    counter->total += bytes - counter->by_device[device];
    counter->by_device[device] = bytes;
    if (counter->total != before) timeline_set_level(metric, EMPTY_STACK, before, counter->total);
}

/* PyTorch says nothing when it empties its cache. */
static int64_t release_segment(uint64_t address) {
    uint32_t device;
    int64_t size = take(&segments, address, &device);
    set_counter(&reserved, METRIC_TORCH_RESERVED, device, MAX(reserved.by_device[device] - size, 0));
    return size;
}

static bool lies_under(const struct allocation *allocation, const struct tensor_event *tensor) {
    return tensor && tensor->size > 0 && tensor->address < allocation->address + (uint64_t)allocation->size &&
           allocation->address < tensor->address + (uint64_t)tensor->size;
}

/* Those of the calling thread, and all that are due before a time. */
static void settle(int64_t before_ns, const struct tensor_event *tensor) {
    size_t kept = 0;
    for (const struct allocation *each = unsettled; each < unsettled + unsettled_count; each++) {
        if (each->thread != &local && each->due_ns >= before_ns) {
            unsettled[kept++] = *each;
        } else if (lies_under(each, tensor)) {
            map_remove(&segments, each->address, NULL);
            put(&segments, each->address, each->size, tensor->device);
        } else {
            keep_block(each);
        }
    }
    STORE(unsettled_count, kept);
}

static void add_unsettled(uint64_t address, size_t size, int64_t timeout_ns) {
    if (unsettled_count == MOST_UNSETTLED) settle(INT64_MAX, NULL);
    unsettled[unsettled_count] = new_allocation(address, (int64_t)size);
    unsettled[unsettled_count].due_ns += timeout_ns;
    STORE(unsettled_count, unsettled_count + 1);
    if (!PEEK(expects_tensors)) settle(0, NULL);
}

void memory_allocated(uint64_t address, size_t size) {
    if (!address || !size || !enter_for_memory()) return;
    add_unsettled(address, size, BLOCK_TIMEOUT_NS);
    session_leave();
}

void memory_created(uint64_t handle) {
    if (!handle || !enter_for_memory()) return;
    map_remove(&handles, handle, NULL);
    put(&handles, handle, 0, 0);
    session_leave();
}

static bool is_alive(uint64_t address) {
    for (size_t index = 0; index < unsettled_count; index++)
        if (unsettled[index].address == address) return true;
    return map_find(&blocks, address) || map_find(&segments, address);
}

void memory_mapped(uint64_t address, size_t size, uint64_t handle) {
    if (!enter_for_memory()) return;
    uint64_t *counted_at = map_find(&handles, handle);
    if (counted_at && !(*counted_at && is_alive(*counted_at))) {
        *counted_at = address;
        add_unsettled(address, size, MAP_TIMEOUT_NS);
    } else if (counted_at && alias_count < MOST_ALIASES) {
        aliases[alias_count++] = (struct alias){address, *counted_at, handle};
    }
    session_leave();
}

void memory_released(uint64_t handle) {
    if (!enter_for_memory()) return;
    map_remove(&handles, handle, NULL);
    session_leave();
}

/* The block goes on under the alias's address. */
static void hand_over(struct alias alias) {
    uint32_t holder;
    int64_t size = take(&blocks, alias.counted_at, &holder);
    if (size) put(&blocks, alias.address, size, holder);
    uint64_t *counted_at = map_find(&handles, alias.handle);
    if (counted_at) *counted_at = alias.address;
    for (struct alias *each = aliases; each < aliases + alias_count; each++)
        if (each->counted_at == alias.counted_at) each->counted_at = alias.address;
}

static void unmap_aliases(uint64_t address, size_t size) {
    for (size_t index = alias_count; index--;) {
        struct alias alias = aliases[index];
        bool is_unmapped = alias.address - address < size, takes_over = alias.counted_at - address < size;
        if (is_unmapped || takes_over) aliases[index] = aliases[--alias_count];
        if (takes_over && !is_unmapped) hand_over(alias);
    }
}

void memory_freed(uint64_t address, size_t size) {
    if (!address || !enter_for_memory()) return;
    for (size_t index = 0; index < unsettled_count; index++)
        if (unsettled[index].address - address < size) unsettled[index].due_ns = 0; /* another thread made it */
    settle(1, NULL);
    unmap_aliases(address, size);
    for (uint64_t end = address + size, freed = 1; freed && address < end; address += freed)
        if (!(freed = (uint64_t)release_segment(address))) freed = (uint64_t)release_block(address);
    session_leave();
}

void memory_expect_tensors(void) { STORE(expects_tensors, true); }

static void keep_tensor(struct tensor_event event) {
    struct allocation tensor = new_allocation(event.address, event.size);
    keep_block(&tensor);
    if (tensor.holder == NO_RECORD) return;
    /* If there were tensors before the recording began, the reserve did not start from nothing. */
    bool knows_reserve = reserved.by_device[event.device] || event.allocated == event.size;
    charge(&tensor, METRIC_GPU_RESERVE, knows_reserve ? event.reserved - reserved.by_device[event.device] : 0);
}

void memory_tensor_changed(struct tensor_event event) {
    if (!event.address || event.device >= MOST_GPUS || !enter_for_memory()) return;
    settle(0, &event);
    if (event.size > 0)
        keep_tensor(event);
    else
        release_block(event.address);
    /* The child of a fork only drops its parent's tensors. */
    if (journal->measured & 1 << METRIC_GPU_RESERVE) {
        set_counter(&allocated, METRIC_TORCH_ALLOCATED, event.device, event.allocated);
        set_counter(&reserved, METRIC_TORCH_RESERVED, event.device, event.reserved);
    }
    session_leave();
}

static void settle_if_any(int64_t before_ns) {
    if (!PEEK(unsettled_count) || !enter_for_memory()) return;
    settle(before_ns, NULL);
    session_leave();
}

void memory_settle_own(void) { settle_if_any(0); }

void memory_settle_overdue(void) { settle_if_any(os_now_ns()); }

void memory_settle_all(void) { settle_if_any(INT64_MAX); }

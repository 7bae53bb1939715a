/* The hooks wrap the allocator and pass its context through unchanged, so swapping them is safe while other threads
 * allocate. There are two sets:
 *
 * - For pymalloc. It hands blocks above 512 bytes to malloc, where the C hooks or the raw ones see them. A small block
 * that is picked as a sample is asked for at 513 bytes, so it goes there too. `free`, the hottest call, then needs no
 * hook here.
 * - For any other allocator, such as mimalloc in free-threaded builds. These count every block themselves. */
#include "memory/python_allocators.h"

#include "cpython/interpreter.h"
#include "memory/heap.h"
#include "memory/ledger.h"

#define LARGEST_POOLED 512

enum { DOMAIN_RAW, DOMAIN_MEM, DOMAIN_OBJ };

static struct python_allocator originals[3], wrappers[3];
static struct arena_allocator original_arenas;

static void *record(void *block, size_t size, int64_t weight) {
    heap_allocated(block, size, weight, FOR_PYTHON);
    return block;
}

static inline bool is_unpicked_and_pooled(size_t size) {
    return size <= LARGEST_POOLED && !sampler_hit(&local.allocations, size);
}

static SLOW_PATH void *pooled_allocate(void *context, size_t size, const struct python_allocator *inner) {
    if (size > LARGEST_POOLED) return WITH(for_python, inner->allocate(context, size));
    int64_t weight = allocation_weight(size); /* first, or the C hook would take the sample */
    return record(WITH(in_allocator, inner->allocate(context, LARGEST_POOLED + 1)), size, weight);
}

static SLOW_PATH void *pooled_zeroed(void *context, size_t count, size_t size, const struct python_allocator *inner) {
    /* Python has already refused a product that overflows. */
    if (count * size > LARGEST_POOLED) return WITH(for_python, inner->allocate_zeroed(context, count, size));
    int64_t weight = allocation_weight(count * size);
    return record(WITH(in_allocator, inner->allocate_zeroed(context, 1, LARGEST_POOLED + 1)), count * size, weight);
}

static SLOW_PATH void *pooled_reallocate(void *context, void *block, size_t size,
                                         const struct python_allocator *inner) {
    if (size > LARGEST_POOLED) return WITH(for_python, inner->reallocate(context, block, size));
    if (may_be_sampled(block)) heap_freed(block);
    /* The fast path has counted the bytes, unless the block looked sampled. */
    if (local.allocations.countdown >= 0 && !sampler_hit(&local.allocations, size))
        return inner->reallocate(context, block, size);
    int64_t weight = allocation_weight(size);
    return record(WITH(in_allocator, inner->reallocate(context, block, LARGEST_POOLED + 1)), size, weight);
}

static inline void *count_block(void *block, size_t size) {
    return LIKELY(!allocation_is_picked(size)) ? block : record(block, size, allocation_weight(size));
}

static void *general_reallocate(void *context, void *block, size_t size, const struct python_allocator *inner) {
    struct resize resize = {.block = heap_detach(block), .new_size = size, .maker = FOR_PYTHON};
    if (resize.block.is_exact) resize.old_size = (size_t)resize.block.weight;
    void *resized = resize.address = WITH(in_allocator, inner->reallocate(context, block, size));
    if (resized) {
        size_t growth = size - MIN(resize.old_size, size);
        if (allocation_is_picked(growth)) resize.growth_weight = allocation_weight(growth);
    } else {
        resize.address = block;
        resize.new_size = resize.old_size = (size_t)resize.block.weight;
    }
    heap_resized(resize);
    return resized;
}

/* The context belongs to the wrapped allocator, so each domain needs functions of its own. */
#define DEFINE_HOOKS(name, domain)                                                                                     \
    static void *name##_pooled_allocate(void *context, size_t size) {                                                  \
        if (LIKELY(is_unpicked_and_pooled(size))) return originals[domain].allocate(context, size);                    \
        return pooled_allocate(context, size, &originals[domain]);                                                     \
    }                                                                                                                  \
    static void *name##_pooled_zeroed(void *context, size_t count, size_t size) {                                      \
        if (LIKELY(is_unpicked_and_pooled(count * size)))                                                              \
            return originals[domain].allocate_zeroed(context, count, size);                                            \
        return pooled_zeroed(context, count, size, &originals[domain]);                                                \
    }                                                                                                                  \
    static void *name##_pooled_reallocate(void *context, void *block, size_t size) {                                   \
        if (LIKELY(!(block && may_be_sampled(block)) && is_unpicked_and_pooled(size)))                                 \
            return originals[domain].reallocate(context, block, size);                                                 \
        return pooled_reallocate(context, block, size, &originals[domain]);                                            \
    }                                                                                                                  \
    static void *name##_allocate(void *context, size_t size) {                                                         \
        return count_block(WITH(in_allocator, originals[domain].allocate(context, size)), size);                       \
    }                                                                                                                  \
    static void *name##_zeroed(void *context, size_t count, size_t size) {                                             \
        size_t bytes = count * size;                                                                                   \
        return WHILE_FILLING(                                                                                          \
            bytes, count_block(WITH(in_allocator, originals[domain].allocate_zeroed(context, count, size)), bytes));   \
    }                                                                                                                  \
    static void *name##_reallocate(void *context, void *block, size_t size) {                                          \
        return WHILE_FILLING(size, general_reallocate(context, block, size, &originals[domain]));                      \
    }                                                                                                                  \
    static void name##_release(void *context, void *block) {                                                           \
        if (may_be_sampled(block)) heap_freed(block);                                                                  \
        originals[domain].release(context, block);                                                                     \
    }                                                                                                                  \
    static const struct python_allocator name##_pooled = {NULL, name##_pooled_allocate, name##_pooled_zeroed,          \
                                                          name##_pooled_reallocate, NULL};                             \
    static const struct python_allocator name##_general = {NULL, name##_allocate, name##_zeroed, name##_reallocate,    \
                                                           name##_release};

DEFINE_HOOKS(buffer, DOMAIN_MEM)
DEFINE_HOOKS(object, DOMAIN_OBJ)

/* Arenas and the frame stack are memory maps, but are not the program's allocations. */
static void *allocate_arena(void *context, size_t size) {
    return WITH(in_allocator, original_arenas.allocate(context, size));
}

static void release_arena(void *context, void *block, size_t size) {
    local.in_allocator++;
    original_arenas.release(context, block, size);
    local.in_allocator--;
}

/* While tracemalloc runs, its contexts point at its copies of the allocators that it wraps, which lie side by side.
 * It puts those back when it stops, and a hook on top of it would be lost. So the hooks go into its copies. */
static struct python_allocator *copy_of_tracemalloc(int domain) {
    struct python_allocator buffers, raw, objects;
    python.get_allocator(DOMAIN_MEM, &buffers);
    python.get_allocator(DOMAIN_RAW, &raw);
    python.get_allocator(DOMAIN_OBJ, &objects);
    uintptr_t first = (uintptr_t)buffers.context;
    bool is_tracing = (uintptr_t)raw.context == first + sizeof raw &&
                      (uintptr_t)objects.context == first + 2 * sizeof raw && buffers.allocate == objects.allocate;
    return !is_tracing            ? NULL
           : domain == DOMAIN_MEM ? buffers.context
           : domain == DOMAIN_RAW ? raw.context
                                  : objects.context;
}

static struct python_allocator get_allocator(int domain) {
    struct python_allocator current, *copy = copy_of_tracemalloc(domain);
    python.get_allocator(domain, &current);
    return copy ? *copy : current;
}

static void set_allocator(int domain, struct python_allocator allocator) {
    struct python_allocator *copy = copy_of_tracemalloc(domain);
    if (copy)
        *copy = allocator;
    else
        python.set_allocator(domain, &allocator);
}

static void hook_domain(int domain, struct python_allocator wrapper) {
    if (wrappers[domain].allocate) return;
    originals[domain] = get_allocator(domain);
    wrapper.context = originals[domain].context;
    if (!wrapper.release) wrapper.release = originals[domain].release;
    wrappers[domain] = wrapper;
    set_allocator(domain, wrapper);
}

/* If another tool has wrapped the hook since, it stays in that tool's chain. */
static void unhook_domain(int domain) {
    if (get_allocator(domain).allocate != wrappers[domain].allocate) return;
    set_allocator(domain, originals[domain]);
    wrappers[domain].allocate = NULL;
}

static bool arenas_hooked, raw_was_malloc;

bool python_allocators_hook(void) {
    const char *name = python.allocator_name();
    bool is_pymalloc = name && strcmp(name, "pymalloc") == 0;
    raw_was_malloc = is_pymalloc || (name && strcmp(name, "malloc") == 0);
    hook_domain(DOMAIN_MEM, is_pymalloc ? buffer_pooled : buffer_general);
    hook_domain(DOMAIN_OBJ, is_pymalloc ? object_pooled : object_general);
    if (arenas_hooked) return is_pymalloc;
    python.get_arena_allocator(&original_arenas);
    python.set_arena_allocator(&(struct arena_allocator){original_arenas.context, allocate_arena, release_arena});
    arenas_hooked = true;
    return is_pymalloc;
}

void python_allocators_unhook(void) {
    unhook_domain(DOMAIN_MEM);
    unhook_domain(DOMAIN_OBJ);
    struct arena_allocator current;
    python.get_arena_allocator(&current);
    if (current.allocate != allocate_arena) return;
    python.set_arena_allocator(&original_arenas);
    arenas_hooked = false;
}

void python_allocators_hook_raw(struct python_allocator wrapper, struct raw_allocator *raw) {
    if (!wrappers[DOMAIN_RAW].allocate) *raw = (struct raw_allocator){get_allocator(DOMAIN_RAW), raw_was_malloc};
    hook_domain(DOMAIN_RAW, wrapper);
}

void python_allocators_unhook_raw(void) { unhook_domain(DOMAIN_RAW); }

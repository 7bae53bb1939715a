/* As in memory/python_allocators.c, the hooks pass the context through, so they can go in while other threads allocate.
 */
#include "os/signal_free/allocators.h"

#include "cpython/objects.h"
#include "cpython/slots.h"
#include "memory/python_allocators.h"
#include "os/hooks/malloc.h"
#include "os/signal_free/system.h"

/* `old_size` is 0 if it is not known. */
static void *resize(void *(*reallocate)(void *, void *, size_t), void *context, void *block, size_t old_size,
                    size_t size, uintptr_t maker) {
    if (!block) return allocator_tally(WITH(in_allocator, reallocate(context, NULL, size)), size, maker);
    struct resizing resizing = allocator_begin_resize(block, old_size, size, maker);
    if (!old_size && resizing.resize.block.is_exact) resizing.resize.old_size = (size_t)resizing.resize.block.weight;
    void *resized = WITH(in_allocator, reallocate(context, block, size));
    if (resized && resizing.is_minor) resizing.resize.new_size = os_block_size(resized);
    return allocator_end_resize(&resizing, resized);
}

static struct raw_allocator raw;

static void *raw_allocate(void *context, size_t size) {
    return allocator_tally(raw.original.allocate(context, size), size, CALLER);
}

static void *raw_zeroed(void *context, size_t count, size_t size) {
    size_t bytes = count * size;
    return WHILE_FILLING(bytes, allocator_tally(raw.original.allocate_zeroed(context, count, size), bytes, CALLER));
}

static void *raw_reallocate(void *context, void *block, size_t size) {
    if (local.in_allocator) return raw.original.reallocate(context, block, size);
    size_t old_size = block && raw.is_malloc ? os_block_size(block) : 0;
    return WHILE_FILLING(size, resize(raw.original.reallocate, context, block, old_size, size, CALLER));
}

static void raw_release(void *context, void *block) {
    allocator_forget(block);
    raw.original.release(context, block);
}

void raw_allocator_hook(void) {
    python_allocators_hook_raw((struct python_allocator){NULL, raw_allocate, raw_zeroed, raw_reallocate, raw_release},
                               &raw);
}

/* From NumPy's C interface, since 1.22: two places in its table, and PyDataMem_Handler. */
enum { API_FEATURE_VERSION = 211, API_DEFAULT_HANDLER = 306 };
#define FIRST_WITH_HANDLERS 0xf

enum { ALLOCATE, ZEROED, REALLOCATE, RELEASE, FUNCTIONS_OF_HANDLER };

struct numpy_handler {
    char name[127];
    uint8_t version;
    void *context, *functions[FUNCTIONS_OF_HANDLER];
};

/* A handler of the recorder's own would show by its name, and would hold only in one context. So the functions of the
 * default one are wrapped in place. From 2.5 they call the raw allocator, which must not count the block again. */
static struct slot_hook numpy[FUNCTIONS_OF_HANDLER];

static void *numpy_allocate(void *context, size_t size) {
    void *(*allocate)(void *, size_t) = numpy[ALLOCATE].original;
    return allocator_tally(WITH(in_allocator, allocate(context, size)), size, (uintptr_t)allocate);
}

static void *numpy_zeroed(void *context, size_t count, size_t size) {
    void *(*allocate)(void *, size_t, size_t) = numpy[ZEROED].original;
    size_t bytes = count * size;
    return WHILE_FILLING(
        bytes, allocator_tally(WITH(in_allocator, allocate(context, count, size)), bytes, (uintptr_t)allocate));
}

static void *numpy_reallocate(void *context, void *block, size_t size) {
    void *reallocate = numpy[REALLOCATE].original;
    return WHILE_FILLING(size, resize(reallocate, context, block, 0, size, (uintptr_t)reallocate));
}

static void numpy_release(void *context, void *block, size_t size) {
    allocator_forget(block);
    ((void (*)(void *, void *, size_t))numpy[RELEASE].original)(context, block, size);
}

static void *capsule_contents(void *capsule, const char *name) {
    void *contents = capsule ? python.capsule_pointer(capsule, name) : NULL;
    if (capsule && !contents) python.clear_error();
    return contents;
}

static struct numpy_handler *find_handler(const char *module) {
    void *capsule = object_take_attribute(object_module(module), "_ARRAY_API"), **api = capsule_contents(capsule, NULL);
    object_release(capsule);
    if (!api || ((unsigned (*)(void))api[API_FEATURE_VERSION])() < FIRST_WITH_HANDLERS) return NULL;
    return api[API_DEFAULT_HANDLER] ? capsule_contents(*(void **)api[API_DEFAULT_HANDLER], "mem_handler") : NULL;
}

void numpy_allocator_hook(void) {
    static void *const wrappers[] = {numpy_allocate, numpy_zeroed, numpy_reallocate, numpy_release};
    if (LOAD(numpy[ALLOCATE].slot)) return;
    struct numpy_handler *handler =
        find_handler("numpy._core._multiarray_umath") ?: find_handler("numpy.core._multiarray_umath");
    if (!handler || handler->version != 1 || !session_enter()) return;
    for (int index = RELEASE; index >= ALLOCATE; index--)
        slot_hook(&numpy[index], (uintptr_t)&handler->functions[index], wrappers[index]);
    session_leave();
    touches_note_hooked_library((uintptr_t)numpy[ALLOCATE].original);
}

void allocators_unhook(void) {
    for (int index = ALLOCATE; index <= RELEASE; index++) slot_unhook(&numpy[index]);
    python_allocators_unhook_raw();
}

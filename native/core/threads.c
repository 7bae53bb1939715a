#include "core/threads.h"

#include <string.h>

#include "base/map.h"

#define MOST_THREADS 32768
#define BLOCK_THREADS 128

struct thread_counts thread_counts;
static char *blocks[MOST_THREADS / BLOCK_THREADS];
static size_t slot_bytes, slots_used, first_unused;
static struct map by_id;

bool threads_open(size_t its_slot_bytes) {
    ASSERT_LOCKED();
    by_id = (struct map){0};
    slot_bytes = its_slot_bytes;
    slots_used = first_unused = thread_counts.alive = 0;
    memset(blocks, 0, sizeof blocks);
    return (blocks[0] = pages_new(BLOCK_THREADS * slot_bytes)) != NULL;
}

void threads_close(void) {
    ASSERT_LOCKED();
    map_clear(&by_id);
    for (size_t block = 0; block < LENGTH(blocks); block++) pages_free(blocks[block], BLOCK_THREADS * slot_bytes);
    memset(blocks, 0, sizeof blocks);
    slots_used = 0;
}

static struct thread *in_slot(size_t slot) {
    return (struct thread *)(blocks[slot / BLOCK_THREADS] + slot % BLOCK_THREADS * slot_bytes);
}

struct thread *threads_at(size_t slot) {
    return slot < LOAD(slots_used) ? in_slot(slot) : NULL;
}

struct thread *threads_find(os_id id) {
    ASSERT_LOCKED();
    const uint64_t *slot = map_find(&by_id, (uint64_t)id);
    return slot ? threads_at(*slot) : NULL;
}

struct thread *threads_reserve(os_id id) {
    ASSERT_LOCKED();
    map_remove(&by_id, (uint64_t)id, NULL);
    while (first_unused < slots_used && in_slot(first_unused)->life != THREAD_UNUSED) first_unused++;
    if (first_unused == MOST_THREADS) return NULL;
    char **block = &blocks[first_unused / BLOCK_THREADS];
    if (!*block && !(*block = pages_new(BLOCK_THREADS * slot_bytes))) return NULL;
    if (!map_insert(&by_id, (uint64_t)id, first_unused)) return NULL;
    struct thread *thread = in_slot(first_unused);
    if (first_unused == slots_used) thread->slot = (uint32_t)first_unused;
    thread->id = id;
    return thread;
}

void threads_publish(struct thread *thread) {
    ASSERT_LOCKED();
    STORE(thread->life, THREAD_ALIVE);
    STORE(slots_used, MAX(slots_used, thread->slot + 1));
    thread_counts.alive++;
    thread_counts.ever++;
}

void threads_mark_ending(struct thread *thread) {
    ASSERT_LOCKED();
    if (thread->life != THREAD_ALIVE) return;
    STORE(thread->life, THREAD_ENDING);
    thread_counts.alive--;
}

void threads_remove(struct thread *thread) {
    if (threads_find(thread->id) == thread) map_remove(&by_id, (uint64_t)thread->id, NULL);
    STORE(thread->life, THREAD_UNUSED);
    first_unused = MIN(first_unused, thread->slot);
}

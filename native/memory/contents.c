#include "memory/contents.h"

#include <string.h>

#include "core/libraries.h"
#include "cpython/block_types.h"
#include "journal/intern.h"

#define BLOCKS RECORDS(struct block_record, TABLE_BLOCKS)

/* A block is empty when it is sampled, so it is looked at this many samples later. By then most have been freed. */
#define DELAY 4

static struct newcomer {
    uintptr_t address; /* 0 once it is freed */
    size_t size;
    uintptr_t maker;
} newcomers[DELAY];
static size_t oldest;

static struct map by_address; /* of the block -> its record */
static uint32_t first_unused; /* such records are linked by their `address` */

static uint32_t name_of(const char *kind) {
    bool has_room = journal->tables[TABLE_TEXT].count < journal_capacity(TABLE_TEXT) / 2;
    uint32_t text = has_room ? intern_text(kind) : NO_RECORD;
    return text == NO_RECORD ? 0 : text;
}

static void look_at(struct newcomer block) {
    const uint64_t *record = block.address ? map_find(&by_address, block.address) : NULL;
    if (!record) return;
    struct block_type type;
    const struct library *library = block.maker ? libraries_find(block.maker) : NULL;
    if (library && library->kind == LIBRARY_OTHER) {
        BLOCKS[*record].kind = name_of(library->path);
    } else if (!block.maker && session.can_copy && block_type_find(session.pid, block.address, block.size, &type)) {
        BLOCKS[*record].address += type.offset;
        BLOCKS[*record].kind = name_of(type.name);
    }
}

void contents_open(void) {
    by_address = (struct map){0};
    memset(newcomers, 0, sizeof newcomers);
    first_unused = NO_RECORD;
}

void contents_close(void) {
    for (size_t index = 0; index < DELAY; index++) look_at(newcomers[index]);
    map_clear(&by_address);
}

void contents_add(void *address, size_t size, uint32_t holder, int64_t weight, uintptr_t maker) {
    ASSERT_LOCKED();
    look_at(newcomers[oldest]);
    newcomers[oldest] = (struct newcomer){(uintptr_t)address, size, maker};
    oldest = (oldest + 1) % DELAY;

    uint32_t record = first_unused;
    if (record != NO_RECORD)
        first_unused = (uint32_t)BLOCKS[record].address;
    else if (journal->tables[TABLE_BLOCKS].count < journal_capacity(TABLE_BLOCKS)) /* else the others stand for it */
        record = journal_append(TABLE_BLOCKS, &(struct block_record){0});
    if (record == NO_RECORD || !journal_index(&by_address, (uintptr_t)address, record)) return;
    BLOCKS[record] = (struct block_record){
        .address = (uintptr_t)address, .weight = weight, .stack = HOLDERS[holder].stack, .is_native = maker != 0};
}

void contents_remove(void *address) {
    ASSERT_LOCKED();
    uint64_t record;
    if (!map_remove(&by_address, (uintptr_t)address, &record)) return;
    for (size_t index = 0; index < DELAY; index++)
        if (newcomers[index].address == (uintptr_t)address) newcomers[index].address = 0;
    BLOCKS[record] = (struct block_record){.address = first_unused};
    first_unused = (uint32_t)record;
}

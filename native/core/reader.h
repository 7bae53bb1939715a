/* Reads of this process's memory that cannot fault, for pointers that may be stale or half written. */
#pragma once

#include "os/os.h"

#define READER_PAGE 4096
#define READER_SLOTS 16
#define READER_HISTORY 256

enum read_method {
    /* Ask the kernel whether a page is readable, then read it in place. It is the cheapest, but safe only while no
     * other thread can unmap the page: so for a thread's own frames, or those of a lone thread that is stopped. */
    READ_PROBED,
    READ_COPIED,    /* `os_copy_memory` */
    READ_FROM_FILE, /* `os_memory_file_read` */
    /* As READ_PROBED, but a page that was readable in an earlier walk is not asked about again. That is for a thread's
     * own frames during an ordinary call from Python, where none is half built or stale. */
    READ_PROBED_ONCE
};

struct reader {
    enum read_method method;
    os_id pid;
    int memory_file;
    uintptr_t pages[READER_SLOTS];
    uintptr_t probed_before[READER_HISTORY];
    _Alignas(16) unsigned char copies[READER_SLOTS][READER_PAGE];
};

/* Forget the pages seen so far. Call it before each walk. */
void reader_begin(struct reader *reader, enum read_method method);

/* Read the page of this address afresh, when it is next needed. */
static inline void reader_forget(struct reader *reader, uintptr_t address) {
    reader->pages[address / READER_PAGE % READER_SLOTS] = 0;
}

static inline void reader_keep_only(struct reader *reader, uintptr_t address) {
    for (size_t slot = 0; slot < READER_SLOTS; slot++)
        if (reader->pages[slot] != address - address % READER_PAGE) reader->pages[slot] = 0;
}

/* Take over the pages that another reader has copied. */
void reader_adopt(struct reader *reader, const struct reader *other);

bool reader_load(struct reader *reader, uintptr_t page);

/* These change errno. */
bool reader_copy(struct reader *reader, uintptr_t address, void *out, size_t size);

/* Returns 0 if the word is unreadable or not aligned. */
uintptr_t reader_word(struct reader *reader, uintptr_t address);

/* The bytes at `address` if they lie in one page, else their copy in `spare`; NULL if they are unreadable.
 * They are good until the next read. */
static inline const unsigned char *reader_view(struct reader *reader, uintptr_t address, void *spare, size_t size) {
    uintptr_t offset = address % READER_PAGE, page = address - offset, slot = page / READER_PAGE % READER_SLOTS;
    if (offset + size > READER_PAGE) return reader_copy(reader, address, spare, size) ? spare : NULL;
    if (!page || (reader->pages[slot] != page && !reader_load(reader, page))) return NULL;
    bool is_in_place = reader->method == READ_PROBED || reader->method == READ_PROBED_ONCE;
    return is_in_place ? (const unsigned char *)address : reader->copies[slot] + offset;
}

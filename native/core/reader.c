#include "core/reader.h"

#include <string.h>

static bool was_readable(struct reader *reader, uintptr_t page) {
    uintptr_t *known = &reader->probed_before[page / READER_PAGE % READER_HISTORY];
    if (*known != page) *known = os_is_readable(page) ? page : 0;
    return *known;
}

void reader_begin(struct reader *reader, enum read_method method) {
    reader->method = method;
    memset(reader->pages, 0, sizeof reader->pages);
}

void reader_adopt(struct reader *reader, const struct reader *other) {
    for (size_t slot = 0; slot < READER_SLOTS; slot++)
        if ((reader->pages[slot] = other->pages[slot])) memcpy(reader->copies[slot], other->copies[slot], READER_PAGE);
}

bool reader_load(struct reader *reader, uintptr_t page) {
    size_t slot = page / READER_PAGE % READER_SLOTS;
    unsigned char *copy = reader->copies[slot];
    bool loaded = false;
    switch (reader->method) {
    case READ_PROBED: loaded = os_is_readable(page); break;
    case READ_PROBED_ONCE: loaded = was_readable(reader, page); break;
    case READ_COPIED: loaded = os_copy_memory(reader->pid, copy, page, READER_PAGE); break;
    case READ_FROM_FILE: loaded = os_memory_file_read(reader->memory_file, copy, page, READER_PAGE); break;
    }
    reader->pages[slot] = loaded ? page : 0;
    return loaded;
}

bool reader_copy(struct reader *reader, uintptr_t address, void *out, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, READER_PAGE - (address + done) % READER_PAGE);
        const unsigned char *bytes = reader_view(reader, address + done, NULL, part);
        if (!bytes) return false;
        memcpy((char *)out + done, bytes, part);
    }
    return true;
}

/* A search of a C stack reads every word of a probed page, and so also the padding that ASan puts between variables. */
__attribute__((no_sanitize_address)) uintptr_t reader_word(struct reader *reader, uintptr_t address) {
    const unsigned char *bytes = address % sizeof address ? NULL : reader_view(reader, address, NULL, sizeof address);
    typedef uintptr_t __attribute__((may_alias)) any_word;
    return bytes ? *(const any_word *)bytes : 0;
}

#include "core/libraries.h"

#include <string.h>

#define MOST_LIBRARIES 4096

static struct library libraries[MOST_LIBRARIES];
static size_t library_count;

bool libraries_add(struct range text, enum library_kind kind, const char *path) {
    struct library *library = &libraries[library_count % MOST_LIBRARIES];
    while (library_count == MOST_LIBRARIES && library->text.end != library->text.start)
        if (++library == libraries + MOST_LIBRARIES) return false;
    size_t length = strlen(path), kept = MIN(length, sizeof library->path - 1);
    memcpy(library->path, path + length - kept, kept + 1);
    library->text = text;
    library->kind = kind;
    STORE(library_count, MIN(library_count + 1, MOST_LIBRARIES));
    return true;
}

void libraries_remove(uintptr_t address) {
    struct library *library = (struct library *)libraries_find(address);
    if (library) STORE(library->text.end, library->text.start);
}

void libraries_clear(void) { STORE(library_count, 0); }

size_t libraries_count(void) { return LOAD(library_count); }

const struct library *libraries_at(size_t index) { return &libraries[index]; }

const struct library *libraries_find(uintptr_t address) {
    size_t count = LOAD(library_count);
    for (const struct library *library = libraries; library < libraries + count; library++)
        if (range_holds(library->text, address)) return library;
    return NULL;
}

const char *libraries_bind(void *library, const struct symbol *symbol) {
    for (; symbol->name; symbol++) {
        void *address = os_symbol(library, symbol->name);
        if (!address) return symbol->name;
        memcpy(symbol->place, &address, sizeof address);
    }
    return NULL;
}

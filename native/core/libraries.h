/* The loaded objects, to tell whose code an address is. Lookups need no lock and are safe in a signal handler. */
#pragma once

#include "os/os.h"

enum library_kind {
    LIBRARY_INTERPRETER,
    LIBRARY_RUNTIME, /* libc and its kin, which work for whoever calls them */
    LIBRARY_OTHER
};

struct library {
    struct range text;
    enum library_kind kind;
    char path[236]; /* the end of it, if it is longer */
};

/* Returns false if the list is full. One thread at a time may change it. */
bool libraries_add(struct range text, enum library_kind kind, const char *path);
void libraries_remove(uintptr_t address); /* it stays in the count, with no code */
void libraries_clear(void);
size_t libraries_count(void);
const struct library *libraries_at(size_t index);

const struct library *libraries_find(uintptr_t address);

/* A list of symbols ends with a NULL name. */
struct symbol {
    void *place;
    const char *name;
};

/* Store each function's address in its place. Returns the first name that the library lacks, or NULL.
 * Unlike the rest, it is BLOCKING in the terms of os/os.h. */
const char *libraries_bind(void *library, const struct symbol *symbols);

/* The loaded objects, to tell whose code an address is. Lookups need no lock and are safe in a signal handler. */
#pragma once

#include <link.h>

#include "cpython/interpreter.h"

/* Parts of the paths of NVIDIA's libraries. */
#define DRIVER_FILE "/libcuda.so"
#define CUPTI_FILE "/libcupti"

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

/* Returns NULL if the object was already listed. One thread at a time may add or clear. */
const struct library *libraries_add(const struct dl_phdr_info *object);
void libraries_clear(void);

const struct library *libraries_find(uintptr_t address);

/* The rest ask the loader, so they are not for a signal handler, or for a holder of the session's lock. */

/* Fill `path`, of PATH_MAX bytes, with that of the latest loaded object whose path has `part`, or else with "". */
bool libraries_path_with(const char *part, char *path);

/* The same, but good even if the object was loaded by a relative path and the program has changed its folder since. */
bool libraries_absolute_path(const char *part, char *path);

/* That object's handle, or NULL. */
void *libraries_open_loaded(const char *part);

/* A list of symbols ends with a NULL name. */
struct symbol {
    void *place;
    const char *name;
};

/* Store each function's address in its place. Returns the first name that the library lacks, or NULL. */
const char *libraries_bind(void *library, const struct symbol *symbols);

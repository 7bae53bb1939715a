#include "hooks/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "hooks/got.h"

#define MOST_LIBRARIES 4096

static struct library libraries[MOST_LIBRARIES];
static size_t library_count;

static enum library_kind kind_of(struct range text, const char *path) {
    static const char *const runtime_names[] = {"libc.so",  "libc-2.",    "libm.so",   "libm-2.",
                                                "ld-linux", "libpthread", "linux-vdso"};
    if (range_holds(text, python.eval_loop.start)) return LIBRARY_INTERPRETER;
    if (range_holds(text, (uintptr_t)libraries_find) || range_holds(text, got_real("malloc"))) return LIBRARY_RUNTIME;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t index = 0; index < LENGTH(runtime_names); index++)
        if (strncmp(name, runtime_names[index], strlen(runtime_names[index])) == 0) return LIBRARY_RUNTIME;
    return LIBRARY_OTHER;
}

const struct library *libraries_add(const struct dl_phdr_info *object) {
    struct range text = {UINTPTR_MAX, 0};
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
        text.start = MIN(text.start, object->dlpi_addr + segment->p_vaddr);
        text.end = MAX(text.end, object->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }
    if (!text.end || libraries_find(text.start) || library_count == MOST_LIBRARIES) return NULL;
    struct library *library = &libraries[library_count];
    size_t length = strlen(object->dlpi_name), kept = MIN(length, sizeof library->path - 1);
    memcpy(library->path, object->dlpi_name + length - kept, kept + 1);
    library->text = text;
    library->kind = kind_of(text, object->dlpi_name);
    STORE(library_count, library_count + 1);
    return library;
}

void libraries_clear(void) { STORE(library_count, 0); }

const struct library *libraries_find(uintptr_t address) {
    size_t count = LOAD(library_count);
    for (const struct library *library = libraries; library < libraries + count; library++)
        if (range_holds(library->text, address)) return library;
    return NULL;
}

struct search {
    const char *part;
    char *path;
};

static int keep_if_matching(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    const struct search *search = data;
    if (strstr(object->dlpi_name, search->part)) snprintf(search->path, PATH_MAX, "%s", object->dlpi_name);
    return 0;
}

bool libraries_path_with(const char *part, char *path) {
    *path = 0;
    dl_iterate_phdr(keep_if_matching, &(struct search){part, path});
    return *path;
}

bool libraries_absolute_path(const char *part, char *path) {
    if (!libraries_path_with(part, path) || *path == '/') return *path;
    char whole[2 * PATH_MAX];
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (library && dlinfo(library, RTLD_DI_ORIGIN, whole) == 0 && strlen(strcat(whole, strrchr(path, '/'))) < PATH_MAX)
        strcpy(path, whole);
    return true;
}

void *libraries_open_loaded(const char *part) {
    char path[PATH_MAX];
    return libraries_path_with(part, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

const char *libraries_bind(void *library, const struct symbol *symbol) {
    for (; symbol->name; symbol++) {
        void *address = dlsym(library, symbol->name);
        if (!address) return symbol->name;
        memcpy(symbol->place, &address, sizeof address);
    }
    return NULL;
}

#include "os/windows/hooks/imports.h"

#include <string.h>

#include "gpu/interposers.h"

#define MOST_HOOKS 64

/* A function can be exported by more than one of these. NULL is the interpreter. */
static const wchar_t *const providers[] = {L"vcruntime140.dll", L"ucrtbase.dll", L"kernel32.dll",
                                           L"kernelbase.dll",   L"ntdll.dll",    NULL};

static struct redirection {
    const struct hook *hook;
    enum importer importers;
    void *real[LENGTH(providers)];
} redirections[MOST_HOOKS];
static size_t redirection_count;
static bool has_interposers;

static void *provided_by(size_t provider, const char *name) {
    return providers[provider] ? system_function(providers[provider], name) : os_symbol(NULL, name);
}

void imports_reset(bool with_gpu) {
    STORE(redirection_count, 0);
    STORE(has_interposers, with_gpu);
}

void *imports_interposer(const char *name, void *real) {
    return LOAD(has_interposers) ? interposers_wrap(name, real) : NULL;
}

void *imports_real(const char *name) {
    void *real = NULL;
    for (size_t index = 0; !real && index < LENGTH(providers); index++) real = provided_by(index, name);
    return real;
}

void imports_add(const struct hook *hook, enum importer importers) {
    for (; hook->name && redirection_count < MOST_HOOKS; hook++) {
        struct redirection *added = &redirections[redirection_count];
        *added = (struct redirection){hook, importers, {0}};
        for (size_t index = 0; index < LENGTH(providers); index++) added->real[index] = provided_by(index, hook->name);
        STORE(redirection_count, redirection_count + 1);
    }
}

static const struct redirection *redirection_of(const char *name) {
    for (size_t index = LOAD(redirection_count); index--;)
        if (*name == *redirections[index].hook->name && strcmp(name, redirections[index].hook->name) == 0)
            return &redirections[index];
    return NULL;
}

void *imports_replacement(const char *name, void *real, enum importer importer) {
    const struct redirection *redirection = redirection_of(name);
    for (size_t index = 0; real && redirection && redirection->importers & importer && index < LENGTH(providers);
         index++)
        if (redirection->real[index] == real) return redirection->hook->replacement;
    return NULL;
}

static bool write_slot(void **slot, void *function) {
    MEMORY_BASIC_INFORMATION region;
    if (!VirtualQuery(slot, &region, sizeof region)) return false;
    /* Some linkers put the table among the code, which other threads may be running. */
    bool is_code =
        region.Protect & (PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY);
    DWORD before;
    if (!VirtualProtect(slot, sizeof *slot, is_code ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE, &before)) return false;
    STORE(*slot, function);
    return VirtualProtect(slot, sizeof *slot, before, &before);
}

/* Returns false as soon as `visit` does. The name is NULL for a function that is imported by number. */
typedef bool slot_visitor(void **slot, const char *name, bool is_filled, void *data);

static bool each_slot(HMODULE module, slot_visitor *visit, void *data) {
    char *base = (char *)module;
    const IMAGE_IMPORT_DESCRIPTOR *library = (void *)directory_of(module, IMAGE_DIRECTORY_ENTRY_IMPORT).start;
    for (; library && library->Name && library->FirstThunk; library++) {
        void **slot = (void **)(base + library->FirstThunk);
        const uint64_t *wanted = (void *)(base + library->OriginalFirstThunk);
        for (; library->OriginalFirstThunk && *wanted; wanted++, slot++) {
            const char *name = IMAGE_SNAP_BY_ORDINAL64(*wanted) ? NULL : base + *wanted + sizeof(WORD);
            if (!visit(slot, name, (uint64_t)*slot != *wanted, data)) return false;
        }
    }
    return true;
}

static bool check_filled(void **slot, const char *name, bool is_filled, void *unused) {
    (void)slot, (void)name, (void)unused;
    return is_filled;
}

static bool patch(void **slot, const char *name, bool is_filled, void *importer) {
    (void)is_filled;
    void *replacement = name ? imports_replacement(name, *slot, *(enum importer *)importer) : NULL;
    if (name && !replacement && *(enum importer *)importer == IMPORTER_OTHER)
        replacement = imports_interposer(name, *slot);
    return !replacement || write_slot(slot, replacement);
}

enum patching imports_patch(HMODULE module, enum importer importer) {
    if (!each_slot(module, check_filled, NULL)) return PATCH_TOO_EARLY;
    return each_slot(module, patch, &importer) ? PATCH_DONE : PATCH_REFUSED;
}

/* Each provider's function does the same, so the first will do. */
static bool restore(void **slot, const char *name, bool is_filled, void *unused) {
    (void)is_filled, (void)unused;
    const struct redirection *redirection = name ? redirection_of(name) : NULL;
    for (size_t index = 0; redirection && *slot == redirection->hook->replacement && index < LENGTH(providers); index++)
        if (redirection->real[index]) write_slot(slot, redirection->real[index]);
    return true;
}

void imports_restore(HMODULE module) { each_slot(module, restore, NULL); }

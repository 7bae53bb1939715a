/* Loaded modules, and what their tables tell. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/windows/win32.h"

#define MOST_MODULES 4096
#define MOST_CHAINED 32

void *system_function(const wchar_t *library, const char *name) {
    HMODULE module = GetModuleHandleW(library);
    return module ? (void *)GetProcAddress(module, name) : NULL;
}

void each_module(bool (*visit)(HMODULE module, const char *path, void *data), void *data) {
    struct {
        HMODULE modules[MOST_MODULES];
        wchar_t wide[OS_LONGEST_PATH];
        char path[OS_LONGEST_PATH];
    } *room = malloc(sizeof *room);
    DWORD size = 0;
    bool goes_on = room && EnumProcessModules(GetCurrentProcess(), room->modules, sizeof room->modules, &size);
    for (size_t index = 0; goes_on && index < MIN(size / sizeof(HMODULE), MOST_MODULES); index++) {
        HMODULE held;
        if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (void *)room->modules[index], &held)) continue;
        narrow_path(room->wide, GetModuleFileNameW(held, room->wide, LENGTH(room->wide)), room->path);
        goes_on = visit(held, room->path, data);
        FreeLibrary(held);
    }
    free(room);
}

struct search {
    const char *wanted;
    char *path;
    HMODULE module;
};

static bool until_path(HMODULE module, const char *path, void *data) {
    struct search *search = data;
    if (!path_has(path, search->wanted)) return true;
    if (search->path) strcpy(search->path, path);
    search->module = module;
    return false;
}

bool loaded_path_with(const char *part, char *path) {
    *path = 0;
    each_module(until_path, &(struct search){part, path, NULL});
    return *path;
}

/* Its own folder is searched for what it needs, and no message box is shown if that is missing. */
void *os_library_load(const char *path, const char **why_not) {
    static char reason[64];
    wchar_t wide[OS_LONGEST_PATH];
    DWORD mode,
        flags = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (strpbrk(path, "/\\") ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
    SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &mode);
    HMODULE library = wide_path(path, wide) ? LoadLibraryExW(wide, NULL, flags) : NULL;
    if (!library && why_not) {
        snprintf(reason, sizeof reason, "it does not load, with Windows error %lu", GetLastError());
        *why_not = reason;
    }
    SetThreadErrorMode(mode, NULL);
    return library;
}

void *os_library_if_loaded(enum os_library library) {
    static const char *const parts[] = {
        [OS_CUDA_DRIVER] = DRIVER_FILE, [OS_CUPTI] = CUPTI_FILE, [OS_TORCH] = "/c10.dll"};
    struct search search = {parts[library], NULL, NULL};
    each_module(until_path, &search);
    HMODULE held = NULL;
    if (search.module) GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (void *)search.module, &held);
    return held;
}

static HMODULE module_at(uintptr_t address) {
    HMODULE module = NULL;
    if (!address) return NULL; /* which would mean the program */
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       (void *)address, &module);
    return module;
}

static bool until_interpreter(HMODULE module, const char *path, void *found) {
    (void)path;
    /* python3.dll only forwards to it. */
    *(HMODULE *)found = module_at((uintptr_t)GetProcAddress(module, "Py_IsInitialized"));
    return !*(HMODULE *)found;
}

/* Windows has no names that the whole process sees. Those that the recorder asks for are the interpreter's. */
void *os_symbol(void *library, const char *name) {
    static HMODULE interpreter;
    if (!library && !interpreter) each_module(until_interpreter, &interpreter);
    return library || interpreter ? (void *)GetProcAddress(library ?: interpreter, name) : NULL;
}

#define FOR_EACH_SECTION(section, module)                                                                              \
    for (const IMAGE_SECTION_HEADER *section = IMAGE_FIRST_SECTION(headers_of(module)),                                \
                                    *last = section + headers_of(module)->FileHeader.NumberOfSections;                 \
         section < last; section++)

static struct range range_of_section(const void *module, const IMAGE_SECTION_HEADER *section) {
    uintptr_t start = (uintptr_t)module + section->VirtualAddress;
    return (struct range){start, start + section->Misc.VirtualSize};
}

struct range code_of(const void *module) {
    struct range code = {0, 0};
    FOR_EACH_SECTION(section, module) {
        struct range part = range_of_section(module, section);
        if (section->Characteristics & IMAGE_SCN_MEM_EXECUTE) code = (struct range){code.start ?: part.start, part.end};
    }
    return code;
}

/* An export has no size. A function's is in the tables for unwinding, and data is taken to fill its section. */
struct range os_symbol_range(const char *name) {
    uintptr_t address = (uintptr_t)os_symbol(NULL, name);
    HMODULE module = module_at(address);
    if (!module) return (struct range){0, 0};
    DWORD64 base;
    const RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(address, &base, NULL);
    if (function) return (struct range){address, base + function->EndAddress};
    FOR_EACH_SECTION(section, module) {
        struct range whole = range_of_section(module, section);
        if (range_holds(whole, address) && !(section->Characteristics & IMAGE_SCN_MEM_EXECUTE))
            return (struct range){address, whole.end};
    }
    return (struct range){address, address + 1};
}

/* The entry that a part of a function is chained to, or NULL. Microsoft's "x64 exception handling" has the format. */
static const RUNTIME_FUNCTION *chained_to(const char *base, const RUNTIME_FUNCTION *part) {
    if (part->UnwindData & 1) return (const void *)(base + part->UnwindData - 1);
    const unsigned char *unwinding = (const void *)(base + part->UnwindData);
    size_t codes = (unwinding[2] + 1U) & ~1U;
    return unwinding[0] >> 3 & UNW_FLAG_CHAININFO ? (const void *)(unwinding + 4 + 2 * codes) : NULL;
}

void os_each_part_of_function(uintptr_t start, os_symbol_visitor *visit) {
    const char *base = (const char *)module_at(start);
    struct range table = base ? directory_of(base, IMAGE_DIRECTORY_ENTRY_EXCEPTION) : (struct range){0, 0};
    struct range run = {0, 0}; /* of parts that lie side by side */
    for (const RUNTIME_FUNCTION *part = (void *)table.start; (uintptr_t)(part + 1) <= table.end; part++) {
        const RUNTIME_FUNCTION *first = part, *earlier;
        for (int steps = 0; steps < MOST_CHAINED && (earlier = chained_to(base, first)); steps++) first = earlier;
        if (first == part || (uintptr_t)base + first->BeginAddress != start) continue;
        if (run.end != (uintptr_t)base + part->BeginAddress) {
            if (run.end) visit(run);
            run.start = (uintptr_t)base + part->BeginAddress;
        }
        run.end = (uintptr_t)base + part->EndAddress;
    }
    if (run.end) visit(run);
}

/* Those are in a separate file, which installs seldom have. */
void os_each_private_symbol(uintptr_t address, const char *prefix, os_symbol_visitor *visit) {
    (void)address, (void)prefix, (void)visit;
}

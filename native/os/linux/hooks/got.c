#include "os/linux/hooks/got.h"

#include <string.h>
#include <sys/mman.h>

#include "cpython/interpreter.h"
#include "gpu/interposers.h"

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT, DATA_POINTER = R_X86_64_64 };
#elif defined(__aarch64__)
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT, DATA_POINTER = R_AARCH64_ABS64 };
#else
#error "The recorder supports x86-64 and aarch64."
#endif

#define MOST_HOOKS 80

/* The linker defines both for this library. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern ElfW(Dyn) _DYNAMIC[] __attribute__((visibility("hidden")));

static struct target {
    const char *name;
    uintptr_t replacement, real;
    enum excluded excluded;
} targets[MOST_HOOKS];
static size_t target_count;
static bool has_interposers;

struct relocations {
    uintptr_t base;
    const ElfW(Sym) * symbols;
    const char *names;
    struct {
        const ElfW(Rela) * first;
        size_t count;
    } lists[2];
};

static struct relocations read_dynamic_section(uintptr_t base, const ElfW(Dyn) * entry) {
    struct relocations found = {.base = base};
    size_t relative_count = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        /* The loader has already added the base, unless the section is read-only. */
        const void *address = (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
        switch (entry->d_tag) {
        case DT_SYMTAB: found.symbols = address; break;
        case DT_STRTAB: found.names = address; break;
        case DT_JMPREL: found.lists[0].first = address; break;
        case DT_PLTRELSZ: found.lists[0].count = entry->d_un.d_val / sizeof(ElfW(Rela)); break;
        case DT_RELA: found.lists[1].first = address; break;
        case DT_RELASZ: found.lists[1].count = entry->d_un.d_val / sizeof(ElfW(Rela)); break;
        case DT_RELACOUNT: relative_count = entry->d_un.d_val; break;
        }
    }
    /* Relocations without a symbol come first, and are most of a large library's. */
    if (found.lists[1].first && relative_count <= found.lists[1].count) {
        found.lists[1].first += relative_count;
        found.lists[1].count -= relative_count;
    }
    return found;
}

uintptr_t got_real(const char *name) {
    struct relocations own = read_dynamic_section((uintptr_t)__ehdr_start, _DYNAMIC);
    for (const ElfW(Rela) *entry = own.lists[0].first; entry < own.lists[0].first + own.lists[0].count; entry++)
        if (strcmp(own.names + own.symbols[ELF64_R_SYM(entry->r_info)].st_name, name) == 0)
            return *(const uintptr_t *)(own.base + entry->r_offset);
    return 0;
}

void got_reset(bool with_gpu) {
    STORE(target_count, 0);
    STORE(has_interposers, with_gpu);
}

bool got_interposes(const char *name) { return LOAD(has_interposers) && interposers_want(name); }

void got_add(const struct hook *hook, enum excluded excluded) {
    for (; hook->name && target_count < MOST_HOOKS; hook++) {
        uintptr_t real = got_real(hook->real_name ? hook->real_name : hook->name);
        if (!real && excluded & EXCLUDE_INTERPRETER) real = (uintptr_t)os_symbol(NULL, hook->name); /* none is linked */
        if (!real) continue;
        targets[target_count] = (struct target){hook->name, (uintptr_t)hook->replacement, real, excluded};
        STORE(target_count, target_count + 1);
    }
}

static const struct target *find_target(const char *name) {
    if (name[0] == '_' && name[1] != '_' && name[1] != 'e') return NULL; /* C++ and Python's internals: most names */
    size_t count = LOAD(target_count);
    for (const struct target *target = targets; target < targets + count; target++)
        if (target->name[0] == name[0] && strcmp(target->name, name) == 0) return target;
    return NULL;
}

void *got_replacement(const char *name, uintptr_t *real) {
    const struct target *target = find_target(name);
    if (!target) return NULL;
    *real = target->real;
    return (void *)target->replacement;
}

static const ElfW(Phdr) * find_segment(const struct dl_phdr_info *object, ElfW(Word) type, uintptr_t address) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == type && (!address || address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    return NULL;
}

static bool write_slot(const struct dl_phdr_info *object, uintptr_t *slot, uintptr_t value) {
    const ElfW(Phdr) *segment = find_segment(object, PT_LOAD, (uintptr_t)slot);
    if (!segment || !(segment->p_flags & PF_W)) return false;
    /* The loader has made the RELRO segment read-only, except for a last page that it only partly fills. */
    uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)slot & -page_size;
    const ElfW(Phdr) *relro = find_segment(object, PT_GNU_RELRO, 0);
    uintptr_t relro_start = relro ? object->dlpi_addr + relro->p_vaddr : 0;
    bool sealed = relro && page >= (relro_start & -page_size) && page < ((relro_start + relro->p_memsz) & -page_size);
    if (sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE)) return false;
    STORE(*slot, value);
    if (sealed) mprotect((void *)page, page_size, PROT_READ);
    return true;
}

/* A slot that lazy binding has not filled yet points at a stub in its own object. */
static bool is_unbound(const struct dl_phdr_info *object, const ElfW(Sym) * symbol, uintptr_t value) {
    bool is_own_definition = symbol->st_shndx != SHN_UNDEF && value == object->dlpi_addr + symbol->st_value;
    return value && !is_own_definition && find_segment(object, PT_LOAD, value);
}

static void interpose(const struct dl_phdr_info *object, const ElfW(Sym) * symbol, const char *name, uintptr_t *slot) {
    if (symbol->st_shndx != SHN_UNDEF || !got_interposes(name) || (uintptr_t)slot % sizeof *slot || !*slot) return;
    void *trampoline = interposers_wrap(name, is_unbound(object, symbol, *slot) ? NULL : (void *)*slot);
    if (trampoline) write_slot(object, slot, (uintptr_t)trampoline);
}

static bool rewrite(const struct dl_phdr_info *object, bool hooking) {
    const ElfW(Phdr) *dynamic = find_segment(object, PT_DYNAMIC, 0);
    if (!dynamic || object->dlpi_addr == (uintptr_t)__ehdr_start) return true;
    struct relocations found = read_dynamic_section(object->dlpi_addr, (void *)(object->dlpi_addr + dynamic->p_vaddr));
    enum excluded its_kind = (find_segment(object, PT_LOAD, got_real("malloc")) ? EXCLUDE_ALLOCATOR : 0) |
                             (strstr(object->dlpi_name, CUPTI_FILE) ? EXCLUDE_CUPTI : 0) |
                             (find_segment(object, PT_LOAD, python.eval_loop.start) ? EXCLUDE_INTERPRETER : 0);
    bool complete = true;
    for (size_t list = 0; list < LENGTH(found.lists) && found.symbols && found.names; list++) {
        for (size_t index = 0; found.lists[list].first && index < found.lists[list].count; index++) {
            const ElfW(Rela) *entry = &found.lists[list].first[index];
            uint32_t type = ELF64_R_TYPE(entry->r_info);
            if (type != CALL_SLOT && type != ADDRESS_SLOT && type != DATA_POINTER) continue;
            const ElfW(Sym) *symbol = &found.symbols[ELF64_R_SYM(entry->r_info)];
            const struct target *target = find_target(found.names + symbol->st_name);
            uintptr_t *slot = (uintptr_t *)(found.base + entry->r_offset);
            if (!target && hooking && type != DATA_POINTER)
                interpose(object, symbol, found.names + symbol->st_name, slot);
            if (!target || (uintptr_t)slot % sizeof *slot || its_kind & target->excluded) continue;
            /* Any other value is another allocator's or another tool's, and stays. */
            if (hooking && (*slot == target->real || (type == CALL_SLOT && is_unbound(object, symbol, *slot))))
                complete &= write_slot(object, slot, target->replacement);
            else if (!hooking && *slot == target->replacement)
                complete &= write_slot(object, slot, target->real);
        }
    }
    return complete;
}

bool got_patch(const struct dl_phdr_info *object) { return rewrite(object, true); }

bool got_restore(const struct dl_phdr_info *object) { return rewrite(object, false); }

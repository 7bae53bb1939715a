#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "os/linux/linux.h"

struct search {
    const char *part;
    char *path;
};

static int keep_if_matching(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    const struct search *search = data;
    if (strstr(object->dlpi_name, search->part)) snprintf(search->path, OS_LONGEST_PATH, "%s", object->dlpi_name);
    return 0;
}

bool loaded_path_with(const char *part, char *path) {
    *path = 0;
    dl_iterate_phdr(keep_if_matching, &(struct search){part, path});
    return *path;
}

bool loaded_absolute_path(const char *part, char *path) {
    if (!loaded_path_with(part, path) || *path == '/') return *path;
    char whole[2 * OS_LONGEST_PATH];
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library || dlinfo(library, RTLD_DI_ORIGIN, whole) != 0) return true;
    if (strlen(strcat(whole, strrchr(path, '/'))) < OS_LONGEST_PATH) strcpy(path, whole);
    return true;
}

struct range loaded_text(const struct dl_phdr_info *object) {
    struct range text = {UINTPTR_MAX, 0};
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
        text.start = MIN(text.start, object->dlpi_addr + segment->p_vaddr);
        text.end = MAX(text.end, object->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }
    return text;
}

bool loaded_is_runtime(const struct dl_phdr_info *object) {
    static const char *const names[] = {"libc.so",  "libc-2.",    "libm.so",   "libm-2.",
                                        "ld-linux", "libpthread", "linux-vdso"};
    const char *slash = strrchr(object->dlpi_name, '/'), *name = slash ? slash + 1 : object->dlpi_name;
    for (size_t index = 0; index < LENGTH(names); index++)
        if (strncmp(name, names[index], strlen(names[index])) == 0) return true;
    return false;
}

struct range os_symbol_range(const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name);
    const ElfW(Sym) *symbol = NULL;
    Dl_info info;
    if (!address || !dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol) return (struct range){0, 0};
    return (struct range){(uintptr_t)address, (uintptr_t)address + symbol->st_size};
}

struct image {
    const char *bytes;
    size_t size;
};

static const void *part_of(struct image file, size_t offset, size_t size) {
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

static void each_in_image(struct image file, uintptr_t base, const char *prefix, os_symbol_visitor *visit) {
    const ElfW(Ehdr) *header = part_of(file, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return;
    const ElfW(Shdr) *sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *sections);
    size_t length = strlen(prefix);
    for (size_t index = 0; sections && index < header->e_shnum; index++) {
        const ElfW(Shdr) *table = &sections[index];
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum) continue;
        const ElfW(Shdr) *strings = &sections[table->sh_link];
        const ElfW(Sym) *first = part_of(file, table->sh_offset, table->sh_size);
        const char *names = part_of(file, strings->sh_offset, strings->sh_size);
        for (const ElfW(Sym) *symbol = first; first && names && symbol < first + table->sh_size / sizeof *first;
             symbol++)
            if (symbol->st_size && symbol->st_name + length < strings->sh_size &&
                memcmp(names + symbol->st_name, prefix, length) == 0)
                visit((struct range){base + symbol->st_value, base + symbol->st_value + symbol->st_size});
    }
}

void os_each_private_symbol(uintptr_t address, const char *prefix, os_symbol_visitor *visit) {
    struct link_map *object;
    Dl_info unused;
    if (!dladdr1((void *)address, &unused, (void **)&object, RTLD_DL_LINKMAP)) return;
    int file = *object->l_name ? open(object->l_name, O_RDONLY | O_CLOEXEC) : procfs_open("exe");
    if (file < 0) return;
    off_t size = lseek(file, 0, SEEK_END);
    void *bytes = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    close(file);
    if (bytes == MAP_FAILED) return;
    each_in_image((struct image){bytes, (size_t)size}, object->l_addr, prefix, visit);
    munmap(bytes, (size_t)size);
}

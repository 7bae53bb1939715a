/* The loaded images, and their symbols. The interpreter may be the program itself, a library or a framework. */
#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <mach-o/getsect.h>
#include <mach-o/nlist.h>
#include <string.h>

#include "os/darwin/darwin.h"
#include "os/signal_free/system.h"

static os_library_visitor *visit_library;

static void visit_image(const struct mach_header *header, intptr_t slide) {
    (void)slide;
    Dl_info image;
    unsigned long size = 0;
    uintptr_t text = (uintptr_t)getsegmentdata((const struct mach_header_64 *)header, SEG_TEXT, &size);
    if (!text || !dladdr(header, &image) || !image.dli_fname) return;
    visit_library((struct range){text, text + size}, image.dli_fname, strstr(image.dli_fname, "/usr/lib/system/"));
}

/* Only in this callback can no other thread unload an image. Registering it also keeps the recorder loaded. */
void os_each_library(os_library_visitor *visit) {
    if (!__atomic_exchange_n(&visit_library, visit, __ATOMIC_ACQ_REL)) _dyld_register_func_for_add_image(visit_image);
}

struct symbols {
    const struct nlist_64 *first, *end;
    const char *names;
    uintptr_t slide;
};

/* The table is mapped with the image, in its last segment. */
static struct symbols symbols_around(const void *address) {
    Dl_info image;
    if (!dladdr(address, &image)) return (struct symbols){0};
    const struct mach_header_64 *header = image.dli_fbase;
    const struct segment_command_64 *text = NULL, *tables = NULL;
    const struct symtab_command *table = NULL;
    const struct load_command *command = (const void *)(header + 1);
    for (uint32_t index = 0; index < header->ncmds; index++) {
        const struct segment_command_64 *segment = command->cmd == LC_SEGMENT_64 ? (const void *)command : NULL;
        if (segment && strcmp(segment->segname, SEG_TEXT) == 0) text = segment;
        if (segment && strcmp(segment->segname, SEG_LINKEDIT) == 0) tables = segment;
        if (command->cmd == LC_SYMTAB) table = (const void *)command;
        command = (const void *)((const char *)command + command->cmdsize);
    }
    if (!text || !tables || !table) return (struct symbols){0};
    uintptr_t slide = (uintptr_t)header - text->vmaddr, file = slide + tables->vmaddr - tables->fileoff;
    const struct nlist_64 *first = (const void *)(file + table->symoff);
    return (struct symbols){first, first + table->nsyms, (const char *)(file + table->stroff), slide};
}

static bool is_defined(const struct nlist_64 *symbol) { return (symbol->n_type & (N_STAB | N_TYPE)) == N_SECT; }

/* A symbol has no size, so it reaches to the next. */
static struct range range_from(struct symbols symbols, uintptr_t start) {
    uintptr_t end = UINTPTR_MAX;
    for (const struct nlist_64 *symbol = symbols.first; symbol < symbols.end; symbol++)
        if (is_defined(symbol) && symbols.slide + symbol->n_value > start)
            end = MIN(end, symbols.slide + symbol->n_value);
    return (struct range){start, end == UINTPTR_MAX ? start : end};
}

struct range os_symbol_range(const char *name) {
    void *address = os_symbol(NULL, name);
    return address ? range_from(symbols_around(address), (uintptr_t)address) : (struct range){0, 0};
}

void os_each_private_symbol(uintptr_t address, const char *prefix, os_symbol_visitor *visit) {
    if (!may_suspend) return; /* they only serve to make sense of registers, and each takes a pass over the table */
    struct symbols symbols = symbols_around((const void *)address);
    for (const struct nlist_64 *symbol = symbols.first; symbol < symbols.end; symbol++) {
        const char *name = symbols.names + symbol->n_un.n_strx; /* with an underscore before the name in C */
        if (is_defined(symbol) && name[0] == '_' && strncmp(name + 1, prefix, strlen(prefix)) == 0)
            visit(range_from(symbols, symbols.slide + symbol->n_value));
    }
}

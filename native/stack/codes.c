#include "stack/codes.h"

#include "cpython/interpreter.h"
#include "cpython/lines.h"
#include "cpython/slots.h"
#include "cpython/strings.h"
#include "journal/intern.h"
#include "stack/folders.h"

#define SET_BITS 11
#define WAYS 4
#define PLACE_BITS 14
#define LONGEST_HEADER 256
#define MOST_CODE_UNITS (1 << 26)

/* Both caches have a fixed size and drop entries freely: a miss only costs reading the object again. */
static struct caches {
    struct code codes[1 << SET_BITS][WAYS];
    struct place {
        uint32_t serial, offset, frame;
    } places[1 << PLACE_BITS];
} * caches;

uint32_t code_deaths;
static uint32_t serials;
static struct slot_hook dealloc_hook;

bool codes_open(void) { return (caches = pages_new(sizeof *caches)) != NULL; }

void codes_close(void) {
    pages_free(caches, sizeof *caches);
    caches = NULL;
}

static struct code *set_of(uintptr_t address) { return caches->codes[scramble(address) >> (64 - SET_BITS)]; }

/* A stale frame can point at freed code. Freeing leaves a count of zero, or overwrites it with a pointer. */
static bool is_alive(const unsigned char *object) {
    const struct layout *layout = &python.layout;
    if (layout->object_shared_refcount != ABSENT)
        return int_at(object, layout->object_refcount) || word_at(object, layout->object_shared_refcount) >> 2;
    uint64_t count = word_at(object, layout->object_refcount);
    return (uint32_t)count && !(uint16_t)(count >> 32);
}

static bool read_header(struct reader *reader, uintptr_t address, unsigned char *header) {
    ASSERT(python.layout.code_size <= LONGEST_HEADER);
    return reader_copy(reader, address, header, python.layout.code_size) &&
           word_at(header, python.layout.object_type) == python.code_type && is_alive(header);
}

static bool read_code(struct reader *reader, uintptr_t address, struct code *code) {
    static char name[512], file[OS_LONGEST_PATH];
    const struct layout *layout = &python.layout;
    unsigned char header[LONGEST_HEADER];
    if (!read_header(reader, address, header)) return false;
    size_t units = word_at(header, layout->var_object_length);
    code->instructions = address + layout->code_instructions;
    if (layout->code_instructions == ABSENT) {
        uintptr_t bytes = word_at(header, layout->code_bytes);
        units = reader_word(reader, bytes + layout->var_object_length) / 2;
        code->instructions = bytes + layout->bytes_data;
    }
    if (units > MOST_CODE_UNITS || !read_string(reader, word_at(header, layout->code_name), name, sizeof name) ||
        !read_string(reader, word_at(header, layout->code_file), file, sizeof file))
        return false;
    code->address = address;
    code->size = 2 * (uint32_t)units;
    code->line_table = word_at(header, layout->code_line_table);
    code->first_line = MAX(int_at(header, layout->code_first_line), 0);
    if (layout->code_first_traceable != ABSENT)
        code->first_traceable = 2 * (uint32_t)int_at(header, layout->code_first_traceable);
    const char *last_dot = strrchr(name, '.'), *own_name = last_dot ? last_dot + 1 : name;
    code->is_initializer = strcmp(own_name, "__init__") == 0 || strcmp(own_name, "__new__") == 0;
    code->serial = ++serials;
    folders_complete(file);
    code->function = intern_function(name, file, code->first_line);
    return code->function != NO_RECORD;
}

const struct code *codes_find(struct reader *reader, uintptr_t address) {
    ASSERT_LOCKED();
    if (!address) return NULL;
    struct code *set = set_of(address), *oldest = set, code = {0};
    for (struct code *way = set; way < set + WAYS; way++) {
        if (way->address == address) return way;
        if (way->serial < oldest->serial) oldest = way;
    }
    /* A page that was copied before the lock was taken may show an object that has died since. */
    reader_begin(reader, reader->method);
    if (!read_code(reader, address, &code)) return NULL;
    *oldest = code;
    return oldest;
}

uint32_t codes_frame(struct reader *reader, const struct code *code, uint32_t offset) {
    ASSERT_LOCKED();
    struct place *place = &caches->places[scramble((uint64_t)code->serial << 20 ^ offset) >> (64 - PLACE_BITS)];
    if (place->serial != code->serial || place->offset != offset) {
        uint32_t line = find_line(reader, code->line_table, code->first_line, offset);
        if (!line) return NO_RECORD;
        *place = (struct place){code->serial, offset, intern_frame(code->function, line)};
    }
    return place->frame;
}

static void forget_then_dealloc(void *object) {
    if (session_enter()) {
        code_deaths++;
        struct code *set = set_of((uintptr_t)object);
        for (struct code *way = set; way < set + WAYS; way++)
            if (way->address == (uintptr_t)object) *way = (struct code){0};
        session_leave();
    }
    ((void (*)(void *))dealloc_hook.original)(object);
}

void codes_hook(void) { slot_hook(&dealloc_hook, python.code_type + python.layout.type_dealloc, forget_then_dealloc); }

void codes_unhook(void) { slot_unhook(&dealloc_hook); }

#include "cpython/block_types.h"

#include "core/reader.h"
#include "cpython/interpreter.h"

#define WORD sizeof(uintptr_t)
#define HEAD_BYTES 64

/* The collector's links, and an instance's dictionary and weak references, each take this much before an object. */
#define PREFIX_BYTES (2 * WORD)

/* These fields of PyTypeObject and these flags are public, and the same in every version. */
#define NAME_OFFSET (python.layout.var_object_length + WORD)
#define FLAGS_OFFSET (python.layout.type_dealloc + 15 * WORD)
#define HAS_COLLECTOR (UINT64_C(1) << 14)
#define IS_METATYPE (UINT64_C(1) << 31)

static uintptr_t field(os_id process, uintptr_t object, size_t offset) {
    uintptr_t word;
    bool may_be_pointer = object >= READER_PAGE && object % WORD == 0 && !(object >> 52);
    return may_be_pointer && os_copy_memory(process, &word, object + offset, WORD) ? word : 0;
}

static bool is_type(os_id process, uintptr_t address) {
    int place = python.layout.object_type;
    uintptr_t root = word_at((const void *)python.list_type, place), metatype = field(process, address, place);
    return metatype == root ||
           (field(process, metatype, place) == root && field(process, metatype, FLAGS_OFFSET) & IS_METATYPE);
}

static bool read_name(os_id process, uintptr_t type, struct block_type *found) {
    uintptr_t text = field(process, type, NAME_OFFSET);
    size_t most = TYPE_NAME_BYTES - 1, in_page = MIN(most, READER_PAGE - text % READER_PAGE);
    return os_copy_memory(process, found->name, text, most) || os_copy_memory(process, found->name, text, in_page);
}

/* PyDictKeysObject has one owner, and then its size: itself until 3.10, and later two logarithms and a kind. */
static bool is_dictionary_table(const unsigned char *head) {
    uintptr_t slots = word_at(head, WORD);
    unsigned bits = head[WORD], index_bits = head[WORD + 1], kind = head[WORD + 2];
    if (word_at(head, 0) != 1) return false;
    if (python.layout.code_instructions == ABSENT) return slots >= 8 && !(slots & (slots - 1));
    return bits >= 3 && index_bits >= bits && index_bits <= bits + 3 && kind <= 2;
}

static bool call_it(const char *name, struct block_type *found) {
    strcpy(found->name, name);
    return true;
}

bool block_type_find(os_id process, uintptr_t block, size_t size, struct block_type *found) {
    unsigned char head[HEAD_BYTES] = {0};
    int place = python.layout.object_type;
    *found = (struct block_type){0};
    if (!os_copy_memory(process, head, block, MIN(size, sizeof head))) return false;
    for (size_t offset = PREFIX_BYTES; offset <= 2 * PREFIX_BYTES; offset += PREFIX_BYTES) {
        uintptr_t type = word_at(head, offset + place);
        if (!is_type(process, type) || !(field(process, type, FLAGS_OFFSET) & HAS_COLLECTOR)) continue;
        found->offset = offset;
        return read_name(process, type, found);
    }
    /* In free-threaded builds, a list's items follow their number. */
    uintptr_t first_item = word_at(head, python.layout.object_shared_refcount == ABSENT ? 0 : WORD);
    if (is_type(process, field(process, first_item, place))) return call_it("list", found);
    if (is_type(process, word_at(head, place))) return read_name(process, word_at(head, place), found);
    return is_dictionary_table(head) && call_it("dict", found);
}

#include "cpython/strings.h"

#include "cpython/interpreter.h"

#define LONGEST_HEADER 96

static size_t encode(uint32_t point, char *out) {
    /* Python keeps the undecodable bytes of a path as these surrogates. */
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        out[0] = (char)point;
        return 1;
    }
    size_t length = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t index = length - 1; index; index--, point >>= 6) out[index] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(0xff00 >> length | point);
    return length;
}

bool read_string(struct reader *reader, uintptr_t address, char *out, size_t size) {
    const struct layout *layout = &python.layout;
    unsigned char header[LONGEST_HEADER];
    ASSERT(layout->string_ascii_data <= LONGEST_HEADER);
    if (!reader_copy(reader, address, header, layout->string_ascii_data)) return false;
    uint32_t state = (uint32_t)int_at(header, layout->string_state);
    uint32_t width = (state & layout->string_kind_mask) >> __builtin_ctz(layout->string_kind_mask);
    bool compact = state & layout->string_compact_mask;
    /* Only subclasses of `str` are not compact. */
    if (compact && word_at(header, layout->object_type) != python.string_type) return false;
    if (width != 1 && width != 2 && width != 4) return false;

    uintptr_t data = address + layout->string_compact_data;
    if (!compact)
        data = reader_word(reader, data);
    else if (state & layout->string_ascii_mask)
        data = address + layout->string_ascii_data;
    size_t length = MIN(word_at(header, layout->string_length), size), used = 0;
    for (size_t index = 0; index < length && used + 4 < size; index++) {
        uint32_t point = 0, spare;
        const unsigned char *unit = reader_view(reader, data + index * width, &spare, width);
        if (!unit) return false;
        for (uint32_t byte = 0; byte < width; byte++) point |= (uint32_t)unit[byte] << 8 * byte;
        used += encode(point, out + used);
    }
    out[used] = 0;
    return true;
}

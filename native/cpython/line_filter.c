/* A trace function for CPython 3.10 and 3.11 that does what `sys.monitoring` does later: once the callback has said
 * that it does not want a line, that line never reaches Python again. The optimiser watches for the start of loops
 * through it, at a fraction of the cost of a trace function in Python. It has nothing to do with a recording, and runs
 * under the GIL. */
#include "base/base.h"
#include "heatline.h"

enum { TRACE_CALL = 0, TRACE_LINE = 2 };
enum { UNWANTED_BITS = 15, FRAME_BITS = 10 };

static struct heatline_line_filter_api api;
static void *callback;

/* A slot holds a reference to its code, so that no other can come to have that address. A collision costs a callback.
 */
static struct {
    void *code;
    int offset;
} unwanted[1 << UNWANTED_BITS];

static int last_lines[1 << FRAME_BITS];

static unsigned slot_of(const void *pointer, int offset, int bits) {
    return scramble((uintptr_t)pointer + ((uint64_t)offset << 44)) >> (64 - bits);
}

/* 3.10 has no function for it, but its PyFrameObject is public: `f_lasti` follows twelve words. */
static int frame_offset_in_3_10(void *frame) { return *(int *)((void **)frame + 12); }

void heatline_line_filter_setup(const struct heatline_line_filter_api *functions, void *on_line) {
    api = *functions;
    if (!api.frame_offset) api.frame_offset = frame_offset_in_3_10;
    callback = on_line;
}

int heatline_line_filter(void *unused, void *frame, int event, void *argument) {
    (void)unused, (void)argument;
    int *last_line = &last_lines[slot_of(frame, 0, FRAME_BITS)];
    if (event == TRACE_CALL) *last_line = 0;
    if (event != TRACE_LINE) return 0;
    int previous_line = *last_line, offset = api.frame_offset(frame);
    *last_line = api.frame_line(frame);

    void *code = api.frame_code(frame);
    unsigned slot = slot_of(code, offset, UNWANTED_BITS);
    int status = 0;
    if (unwanted[slot].code != code || unwanted[slot].offset != offset) {
        void *is_wanted = api.call(callback, "Oi", frame, previous_line);
        status = is_wanted ? 0 : -1;
        if (is_wanted && !api.is_true(is_wanted)) {
            void *evicted = unwanted[slot].code;
            unwanted[slot].code = code;
            unwanted[slot].offset = offset;
            code = evicted;
        }
        api.release(is_wanted);
    }
    api.release(code);
    return status;
}

#include "cpython/main_loop.h"

#include "cpython/interpreter.h"

/* As one function the loop has some 50 KB. Where it only calls the first handler, it has under 2 KB. */
#define LEAST_LOOP_BYTES 8192
#define MOST_HANDLERS 1024 /* an optimiser may split each in two */

static struct range handlers[MOST_HANDLERS];
static size_t handler_count, loop_bytes;

static void add_handler(struct range handler) {
    if (handler_count < MOST_HANDLERS) handlers[handler_count++] = handler;
    loop_bytes += handler.end - handler.start;
}

bool main_loop_is_known(void) { return !python.layout.may_tail_call || loop_bytes >= LEAST_LOOP_BYTES; }

void main_loop_find(void) {
    loop_bytes = python.eval_loop.end - python.eval_loop.start;
    os_each_part_of_function(python.eval_loop.start, add_handler);
    if (!main_loop_is_known()) os_each_private_symbol(python.eval_loop.start, "_TAIL_CALL_", add_handler);
}

bool main_loop_holds(uintptr_t address) {
    for (size_t index = 0; index < handler_count; index++)
        if (range_holds(handlers[index], address)) return true;
    return range_holds(python.eval_loop, address);
}

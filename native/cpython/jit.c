/* A trace is a list of micro-operations, each of which remembers its bytecode. Its machine code is a copy of one
 * stencil for each, end to end, and a table of the interpreter's has the stencils' sizes. See Python/jit.c in CPython.
 */
#include "cpython/jit.h"

#include <stdlib.h>

#include "cpython/interpreter.h"
#include "cpython/objects.h"

#define MOST_OPERATIONS 65536
#define MOST_WITHOUT_BYTECODE 8
#define CODE_UNIT 2
#define LARGEST_STENCIL 256
#define LARGEST_INTERPRETER ((uintptr_t)256 << 20)

/* The start of _PyUOpInstruction, which is the same in 3.14 and 3.15. */
struct operation {
    uint16_t opcode : 15, has_jumps : 1;
    uint16_t argument;
    union {
        uint32_t bytecode;
        struct {
            uint16_t exit_index, error_index; /* of the operations that it jumps to */
        };
    };
    uint64_t operand;
};

/* The start of StencilGroup. What follows differs between builds. */
struct stencil {
    uintptr_t emit;
    size_t code_size, data_size;
};

static struct range stencils;
static size_t stencil_bytes; /* 0 if there is no table */

static bool is_entry(uintptr_t address) {
    const struct stencil *stencil = (const void *)address;
    struct range interpreter = {MAX(address, LARGEST_INTERPRETER + UINT16_MAX) - LARGEST_INTERPRETER,
                                address + LARGEST_INTERPRETER};
    return range_holds(interpreter, stencil->emit) && stencil->code_size < UINT16_MAX &&
           stencil->data_size < UINT16_MAX;
}

/* Numbers that no operation has leave empty entries, but not at the end. */
static bool has_entries_of(struct range table, size_t bytes) {
    size_t size = table.end - table.start;
    if (size % bytes || size < 2 * bytes || !is_entry(table.end - bytes) || !is_entry(table.end - 2 * bytes))
        return false;
    for (uintptr_t entry = table.start; entry < table.end; entry += bytes)
        if (((const struct stencil *)entry)->emit && !is_entry(entry)) return false;
    return true;
}

static void note_stencils(struct range table) {
    for (size_t bytes = sizeof(struct stencil); bytes <= LARGEST_STENCIL && !stencil_bytes;
         bytes += sizeof(uintptr_t)) {
        if (!has_entries_of(table, bytes)) continue;
        stencils = table;
        stencil_bytes = bytes;
    }
}

static bool is_enabled(void) {
    /* A launched program's recording starts before the interpreter has read this. */
    const char *setting = getenv("PYTHON_JIT");
    if (setting && *setting && *setting != '0') return true;
    void *ask = object_take_attribute(object_take_attribute(object_module("sys"), "_jit"), "is_enabled");
    bool is_builtin = ask && word_at(ask, python.layout.object_type) == python.builtin_type;
    void *answer = is_builtin ? python.call_without_arguments(ask) : NULL;
    if (is_builtin && !answer) python.clear_error();
    bool enabled = answer && python.as_natural_number(answer) == 1;
    object_release(answer);
    object_release(ask);
    return enabled;
}

void jit_find(void) {
    if (python.layout.thread_executor != ABSENT && is_enabled())
        os_each_private_symbol(python.eval_loop.start, "stencil_groups", note_stencils);
}

struct jit_trace jit_running_trace(struct reader *reader, uintptr_t thread_state) {
    const struct layout *layout = &python.layout;
    uintptr_t executor =
        stencil_bytes && thread_state ? reader_word(reader, thread_state + layout->thread_executor) : 0;
    if (!executor) return (struct jit_trace){0};
    uintptr_t memory = reader_word(reader, executor + layout->executor_memory);
    uintptr_t start = reader_word(reader, executor + layout->executor_first_stencil);
    uintptr_t end = memory + reader_word(reader, executor + layout->executor_memory_size);
    return start && start < end ? (struct jit_trace){executor, {start, end}} : (struct jit_trace){0};
}

struct operations {
    struct reader *reader;
    uintptr_t first;
    uint32_t count;
};

static bool read_operation(struct operations list, size_t index, struct operation *operation) {
    uintptr_t address = list.first + index * python.layout.operation_size;
    return index < list.count && reader_copy(list.reader, address, operation, sizeof *operation);
}

/* Returns the count if the address is beyond them. */
static size_t index_at(struct operations list, size_t distance) {
    struct operation operation;
    for (size_t index = 0; read_operation(list, index, &operation); index++) {
        uintptr_t entry = stencils.start + operation.opcode * stencil_bytes;
        if (!range_holds(stencils, entry)) break;
        size_t size = ((const struct stencil *)entry)->code_size;
        if (distance < size) return index;
        distance -= size;
    }
    return list.count;
}

/* One that can raise has left its bytecode with its handler. A guard knows only where to go if it fails, and what the
 * compiler put in knows nothing; both give 0. */
static uint64_t bytecode_of(struct operations list, struct operation operation) {
    if (!operation.has_jumps) return operation.bytecode;
    return operation.error_index && read_operation(list, operation.error_index, &operation) ? operation.operand : 0;
}

/* A return has been preceded by an operation that stores its address. */
static uintptr_t code_of(struct operations list, size_t index, uint32_t offset) {
    const struct layout *layout = &python.layout;
    struct operation operation;
    for (size_t back = 1; back <= MIN(index, MOST_WITHOUT_BYTECODE) && read_operation(list, index - back, &operation);
         back++) {
        uintptr_t code = operation.operand - offset - layout->code_instructions;
        if (operation.operand > UINT16_MAX && reader_word(list.reader, code + layout->object_type) == python.code_type)
            return code;
    }
    return 0;
}

struct jit_place jit_place_of(struct reader *reader, struct jit_trace trace, uintptr_t address) {
    const struct layout *layout = &python.layout;
    struct operations list = {reader, reader_word(reader, trace.executor + layout->executor_operations), 0};
    if (!reader_copy(reader, trace.executor + layout->executor_length, &list.count, sizeof list.count) ||
        list.count > MOST_OPERATIONS)
        return (struct jit_place){0};
    size_t first = index_at(list, address - trace.code.start);
    struct operation operation;
    for (size_t index = first; index < first + MOST_WITHOUT_BYTECODE && read_operation(list, index, &operation);
         index++) {
        uint32_t offset = (uint32_t)bytecode_of(list, operation) * CODE_UNIT;
        if (offset) return (struct jit_place){offset, code_of(list, index, offset)};
    }
    return (struct jit_place){0};
}

bool jit_has_traces_of(struct reader *reader, uintptr_t code) {
    int offset = python.layout.code_executors;
    return offset != ABSENT && reader_word(reader, code + offset);
}

bool jit_hides_lines_of(struct reader *reader, uintptr_t code) {
    return !stencil_bytes && jit_has_traces_of(reader, code);
}

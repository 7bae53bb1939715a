#include "journal/intern.h"

#include <string.h>

static struct indexes { struct map text, files, functions, lines, frames, stacks; } indexes;

static uint32_t visits;

static uint64_t pair(uint32_t high, uint32_t low) { return ((uint64_t)high + 1) << 32 | low; }

static uint32_t remember(struct map *index, uint64_t key, uint32_t record) {
    return record != NO_RECORD && journal_index(index, key, record) ? record : NO_RECORD;
}

static uint32_t intern(struct map *index, uint64_t key, enum table table, const void *record) {
    ASSERT_LOCKED();
    const uint64_t *known = map_find(index, key);
    return known ? (uint32_t)*known : remember(index, key, journal_append(table, record));
}

bool intern_open(void) {
    indexes = (struct indexes){0};
    return intern_text("") == 0 && journal_append(TABLE_STACKS, &(struct stack_record){0}) == EMPTY_STACK;
}

void intern_close(void) {
    struct map *all[] = {&indexes.text,  &indexes.files,  &indexes.functions,
                         &indexes.lines, &indexes.frames, &indexes.stacks};
    for (size_t index = 0; index < LENGTH(all); index++) map_clear(all[index]);
}

uint32_t intern_new_visit(void) { return ++visits ? visits : ++visits; }

uint32_t intern_text(const char *text) {
    ASSERT_LOCKED();
    uint32_t size = (uint32_t)strlen(text) + 1;
    uint64_t hash = size;
    for (uint32_t offset = 0; offset < size; offset += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, text + offset, MIN(sizeof word, size - offset));
        hash = mix(hash ^ word);
    }
    const uint64_t *known = map_find(&indexes.text, hash | 1);
    if (known) return (uint32_t)*known;
    uint32_t offset = journal_extend(TABLE_TEXT, size);
    if (offset == NO_RECORD) return NO_RECORD;
    memcpy(RECORDS(char, TABLE_TEXT) + offset, text, size);
    STORE(journal->tables[TABLE_TEXT].count, offset + size);
    return remember(&indexes.text, hash | 1, offset);
}

static uint32_t intern_of_kind(enum function_kind kind, const char *name, const char *file, uint32_t first_line) {
    struct file_record path = {.path = intern_text(file)};
    struct function_record function = {.name = intern_text(name), .first_line = first_line, .kind = kind};
    if (path.path == NO_RECORD || function.name == NO_RECORD) return NO_RECORD;
    function.file = intern(&indexes.files, pair(0, path.path), TABLE_FILES, &path);
    if (function.file == NO_RECORD) return NO_RECORD;
    uint64_t key = mix(mix(pair(function.name, function.file)) ^ pair(kind, first_line)) | 1;
    return intern(&indexes.functions, key, TABLE_FUNCTIONS, &function);
}

uint32_t intern_function(const char *name, const char *file, int first_line) {
    return intern_of_kind(FUNCTION_PYTHON, name, file, (uint32_t)first_line);
}

uint32_t intern_frame(uint32_t function, uint32_t line) {
    if (function == NO_RECORD) return NO_RECORD;
    struct line_record place = {.file = FUNCTIONS[function].file, .number = line};
    struct frame_record frame = {.function = function};
    frame.line = intern(&indexes.lines, pair(place.file, line), TABLE_LINES, &place);
    if (frame.line == NO_RECORD) return NO_RECORD;
    return intern(&indexes.frames, pair(function, line), TABLE_FRAMES, &frame);
}

uint32_t intern_child(uint32_t parent, uint32_t frame) {
    if (parent == NO_RECORD || frame == NO_RECORD) return NO_RECORD;
    return intern(&indexes.stacks, pair(parent, frame), TABLE_STACKS, &(struct stack_record){parent, frame});
}

uint32_t intern_leaf(uint32_t parent, enum function_kind kind, const char *name, const char *file) {
    return intern_child(parent, intern_frame(intern_of_kind(kind, name, file, 0), 0));
}

uint32_t intern_library(uint32_t parent, const char *path) {
    const char *slash = strrchr(path, '/');
    return intern_leaf(parent, FUNCTION_LIBRARY, slash ? slash + 1 : path, path);
}

uint32_t intern_find_child(uint32_t parent, uint32_t frame) {
    ASSERT_LOCKED();
    const uint64_t *known = map_find(&indexes.stacks, pair(parent, frame));
    return known ? (uint32_t)*known : NO_RECORD;
}

/* Keep only each file's innermost frame. Whatever the scope, the same line is charged. */
static size_t shorten(uint32_t *frames, size_t depth) {
    uint32_t visit = intern_new_visit();
    size_t kept = 0;
    for (size_t index = 0; index < depth; index++) {
        struct file_record *file = &FILES[FUNCTIONS[FRAMES[frames[index]].function].file];
        if (file->visit != visit) frames[kept++] = frames[index];
        file->visit = visit;
    }
    return kept;
}

/* A large program can go on making new stacks, so whole ones get only part of the table. */
bool intern_has_room(size_t count) {
    return journal->tables[TABLE_STACKS].count + count <= journal_capacity(TABLE_STACKS) / 4;
}

uint32_t intern_stack(uint32_t *frames, size_t depth) {
    uint32_t stack = EMPTY_STACK;
    size_t left = depth;
    for (uint32_t child; left && (child = intern_find_child(stack, frames[left - 1])) != NO_RECORD; left--)
        stack = child;
    if (left && !intern_has_room(left)) {
        journal_note(PROBLEM_STACKS_SHORTENED);
        left = shorten(frames, depth);
        stack = EMPTY_STACK;
    }
    while (left) stack = intern_child(stack, frames[--left]);
    return stack;
}

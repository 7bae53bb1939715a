/* Give text, functions, frames and stacks one number each, by content. Needs the session's lock.
 *
 * Each call returns NO_RECORD if the journal is full or an argument is NO_RECORD. */
#pragma once

#include "journal/journal.h"

#define EMPTY_STACK 0

bool intern_open(void);
void intern_close(void);

uint32_t intern_text(const char *text);
uint32_t intern_function(const char *name, const char *file, int first_line);
uint32_t intern_frame(uint32_t function, uint32_t line);
uint32_t intern_child(uint32_t parent, uint32_t frame);

/* The stack with a library or a kernel on top, which has no lines. */
uint32_t intern_leaf(uint32_t parent, enum function_kind kind, const char *name, const char *file);
uint32_t intern_library(uint32_t parent, const char *path);

/* As `intern_child`, but NO_RECORD if it is new. */
uint32_t intern_find_child(uint32_t parent, uint32_t frame);

/* Whether that many more stack records may be spent on whole stacks. */
bool intern_has_room(size_t count);

/* `frames` runs from the innermost to the outermost, and may be overwritten. */
uint32_t intern_stack(uint32_t *frames, size_t depth);

/* A number that no `visit` field holds yet, to mark what one walk has seen. */
uint32_t intern_new_visit(void);

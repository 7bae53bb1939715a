#pragma once

#include "core/reader.h"

/* The line of the instruction `offset` bytes into a code object, from its `co_linetable`. An instruction without a
 * line gets that of the one before it. Returns 0 if `table` is not a readable `bytes` object. */
uint32_t find_line(struct reader *reader, uintptr_t table, int first_line, size_t offset);

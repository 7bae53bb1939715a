#pragma once

#include "core/reader.h"

/* Write a `str` object as UTF-8, cut to fit. Returns false if `address` does not hold one. */
bool read_string(struct reader *reader, uintptr_t address, char *out, size_t size);

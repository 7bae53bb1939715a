/* Tell what a block of Python's allocator is, by the interpreter's own marks in it. No pointer is trusted, and nothing
 * but a type's name leaves here. It needs `session.can_copy`, and neither the GIL nor a block that is filled yet. */
#pragma once

#include "os/os.h"

#define TYPE_NAME_BYTES 64

struct block_type {
    size_t offset;              /* of the object in the block */
    char name[TYPE_NAME_BYTES]; /* of its type or, for a list's items or a dictionary's table, of their owner's */
};

bool block_type_find(os_id process, uintptr_t block, size_t size, struct block_type *found);

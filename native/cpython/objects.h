/* Look at the program's objects through the interpreter's own functions. Everything here needs the GIL, and must not be
 * called with the session's lock or with an exception set.
 *
 * No import, property, `__getattr__` or `__getattribute__` is run. Each result is a new reference, or NULL for what is
 * not there, and NULL is taken in place of any object. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* From `sys.modules`. */
void *object_module(const char *name);

/* One that the object itself holds, and not its class. */
void *object_attribute(void *object, const char *name);

/* The same, but it releases `object`, so that calls can be nested. */
void *object_take_attribute(void *object, const char *name);

/* What a class itself defines under this name. */
void *object_class_member(void *class, const char *name);

/* An object or an attribute that is a natural number, or 0. */
uint64_t object_as_number(void *object);
uint64_t object_number(void *object, const char *name);

/* Visit a copy of a dictionary's keys or values, and release the dictionary. */
void object_each_key(void *dictionary, void (*visit)(void *key));
void object_each_value(void *dictionary, void (*visit)(void *value));

/* Without a new reference. */
void *object_item_of_tuple(void *tuple, size_t index);

/* Visit the contents of `bytes` or a `memoryview`. */
void object_visit_bytes(void *object, void (*visit)(const unsigned char *bytes, size_t size));

void object_release(void *object);

#include "cpython/objects.h"

#include "cpython/interpreter.h"

static void *or_clear_error(void *result) {
    if (!result) python.clear_error();
    return result;
}

static void *look_up(void *(*get)(void *, void *), void *object, const char *name) {
    void *key = object ? or_clear_error(python.interned_string(name)) : NULL;
    void *found = key ? or_clear_error(get(object, key)) : NULL;
    object_release(key);
    return found;
}

void *object_module(const char *name) {
    /* Late in finalization there is no such dictionary, and asking for it is fatal. */
    return python.is_finalizing() ? NULL : look_up(python.get_item, python.modules(), name);
}

/* What the class has under this name may be a property, whose getter is the program's code. */
static void *own_attribute(void *object, void *name) {
    void *class = (void *)word_at(object, python.layout.object_type);
    return python.class_attribute(class, name) ? NULL : python.generic_attribute(object, name);
}

void *object_attribute(void *object, const char *name) { return look_up(own_attribute, object, name); }

void *object_take_attribute(void *object, const char *name) {
    void *found = object_attribute(object, name);
    object_release(object);
    return found;
}

void *object_class_member(void *class, const char *name) {
    void *members = look_up(python.generic_attribute, class, "__dict__");
    void *found = look_up(python.get_item, members, name);
    object_release(members);
    return found;
}

uint64_t object_as_number(void *object) {
    uint64_t number = object ? python.as_natural_number(object) : 0;
    if (number == UINT64_MAX) python.clear_error();
    return number == UINT64_MAX ? 0 : number;
}

uint64_t object_number(void *object, const char *name) {
    void *found = object_attribute(object, name);
    uint64_t number = object_as_number(found);
    object_release(found);
    return number;
}

static void each(void *(*copy)(void *), void *dictionary, void (*visit)(void *)) {
    void *list = dictionary ? or_clear_error(copy(dictionary)) : NULL;
    for (intptr_t index = 0; list && index < python.list_length(list); index++) visit(python.list_item(list, index));
    object_release(list);
    object_release(dictionary);
}

void object_each_key(void *dictionary, void (*visit)(void *)) { each(python.dictionary_keys, dictionary, visit); }

void object_each_value(void *dictionary, void (*visit)(void *)) { each(python.dictionary_values, dictionary, visit); }

void *object_item_of_tuple(void *tuple, size_t index) {
    return tuple ? or_clear_error(python.tuple_item(tuple, (intptr_t)index)) : NULL;
}

void object_visit_bytes(void *object, void (*visit)(const unsigned char *, size_t)) {
    struct python_buffer buffer;
    if (!object) return;
    if (python.get_buffer(object, &buffer, 0) != 0) {
        python.clear_error();
        return;
    }
    visit(buffer.bytes, buffer.size);
    python.release_buffer(&buffer);
}

void object_release(void *object) { python.release(object); }

/* The copies of code that was built with _FORTIFY_SOURCE. */
#include "memory/copies.h"
#include "os/linux/hooks/hooks.h"

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__memmove_chk(void *to, const void *from, size_t size, size_t room);

static void *hook___memcpy_chk(void *to, const void *from, size_t size, size_t room) {
    return __memcpy_chk(copy_is_picked(size) ? copy_record(to, size) : to, from, size, room);
}

static void *hook___memmove_chk(void *to, const void *from, size_t size, size_t room) {
    return __memmove_chk(copy_is_picked(size) ? copy_record(to, size) : to, from, size, room);
}

const struct hook checked_copy_hooks[] = {HOOK(__memcpy_chk), HOOK(__memmove_chk), {0}};

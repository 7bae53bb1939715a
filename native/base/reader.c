#include "base/reader.h"

#include <errno.h>
#include <string.h>

struct span {
    uintptr_t address;
    size_t size;
};

static bool copy_from_self(pid_t pid, void *out, uintptr_t address, size_t size) {
    struct span local = {(uintptr_t)out, size}, remote = {address, size};
    return syscall(SYS_process_vm_readv, pid, &local, 1UL, &remote, 1UL, 0UL) == (long)size;
}

/* The kernel fetches the signal set before it checks `how`, so this changes nothing and fails in one of two ways. */
static bool is_readable(uintptr_t page) {
    return syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) == -1 && errno == EINVAL;
}

static bool was_readable(struct reader *reader, uintptr_t page) {
    uintptr_t *known = &reader->probed_before[page / READER_PAGE % READER_HISTORY];
    if (*known != page) *known = is_readable(page) ? page : 0;
    return *known;
}

void reader_begin(struct reader *reader, enum read_method method) {
    reader->method = method;
    memset(reader->pages, 0, sizeof reader->pages);
}

bool reader_load(struct reader *reader, uintptr_t page) {
    size_t slot = page / READER_PAGE % READER_SLOTS;
    unsigned char *copy = reader->copies[slot];
    bool loaded = false;
    switch (reader->method) {
    case READ_PROBED: loaded = is_readable(page); break;
    case READ_PROBED_ONCE: loaded = was_readable(reader, page); break;
    case READ_COPIED: loaded = copy_from_self(reader->pid, copy, page, READER_PAGE); break;
    case READ_PROC_MEM: loaded = syscall(SYS_pread64, reader->proc_mem, copy, READER_PAGE, page) == READER_PAGE; break;
    }
    reader->pages[slot] = loaded ? page : 0;
    return loaded;
}

bool reader_copy(struct reader *reader, uintptr_t address, void *out, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, READER_PAGE - (address + done) % READER_PAGE);
        const unsigned char *bytes = reader_view(reader, address + done, NULL, part);
        if (!bytes) return false;
        memcpy((char *)out + done, bytes, part);
    }
    return true;
}

/* A search of a C stack reads every word of a probed page, and so also the padding that ASan puts between variables. */
__attribute__((no_sanitize_address)) uintptr_t reader_word(struct reader *reader, uintptr_t address) {
    const unsigned char *bytes = address % sizeof address ? NULL : reader_view(reader, address, NULL, sizeof address);
    typedef uintptr_t __attribute__((may_alias)) any_word;
    return bytes ? *(const any_word *)bytes : 0;
}

bool reader_can_copy(void) {
    int original = 1, copy = 0;
    return copy_from_self(getpid(), &copy, (uintptr_t)&original, sizeof copy) && copy == original;
}

#include "journal/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/session.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define ALIGNMENT 65536 /* the largest page size of any supported machine */
#define FIRST_BUCKET_NS (4 * MILLISECONDS)
#define WORTH_RELEASING (128 << 10)

static const struct {
    uint32_t record_size;
    uint32_t capacity;
} shapes[TABLE_COUNT] = {
    [TABLE_TEXT] = {1, 4 << 20},
    [TABLE_FILES] = {sizeof(struct file_record), 1 << 17},
    [TABLE_FUNCTIONS] = {sizeof(struct function_record), 1 << 17},
    [TABLE_LINES] = {sizeof(struct line_record), 1 << 18},
    [TABLE_FRAMES] = {sizeof(struct frame_record), 1 << 18},
    [TABLE_STACKS] = {sizeof(struct stack_record), 1 << 19},
    [TABLE_THREADS] = {sizeof(struct thread_record), 1 << 13},
    [TABLE_HOLDERS] = {sizeof(struct holder_record), 1 << 18},
    [TABLE_CELLS] = {sizeof(struct cell), 1 << 19},
    [TABLE_CELLS + 1] = {sizeof(struct cell), 1 << 19},
};

struct journal_header *journal;
char *journal_tables[TABLE_COUNT];
static char path[PATH_MAX];
static size_t page_size;
static size_t mapped[TABLE_COUNT], reserved[TABLE_COUNT];

/* Give a part of the file its disk blocks. Writing to a mapped hole on a full disk would raise SIGBUS. */
static bool reserve(void *address, size_t offset, size_t size) {
    if (madvise(address, size, MADV_POPULATE_WRITE) == 0) return true;
    if (errno != EINVAL) return false;
    /* Before Linux 5.14. No descriptor is kept, because programs close the ones that they do not know. */
    int file = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (file < 0) return false;
    bool done = posix_fallocate(file, (off_t)offset, (off_t)size) == 0;
    syscall(SYS_close, file);
    return done;
}

static void *map_page(int file, size_t offset) {
    void *page = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    if (page == MAP_FAILED) return NULL;
    madvise(page, page_size, MADV_DONTFORK);
    madvise(page, page_size, MADV_RANDOM); /* no read-ahead through the holes */
    return page;
}

/* Only what is used gets addresses, because they count against the program's RLIMIT_AS. */
static bool map_at_least(enum table table, size_t size) {
    if (size <= mapped[table]) return true;
    void *grown = mremap(journal_tables[table], mapped[table], size, MREMAP_MAYMOVE);
    if (grown == MAP_FAILED) return false;
    journal_tables[table] = grown;
    mapped[table] = size;
    return true;
}

static bool map_new_file(const struct journal_header *header, size_t file_size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < file_size) return false;
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return false;
    bool is_whole = ftruncate(file, (off_t)file_size) == 0 && (journal = map_page(file, 0));
    for (int table = 0; table < TABLE_COUNT; table++) {
        journal_tables[table] = is_whole ? map_page(file, header->tables[table].offset) : NULL;
        is_whole = journal_tables[table];
        mapped[table] = page_size;
        reserved[table] = 0;
    }
    close(file);
    if (!is_whole) journal_discard();
    return is_whole;
}

bool journal_open(const char *folder) {
    struct journal_header header = {
        .version = JOURNAL_VERSION,
        .pid = getpid(),
        .parent_pid = getppid(),
        .started_ns = now_ns(),
        .first_bucket_ns = FIRST_BUCKET_NS,
    };
    header.latest_ns = header.started_ns;
    size_t file_size = ALIGNMENT;
    for (int table = 0; table < TABLE_COUNT; table++) {
        header.tables[table].offset = (uint32_t)file_size;
        file_size += (size_t)shapes[table].record_size * shapes[table].capacity;
    }
    page_size = (size_t)getpagesize();
    int length = snprintf(path, sizeof path, "%s/%d-%lld.journal", folder, header.pid, (long long)header.started_ns);
    if (length >= (int)sizeof path || !map_new_file(&header, file_size)) return false;
    if (!reserve(journal, 0, page_size)) {
        journal_discard();
        return false;
    }
    *journal = header;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memcpy(journal->magic, JOURNAL_MAGIC, sizeof journal->magic);
    return true;
}

void journal_close(void) {
    for (int table = 0; table < TABLE_COUNT; table++) pages_free(journal_tables[table], mapped[table]);
    pages_free(journal, page_size);
    journal = NULL;
}

void journal_discard(void) {
    journal_close();
    unlink(path);
}

void journal_give_up(enum problem problem) {
    journal_note(problem);
    STORE(session.active, false);
}

uint32_t journal_capacity(enum table table) { return shapes[table].capacity; }

uint32_t journal_extend(enum table table, uint32_t count) {
    uint32_t first = journal->tables[table].count;
    if (count > shapes[table].capacity - first) {
        journal_give_up(PROBLEM_JOURNAL_FULL);
        return NO_RECORD;
    }
    size_t needed = (size_t)(first + count) * shapes[table].record_size;
    if (needed > reserved[table]) {
        size_t limit = (size_t)shapes[table].capacity * shapes[table].record_size;
        size_t wanted = MIN(limit, (needed + needed / 4 + page_size - 1) / page_size * page_size);
        if (!map_at_least(table, wanted)) {
            journal_give_up(PROBLEM_NO_MEMORY);
            return NO_RECORD;
        }
        size_t start = reserved[table];
        if (!reserve(journal_tables[table] + start, journal->tables[table].offset + start, wanted - start)) {
            journal_give_up(PROBLEM_DISK_FULL);
            return NO_RECORD;
        }
        reserved[table] = wanted;
    }
    return first;
}

void journal_release(enum table table) {
    if (reserved[table] < WORTH_RELEASING) return;
    if (madvise(RECORDS(char, table), reserved[table], MADV_REMOVE) == 0) reserved[table] = 0;
}

uint32_t journal_append(enum table table, const void *record) {
    uint32_t index = journal_extend(table, 1), size = shapes[table].record_size;
    if (index == NO_RECORD) return NO_RECORD;
    memcpy(RECORDS(char, table) + (size_t)index * size, record, size);
    STORE(journal->tables[table].count, index + 1);
    return index;
}

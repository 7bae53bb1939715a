#include "journal/journal.h"

#include <stdio.h>
#include <string.h>

#define ALIGNMENT 65536 /* the largest page size of any supported machine */
#define FIRST_BUCKET_NS (4 * MILLISECONDS)
#define MOST_THREAD_RECORDS (1 << 13)
#define WORTH_RELEASING (128 << 10)

_Static_assert(sizeof(struct journal_header) <= 4096, "only one page of the header is mapped");
_Static_assert(sizeof(struct thread_record) * MOST_THREAD_RECORDS % ALIGNMENT == 0, "even this table is whole pages");
_Static_assert(sizeof(struct cell) == 32 && sizeof(struct stack_record) == 8, "the largest tables have no padding");
_Static_assert(MOST_THREAD_RECORDS <= UINT16_MAX, "a cell can name any thread");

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
    [TABLE_THREADS] = {sizeof(struct thread_record), MOST_THREAD_RECORDS},
    [TABLE_HOLDERS] = {sizeof(struct holder_record), 1 << HOLDER_BITS},
    [TABLE_CELLS] = {sizeof(struct cell), 1 << 19},
    [TABLE_CELLS + 1] = {sizeof(struct cell), 1 << 19},
    [TABLE_CHILDREN] = {sizeof(struct child_record), 1 << 16},
    [TABLE_BLOCKS] = {sizeof(struct block_record), 1 << 17},
};

struct journal_header *journal;
char *journal_tables[TABLE_COUNT];
static char path[OS_LONGEST_PATH];
static size_t page_size;
static size_t mapped[TABLE_COUNT], reserved[TABLE_COUNT];

/* Only what is used gets addresses, because they count against the program's limit on them. */
static bool map_at_least(enum table table, size_t size) {
    if (size <= mapped[table]) return true;
    void *grown = os_file_remap(journal_tables[table], mapped[table], size);
    if (!grown) return false;
    journal_tables[table] = grown;
    mapped[table] = size;
    return true;
}

static bool map_new_file(const struct journal_header *header, size_t file_size) {
    int file = os_file_create(path, file_size);
    if (file < 0) return false;
    bool is_whole = (journal = os_file_map(file, 0, page_size)) != NULL;
    for (int table = 0; table < TABLE_COUNT; table++) {
        journal_tables[table] = is_whole ? os_file_map(file, header->tables[table].offset, page_size) : NULL;
        is_whole = journal_tables[table];
        mapped[table] = page_size;
        reserved[table] = 0;
    }
    os_file_close(file);
    if (!is_whole) journal_discard();
    return is_whole;
}

bool journal_open(const char *folder) {
    ASSERT_LOCKED();
    struct journal_header header = {
        .version = JOURNAL_VERSION,
        .pid = os_process_id(),
        .parent_pid = os_parent_process_id(),
        .started_ns = os_now_ns(),
        .first_bucket_ns = FIRST_BUCKET_NS,
        .usage.cpu_before_ns = os_process_cpu_ns(),
    };
    header.latest_ns = header.started_ns;
    size_t file_size = ALIGNMENT;
    for (int table = 0; table < TABLE_COUNT; table++) {
        header.tables[table].offset = (uint32_t)file_size;
        file_size += (size_t)shapes[table].record_size * shapes[table].capacity;
    }
    page_size = os_page_size();
    int length = snprintf(path, sizeof path, "%s/%d-%lld.journal", folder, header.pid, (long long)header.started_ns);
    if (length >= (int)sizeof path || !map_new_file(&header, file_size)) return false;
    if (!os_file_reserve(path, journal, 0, page_size)) {
        journal_discard();
        return false;
    }
    *journal = header;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memcpy(journal->magic, JOURNAL_MAGIC, sizeof journal->magic);
    return true;
}

void journal_close(void) {
    ASSERT_LOCKED();
    for (int table = 0; table < TABLE_COUNT; table++) pages_free(journal_tables[table], mapped[table]);
    pages_free(journal, page_size);
    journal = NULL;
}

void journal_discard(void) {
    journal_close();
    os_file_remove(path);
}

void journal_note(enum problem problem) {
    ASSERT_LOCKED();
    journal->problems |= problem;
}

void journal_lock_and_note(enum problem problem) {
    if (!session_enter()) return;
    journal_note(problem);
    session_leave();
}

/* End the recording early; what is in the journal stays readable. */
static uint32_t give_up(enum problem problem) {
    journal_note(problem);
    STORE(session.active, false);
    return NO_RECORD;
}

bool journal_index(struct map *map, uint64_t key, uint64_t value) {
    if (map_insert(map, key, value)) return true;
    give_up(PROBLEM_NO_MEMORY);
    return false;
}

uint32_t journal_capacity(enum table table) { return shapes[table].capacity; }

uint32_t journal_extend(enum table table, uint32_t count) {
    ASSERT_LOCKED();
    uint32_t first = journal->tables[table].count;
    if (count > shapes[table].capacity - first) return give_up(PROBLEM_JOURNAL_FULL);
    size_t needed = (size_t)(first + count) * shapes[table].record_size;
    if (needed > reserved[table]) {
        size_t limit = (size_t)shapes[table].capacity * shapes[table].record_size;
        size_t wanted = MIN(limit, (needed + needed / 4 + page_size - 1) / page_size * page_size);
        if (!map_at_least(table, wanted)) return give_up(PROBLEM_NO_MEMORY);
        size_t start = reserved[table], offset = journal->tables[table].offset + start;
        if (!os_file_reserve(path, journal_tables[table] + start, offset, wanted - start))
            return give_up(PROBLEM_DISK_FULL);
        reserved[table] = wanted;
    }
    return first;
}

void journal_release(enum table table) {
    ASSERT_LOCKED();
    if (reserved[table] < WORTH_RELEASING) return;
    if (os_file_release(RECORDS(char, table), reserved[table])) reserved[table] = 0;
}

uint32_t journal_append(enum table table, const void *record) {
    uint32_t index = journal_extend(table, 1), size = shapes[table].record_size;
    if (index == NO_RECORD) return NO_RECORD;
    memcpy(RECORDS(char, table) + (size_t)index * size, record, size);
    STORE(journal->tables[table].count, index + 1);
    return index;
}

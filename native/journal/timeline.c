#include "journal/timeline.h"

/* Buckets double in width when there are too many of them, or too many cells in more than a few. */
#define MOST_BUCKETS 128
#define FEW_BUCKETS 32
#define MANY_CELLS 24576

_Static_assert(MOST_BUCKETS <= 256 && METRIC_TORCH_RESERVED < 64, "they fit their parts of a cell's key");

static struct map cell_index;
static uint32_t bucket;
static uint8_t part_of_bucket;

static enum table current_table(void) { return TABLE_CELLS + journal->generation % 2; }

static uint64_t key_of(const struct cell *cell) {
    uint64_t kind = (uint64_t)cell->thread << 16 | cell->metric << 10 | cell->flags << 8 | cell->bucket;
    return ((uint64_t)cell->stack + 1) << 32 | kind;
}

static bool accumulate(enum table table, struct map *index, const struct cell *addition) {
    ASSERT_LOCKED();
    uint64_t key = key_of(addition);
    const uint64_t *known = map_find(index, key);
    if (!known) {
        uint32_t record = journal_append(table, addition);
        return record != NO_RECORD && journal_index(index, key, record);
    }
    struct cell *cell = &RECORDS(struct cell, table)[*known];
    if (addition->metric >= METRIC_LIVE) {
        cell->most = MAX(cell->most, addition->most);
        cell->weight = addition->weight;
        cell->lead = MIN(cell->lead, addition->lead);
        cell->tail = MIN(cell->tail, addition->tail);
    } else {
        cell->weight += addition->weight;
        cell->count += addition->count;
    }
    return true;
}

/* Merge into the spare table and then switch, so that a crash at any point leaves one table whole. */
static bool merge_buckets(void) {
    enum table from = current_table(), to = from == TABLE_CELLS ? TABLE_CELLS + 1 : TABLE_CELLS;
    struct map merged = {0};
    STORE(journal->tables[to].count, 0);
    for (uint32_t record = 0; record < journal->tables[from].count; record++) {
        struct cell cell = RECORDS(struct cell, from)[record];
        if (cell.metric >= METRIC_LIVE) {
            bool is_second_half = cell.bucket % 2;
            cell.lead = (cell.lead + is_second_half * BUCKET_PARTS) / 2;
            cell.tail = (cell.tail + !is_second_half * BUCKET_PARTS) / 2;
        }
        cell.bucket /= 2;
        if (!accumulate(to, &merged, &cell)) {
            map_clear(&merged);
            return false;
        }
    }
    STORE(journal->generation, journal->generation + 1);
    journal_release(from);
    map_clear(&cell_index);
    cell_index = merged;
    bucket /= 2;
    return true;
}

static bool is_crowded(void) {
    size_t room = journal_capacity(TABLE_CELLS);
    return bucket >= MOST_BUCKETS || (bucket >= FEW_BUCKETS && cell_index.count > MANY_CELLS) ||
           (bucket > 0 && cell_index.count > room - room / 8);
}

void timeline_open(void) {
    cell_index = (struct map){0};
    bucket = part_of_bucket = 0;
}

void timeline_close(void) { map_clear(&cell_index); }

int64_t timeline_advance(void) {
    ASSERT_LOCKED();
    int64_t now = os_now_ns();
    journal->latest_ns = now;
    bucket = (uint32_t)((now - journal->started_ns) / journal->first_bucket_ns >> journal->generation);
    while (is_crowded() && merge_buckets()) continue;
    bucket = MIN(bucket, MOST_BUCKETS - 1); /* matters only if a merge failed, which ends the recording */
    int64_t width_ns = journal->first_bucket_ns << journal->generation;
    part_of_bucket = (now - journal->started_ns) % width_ns * BUCKET_PARTS / width_ns;
    return now;
}

bool timeline_enter(void) {
    if (!session_enter()) return false;
    timeline_advance();
    return true;
}

struct moment timeline_moment(void) {
    return (struct moment){bucket, journal->generation};
}

void timeline_add_at(struct moment moment, struct cost cost) {
    if (cost.stack == NO_RECORD || cost.weight <= 0) return;
    uint32_t its_bucket = moment.bucket >> (journal->generation - moment.generation);
    struct cell cell = {cost.stack, cost.thread, cost.metric, cost.flags, its_bucket, {cost.count}, cost.weight, 0};
    accumulate(current_table(), &cell_index, &cell);
}

void timeline_add(struct cost cost) {
    if (!is_paused()) timeline_add_at(timeline_moment(), cost);
}

void timeline_set_level(enum metric metric, uint32_t stack, int64_t before, int64_t after) {
    struct cell cell = {
        .stack = stack, .metric = metric, .bucket = bucket, .weight = after, .most = MAX(before, after)};
    cell.lead = part_of_bucket;
    cell.tail = BUCKET_PARTS - 1 - part_of_bucket;
    accumulate(current_table(), &cell_index, &cell);
}

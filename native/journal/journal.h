/* The journal file and its tables. Unless it says otherwise, everything here needs the session's lock. */
#pragma once

#include "base/map.h"
#include "core/session.h"
#include "journal/format.h"

#define NO_RECORD UINT32_MAX
#define HOLDER_BITS 18 /* enough for any holder's number */

extern struct journal_header *journal;

/* A table may move when it is extended, so keep no pointer into one across that. */
extern char *journal_tables[TABLE_COUNT];

bool journal_open(const char *folder);
void journal_close(void);

/* Delete a journal that was opened by a start that then failed. */
void journal_discard(void);

/* Make room for `count` more records and return the index of the first, which is not yet counted. If there is no
 * room, it ends the recording, notes why and returns NO_RECORD. */
uint32_t journal_extend(enum table table, uint32_t count);

/* Returns the record's index, or NO_RECORD. */
uint32_t journal_append(enum table table, const void *record);

/* Give back the disk blocks of a table whose records are no longer needed. */
void journal_release(enum table table);

uint32_t journal_capacity(enum table table);

void journal_note(enum problem problem);

/* The same, but it takes the lock itself. */
void journal_lock_and_note(enum problem problem);

/* Insert into a map that the recording cannot do without. If memory runs out, it gives up and returns false. */
bool journal_index(struct map *map, uint64_t key, uint64_t value);

#define RECORDS(type, table) ((type *)journal_tables[table])
#define FILES RECORDS(struct file_record, TABLE_FILES)
#define FUNCTIONS RECORDS(struct function_record, TABLE_FUNCTIONS)
#define LINES RECORDS(struct line_record, TABLE_LINES)
#define FRAMES RECORDS(struct frame_record, TABLE_FRAMES)
#define STACKS RECORDS(struct stack_record, TABLE_STACKS)
#define THREADS RECORDS(struct thread_record, TABLE_THREADS)
#define HOLDERS RECORDS(struct holder_record, TABLE_HOLDERS)

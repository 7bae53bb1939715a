/* Who touched new pages. The system tells only that memory has grown, so the cause is sampled: a CPU sample that lands
 * in a page fault is as likely for one byte of growth as for another. Needs the session's lock. */
#pragma once

#include "core/libraries.h"
#include "cpu/lifecycle.h"

#define MOST_TOUCHES 64
#define NO_FOLDER 0
#define ANY_FOLDER 1

struct touch {
    uint32_t stack;
    uint16_t thread;
    bool is_in_fault; /* else the thread only had page faults since its last sample */
    uint64_t folder;  /* that of the library that it ran in */
    int64_t weight;
    int64_t ns; /* `touches_add` sets it */
};

/* What is known about some growth. */
struct clue {
    uint64_t since;  /* `touches_count` at a moment before it */
    uint64_t folder; /* of the library that hands that memory out; with NO_FOLDER, it is none that has a pool */
    const struct touch *last; /* who mapped it or last made it grow, or NULL */
    bool is_cached; /* mapping pages that are in memory already takes too little time for samples to land in it */
};

void touches_open(void);
void touches_add(struct touch touch);

/* A package's libraries share a folder, and an allocator. The standard library has NO_FOLDER. */
uint64_t touches_folder_of(const char *library_path);

/* `cpu_sample`, which also notes the thread if it has touched pages since the sample before. */
void touches_take_sample(struct thread *thread, const struct interruption *interruption);

/* For the watcher, after it has looked at the threads. What libraries' own threads touch is their client's. */
void touches_note_library_threads(void);

/* For the watcher, as memory starts to grow. Until a sample tells more, the line that runs now is the best guess. */
void touches_note_running(void);

/* Note that the libraries in a folder have a pool of their own. Returns whether that is news. */
bool touches_note_pool(uint64_t folder);
bool touches_has_pool(uint64_t folder);

uint64_t touches_count(void);

/* Where malloc is not hooked: the library at this address has an allocator that is. Neither call needs the lock. */
void touches_note_hooked_library(uintptr_t address);
bool touches_is_hooked_library(uintptr_t address);

/* For growth that the hooked allocators cannot explain. */
struct clue touches_clue_to_unhooked(uint64_t since);

/* Divide `bytes` among those that likely touched them, as their weights, the earliest first. Returns how many. */
size_t touches_divide(struct clue clue, int64_t bytes, struct touch shares[MOST_TOUCHES]);

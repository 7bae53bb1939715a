/* A recording with no interpreter: the journal and the tables, for tests that drive the recorder's parts directly. */
#pragma once

#include "check.h"
#include "cpu/lifecycle.h"
#include "cpython/interpreter.h"
#include "journal/intern.h"
#include "journal/recursion.h"
#include "journal/timeline.h"
#include "memory/heap.h"
#include "memory/holders.h"
#include "stack/codes.h"
#include "stack/walk.h"

static inline int never(void) { return 0; }

static inline void *no_thread_state(void) { return NULL; }

/* It returns with the session's lock held. */
static inline void open_recording(const char *folder) {
    python.is_finalizing = never;
    python.this_thread_state = no_thread_state;
    session.pid = os_process_id();
    CHECK(session_enter_to_close());
    session.number++;
    session.with_memory = true;
    CHECK(journal_open(folder) && intern_open() && codes_open() && (shared_walk = walk_new()) && lifecycle_open());
    timeline_open();
    recursion_open();
    holders_open();
    heap_open(0);
    session.active = true;
}

/* It needs the lock, and releases it. */
static inline void discard_recording(void) {
    session.active = false;
    lifecycle_close();
    heap_close();
    holders_close();
    timeline_close();
    walk_free(shared_walk);
    codes_close();
    recursion_close();
    intern_close();
    journal_discard();
    session_leave();
}

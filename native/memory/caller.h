#pragma once

#include "journal/timeline.h"
#include "memory/touches.h"

/* As `timeline_enter`, but false if memory is not being recorded. */
static inline bool enter_for_memory(void) { return PEEK(session.with_memory) && timeline_enter(); }

/* What the calling thread is doing, with no cost charged. Needs the session's lock. */
struct touch caller_as_toucher(void);

/* Charge bytes to what the calling thread is doing, and return that stack. Needs the session's lock. */
uint32_t charge_caller(enum metric metric, int64_t bytes, bool is_exact);

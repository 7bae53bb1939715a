/* Match the interpreter's thread states to threads. Only the watcher calls these. */
#pragma once

#include "base/reader.h"

/* Look at the thread states that are new since the last call, and at those of sub-interpreters. */
void states_match(struct reader *reader);

/* Make the next call look at all of them. */
void states_forget(void);

#pragma once

#include "journal/timeline.h"

/* The stack, thread and flags to charge for what the calling thread is doing. Needs the session's lock. */
struct cost origin_of_call(bool is_exact);

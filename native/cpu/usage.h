/* What the system counted for this process and for its children, to which the samples are later held. */
#pragma once

#include "core/session.h"

/* Both need the lock. `successor` names the program that is about to replace this one, or is "". */
void usage_open(void);
void usage_note_end(const char *successor);

#define CPU_NOT_TOLD (-1)

/* The calling thread has waited for a child's end. The id is 0 if it is not known. It takes the lock itself. */
void usage_note_child(os_id child, const char *program, int64_t cpu_ns, uint32_t peak_kb_or_0);

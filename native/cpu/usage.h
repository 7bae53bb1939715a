/* What the system counted for this process and for its children, to which the samples are later held. */
#pragma once

#include "journal/journal.h"

/* Call it at the start of a recording, but not in its forks. */
void usage_prepare(void);

/* Leave word of a problem for this process or its parent, to be noted when that reads its mail. It needs no journal
 * and takes no lock, so even the child of a vfork may call it. */
void usage_tell(os_id process, enum problem problem);
void usage_read_mail(void); /* needs the lock */

/* Both need the lock. `successor` names the program that is about to replace this one, or is "". */
void usage_open(void);
void usage_note_end(const char *successor);

#define CPU_NOT_TOLD (-1)

/* The calling thread has waited for a child's end. The id is 0 if it is not known. It takes the lock itself. */
void usage_note_child(os_id child, const char *program, int64_t cpu_ns, uint32_t peak_kb_or_0);

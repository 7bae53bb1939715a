/* What the program's doings mean on Linux and macOS alike, whether a hook in C or a wrapper in Python saw them. */
#pragma once

#include "os/os.h"

/* Keep any fork, also one that Python does not know of, from carrying the parent's recording into the child. */
void fork_register_handlers(void);

/* List a library, from one thread at a time. Returns false if it has no code, or was listed already. */
bool loaded_add(struct range text, const char *path, bool is_runtime);

/* A child that cannot be recorded is still known by the program that it ran, by the line that waited for it, and by
 * the CPU time that the wait tells. The first call comes before any of the others. */
void programs_prepare(void);
void programs_before_exec(const char *path); /* even the child of a vfork may call it */
void programs_note_start(os_id child_or_0, const char *path);
void programs_note_end(os_id child, int64_t cpu_ns, uint32_t peak_kb); /* as `usage_note_child` */

/* GPU time and memory by stack, as the rest of the recorder sees them. docs/gpu.md tells how they are measured. */
#pragma once

#include "hooks/got.h"

extern const struct hook gpu_hooks[];

/* These two need the session's lock. */
void gpu_open(const char *run_folder, const char *description);
void gpu_close(void);

/* After the hooks are in: catch up with a program that is using CUDA already. */
void gpu_start(void);

/* Before the journal is closed. */
void gpu_stop(void);

/* A driver and a CUPTI that do not suit each other can crash or hang whoever uses them. So a pair that has not been
 * seen to work is first tried in a throwaway process. */
#pragma once

#include "gpu/cupti.h"

/* The status is GPU_TRACED if it is safe to use that CUPTI. The outcome's text is good until the next call. */
struct outcome trial_verdict(const char *run_folder, const char *cupti_path, int device);

bool trial_is_under_way(void);

/* In that process: trace a memset and an empty kernel as a recording would, and check their records. */
struct outcome trial_perform(const struct trial *trial);

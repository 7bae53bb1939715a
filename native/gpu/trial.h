/* A driver and a CUPTI that do not suit each other can crash or hang whoever uses them. So a pair that has not been
 * seen to work is first tried in a throwaway process. */
#pragma once

#include <limits.h>

#include "gpu/status.h"

#define TRIAL_PROCESS_NAME "heatline-trial" /* by which record/monitor.py leaves it out */

/* A file in the run folder, which the trial's process has as its standard input. */
struct trial {
    char driver[PATH_MAX], cupti[PATH_MAX];
    int device;
    bool has_started;
    uint32_t status, detail; /* of the outcome; GPU_UNUSED until there is one */
    char text[256];
};

static inline bool trial_read(struct trial *trial) {
    return pread(STDIN_FILENO, trial, sizeof *trial, 0) == sizeof *trial;
}

static inline bool trial_write(const struct trial *trial) {
    return pwrite(STDIN_FILENO, trial, sizeof *trial, 0) == sizeof *trial;
}

void trial_open(const char *run_folder);

/* The status is GPU_TRACED if it is safe to use that CUPTI. The outcome's text is good until the next call. */
struct outcome trial_verdict(const char *cupti_path, int device);

bool trial_is_under_way(void);

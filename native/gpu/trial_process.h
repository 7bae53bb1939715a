/* How a back end runs gpu/trial.h's throwaway process. The two talk through a file in the run folder that holds a
 * `struct trial`. A run's processes take turns at that file, so that only the first of them tries. */
#pragma once

#include "gpu/trial.h"

#define TRIAL_NAME_BYTES 32

enum trial_ending { TRIAL_IS_RUNNING, TRIAL_EXITED, TRIAL_DIED };

struct trial_process {
    bool (*read)(struct trial *out);
    bool (*write)(const struct trial *in);
    bool (*take_file)(void); /* without waiting; it fails only while another process has it */
    void (*release_file)(void);

    bool (*start)(void);
    enum trial_ending (*poll)(uint32_t *cause); /* of death: a signal or an exception; 0 for an exit with an error */
    void (*kill)(void);                         /* without waiting: one that is stuck in a driver may never end */
    bool (*program_is_told_to_stop)(void);
};

/* Of that file, and of the empty one in the user's cache that stands for a pair which has passed. One that failed is
 * tried again in each run. `stamp` gives a number that changes with a library's file. */
void trial_name(const struct trial *pair, uint64_t (*stamp)(const char *path), char *name);

/* On the program's side: fill in the outcome. */
void trial_supervise(const struct trial_process *process, struct trial *trial);

/* The whole of the throwaway process. */
_Noreturn void trial_serve(const struct trial_process *process);

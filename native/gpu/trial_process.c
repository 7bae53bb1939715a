#include "gpu/trial_process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef TRIAL_PATIENCE_S /* a test builds with less */
#define TRIAL_PATIENCE_S 30
#endif

static uint64_t mix_in_path(uint64_t hash, const char *path) {
    for (; *path; path++) hash = mix(hash ^ (uint8_t)*path);
    return hash;
}

void trial_name(const struct trial *pair, uint64_t (*stamp)(const char *path), char *name) {
    uint64_t hash = mix_in_path(mix_in_path(stamp(pair->driver), pair->driver) ^ stamp(pair->cupti), pair->cupti);
    snprintf(name, TRIAL_NAME_BYTES, "gpu-trial-%016" PRIx64, hash);
}

static void fail(struct trial *trial, enum gpu_status status, uint32_t detail) {
    trial->status = status;
    trial->detail = detail;
    *trial->text = 0;
}

static void run(const struct trial_process *process, struct trial *trial) {
    if (!process->write(trial) || !process->start()) return fail(trial, GPU_TRIAL_NOT_RUN, 0);
    enum trial_ending ending;
    uint32_t cause = 0;
    for (int64_t deadline = os_now_ns() + TRIAL_PATIENCE_S * SECONDS;
         (ending = process->poll(&cause)) == TRIAL_IS_RUNNING; os_nap()) {
        bool is_late = os_now_ns() > deadline;
        if (!is_late && !process->program_is_told_to_stop()) continue;
        process->kill();
        return fail(trial, is_late ? GPU_TRIAL_HUNG : GPU_TRIAL_UNFINISHED, TRIAL_PATIENCE_S);
    }
    if (!process->read(trial) || !trial->has_started) return fail(trial, GPU_TRIAL_NOT_RUN, 0);
    if (ending == TRIAL_DIED || !trial->status) fail(trial, GPU_TRIAL_CRASHED, cause);
}

void trial_supervise(const struct trial_process *process, struct trial *trial) {
    for (; !process->take_file(); os_nap())
        if (process->program_is_told_to_stop()) return fail(trial, GPU_TRIAL_UNFINISHED, 0);
    static struct trial earlier;
    if (process->read(&earlier) && earlier.status) {
        *trial = earlier;
    } else {
        run(process, trial);
        if (trial->status != GPU_TRIAL_UNFINISHED) process->write(trial);
    }
    process->release_file(); /* a trial that could not be killed may still have it open */
}

void trial_serve(const struct trial_process *process) {
    static struct trial given;
    if (!process->read(&given)) exit(EXIT_FAILURE);
    given.has_started = true;
    if (!process->write(&given)) exit(EXIT_FAILURE);
    struct outcome outcome = trial_perform(&given);
    given.status = outcome.status;
    given.detail = outcome.detail;
    snprintf(given.text, sizeof given.text, "%s", outcome.text ? outcome.text : "");
    /* Not _exit: a crash in CUPTI's exit handlers would be the program's too. */
    exit(process->write(&given) ? EXIT_SUCCESS : EXIT_FAILURE);
}

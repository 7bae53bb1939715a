#include "gpu/gpu.h"

#include "base/session.h"
#include "gpu/cause.h"
#include "gpu/driver.h"
#include "gpu/memory.h"
#include "gpu/search.h"
#include "gpu/status.h"
#include "gpu/tracer.h"
#include "gpu/trial.h"
#include "gpu/waits.h"
#include "gpu/work.h"

void gpu_open(const char *run_folder, const char *description) {
    search_open(description);
    trial_open(run_folder);
    tracer_reset();
    cause_open();
    work_open();
    waits_open();
    memory_open();
}

void gpu_close(void) {
    work_close();
    memory_close();
}

void gpu_start(void) {
    if (driver_note_active_devices() >= 0) tracer_attach(UNKNOWN_DEVICE);
}

void gpu_stop(void) {
    /* A library's initialiser can reach the driver before the library is hooked. */
    if (tracer_is_idle() && driver_note_active_devices() > 0) status_report((struct outcome){.status = GPU_UNSEEN});
    tracer_release();
}

/* The workers of multiprocessing end this way, and CUPTI would take their last records with it. */
static void hook_exit(int status) {
    tracer_release();
    _exit(status);
}

const struct hook gpu_hooks[] = {{"_exit", hook_exit, NULL}, {NULL, NULL, NULL}};

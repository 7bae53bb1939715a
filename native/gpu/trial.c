#include "gpu/trial.h"

#include <stdio.h>
#include <string.h>

#include "core/libraries.h"
#include "cpu/lifecycle.h"
#include "gpu/operation.h"

#define KERNEL_NAME "heatline_trial"
#define KERNEL ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry " KERNEL_NAME "() { ret; }\n"
#define BUFFER_BYTES (512 << 10)
#define SET_BYTES (1 << 20)
#define MOST_CALLS 64

/* Each returns 0 or the driver's error. */
static struct {
    int (*start)(unsigned flags);
    int (*get_attribute)(int *value, int attribute, int device);
    int (*retain_context)(void **context, int device);
    int (*set_context)(void *context);
    int (*allocate)(uint64_t *address, size_t size);
    int (*set_bytes)(uint64_t address, unsigned char value, size_t size, void *stream);
    int (*load_module)(void **module, const void *image);
    int (*get_function)(void **function, void *module, const char *name);
    int (*launch)(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned shared_bytes,
                  void *stream, void **parameters, void **extra);
    int (*synchronize)(void *stream);
} driver;

static const struct symbol symbols[] = {
    {&driver.start, "cuInit"},
    {&driver.get_attribute, "cuDeviceGetAttribute"},
    {&driver.retain_context, "cuDevicePrimaryCtxRetain"},
    {&driver.set_context, "cuCtxSetCurrent"},
    {&driver.allocate, "cuMemAlloc_v2"},
    {&driver.set_bytes, "cuMemsetD8Async"},
    {&driver.load_module, "cuModuleLoadData"},
    {&driver.get_function, "cuModuleGetFunction"},
    {&driver.launch, "cuLaunchKernel"},
    {&driver.synchronize, "cuStreamSynchronize"},
    {NULL, NULL},
};

static uint32_t correlations[MOST_CALLS];
static size_t calls, sound_records;
static bool is_under_way;

static void observe(void *user_data, uint32_t domain, uint32_t id, const void *data) {
    (void)user_data, (void)domain, (void)id;
    if (calls < MOST_CALLS) correlations[calls++] = ((const struct callback_data *)data)->correlation;
}

static void give(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = pages_new(*size = BUFFER_BYTES);
    *most_records = 0;
}

static bool is_sound(const struct activity *record) {
    struct operation operation;
    if (!operation_read(record, &operation) || !operation.is_timed || !operation.name) return false;
    if (record->kind == ACTIVITY_KERNEL && strcmp(operation.name, KERNEL_NAME) != 0) return false;
    for (size_t index = 0; index < calls; index++)
        if (correlations[index] == operation.correlation) return true;
    return false;
}

static void take(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled) {
    (void)context, (void)stream, (void)size;
    for (struct activity *record = NULL; filled && cupti.next_record(buffer, filled, &record) == 0;)
        __atomic_add_fetch(&sound_records, is_sound(record), __ATOMIC_RELAXED);
}

/* Returns 0 or the driver's error. */
static int do_work(int device, size_t *operations) {
    /* Such a device takes one process at a time, and that has to be the program. */
    int mode = 0, error = driver.get_attribute(&mode, ATTRIBUTE_COMPUTE_MODE, device);
    if (error || mode != COMPUTE_MODE_SHARED) return error;
    void *context, *module, *kernel;
    uint64_t address;
    if ((error = driver.retain_context(&context, device)) || (error = driver.set_context(context)) ||
        (error = driver.allocate(&address, SET_BYTES)) || (error = driver.set_bytes(address, 0, SET_BYTES, NULL)))
        return error;
    ++*operations;
    /* Some containers have no compiler for PTX, and programs that need none. */
    if (driver.load_module(&module, KERNEL) == 0 && driver.get_function(&kernel, module, KERNEL_NAME) == 0) {
        if ((error = driver.launch(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))) return error;
        ++*operations;
    }
    return driver.synchronize(NULL);
}

struct outcome trial_perform(const struct trial *trial) {
    void *library = os_library_load(trial->driver, NULL);
    if (!library || libraries_bind(library, symbols)) return (struct outcome){.status = GPU_TRIAL_NOT_RUN};
    int error = driver.start(0);
    if (error) return (struct outcome){GPU_TRIAL_CUDA_FAILED, (uint32_t)error, NULL};
    struct outcome outcome = cupti_load(trial->cupti);
    if (outcome.status != GPU_TRACED) return outcome;
    if ((error = cupti_start(observe, give, take))) return refusal(error);
    size_t operations = 0;
    error = do_work(MAX(trial->device, 0), &operations);
    if (error) return (struct outcome){GPU_TRIAL_CUDA_FAILED, (uint32_t)error, NULL};
    cupti.flush(0);
    cupti_stop();
    cupti_detach();
    return LOAD(sound_records) >= operations ? outcome : (struct outcome){.status = GPU_TRIAL_WRONG};
}

/* The wait is Heatline's doing, not the line's. */
static void set_waiting(bool is_waiting, int64_t since_ns) {
    if (!session_enter()) return;
    struct thread *thread = own_thread();
    if (thread) STORE(thread->waits_for_recorder, is_waiting);
    journal->gpu.trial_ms = (uint32_t)((os_now_ns() - since_ns) / MILLISECONDS);
    session_leave();
}

struct outcome trial_verdict(const char *run_folder, const char *cupti_path, int device) {
    static struct trial trial;
    trial = (struct trial){.device = device};
    snprintf(trial.cupti, sizeof trial.cupti, "%s", cupti_path);
    if (os_trial_has_passed(&trial)) return (struct outcome){.status = GPU_TRACED};
    int64_t since_ns = os_now_ns();
    cupti_report((struct outcome){.status = GPU_TRIAL_UNFINISHED}); /* in case the program ends meanwhile */
    set_waiting(true, since_ns);
    STORE(is_under_way, true);
    os_trial_run(&trial, run_folder);
    STORE(is_under_way, false);
    set_waiting(false, since_ns);
    return (struct outcome){trial.status, trial.detail, *trial.text ? trial.text : NULL};
}

bool trial_is_under_way(void) { return LOAD(is_under_way); }

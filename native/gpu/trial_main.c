/* The trial's process. It traces a memset and an empty kernel as a recording would, and checks their records. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "gpu/cupti.h"
#include "gpu/piece.h"
#include "gpu/trial.h"
#include "hooks/libraries.h"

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

static void observe(void *user_data, uint32_t domain, uint32_t id, const void *data) {
    (void)user_data, (void)domain, (void)id;
    if (calls < MOST_CALLS) correlations[calls++] = ((const struct callback_data *)data)->correlation;
}

static void give(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = pages_new(*size = BUFFER_BYTES);
    *most_records = 0;
}

static bool is_sound(const struct activity *record) {
    struct piece piece;
    if (!piece_read(record, &piece) || !piece.is_timed || !piece.name) return false;
    if (record->kind == ACTIVITY_KERNEL && strcmp(piece.name, KERNEL_NAME) != 0) return false;
    for (size_t index = 0; index < calls; index++)
        if (correlations[index] == piece.correlation) return true;
    return false;
}

static void take(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled) {
    (void)context, (void)stream, (void)size;
    for (struct activity *record = NULL; filled && cupti.next_record(buffer, filled, &record) == 0;)
        __atomic_add_fetch(&sound_records, is_sound(record), __ATOMIC_RELAXED);
}

/* Returns 0 or the driver's error. */
static int do_work(int device, size_t *pieces) {
    /* Such a device takes one process at a time, and that has to be the program. */
    int mode = 0, error = driver.get_attribute(&mode, ATTRIBUTE_COMPUTE_MODE, device);
    if (error || mode != COMPUTE_MODE_SHARED) return error;
    void *context, *module, *kernel;
    uint64_t address;
    if ((error = driver.retain_context(&context, device)) || (error = driver.set_context(context)) ||
        (error = driver.allocate(&address, SET_BYTES)) || (error = driver.set_bytes(address, 0, SET_BYTES, NULL)))
        return error;
    ++*pieces;
    /* Some containers have no compiler for PTX, and programs that need none. */
    if (driver.load_module(&module, KERNEL) == 0 && driver.get_function(&kernel, module, KERNEL_NAME) == 0) {
        if ((error = driver.launch(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))) return error;
        ++*pieces;
    }
    return driver.synchronize(NULL);
}

static struct outcome try(const struct trial *trial) {
    void *library = dlopen(trial->driver, RTLD_NOW);
    if (!library || libraries_bind(library, symbols)) return (struct outcome){.status = GPU_TRIAL_NOT_RUN};
    int error = driver.start(0);
    if (error) return (struct outcome){GPU_TRIAL_CUDA_FAILED, (uint32_t)error, NULL};
    struct outcome outcome = cupti_load(trial->cupti);
    if (outcome.status != GPU_TRACED) return outcome;
    if ((error = cupti_start(observe, give, take))) return refusal(error);
    size_t pieces = 0;
    error = do_work(MAX(trial->device, 0), &pieces);
    if (error) return (struct outcome){GPU_TRIAL_CUDA_FAILED, (uint32_t)error, NULL};
    cupti.flush(0);
    cupti_stop();
    cupti_detach();
    return LOAD(sound_records) >= pieces ? outcome : (struct outcome){.status = GPU_TRIAL_WRONG};
}

__attribute__((used)) static _Noreturn void run_as_program(void) {
    static struct trial trial;
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}); /* unlike 0, this also keeps a crash from the system's reporter */
    setenv("CUDA_CACHE_DISABLE", "1", true);        /* or the driver would store the kernel in the user's home */
    if (!trial_read(&trial)) exit(EXIT_FAILURE);
    trial.has_started = true;
    if (!trial_write(&trial)) exit(EXIT_FAILURE);
    struct outcome outcome = try(&trial);
    trial.status = outcome.status;
    trial.detail = outcome.detail;
    snprintf(trial.text, sizeof trial.text, "%s", outcome.text ? outcome.text : "");
    /* Not _exit: a crash in CUPTI's exit handlers would be the program's too. */
    exit(trial_write(&trial) ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* The library's entry point. The loader has started libc. The frame is marked as the outermost, because CUPTI unwinds
 * the stack as it loads. */
#if defined(__x86_64__)
#define ENTRY_BODY ".cfi_undefined rip\n endbr64\n xor %ebp, %ebp\n and $-16, %rsp\n call run_as_program\n"
#else
#define ENTRY_BODY ".cfi_undefined x30\n hint 34\n mov x29, 0\n bl run_as_program\n"
#endif
__asm__(".pushsection .text\n .p2align 4\n .globl trial_main\n .hidden trial_main\n"
        "trial_main:\n .cfi_startproc\n" ENTRY_BODY ".cfi_endproc\n .popsection\n");

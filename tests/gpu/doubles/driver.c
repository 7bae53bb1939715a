/* A double of the driver. Its devices compute nothing: each piece of work just takes its stream's next stretch of time.
 */
#include <stdio.h>

/* Its header declares the last argument with a type that CUDA 11 lacks. */
#define cuGetProcAddress_v2 declared_get_address
#include "double.h"
#undef cuGetProcAddress_v2

#define DEVICES 2
#define STREAMS 4
#define MOST_BYTES (80ULL << 30)
#define BYTES_PER_NS 10
#define STAGING_BYTES (1 << 20)
#define STAGING_NS 260000

static const struct tool *tool;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t busy_until[DEVICES][STREAMS], next_address = 1ULL << 40;
static uint32_t correlations;
static bool is_started, is_capturing, is_active[DEVICES];
static CUdevice current;
static _Thread_local uint32_t correlation;

static bool is_trial(void) { return getenv("CUDA_CACHE_DISABLE"); }

void double_set_tool(const struct tool *new_tool) { tool = new_tool; }

static void tell_tool(struct call *call, CUpti_ApiCallbackSite site, int *result) {
    CUpti_CallbackData data = {.callbackSite = site, .functionParams = call->parameters};
    data.context = is_active[current] ? (CUcontext)(uintptr_t)(current + 1) : NULL;
    data.functionReturnValue = result;
    data.correlationId = call->correlation;
    if (tool) tool->on_call(call->domain, call->id, &data);
}

/* CUPTI's manual leaves open whether the driver's call inside a call to the runtime has an id of its own. */
void double_enter(struct call *call) {
    call->outer_correlation = correlation;
    if (!correlation || setting("DOUBLE_NESTED_IDS", 0))
        correlation = __atomic_add_fetch(&correlations, 1, __ATOMIC_RELAXED);
    call->correlation = correlation;
    tell_tool(call, CUPTI_API_ENTER, NULL);
}

int double_leave(struct call *call, int result) {
    tell_tool(call, CUPTI_API_EXIT, &result);
    correlation = call->outer_correlation;
    return result;
}

static void queue(struct work work, uint64_t duration_ns, CUstream stream) {
    if (is_capturing) return;
    pthread_mutex_lock(&lock);
    uint64_t *until = &busy_until[current][(uintptr_t)stream];
    bool is_staged = work.is_pageable && work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    work.start = LATER(*until, now_ns() + is_staged * STAGING_NS);
    work.end = *until = work.start + duration_ns;
    pthread_mutex_unlock(&lock);
    work.device = current;
    work.correlation = correlation;
    if (tool) tool->on_work(work);
}

static void run(const struct kernel *kernel, CUstream stream) {
    queue((struct work){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = kernel->name}, kernel->duration_ns,
          stream);
}

static void move(CUpti_ActivityKind kind, CUpti_ActivityMemcpyKind direction, size_t bytes, CUstream stream,
                 const void *host) {
    struct work work = {.kind = kind, .direction = direction, .bytes = bytes, .is_pageable = host != PINNED};
    queue(work, LATER(bytes / BYTES_PER_NS, 1000), stream);
}

static void wait_for_device(void) {
    for (int stream = 0; stream < STREAMS; stream++) sleep_until(busy_until[current][stream]);
}

/* What a call takes by itself: to unmap a large block, to stage an upload, or to find room in a full queue. */
static void linger(void) { sleep_until(now_ns() + setting("DOUBLE_SLOW_CALLS_MS", 0) * 1000000); }

CUresult cuInit(unsigned flags) {
    CUresult error = setting("DOUBLE_INIT_ERROR", CUDA_SUCCESS);
    is_started = !error;
    return error;
}

CUresult cuDriverGetVersion(int *version) {
    *version = setting("DOUBLE_DRIVER_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = DEVICES;
    return is_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

/* It knows only lists of single digits in CUDA_VISIBLE_DEVICES. */
#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    memset(uuid, 0xa0 + (visible ? visible[2 * device] - '0' : device), sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    *context = (CUcontext)&is_active[device];
    is_active[current = device] = true;
    /* DOUBLE_CONTEXTS names a file that gets a line for each. */
    FILE *log = getenv("DOUBLE_CONTEXTS") ? fopen(getenv("DOUBLE_CONTEXTS"), "a") : NULL;
    if (log) fprintf(log, "%d %s\n", device, is_trial() ? "trial" : "program"), fclose(log);
    return is_trial() ? setting("DOUBLE_TRIAL_CONTEXT_ERROR", CUDA_SUCCESS) : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    snprintf(name, length, "Double");
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { return CUDA_SUCCESS; }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    *value = setting("DOUBLE_COMPUTE_MODE", CU_COMPUTEMODE_DEFAULT);
    return attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) { return setting("DOUBLE_MODULE_ERROR", CUDA_SUCCESS); }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    static struct kernel kernel;
    kernel = (struct kernel){name, 1000};
    *function = (CUfunction)&kernel;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    *active = is_active[device];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    *device = current;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    TRACE(DRIVER, cuStreamSynchronize, stream);
    wait_for_device();
    return double_leave(&call, CUDA_SUCCESS);
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra) {
    TRACE(DRIVER, cuLaunchKernel, function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra);
    run((struct kernel *)function, stream);
    return double_leave(&call, CUDA_SUCCESS);
}

/* Calls in between are shown to the tool as usual, but run nothing. */
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    is_capturing = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    is_capturing = false;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    TRACE(DRIVER, cuGraphLaunch, graph, stream);
    for (const struct kernel *kernel = (struct kernel *)graph; kernel->name; kernel++) run(kernel, stream);
    return double_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    TRACE(DRIVER, cuMemcpyHtoDAsync_v2, to, from, bytes, stream);
    uint64_t turn = busy_until[current][(uintptr_t)stream];
    move(CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes, stream, from);
    if (from != PINNED && bytes > STAGING_BYTES) sleep_until(turn);
    linger();
    return double_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    TRACE(DRIVER, cuMemcpyDtoHAsync_v2, to, from, bytes, stream);
    move(CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, bytes, stream, to);
    to == PINNED ? linger() : wait_for_device();
    return double_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes) {
    TRACE(DRIVER, cuMemcpyPeer, to, to_context, from, from_context, bytes);
    move(CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, bytes, NULL, PINNED);
    return double_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    TRACE(DRIVER, cuMemsetD8Async, to, value, bytes, stream);
    move(CUPTI_ACTIVITY_KIND_MEMSET, 0, bytes, stream, PINNED);
    linger();
    return double_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t align, CUdeviceptr at, unsigned long long how) {
    *address = __atomic_fetch_add(&next_address, bytes, __ATOMIC_RELAXED);
    return bytes > MOST_BYTES ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    TRACE(DRIVER, cuMemAlloc_v2, address, bytes);
    return double_leave(&call, cuMemAddressReserve(address, bytes, 0, 0, 0));
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element) {
    TRACE(DRIVER, cuMemAllocPitch_v2, address, pitch, width, height, element);
    *pitch = PITCH(width);
    return double_leave(&call, cuMemAddressReserve(address, *pitch * height, 0, 0, 0));
}

CUresult cuMemFree(CUdeviceptr address) {
    TRACE(DRIVER, cuMemFree_v2, address);
    wait_for_device();
    linger();
    return double_leave(&call, CUDA_SUCCESS);
}

/* A handle that was released is the next to be given out. */
static CUmemGenericAllocationHandle handles, released;

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shared,
                                        CUmemAllocationHandleType type) {
    *handle = released ? released : ++handles;
    released = 0;
    return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void *shared, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type,
                                      unsigned long long how) {
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *properties,
                     unsigned long long how) {
    TRACE(DRIVER, cuMemCreate, handle, bytes, properties, how);
    return double_leave(&call, cuMemImportFromShareableHandle(handle, NULL, 0));
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    TRACE(DRIVER, cuMemRelease, handle);
    released = handle;
    return double_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemMap(CUdeviceptr at, size_t bytes, size_t offset, CUmemGenericAllocationHandle what,
                  unsigned long long how) {
    TRACE(DRIVER, cuMemMap, at, bytes, offset, what, how);
    linger();
    return double_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemUnmap(CUdeviceptr at, size_t bytes) {
    TRACE(DRIVER, cuMemUnmap, at, bytes);
    return double_leave(&call, CUDA_SUCCESS);
}

/* As in the real driver, this name has had two signatures, and names are asked for without their versions. */
#undef cuGetProcAddress
CUresult cuGetProcAddress(const char *name, void **found, int version, cuuint64_t flags);
CUresult cuGetProcAddress_v2(const char *name, void **found, int version, cuuint64_t flags, int *status);

static CUresult look_up(const char *name, void **found, int version, int *status, void *called_from) {
#define ENTRY(function)                                                                                                \
    { #function, function }
    const struct {
        const char *name;
        void *function;
    } entries[] = {
        ENTRY(cuInit),
        ENTRY(cuDriverGetVersion),
        ENTRY(cuDeviceGetCount),
        ENTRY(cuDevicePrimaryCtxRetain),
        ENTRY(cuStreamSynchronize),
        ENTRY(cuLaunchKernel),
        ENTRY(cuGraphLaunch),
        ENTRY(cuMemcpyHtoDAsync),
        ENTRY(cuMemcpyDtoHAsync),
        ENTRY(cuMemsetD8Async),
        ENTRY(cuMemAlloc),
        ENTRY(cuMemAddressReserve),
        ENTRY(cuMemFree),
        {"cuGetProcAddress", version >= 12000 ? (void *)cuGetProcAddress_v2 : (void *)cuGetProcAddress},
    };
    if (setting("DOUBLE_TELLS_LOOKUPS", 0)) printf("%s %s\n", name, library_of(called_from)), fflush(stdout);
    *found = NULL;
    for (size_t index = 0; index < sizeof entries / sizeof *entries; index++)
        if (strcmp(entries[index].name, name) == 0) *found = entries[index].function;
    if (status) *status = !*found;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **found, int version, cuuint64_t flags) {
    return look_up(name, found, version, NULL, __builtin_return_address(0));
}

CUresult cuGetProcAddress_v2(const char *name, void **found, int version, cuuint64_t flags, int *status) {
    return look_up(name, found, version, status, __builtin_return_address(0));
}

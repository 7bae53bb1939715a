/* The native part of a toy framework, which does with CUDA and CUPTI what PyTorch does. */
#include "double.h"

int launch(const struct kernel *kernel, int count, cudaStream_t stream) {
    while (count--) cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, stream);
    return 0;
}

#define LEAD_NS 200000000

static bool has_lead;

/* It launches for ever, and stays a little ahead of the device. */
void keep_busy(void) {
    static const struct kernel kernel = {"step", 10000000};
    for (uint64_t until = 0;; usleep(1000)) {
        if (until < now_ns()) until = now_ns();
        for (; until < now_ns() + LEAD_NS; until += kernel.duration_ns) launch(&kernel, 1, NULL);
        __atomic_store_n(&has_lead, true, __ATOMIC_RELEASE);
    }
}

int is_kept_busy(void) { return __atomic_load_n(&has_lead, __ATOMIC_ACQUIRE); }

struct backward {
    const struct kernel *kernel;
    int count;
    void (*hook)(void);
};

static void *run_backward(void *data) {
    const struct backward *backward = data;
    launch(backward->kernel, backward->count, NULL);
    if (backward->hook) backward->hook();
    return NULL;
}

void backward(const struct kernel *kernel, int count, void (*hook)(void)) {
    pthread_t engine;
    pthread_create(&engine, NULL, run_backward, &(struct backward){kernel, count, hook});
    pthread_join(engine, NULL);
}

void allocate_volume(size_t width, size_t height, size_t depth) {
    cudaMalloc3D(&(struct cudaPitchedPtr){0}, (struct cudaExtent){width, height, depth});
}

/* This is in PyTorch's real libc10, which the library is linked to. */
struct device {
    int8_t type, index;
};
#ifdef _WIN32
#define REPORT_NAME "?reportMemoryUsageToProfiler@c10@@YAXPEAX_J_K2UDevice@1@@Z"
#else
#define REPORT_NAME "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#endif
void report_memory(void *address, int64_t size, size_t allocated, size_t reserved,
                   struct device device) __asm__(REPORT_NAME);

void report_tensor(void *address, int64_t size, size_t allocated, size_t reserved, int type) {
    report_memory(address, size, allocated, reserved, (struct device){type, 0});
}

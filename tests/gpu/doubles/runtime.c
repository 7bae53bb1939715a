/* A double of libcudart. Like the real one it loads the driver at its first call, and makes a context when it must. */
#include "double.h"

static void *library;
static CUresult (*look_up)(const char *name, void **found, int version, cuuint64_t flags, void *status);

static void *find(const char *name) {
    void *found;
    if (!library) {
        library = open_driver();
        look_up = find_symbol(library, CUDA_VERSION >= 12000 ? "cuGetProcAddress_v2" : "cuGetProcAddress");
        look_up("cuGetProcAddress", (void **)&look_up, CUDA_VERSION, 0, NULL);
    }
    look_up(name, &found, CUDA_VERSION, 0, NULL);
    return found;
}

#define DRIVER(function)                                                                                               \
    ({                                                                                                                 \
        static __typeof__(function) *known;                                                                            \
        known ? known : (known = find(#function));                                                                     \
    })

static void (*enter)(struct call *call);
static int (*leave)(struct call *call, int result);
static bool has_context;

cudaError_t cudaGetDeviceCount(int *count) {
    CUresult error = DRIVER(cuInit)(0);
    enter = find_symbol(library, "double_enter");
    leave = find_symbol(library, "double_leave");
    return (cudaError_t)(error ? error : DRIVER(cuDeviceGetCount)(count));
}

cudaError_t cudaSetDevice(int device) {
    CUcontext context;
    int count, error = cudaGetDeviceCount(&count);
    has_context = true;
    return error ? error : (int)DRIVER(cuDevicePrimaryCtxRetain)(&context, device);
}

/* The first call makes the context, so a tool that attaches then sees that call come out without having gone in. */
static void double_enter_runtime(struct call *call) {
    int count;
    if (!enter) cudaGetDeviceCount(&count);
    enter(call);
    if (!has_context) cudaSetDevice(0);
}
#define double_enter double_enter_runtime

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t stream) {
    TRACE(RUNTIME, cudaLaunchKernel_v7000, kernel, grid, block, arguments, shared, stream);
    return leave(&call, DRIVER(cuLaunchKernel)((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
    TRACE(RUNTIME, cudaGraphLaunch_v10000, graph, stream);
    return leave(&call, DRIVER(cuGraphLaunch)(graph, stream));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
    TRACE(RUNTIME, cudaMemcpyAsync_v3020, to, from, bytes, kind, stream);
    return leave(&call, kind == cudaMemcpyHostToDevice
                            ? DRIVER(cuMemcpyHtoDAsync)((CUdeviceptr)to, from, bytes, stream)
                            : DRIVER(cuMemcpyDtoHAsync)(to, (CUdeviceptr)from, bytes, stream));
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    TRACE(RUNTIME, cudaMemsetAsync_v3020, to, value, bytes, stream);
    return leave(&call, DRIVER(cuMemsetD8Async)((CUdeviceptr)to, value, bytes, stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    TRACE(RUNTIME, cudaStreamSynchronize_v3020, stream);
    return leave(&call, DRIVER(cuStreamSynchronize)(stream));
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
    TRACE(RUNTIME, cudaMalloc_v3020, address, bytes);
    return leave(&call, DRIVER(cuMemAlloc)((CUdeviceptr *)address, bytes));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *volume, struct cudaExtent extent) {
    TRACE(RUNTIME, cudaMalloc3D_v3020, volume, extent);
    volume->pitch = PITCH(extent.width);
    size_t bytes = volume->pitch * extent.height * extent.depth;
    return leave(&call, DRIVER(cuMemAddressReserve)((CUdeviceptr *)&volume->ptr, bytes, 0, 0, 0));
}

cudaError_t cudaFree(void *address) {
    TRACE(RUNTIME, cudaFree_v3020, address);
    return leave(&call, DRIVER(cuMemFree)((CUdeviceptr)address));
}

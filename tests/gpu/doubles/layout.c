/* This compiles only if native/gpu/abi.h agrees with NVIDIA's headers. records.inc lists their record types. */
#include <cupti.h>

#include "gpu/abi.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours " is not " #theirs);
#define FIELD(ours, field, Theirs, their_field)                                                                        \
    SAME(offsetof(struct ours, field), offsetof(Theirs, their_field))                                                  \
    SAME(sizeof(((struct ours *)0)->field), sizeof(((Theirs *)0)->their_field))

#define TIMED(Record, part)                                                                                            \
    FIELD(activity, kind, Record, kind)                                                                                \
    FIELD(activity, start, Record, start)                                                                              \
    FIELD(activity, end, Record, end)                                                                                  \
    FIELD(activity, part.device, Record, deviceId)                                                                     \
    FIELD(activity, part.correlation, Record, correlationId)                                                           \
    _Static_assert(sizeof(Record) <= LARGEST_RECORD, #Record " is too large");
#define KERNEL_RECORD(Record) TIMED(Record, kernel) FIELD(activity, kernel.name, Record, name)
#define MEMSET_RECORD(Record) TIMED(Record, copy)
#define PEER_RECORD(Record) TIMED(Record, peer_copy)
#define COPY_RECORD(Record)                                                                                            \
    TIMED(Record, copy)                                                                                                \
    FIELD(activity, bytes, Record, bytes)                                                                              \
    FIELD(activity, copy_kind, Record, copyKind)                                                                       \
    FIELD(activity, source_kind, Record, srcKind)                                                                      \
    FIELD(activity, target_kind, Record, dstKind)
#include "records.inc"

FIELD(callback_data, site, CUpti_CallbackData, callbackSite)
FIELD(callback_data, parameters, CUpti_CallbackData, functionParams)
FIELD(callback_data, result, CUpti_CallbackData, functionReturnValue)
FIELD(callback_data, context, CUpti_CallbackData, context)
FIELD(callback_data, correlation, CUpti_CallbackData, correlationId)

#define ALLOCATES(name, its_address, its_size)                                                                         \
    FIELD(allocate_parameters, address, name##_params, its_address)                                                    \
    FIELD(allocate_parameters, size, name##_params, its_size)
ALLOCATES(cuMemAlloc_v2, dptr, bytesize)
ALLOCATES(cuMemAllocManaged, dptr, bytesize)
ALLOCATES(cuMemAllocAsync, dptr, bytesize)
ALLOCATES(cuMemAllocFromPoolAsync, dptr, bytesize)
ALLOCATES(cudaMalloc_v3020, devPtr, size)
ALLOCATES(cudaMallocManaged_v6000, devPtr, size)
ALLOCATES(cudaMallocAsync_v11020, devPtr, size)
ALLOCATES(cudaMallocFromPoolAsync_v11020, ptr, size)

FIELD(pitched_parameters, address, cuMemAllocPitch_v2_params, dptr)
FIELD(pitched_parameters, pitch, cuMemAllocPitch_v2_params, pPitch)
FIELD(pitched_parameters, height, cuMemAllocPitch_v2_params, Height)
FIELD(pitched_parameters, address, cudaMallocPitch_v3020_params, devPtr)
FIELD(pitched_parameters, pitch, cudaMallocPitch_v3020_params, pitch)
FIELD(pitched_parameters, height, cudaMallocPitch_v3020_params, height)

FIELD(volume_parameters, pointer, cudaMalloc3D_v3020_params, pitchedDevPtr)
FIELD(volume_parameters, height, cudaMalloc3D_v3020_params, extent.height)
FIELD(volume_parameters, depth, cudaMalloc3D_v3020_params, extent.depth)
FIELD(pitched_pointer, address, struct cudaPitchedPtr, ptr)
FIELD(pitched_pointer, pitch, struct cudaPitchedPtr, pitch)

FIELD(create_parameters, handle, cuMemCreate_params, handle)
FIELD(create_parameters, properties, cuMemCreate_params, prop)
FIELD(memory_properties, location, CUmemAllocationProp, location.type)
FIELD(release_parameters, handle, cuMemRelease_params, handle)

FIELD(range_parameters, handle, cuMemMap_params, handle)
FIELD(range_parameters, address, cuMemMap_params, ptr)
FIELD(range_parameters, size, cuMemMap_params, size)
FIELD(range_parameters, address, cuMemUnmap_params, ptr)
FIELD(range_parameters, size, cuMemUnmap_params, size)
FIELD(range_parameters, address, cuMemFree_v2_params, dptr)
FIELD(range_parameters, address, cuMemFreeAsync_params, dptr)
FIELD(range_parameters, address, cudaFree_v3020_params, devPtr)
FIELD(range_parameters, address, cudaFreeAsync_v11020_params, devPtr)

SAME(DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API)
SAME(DOMAIN_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API)
SAME(SITE_ENTER, CUPTI_API_ENTER)
SAME(SITE_EXIT, CUPTI_API_EXIT)
SAME(FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)
SAME(MEMORY_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)
SAME(LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE)
SAME(ATTRIBUTE_COMPUTE_MODE, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
SAME(COMPUTE_MODE_SHARED, CU_COMPUTEMODE_DEFAULT)
SAME(ERROR_NO_MORE_RECORDS, CUPTI_ERROR_MAX_LIMIT_REACHED)
SAME(ERROR_UNKNOWN, CUPTI_ERROR_UNKNOWN)
SAME(ERROR_UNKNOWN, CUDA_ERROR_UNKNOWN)
SAME(ACTIVITY_COPY, CUPTI_ACTIVITY_KIND_MEMCPY)
SAME(ACTIVITY_MEMSET, CUPTI_ACTIVITY_KIND_MEMSET)
SAME(ACTIVITY_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
SAME(ACTIVITY_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2)
SAME(COPY_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD)
SAME(COPY_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH)
SAME(COPY_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA)
SAME(COPY_ARRAY_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH)

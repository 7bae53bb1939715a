/* The part of CUPTI's binary interface that is used, so that building needs no CUDA. Each structure is the start of
 * NVIDIA's, which has not moved from CUDA 11 to 13. tests/gpu/doubles/layout.c checks all this against its headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define OLDEST_CUPTI 12 /* CUDA 11.0 */
#define CUPTI_OF_12_6 24
#define CUPTI_OF_12_9 27
#define NEWEST_CUDA 13
#define OLDEST_CUDA 11

enum { DOMAIN_DRIVER = 1, DOMAIN_RUNTIME = 2 };
enum { SITE_ENTER, SITE_EXIT };
enum { FLUSH_FORCED = 1 };
enum { ERROR_NO_MORE_RECORDS = 12, ERROR_UNKNOWN = 999 };
enum { ATTRIBUTE_COMPUTE_MODE = 20, COMPUTE_MODE_SHARED = 0 };
enum { LOCATION_DEVICE = 1 };

/* Kind 3 is also for kernels, but makes them run one at a time. */
enum activity_kind { ACTIVITY_COPY = 1, ACTIVITY_MEMSET = 2, ACTIVITY_KERNEL = 10, ACTIVITY_PEER_COPY = 22 };

enum copy_kind { COPY_TO_DEVICE = 1, COPY_TO_HOST, COPY_TO_ARRAY, COPY_ARRAY_TO_HOST };

enum { MEMORY_PAGEABLE = 1 }; /* as a copy's source or target */

struct callback_data {
    uint32_t site;
    const char *function_name;
    const void *parameters;
    const int *result;
    const char *symbol_name;
    void *context;
    uint32_t context_id;
    uint64_t *correlation_data;
    uint32_t correlation;
};

struct activity {
    uint32_t kind;
    uint8_t copy_kind, source_kind, target_kind;
    uint64_t bytes; /* of copies */
    uint64_t start, end;
    union {
        struct { /* and memsets */
            uint32_t device, context, stream, correlation;
        } copy;
        struct {
            uint32_t device, unused[6], correlation;
        } peer_copy;
        struct {
            uint64_t completed;
            uint32_t device, unused[12], correlation;
            int64_t grid;
            const char *name;
        } kernel;
    };
};

#define LIES_AT(type, member, offset) _Static_assert(offsetof(struct type, member) == offset, "as in NVIDIA's headers")
LIES_AT(callback_data, correlation, 64);
LIES_AT(activity, start, 16);
LIES_AT(activity, copy.correlation, 44);
LIES_AT(activity, peer_copy.correlation, 60);
LIES_AT(activity, kernel.correlation, 92);
LIES_AT(activity, kernel.name, 104);

/* No record of the kinds above is larger. */
#define LARGEST_RECORD 256

/* The parameters of the calls that allocate, in the runtime and the driver alike. */
struct allocate_parameters {
    const uint64_t *address;
    size_t size;
};

struct pitched_parameters {
    const uint64_t *address;
    const size_t *pitch;
    size_t width, height;
};

struct volume_parameters {
    const struct pitched_pointer {
        uint64_t address;
        size_t pitch;
    } * pointer;
    size_t width, height, depth;
};

/* Of making memory that can then be mapped. */
struct create_parameters {
    const uint64_t *handle;
    size_t size;
    const struct memory_properties { uint32_t unused[2], location; } * properties;
};

struct release_parameters {
    uint64_t handle;
};

/* Of mapping. Those of unmapping end at the size, and those of freeing at the address. */
struct range_parameters {
    uint64_t address;
    size_t size, offset;
    uint64_t handle;
};

typedef void call_observer(void *user_data, uint32_t domain, uint32_t id, const void *data);
typedef void buffer_giver(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void buffer_taker(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled);

/* A double of libnvidia-ml, with two devices that another program keeps busy. It has no function that changes a
 * setting.
 *
 * The file DOUBLE_PID_FILE holds the profiled program's id, as the driver knows it. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#define NVML_LIB_EXPORT
#include <nvml.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GB (1ULL << 30)
#define OTHER_PID 4000000000U
#define PARTITION 16

static long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

static unsigned number(nvmlDevice_t device) { return (uintptr_t)device - 1; }

static int is_partitioned(nvmlDevice_t device) { return setting("DOUBLE_MIG_DEVICE", -1) == number(device); }

static unsigned own_pid(void) {
    unsigned pid = OTHER_PID + 1;
    FILE *file = getenv("DOUBLE_PID_FILE") ? fopen(getenv("DOUBLE_PID_FILE"), "r") : NULL;
    if (file && fscanf(file, "%u", &pid)) fclose(file);
    return pid;
}

static void count_call(const char *name) {
    FILE *log = getenv("DOUBLE_NVML_LOG") ? fopen(getenv("DOUBLE_NVML_LOG"), "a") : NULL;
    if (log && fprintf(log, "%s\n", name)) fclose(log);
}

nvmlReturn_t nvmlInitWithFlags(unsigned flags) {
    count_call("init");
    return setting("DOUBLE_NVML_ERROR", NVML_SUCCESS);
}

nvmlReturn_t nvmlShutdown(void) { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    *count = setting("DOUBLE_DEVICES", 2);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
    *device = (nvmlDevice_t)(uintptr_t)(index + 1);
    return setting("DOUBLE_FORBIDDEN_DEVICE", -1) == index ? NVML_ERROR_NO_PERMISSION : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length) {
    snprintf(name, length, "Double %c", 'A' + number(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length) {
    unsigned pair = 0xa0a0 + 0x101 * number(device);
    snprintf(uuid, length, "%s-%x%x-%x-%x-%x-%x%x%x", number(device) == PARTITION ? "MIG" : "GPU", pair, pair, pair,
             pair, pair, pair, pair, pair);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
    *current = *pending = NVML_DEVICE_MIG_ENABLE;
    return is_partitioned(device) ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count) {
    *count = 7;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *partition) {
    *partition = (nvmlDevice_t)(PARTITION + 1);
    return index ? NVML_ERROR_NOT_FOUND : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates) {
    count_call("reading");
    *rates = (nvmlUtilization_t){.gpu = 90 - 50 * number(device), .memory = 7};
    return is_partitioned(device) ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    *memory = (nvmlMemory_t){.total = 80 * GB, .used = 31 * GB, .free = 49 * GB};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    if (setting("DOUBLE_OLD_DRIVER", 0)) return NVML_ERROR_FUNCTION_NOT_FOUND;
    if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    *memory = (nvmlMemory_v2_t){.total = 80 * GB, .reserved = GB, .used = 30 * GB, .free = 49 * GB};
    return NVML_SUCCESS;
}

static nvmlReturn_t answer(void *out, unsigned *count, const void *two, size_t size) {
    unsigned room = *count;
    *count = 2;
    if (!out || room < 2) return NVML_ERROR_INSUFFICIENT_SIZE;
    memcpy(out, two, size);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *out) {
    nvmlProcessInfo_t all[] = {{.pid = OTHER_PID, .usedGpuMemory = 28 * GB},
                               {.pid = own_pid(), .usedGpuMemory = 2 * GB}};
    if (setting("DOUBLE_WDDM", 0)) all[0].usedGpuMemory = all[1].usedGpuMemory = NVML_VALUE_NOT_AVAILABLE;
    return is_partitioned(device) ? NVML_ERROR_NO_PERMISSION : answer(out, count, all, sizeof all);
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *out, unsigned *count,
                                             unsigned long long since) {
    nvmlProcessUtilizationSample_t all[] = {{.pid = OTHER_PID, .timeStamp = since + 1, .smUtil = 15},
                                            {.pid = own_pid(), .timeStamp = since + 1, .smUtil = 25}};
    bool is_refused = is_partitioned(device) || setting("DOUBLE_NO_LOAD_BY_PROCESS", 0);
    return is_refused ? NVML_ERROR_NOT_SUPPORTED : answer(out, count, all, sizeof all);
}

#include "gpu/driver.h"

#include <string.h>

#include "core/libraries.h"
#include "journal/journal.h"

/* Each returns 0 or the driver's error. */
static struct {
    int (*get_version)(int *version);
    int (*count_devices)(int *count);
    int (*get_uuid)(uint8_t *uuid, int device);
    int (*get_current_device)(int *device);
    int (*get_primary_state)(int device, unsigned *flags, int *is_active);
} driver;

static bool find_driver(void) {
    static const struct symbol symbols[] = {
        {&driver.get_version, "cuDriverGetVersion"},
        {&driver.count_devices, "cuDeviceGetCount"},
        {&driver.get_uuid, "cuDeviceGetUuid"}, /* of a MIG partition, this version names the whole device */
        {&driver.get_current_device, "cuCtxGetDevice"},
        {&driver.get_primary_state, "cuDevicePrimaryCtxGetState"},
        {NULL, NULL},
    };
    static bool is_found;
    void *library = LOAD(is_found) ? NULL : os_library_if_loaded(OS_CUDA_DRIVER);
    if (library && !libraries_bind(library, symbols)) STORE(is_found, true);
    return LOAD(is_found);
}

int driver_major_version(void) {
    int version;
    return find_driver() && driver.get_version(&version) == 0 ? version / 1000 : 0;
}

void driver_note_device(int device) {
    uint8_t uuid[sizeof *journal->gpu.uuids];
    if (device == UNKNOWN_DEVICE || !find_driver() || driver.get_uuid(uuid, device) != 0 || !session_enter()) return;
    struct gpu_header *gpu = &journal->gpu;
    uint32_t index = 0;
    while (index < gpu->device_count && memcmp(gpu->uuids[index], uuid, sizeof uuid) != 0) index++;
    if (index == gpu->device_count && index < MOST_GPUS) {
        memcpy(gpu->uuids[index], uuid, sizeof uuid);
        STORE(gpu->device_count, index + 1);
    }
    session_leave();
}

int driver_current_device(void) {
    int device;
    return find_driver() && driver.get_current_device(&device) == 0 ? device : UNKNOWN_DEVICE;
}

int driver_note_active_devices(void) {
    int count, active = 0;
    if (!find_driver() || driver.count_devices(&count) != 0) return -1;
    for (int device = 0; device < count; device++) {
        unsigned flags;
        int is_active;
        if (driver.get_primary_state(device, &flags, &is_active) != 0 || !is_active) continue;
        driver_note_device(device);
        active++;
    }
    return active;
}

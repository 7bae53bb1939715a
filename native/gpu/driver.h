/* The CUDA driver that the program has loaded. None of this loads it, starts it or makes a context. */
#pragma once

#include "base/base.h"

/* Such as 12, or 0 if the program has no driver. */
int driver_major_version(void);

#define UNKNOWN_DEVICE (-1)

/* That of the calling thread's context. */
int driver_current_device(void);

/* List it in the journal by UUID, which names it whatever CUDA_VISIBLE_DEVICES did to its number. */
void driver_note_device(int device);

/* Those with a primary context. Returns how many, or -1 if the program has not started the driver. */
int driver_note_active_devices(void);

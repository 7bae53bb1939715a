/* Live device memory by stack, counted in full. Unless it says otherwise, each call takes the session's lock itself.
 *
 * PyTorch takes large segments from CUDA and hands tensors out of them, so what counts is the tensors. A segment is
 * known by the tensor that its thread reports in it next; until that thread goes on, an allocation is unsettled. */
#pragma once

#include "base/base.h"

/* These two need the lock. */
void memory_open(void);
void memory_close(void);

void memory_allocated(uint64_t address, size_t size);

/* A map counts only if this process created its memory, on a device, and has not mapped it elsewhere. Others are of
 * the host's memory, or of another process's, as NCCL makes them. */
void memory_created(uint64_t handle);
void memory_mapped(uint64_t address, size_t size, uint64_t handle);
void memory_released(uint64_t handle);

/* The allocations that follow each other from `address`, for at least `size` bytes. */
void memory_freed(uint64_t address, size_t size);

struct tensor_event {
    uint64_t address;
    int64_t size;                /* negative if it was freed */
    int64_t allocated, reserved; /* on its device, afterwards */
    uint8_t device;
};

void memory_expect_tensors(void);
void memory_tensor_changed(struct tensor_event event);

void memory_settle_own(void);
void memory_settle_overdue(void);
void memory_settle_all(void);

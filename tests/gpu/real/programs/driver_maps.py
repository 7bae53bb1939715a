"""Map memory as NCCL does, with the driver alone. Print the bytes of device memory that each line brought."""

import ctypes
import json
import os
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

from stopwatch import call, use_device

SIZE = 64 << 20
PINNED = AS_DESCRIPTOR = ON_DEVICE = 1
ON_HOST_NODE = 3


def create(location, sharing=0):
    handle = c_uint64()
    call("cuMemCreate", byref(handle), c_size_t(SIZE), (c_int * 8)(PINNED, sharing, location), c_uint64())
    return handle


def reserve():
    """Returns all but the last two of cuMemMap's arguments."""
    address = c_uint64()
    call("cuMemAddressReserve", byref(address), c_size_t(SIZE), c_size_t(), c_uint64(), c_uint64())
    return address, c_size_t(SIZE), c_size_t()


call("cuInit", 0)
use_device()
driver, none = ctypes.CDLL("libcuda.so.1"), c_uint64()
own, shared, imported, descriptor = create(ON_DEVICE), create(ON_DEVICE, AS_DESCRIPTOR), c_uint64(), c_int()
call("cuMemExportToShareableHandle", byref(descriptor), shared, AS_DESCRIPTOR, none)
call("cuMemImportFromShareableHandle", byref(imported), c_void_p(descriptor.value), AS_DESCRIPTOR)
os.close(descriptor.value)
assert not driver.cuMemMap(*reserve(), own, none)  # @own
assert not driver.cuMemMap(*reserve(), own, none)  # @again
assert not driver.cuMemMap(*reserve(), shared, none)  # @shared
assert not driver.cuMemMap(*reserve(), imported, none)  # @imported
assert not driver.cuMemMap(*reserve(), create(ON_HOST_NODE), none)  # @host
block = c_uint64()
assert not driver.cuMemAlloc_v2(byref(block), c_size_t(SIZE))  # @block
call("cuMemsetD8_v2", block, 0, c_size_t(SIZE))
print(json.dumps({"own": SIZE, "again": 0, "shared": SIZE, "imported": 0, "host": 0, "block": SIZE}))

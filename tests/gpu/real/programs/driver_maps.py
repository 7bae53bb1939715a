"""Map memory as NCCL does, with the driver alone. Print the bytes of device memory that each line brought."""

import ctypes
import json
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

from stopwatch import call, use_device

SIZE = 64 << 20
PINNED = AS_DESCRIPTOR = ON_DEVICE = 1
ON_HOST_NODE = 3

driver, none = ctypes.CDLL("libcuda.so.1"), c_uint64()


def create(location, sharing=0):
    """None if the driver refuses, as it may for the host's memory or for sharing in a virtual machine."""
    handle, properties = c_uint64(), (c_int * 8)(PINNED, sharing, location)
    return None if driver.cuMemCreate(byref(handle), c_size_t(SIZE), properties, none) else handle


def import_another():
    shared, imported, descriptor = create(ON_DEVICE, AS_DESCRIPTOR), c_uint64(), c_int()
    if not shared or driver.cuMemExportToShareableHandle(byref(descriptor), shared, AS_DESCRIPTOR, none):
        return None
    error = driver.cuMemImportFromShareableHandle(byref(imported), c_void_p(descriptor.value), AS_DESCRIPTOR)
    return None if error else imported


def reserve():
    """Returns all but the last two of cuMemMap's arguments."""
    address = c_uint64()
    call("cuMemAddressReserve", byref(address), c_size_t(SIZE), c_size_t(), c_uint64(), c_uint64())
    return address, c_size_t(SIZE), c_size_t()


call("cuInit", 0)
use_device()
own, truth = create(ON_DEVICE), {"own": SIZE, "again": 0, "block": SIZE}
assert not driver.cuMemMap(*reserve(), own, none)  # @own
assert not driver.cuMemMap(*reserve(), own, none)  # @again
if imported := import_another():
    assert not driver.cuMemMap(*reserve(), imported, none)  # @imported
    truth["imported"] = 0
if on_host := create(ON_HOST_NODE):
    assert not driver.cuMemMap(*reserve(), on_host, none)  # @host
    truth["host"] = 0
block = c_uint64()
assert not driver.cuMemAlloc_v2(byref(block), c_size_t(SIZE))  # @block
call("cuMemsetD8Async", block, 0, c_size_t(SIZE), None)
print(json.dumps(truth))

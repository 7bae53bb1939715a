"""A toy framework over the doubles. The tests install it in a site-packages folder, beside NVIDIA's wheels' layout."""

import ctypes
import glob
import os
import time
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p

HERE = os.path.dirname(__file__)
SEGMENT = 20 << 20
_TO_DEVICE, _TO_HOST = 1, 2
_CPU, _CUDA = 0, 1
_PINNED = c_void_p(1)
ON_DEVICE, ON_HOST = 1, 2
IS_WINDOWS = os.name == "nt"
if IS_WINDOWS:
    for _folder in glob.glob(os.path.join(glob.escape(HERE), "nvidia", "*", "bin")):
        os.add_dll_directory(_folder)
    os.add_dll_directory(os.path.join(HERE, os.pardir, "System32"))


def load(name):
    return ctypes.CDLL(os.path.join(HERE, f"{name}.dll" if IS_WINDOWS else f"lib{name}.so"))


native = load("framework")
# On Linux, a library's handle also finds the functions of those that it is linked to.
runtime = ctypes.CDLL("cudart64_12.dll") if IS_WINDOWS else native
_kernels = {}


class _Kernel(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("duration_ns", c_uint64))


def kernel(name, seconds):
    if (name, seconds) not in _kernels:
        _kernels[name, seconds] = ctypes.pointer(_Kernel(name.encode(), round(seconds * 1e9)))
    return _kernels[name, seconds]


def driver():
    return ctypes.CDLL("nvcuda.dll" if IS_WINDOWS else "libcuda.so.1", winmode=0)


def has_cupti():
    if IS_WINDOWS:
        return bool(ctypes.windll.kernel32.GetModuleHandleW("cupti64_2025.2.1.dll"))
    with open("/proc/self/maps") as maps:
        return "libcupti" in maps.read()


def count_flushes():
    return (ctypes.CDLL("cupti64_2025.2.1.dll") if IS_WINDOWS else load("profiler")).double_count_flushes()


def is_available():
    return runtime.cudaGetDeviceCount(byref(ctypes.c_int())) == 0


def set_device(number=0):
    runtime.cudaSetDevice(number)


def launch(name, seconds, count=1, stream=0):
    native.launch(kernel(name, seconds), count, c_void_p(stream))


def launch_through_driver(name, seconds):
    driver().cuLaunchKernel(kernel(name, seconds), 1, 1, 1, 1, 1, 1, 0, None, None, None)


def launch_graph(**kernels):
    nodes = [kernel(*each).contents for each in kernels.items()]
    runtime.cudaGraphLaunch((_Kernel * (len(nodes) + 1))(*nodes), None)


def backward(name, seconds, count=1, hook=None):
    native.backward(kernel(name, seconds), count, hook and ctypes.CFUNCTYPE(None)(hook))


def library_hook():
    launch("compiled_backward", 0.004)


def synchronize():
    runtime.cudaStreamSynchronize(None)


def upload(size, *, pinned=False):
    runtime.cudaMemcpyAsync(None, _PINNED if pinned else None, c_size_t(size), _TO_DEVICE, None)


def download(size, *, pinned=False):
    runtime.cudaMemcpyAsync(_PINNED if pinned else None, None, c_size_t(size), _TO_HOST, None)


def to_device(size):
    upload(size)
    synchronize()


def cpu(size):
    download(size)
    synchronize()


def item():
    cpu(4)


def memset(size):
    runtime.cudaMemsetAsync(None, 0, c_size_t(size), None)


def malloc(size):
    address = c_void_p()
    return None if runtime.cudaMalloc(byref(address), c_size_t(size)) else address


def free(address):
    runtime.cudaFree(address)


def create_page(location=ON_DEVICE):
    handle, properties = c_uint64(), (ctypes.c_int * 8)(1, 0, location)
    driver().cuMemCreate(byref(handle), c_size_t(SEGMENT), properties, None)
    return handle


def import_page():
    handle = c_uint64()
    driver().cuMemImportFromShareableHandle(byref(handle), None, 1)
    return handle


def map_handles(*handles):
    start = c_uint64()
    driver().cuMemAddressReserve(byref(start), c_size_t(len(handles) * SEGMENT), None, None, None)
    for page, handle in enumerate(handles):
        driver().cuMemMap(c_uint64(start.value + page * SEGMENT), c_size_t(SEGMENT), None, handle, None)
    return start.value


def map_pages(count):
    return map_handles(*(create_page() for _ in range(count)))


def unmap(address, pages):
    driver().cuMemUnmap(c_uint64(address), c_size_t(pages * SEGMENT))


class Tensor:
    """Its allocator caches as PyTorch's does: a segment is whole pages of 20 MB, and is kept for the next tensor."""

    cache, allocated, reserved = {}, 0, 0

    def __init__(self, size, *, expandable=False):
        self.size, self.pages = size, -(-size // SEGMENT)
        if self.cache.get(self.pages):
            self.address = self.cache[self.pages].pop()
        else:
            self.address = map_pages(self.pages) if expandable else malloc(self.pages * SEGMENT).value
            Tensor.reserved += self.pages * SEGMENT
        self._report(size)

    def __del__(self):
        self.cache.setdefault(self.pages, []).append(self.address)
        self._report(-self.size)

    def _report(self, change):
        type(self).allocated += change
        totals = c_size_t(self.allocated), c_size_t(self.reserved)
        native.report_tensor(c_void_p(self.address), c_int64(change), *totals, _CUDA)


def empty_cache():
    while Tensor.cache:
        pages, addresses = Tensor.cache.popitem()
        for address in addresses:
            free(c_void_p(address))
            Tensor.reserved -= pages * SEGMENT


def report_host_tensor(size):
    native.report_tensor(c_void_p(4096), c_int64(size), c_size_t(0), c_size_t(size), _CPU)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

"""Time blocks with CUDA's events, straight from the driver, since JAX has none of its own."""

import contextlib
import ctypes
import json

_driver = ctypes.CDLL("libcuda.so.1")
_events = {}


def call(name, *arguments):
    if error := _driver[name](*arguments):
        raise RuntimeError(f"{name} returned {error}")


def use_device():
    context = ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)


def _record():
    """On the default stream, which is the one that PyTorch and CuPy use."""
    event = ctypes.c_void_p()
    use_device()
    call("cuEventCreate", ctypes.byref(event), 0)
    call("cuEventRecord", event, None)
    return event


@contextlib.contextmanager
def timed(label):
    start = _record()
    yield
    _events[label] = start, _record()


def print_seconds():
    seconds, milliseconds = {}, ctypes.c_float()
    for label, (start, end) in _events.items():
        call("cuEventSynchronize", end)
        call("cuEventElapsedTime", ctypes.byref(milliseconds), start, end)
        seconds[label] = milliseconds.value / 1000
    print(json.dumps(seconds))

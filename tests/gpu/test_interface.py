"""What the recorder assumes of CUDA and PyTorch, against their own headers and libraries."""

import ctypes
import importlib.util
import random
import re
import subprocess
from pathlib import Path

import pytest

from gpu.machine import Cuda
from gpu.wheels import VERSIONS
from support.running import REPOSITORY

NATIVE = REPOSITORY / "native"
SYSTEMS = [pytest.param(False, id="linux"), pytest.param(True, id="windows", marks=pytest.mark.long)]


@pytest.mark.parametrize("for_windows", SYSTEMS)
@pytest.mark.parametrize("major", VERSIONS)
def test_layouts_and_constants(tmp_path, major, for_windows):
    cuda = Cuda(major, for_windows=for_windows)
    assert all(cuda.records.values())
    uses = (f"{kind}({name})\n" for kind, names in cuda.records.items() for name in names)
    (tmp_path / "records.inc").write_text("".join(uses))
    cuda.compile("layout.c", "-c", "-o", tmp_path / "layout.o", f"-I{tmp_path}", f"-I{NATIVE}")


PAGES = """
#include <stdlib.h>
void *pages_new(size_t size) { return calloc(1, size); }
void pages_free(void *pages, size_t size) { free(pages); }
"""


def load_alone(tmp_path, source):
    library = tmp_path / "part.so"
    command = ["cc", "-shared", "-fPIC", f"-I{NATIVE}", NATIVE / "gpu" / source, "-xc", "-", "-o", library]
    subprocess.run(command, input=PAGES, text=True, check=True)
    return ctypes.CDLL(str(library))


# Each call that CUPTI knows is listed here, less its version, or is to be ignored.
KINDS = {
    "LAUNCH": r"cuLaunch(Grid|GridAsync)?|(__)?cudaLaunch|(__)?cu(da)?Launch(Cooperative)?Kernel(ExC?|MultiDevice)?"
    r"|cu(da)?GraphLaunch",
    "MEMSET": r"cu(da)?Memset\w*",
    "ASYNC_COPY": r"cu(da)?Memcpy\w*Async",
    "BLOCKING_COPY": r"cu(da)?Memcpy\w*",
    "SYNCHRONIZE": r"cu(da)?(Ctx|Device|Event|Stream|Thread|ExecutionCtx)Synchronize",
    "ALLOCATE": r"(cuMemAlloc|cudaMalloc)(|Managed|Async|FromPoolAsync)",
    "ALLOCATE_PITCHED": r"(cuMemAlloc|cudaMalloc)Pitch",
    "ALLOCATE_VOLUME": r"cudaMalloc3D",
    "CREATE": r"cuMemCreate",
    "MAP": r"cuMemMap",
    "RELEASE": r"cuMemRelease",
    "FREE": r"(cuMem|cuda)Free",
    "ASYNC_FREE": r"(cuMem|cuda)FreeAsync",
    "UNMAP": r"cuMemUnmap",
    "RESET": r"cudaDeviceReset|cuCtxDestroy|cuDevicePrimaryCtxReset",
}
WITH_32_BIT_ADDRESSES = ("cuMemAlloc", "cuMemAllocPitch", "cuMemFree")


def test_each_of_cudas_calls_is_told_by_its_name(tmp_path):
    kinds = re.findall(r"^    CALL_(\w+)", (NATIVE / "gpu/kinds.h").read_text(), re.MULTILINE)
    kind_of_call = load_alone(tmp_path, "kinds.c").kind_of_call
    names = {name for major in VERSIONS for _, name in Cuda(major).calls}

    def expected(name):
        bare = "" if name in WITH_32_BIT_ADDRESSES else re.sub(r"(_v\d+|_pt[sd][sz])+$", "", name)
        return next((kind for kind, pattern in KINDS.items() if re.fullmatch(pattern, bare)), "IGNORED")

    found = {name: kinds[kind_of_call(name.encode())] for name in names}
    assert found == {name: expected(name) for name in names}
    assert set(found.values()) == set(kinds)


@pytest.mark.parametrize("major", [11, 12])  # 13 gives no names without a driver
def test_the_real_cupti_spells_calls_as_its_headers_do(heatline, major):
    cuda = Cuda(major)
    script = heatline.write(f"""
        import ctypes
        cupti, name = ctypes.CDLL({str(cuda.library("cupti"))!r}), ctypes.c_char_p()
        for domain, number in ((domain, number) for domain in (1, 2) for number in range(1, 2048)):
            if cupti.cuptiGetCallbackName(domain, number, ctypes.byref(name)) == 0:
                print(name.value.decode())
    """)
    assert set(heatline.run_plainly(script).stdout.split()) >= {name for _, name in cuda.calls}


@pytest.mark.parametrize("major", VERSIONS)
def test_the_real_runtime_looks_up_the_driver_through_the_recorder(on_gpu, major):
    on_gpu.environment |= {"DOUBLE_TELLS_LOOKUPS": "1", "DOUBLE_DRIVER_VERSION": "13050"}
    program = f"import ctypes; ctypes.CDLL({str(Cuda(major).library('cudart'))!r}).cudaFree(None)"
    done = on_gpu.call("run", "-q", "-o", on_gpu.output, "-c", program)
    assert {"cuDevicePrimaryCtxRetain libheatline.so", "cuMemAlloc libheatline.so"} <= set(done.stdout.splitlines())


@pytest.mark.long
def test_pytorchs_device_is_a_type_and_an_index_of_a_byte_each():
    source = """
        #include <c10/core/Device.h>
        static_assert(std::is_trivially_copyable_v<c10::Device> && sizeof(c10::Device) == 2);
        static_assert(offsetof(c10::Device, type_) == 0 && offsetof(c10::Device, index_) == 1);
        static_assert(int(c10::DeviceType::CUDA) == 1);
    """
    headers = Path(importlib.util.find_spec("torch").origin).with_name("include")
    command = ["c++", "-std=c++20", "-fsyntax-only", "-fno-access-control", f"-I{headers}", "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def test_busy_time_is_the_union_of_records_in_any_order(tmp_path):
    add = load_alone(tmp_path, "busy.c").busy_add
    add.argtypes, add.restype = [ctypes.c_uint32, ctypes.c_uint64, ctypes.c_uint64], ctypes.c_int64
    generator, tick, ring = random.Random(1), 1024, 1 << 24
    for lap in range(3):  # each starts just before the ring's end, where the last one left its bits
        covered = [set(), set()]
        for _ in range(300):
            device, start = generator.randrange(2), (10**8 + lap) * ring - 9000 + generator.randrange(20_000)
            ticks = range(start, start + generator.choice((0, 1, 63, 64, 65, 500)))
            assert add(device, ticks.start * tick, ticks.stop * tick) == tick * len(set(ticks) - covered[device])
            covered[device].update(ticks)
    assert add(0, 10**6 * tick, (10**6 + 5) * tick) == 5 * tick
    assert add(2, tick, (3 * ring + 1) * tick) == 3 * ring * tick

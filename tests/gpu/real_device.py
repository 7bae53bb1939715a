"""Check Heatline on a real NVIDIA GPU. Run it with the Python that has PyTorch, and if possible CuPy and JAX.

It builds the recorder and installs Heatline's few packages in a temporary folder, and changes nothing else. It exits 0
only if a device works, PyTorch can use it, and no check failed.
"""

import argparse
import contextlib
import ctypes
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from gpu.real import kit

LONGEST_S = 470


class OutOfTime(Exception):
    pass


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="run only these")
    parser.add_argument("--python", default=sys.executable, help="the frameworks' interpreter, if not this one")
    parser.add_argument("--kit", type=Path, default=kit.FOLDER, help="the kit's folder (default: build/gpu-kit)")
    parser.add_argument(
        "--pack", metavar="3.N", help="only fill the kit, for that Python on a machine with no network or compiler"
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave each check's profiles there")
    return parser.parse_args()


def describe_device():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise kit.Unready("there is no NVIDIA driver (libcuda.so.1 was not found)") from None
    name, version = ctypes.create_string_buffer(256), ctypes.c_int()
    if error := driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0):
        raise kit.Unready(f"the NVIDIA driver has no working device (CUDA error {error})")
    driver.cuDriverGetVersion(ctypes.byref(version))
    return f"{name.value.decode()}, with a driver for CUDA {version.value // 1000}.{version.value % 1000 // 10}"


def run_checks(checks, bench):
    """Returns how many passed, and how many failed."""
    passed = failed = 0
    for position, check in enumerate(checks):
        name, started = check.__name__, time.monotonic()
        try:
            if obstacle := next(filter(None, (bench.framework(each).obstacle for each in check.frameworks)), None):
                bench.skipped[name] = obstacle
                continue
            bench.name = name
            check(bench)
            print(f"ok      {name} ({time.monotonic() - started:.0f} s)", flush=True)
            passed += 1
        except OutOfTime:
            print(f"FAILED  {name} and those after it: the {LONGEST_S} s were used up")
            return passed, failed + len(checks) - position
        except Exception:
            print(f"FAILED  {name}\n{traceback.format_exc(limit=-2)}", flush=True)
            failed += 1
    return passed, failed


def print_figures(bench):
    print(f"\n{'GPU time of a line':<28}{'CUDA events':>12}{'Heatline':>12}{'Error':>9}")
    for name, truth_s, measured_s in bench.errors:
        print(f"{name:<28}{truth_s * 1e3:>9.1f} ms{measured_s * 1e3:>9.1f} ms{measured_s / truth_s - 1:>+9.1%}")
    print(f"\n{'One step of a loop':<28}{'Plain':>12}{'Heatline':>12}{'Slowdown':>9}")
    for name, plain_s, profiled_s in bench.slowdowns:
        print(f"{name:<28}{plain_s * 1e3:>9.2f} ms{profiled_s * 1e3:>9.2f} ms{profiled_s / plain_s:>9.3f}")


def check_device(options, scratch):
    started = time.monotonic()
    if not __debug__:
        raise kit.Unready("with -O or PYTHONOPTIMIZE, Python would leave the checks' assertions out")
    if not (python := shutil.which(options.python)):
        raise kit.Unready(f"there is no Python at {options.python}")
    print(describe_device())
    site = kit.install(options.kit, scratch)
    sys.path.insert(0, str(site))
    from gpu.real.bench import Bench
    from gpu.real.checks import CHECKS

    if unknown := set(options.checks) - CHECKS.keys():
        raise kit.Unready(f"there is no check {min(unknown)}; there are {', '.join(CHECKS)}")
    bench = Bench(scratch, site, os.path.abspath(python), options.keep)
    chosen = [CHECKS[name] for name in options.checks or CHECKS]
    if any("torch" in check.frameworks for check in chosen) and (obstacle := bench.framework("torch").obstacle):
        raise kit.Unready(obstacle)
    passed, failed = run_checks(chosen, bench)
    for name, obstacle in bench.skipped.items():
        print(f"skipped {name}: {obstacle}")
    print("With", ", ".join(filter(None, (each.title for each in bench.frameworks.values()))) or "the driver alone")
    print_figures(bench)
    is_good = passed and not failed
    counts = f"{passed} passed, {failed} failed, {len(bench.skipped)} skipped"
    print(f"\n{'OK' if is_good else 'FAILED'}: {counts}, in {time.monotonic() - started:.0f} s")
    return 0 if is_good else 1


def give_up(*_):
    raise OutOfTime


def main():
    options = parse_arguments()
    with contextlib.ExitStack() as stack:
        try:
            if sys.version_info < (3, 11):
                raise kit.Unready(
                    "Heatline needs Python 3.11 or later; run this in one, and name PyTorch's with --python"
                )
            if options.pack:
                kit.pack(options.kit, options.pack)
                print(f"Take this checkout, with {options.kit}, to the machine that has the GPU.")
                return 0
            signal.signal(signal.SIGALRM, give_up)
            signal.alarm(LONGEST_S)
            return check_device(options, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        except kit.Unready as error:
            print(f"FAILED: {error}")
        except OutOfTime:
            print(f"FAILED: the {LONGEST_S} s were used up before the first check")
        return 1


if __name__ == "__main__":
    sys.exit(main())

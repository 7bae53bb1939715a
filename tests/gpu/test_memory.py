"""Device memory by line. The toy framework reports its tensors through PyTorch's real libc10."""

import re

from support.running import MB


def figures(run, label):
    return tuple(run[label][f"gpu_{name}_bytes"] // MB for name in ("alloc", "peak", "reserved"))


def test_allocations(on_gpu):
    run = on_gpu.run("""
        import ctypes, toy
        def scratch():
            toy.free(toy.malloc(30 << 20))  # @scratch
        kept = toy.malloc(100 << 20)  # @first_call
        for _ in range(10):
            scratch()
        assert not toy.malloc(1 << 50)  # @refused
        pages = toy.map_pages(3)  # @mapped
        toy.unmap(pages, 3)
        address, pitch = ctypes.byref(ctypes.c_uint64()), ctypes.byref(ctypes.c_size_t())
        toy.driver().cuMemAllocPitch_v2(address, pitch, ctypes.c_size_t(1000), ctypes.c_size_t(2048), 4)  # @pitched
    """)
    sizes = {"first_call": (100, 100), "scratch": (300, 30), "mapped": (60, 60), "pitched": (2, 2)}
    found = {label: (run[label]["gpu_alloc_bytes"] // MB, run[label]["gpu_peak_bytes"] // MB) for label in sizes}
    assert found == sizes
    assert run.figure("refused", "gpu_alloc_bytes") == 0
    assert (run.report["totals"]["gpu_peak_bytes"], run.function("scratch")["gpu_peak_bytes"]) == (160 * MB, 30 * MB)
    assert run.report["totals"]["peak_bytes"] < 30 * MB  # the host's is another matter
    assert run["mapped"]["gpu_reserved_bytes"] is run.report["gpu"]["torch_reserved_peak_bytes"] is None


def test_only_maps_of_the_processs_own_device_memory_count(on_gpu):
    run = on_gpu.run("""
        import toy
        toy.set_device()
        own, gone = toy.create_page(), toy.create_page()
        address = toy.map_handles(own)  # @own
        toy.unmap(toy.map_handles(own), 1)  # @second_address
        toy.unmap(address, 1)
        toy.map_handles(own)  # @moved
        toy.map_handles(toy.create_page(toy.ON_HOST))  # @host
        toy.driver().cuMemRelease(gone)
        toy.map_handles(toy.import_page())  # @imported
        toy.native.allocate_volume(1000, 1024, 3)  # @volume
    """)
    sizes = {"own": 20, "second_address": 0, "moved": 20, "host": 0, "imported": 0, "volume": 3}
    assert {label: run.figure(label, "gpu_alloc_bytes") / MB for label in sizes} == sizes
    assert run.report["totals"]["gpu_peak_bytes"] == 23 * MB


def test_memory_lives_until_its_last_map_is_gone(on_gpu):
    run = on_gpu.run("""
        import toy
        toy.set_device()
        pages = toy.create_page(), toy.create_page()
        first, second, third = (toy.map_handles(*pages) for _ in range(3))
        toy.unmap(first, 2); toy.unmap(third, 2)
        toy.free(toy.malloc(100 << 20))
        toy.unmap(second, 2)
        toy.malloc(130 << 20)
    """)
    assert (run.report["totals"]["gpu_peak_bytes"], run.report["totals"]["gpu_alloc_bytes"]) == (140 * MB, 270 * MB)


def test_a_segment_that_takes_long_to_map_counts_once(on_gpu):
    on_gpu.environment["DOUBLE_SLOW_CALLS_MS"] = "400"
    run = on_gpu.run("""
        import toy
        toy.set_device()
        tensor = toy.Tensor(70 << 20, expandable=True)  # @tensor
    """)
    assert figures(run, "tensor") == (70, 70, 80)


TENSORS = """
import toy
toy.report_host_tensor(999 << 20)
first = toy.Tensor(30 << 20)  # @first
del first
second = toy.Tensor(35 << 20)  # @cached
other = toy.malloc(7 << 20)  # @other_library
third = toy.Tensor(50 << 20, expandable=True)  # @expandable
del second
toy.empty_cache()
fourth = toy.Tensor(10 << 20)  # @after_emptying
"""


def test_a_caching_allocator_does_not_hide_the_line(on_gpu):
    run = on_gpu.run(TENSORS)
    expected = {
        "first": (30, 30, 40),
        "cached": (35, 35, 0),
        "other_library": (7, 7, 0),
        "expandable": (50, 50, 60),
        "after_emptying": (10, 10, 20),
    }
    assert {label: figures(run, label) for label in expected} == expected
    gpu = run.report["gpu"]
    assert (gpu["torch_allocated_peak_bytes"], gpu["torch_reserved_peak_bytes"]) == (85 * MB, 100 * MB)
    assert run.report["totals"]["gpu_peak_bytes"] == 92 * MB
    assert "85 MB allocated, 100 MB reserved" in on_gpu.call("report", on_gpu.output).stdout


def test_the_report_says_when_memory_was_left_out(on_gpu):
    run = on_gpu.run(TENSORS + "toy.launch('gemm', 0.01)", "--gpu")
    assert (run.report["totals"]["gpu_s"], run.report["totals"]["gpu_peak_bytes"]) == (0.01, None)
    assert "GPU memory per line was not measured, because memory profiling was off" in run.warnings
    assert re.search("GPU memory +allocated: not measured", on_gpu.call("report", on_gpu.output).stdout)
    run = on_gpu.run(TENSORS, "--gpu", "--memory")
    assert run.report["totals"]["gpu_peak_bytes"] == 92 * MB and "GPU memory" not in run.warnings


def test_tensors_are_measured_without_cupti(on_gpu):
    on_gpu.environment["DOUBLE_cuptiSubscribe"] = "39"
    run = on_gpu.run(TENSORS)
    assert (figures(run, "cached"), run["cached"]["gpu_s"]) == ((35, 35, 0), None)
    assert "GPU memory only for PyTorch's tensors" in run.warnings

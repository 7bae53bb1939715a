"""Only the time in which a call waited for the device is synchronisation."""

from pytest import approx


def test_calls_that_are_slow_for_reasons_of_their_own(on_gpu):
    on_gpu.environment["DOUBLE_SLOW_CALLS_MS"] = "200"
    run = on_gpu.run("""
        import toy
        block = toy.malloc(1 << 30)
        toy.launch("ended_long_ago", 0.001); toy.synchronize()
        toy.free(block)  # @idle_free
        toy.upload(50 << 20)  # @idle_upload
        toy.launch("long", 1.5)
        toy.memset(100)  # @memset
        toy.upload(100)  # @staged
        toy.upload(50 << 20, pinned=True)  # @pinned_upload
        toy.download(50 << 20, pinned=True)  # @pinned_download
    """)
    labels = "idle_free", "idle_upload", "memset", "staged", "pinned_upload", "pinned_download"
    assert {label: run.figure(label, "gpu_sync_s") for label in labels} == approx(dict.fromkeys(labels, 0), abs=0.05)


def test_staging_many_uploads_for_an_idle_device(on_gpu):
    """Each starts 0.26 ms after its call, which would add up to 0.13 s."""
    on_gpu.environment["DOUBLE_SLOW_CALLS_MS"] = "1"
    run = on_gpu.run("""
        import toy
        toy.set_device()
        for _ in range(500):
            toy.upload(2 << 20)  # @upload
    """)
    assert run["upload"]["gpu_copies"] == 500 and run["upload"]["gpu_sync_s"] < 0.05


def test_calls_that_wait_first(on_gpu):
    """The free and the upload then go on for so long that the records are collected before they return."""
    on_gpu.environment["DOUBLE_SLOW_CALLS_MS"] = "700"
    run = on_gpu.run("""
        import toy
        block = toy.malloc(1 << 30)
        toy.launch("long", 0.4, stream=1); toy.launch("short", 0.01, stream=2)
        toy.free(block)  # @free
        toy.launch("long", 0.4)
        toy.upload(50 << 20)  # @upload
        toy.launch("long", 0.4)
        toy.download(100)  # @download
    """)
    labels = "free", "upload", "download"
    assert {label: run[label]["gpu_sync_s"] for label in labels} == approx(dict.fromkeys(labels, 0.4), abs=0.15)
    assert run.report["totals"]["gpu_syncs"] == 0


def test_a_free_waits_for_its_own_device_only_however_many_slow_calls_came_first(on_gpu):
    on_gpu.environment["DOUBLE_SLOW_CALLS_MS"] = "1"
    run = on_gpu.run("""
        import os, time, toy
        blocks = toy.malloc(1 << 30), toy.malloc(1 << 30)
        toy.launch("long", 1.0)
        for _ in range(100):
            toy.upload(100, pinned=True)
        start = time.perf_counter()
        toy.free(blocks[0])  # @busy
        print(time.perf_counter() - start)
        os.environ["DOUBLE_SLOW_CALLS_MS"] = "300"
        toy.set_device(1); toy.launch("elsewhere", 0.2); toy.set_device(0)
        toy.free(blocks[1])  # @idle
    """)
    assert (run["busy"]["gpu_sync_s"], run.figure("idle", "gpu_sync_s")) == (approx(run.truth, abs=0.1), 0)


def test_many_short_waits(on_gpu):
    run = on_gpu.run("""
        import time, toy
        waited = 0
        for _ in range(300):
            toy.launch("step", 0.002)
            start = time.perf_counter()
            toy.download(4)  # @download
            waited += time.perf_counter() - start
        print(waited)
    """)
    assert run["download"]["gpu_sync_s"] == approx(run.truth, rel=0.2)

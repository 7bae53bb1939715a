"""Each program in programs/ marks lines with `# @label`, and prints what CUDA or the framework measured for them."""

import json
import math
import statistics

from support.running import MB

TOLERANCE = 0.05
MOST_SLOWDOWN = 1.05
ROUNDS = 3
CHECKS = {}

_TRIAL = "tried CUPTI in a separate process"
_HARMLESS = _TRIAL, "as happens in containers"


def check(*frameworks):
    def register(function):
        function.frameworks = frameworks
        CHECKS[function.__name__] = function
        return function

    return register


def assert_equal(found, expected):
    assert found == expected, f"{found} is not {expected}"


def assert_close(found, expected, tolerance=TOLERANCE):
    assert math.isclose(found, expected, rel_tol=tolerance), f"{found} is not close to {expected}"


def assert_whole(run):
    about_gpus = (each for each in run.report["warnings"] if any(word in each for word in ("GPU", "CUPTI", "kernels")))
    assert_equal([each for each in about_gpus if not any(words in each for words in _HARMLESS)], [])
    assert run.report["totals"]["gpu_s"], "no GPU time was measured"


def compare_with_events(bench, run):
    """The line that only waits has none of the time."""
    rows = [
        (f"{bench.name}: {label}", seconds, run.figure(label, "gpu_s") or 0) for label, seconds in run.truth.items()
    ]
    bench.errors += rows
    assert_whole(run)
    assert rows, "the program timed nothing"
    assert_equal([row for row in rows if abs(row[2] / row[1] - 1) > TOLERANCE], [])
    assert_equal(run["wait"]["gpu_s"], 0)


def measure_slowdowns(bench, program):
    """The program times its own loops, once they are steady."""
    pairs = [(bench.run_plainly(program), bench.profile(program)) for _ in range(ROUNDS)]
    slowdowns = {}
    for label in pairs[0][0]:
        plain_s = statistics.median(plain[label] for plain, _ in pairs)
        profiled_s = statistics.median(run.truth[label] for _, run in pairs)
        bench.slowdowns.append((label, plain_s, profiled_s))
        slowdowns[label] = profiled_s / plain_s
    for _, run in pairs:
        assert_whole(run)
    return slowdowns


@check()
def first_use(bench):
    """The trial passes, and is not repeated."""
    bench.heatline.environment["XDG_CACHE_HOME"] += "-fresh"
    first, second = bench.profile("driver_maps.py"), bench.profile("driver_maps.py")
    assert_whole(first)
    assert_equal((_TRIAL in first.warnings, _TRIAL in second.warnings), (True, False))
    assert "Not followed" not in first.warnings, first.warnings


@check()
def maps(bench):
    run = bench.profile("driver_maps.py")
    assert_equal({label: run.figure(label, "gpu_alloc_bytes") for label in run.truth}, run.truth)
    for label in sorted({"imported", "host"} - run.truth.keys()):
        bench.skipped[f"maps ({label})"] = "the driver refuses to make such memory"


@check("torch")
def pytorch(bench):
    run = bench.profile("torch_lines.py")
    compare_with_events(bench, run)
    assert run["wait"]["gpu_sync_s"] > 0
    assert_equal(run["upload"]["gpu_to_device_bytes"], 10 * 256 * MB)
    assert_equal((run["elementwise"]["gpu_launches"], run.figure("capture", "gpu_launches")), (300, 0))


@check("cupy")
def cupy(bench):
    compare_with_events(bench, bench.profile("cupy_lines.py"))


@check("jax")
def jax(bench):
    compare_with_events(bench, bench.profile("jax_lines.py"))


@check("torch")
def memory(bench):
    for setting in ("expandable_segments:False", "expandable_segments:True"):
        run = bench.profile("torch_memory.py", setting)
        assert_whole(run)
        assert_equal((run["first"]["gpu_alloc_bytes"], run["cached"]["gpu_alloc_bytes"]), (4096 * MB, 256 * MB))
        assert_equal(run["cached"]["gpu_reserved_bytes"], 0)
        assert_equal({name: run.report["gpu"][f"torch_{name}_peak_bytes"] for name in run.truth}, run.truth)
        assert_equal(run.report["totals"]["gpu_peak_bytes"], run.truth["allocated"])


@check("torch")
def waits(bench):
    """Each line's truth is how long the device was still busy when it began."""
    run = bench.profile("torch_waits.py")
    found = {label: run.figure(label, "gpu_sync_s") for label in run.truth}
    slack_s = max(run.truth.values()) * TOLERANCE
    assert all(abs(found[label] - run.truth[label]) < slack_s for label in found), f"{found} is not {run.truth}"


@check("torch")
def threads(bench):
    """One thread's launch stays pending while another makes very many, and idle threads do not delay the end."""
    run = bench.profile("torch_threads.py")
    assert_whole(run)
    assert_equal((run["many"]["gpu_launches"], run["rare"]["gpu_launches"]), (run.truth["many"], run.truth["rare"]))


@check("torch")
def own_costs(bench):
    """CUPTI's memory and threads are not the program's."""
    traced, untraced = (bench.profile("torch_launches.py", options=options) for options in ((), ("--no-gpu",)))
    assert_whole(traced)
    for figure, slack in (("alloc_bytes", 32 * MB), ("peak_bytes", 16 * MB), ("inferred_s", 0.05)):
        found, plain = traced.report["totals"][figure], untraced.report["totals"][figure]
        assert found < plain * (1 + TOLERANCE) + slack, f"{figure} is {found}, and without CUPTI {plain}"


@check("torch", "heatline")
def blocks(bench):
    """Recording starts twice in a program that has a context and idle threads, and ends at once."""
    blocks = bench.run_plainly("torch_blocks.py")
    assert_equal([block["launches"] for block in blocks], [50, 50])
    assert all(block["ending_s"] < 1 for block in blocks), blocks
    assert_close(blocks[0]["gpu_s"], blocks[1]["gpu_s"])


def compare_own_profilers(bench, program):
    plain, run = bench.run_plainly(program), bench.profile(program)
    assert all(plain), "the profiler sees no kernel even without Heatline"
    assert_equal(list(map(len, run.truth)), list(map(len, plain)))
    assert_close(sum(map(sum, run.truth)), sum(map(sum, plain)))
    assert "started a profiler of its own" in run.warnings and run["before"]["gpu_s"] > 0, run.warnings


@check("torch")
def pytorch_profiler(bench):
    compare_own_profilers(bench, "torch_profiler.py")


@check("jax")
def jax_profiler(bench):
    compare_own_profilers(bench, "jax_profiler.py")


@check("torch")
def only_asking(bench):
    bench.heatline.write("import torch\nprint(int(torch.cuda.is_available()))", "asks.py")
    run = bench.profile("asks.py")
    assert_equal((run.truth, run.report["gpu"]), (1, None))


@check("torch")
def slowdown(bench):
    """Only the loop that keeps the device busy has a limit."""
    slowdowns = measure_slowdowns(bench, "torch_training.py")
    assert slowdowns["transformer"] <= MOST_SLOWDOWN, slowdowns


@check("torch")
def report_and_nvml(bench):
    """With data-loading processes, which are forked after the context was made."""
    run = bench.profile("torch_loader.py")
    assert_whole(run)
    assert_equal(run.truth["loss"], bench.run_plainly("torch_loader.py")["loss"])
    assert_equal(run["upload"]["gpu_to_device_bytes"], run.truth["uploaded"])
    (device,) = bench.heatline.report()["gpu"]["devices"]
    listed = json.loads(bench.heatline.call("gpus", "--json").stdout)["devices"]
    assert device["name"] in [each["name"] for each in listed], listed
    assert device["peak_bytes"] > 1024 * MB and device["utilisation"] > 0, device
    shown = bench.heatline.call("report", bench.heatline.output).stdout
    assert device["name"] in shown and f"torch_loader.py:{run['backward']['line']}" in shown, shown

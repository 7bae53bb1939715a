"""NVML's figures in a run, and `heatline gpus`."""

import json

import pytest

from support.systems import linux_only

GB = 1 << 30
WATCHED = """
import os, pathlib, toy
os.environ["CUDA_VISIBLE_DEVICES"] = "1"
pathlib.Path("pid").write_text(str(os.getpid()))
toy.launch("gemm", 0.01)
log = pathlib.Path("nvml.log")
toy.wait_until(lambda: log.exists() and log.read_text().count("reading") >= 2)
"""


def watch(on_gpu, **settings):
    on_gpu.environment |= {"DOUBLE_NVML_LOG": str(on_gpu.folder / "nvml.log"), **settings}
    run = on_gpu.run(WATCHED)
    (device,) = run.report["gpu"]["devices"]
    assert (device["index"], device["name"], device["total_bytes"]) == (1, "Double B", 80 * GB)
    return run, device


def test_the_used_device_is_read_with_the_programs_share(on_gpu):
    run, device = watch(on_gpu, DOUBLE_PID_FILE=str(on_gpu.folder / "pid"))
    assert (device["utilisation"], device["peak_bytes"]) == (0.4, 30 * GB)
    assert (device["own_utilisation"], device["own_peak_bytes"]) == (0.25, 2 * GB)
    assert set(device["memory_timeline"]) == {None, 30 * GB}
    assert "GPU" not in run.warnings


def test_in_a_container_and_without_cupti(on_gpu):
    run, device = watch(on_gpu, DOUBLE_cuptiSubscribe="39")
    assert (device["utilisation"], device["own_utilisation"], device["own_peak_bytes"]) == (0.4, None, None)
    assert "as happens in containers" in run.warnings
    shown = on_gpu.call("report", on_gpu.output).stdout
    assert "Double B: load 40%, peak 30 GB of 80 GB (device-wide and coarse)\n" in shown
    assert "GPU time    not measured\nGPU memory  allocated: not measured" in shown


@pytest.mark.parametrize(
    ("has_loads", "missing"), [(True, "memory"), pytest.param(False, "load and memory", marks=pytest.mark.long)]
)
def test_under_wddm_the_programs_memory_is_not_measured(on_gpu, has_loads, missing):
    settings = {"DOUBLE_WDDM": "1", "DOUBLE_NO_LOAD_BY_PROCESS": str(int(not has_loads))}
    run, device = watch(on_gpu, DOUBLE_PID_FILE=str(on_gpu.folder / "pid"), **settings)
    assert (device["peak_bytes"], device["own_peak_bytes"]) == (30 * GB, None)
    assert device["own_utilisation"] == (0.25 if has_loads else None)
    assert f"share of the {missing} of GPU 1 was not measured" in run.warnings and "container" not in run.warnings


def test_a_mig_partition(on_gpu):
    run, device = watch(on_gpu, DOUBLE_MIG_DEVICE="1")
    assert (device["utilisation"], device["own_utilisation"], device["own_peak_bytes"]) == (None, None, None)
    assert "MIG" in run.warnings and run.report["totals"]["gpu_s"] == 0.01


def test_without_nvml_lines_are_still_measured(on_gpu):
    on_gpu.environment["DOUBLE_NVML_ERROR"] = "18"
    run = on_gpu.run("import toy; toy.launch('gemm', 0.01)")
    assert (run.report["totals"]["gpu_s"], run.report["gpu"]["devices"]) == (0.01, [])
    assert "differ in version" in run.warnings


def listed(heatline, **settings):
    done = heatline.call("gpus", "--json", env=heatline.environment | settings)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_the_list(on_gpu):
    on_gpu.environment["DOUBLE_MIG_DEVICE"] = "1"
    assert [" ".join(line.split()) for line in on_gpu.call("gpus").stdout.splitlines()] == [
        "Device Name Load Total Used Free",
        "GPU 0 Double A 90% 80 GB 30 GB 49 GB",
        "GPU 1 Double B not measured 80 GB 30 GB 49 GB",
        "GPU 1 is partitioned with MIG, so its driver does not measure its load.",
    ]
    (device,) = listed(on_gpu, DOUBLE_OLD_DRIVER="1", DOUBLE_FORBIDDEN_DEVICE="1")["devices"]
    assert (device["index"], device["used_bytes"]) == (0, 31 * GB)
    hidden = listed(on_gpu, CUDA_VISIBLE_DEVICES="")
    assert (hidden["devices"], hidden["notes"]) == ([], ["CUDA_VISIBLE_DEVICES hides 2 of 2 NVIDIA GPUs."])
    assert "not loaded" in listed(on_gpu, DOUBLE_NVML_ERROR="9")["notes"][0]


def test_visible_devices(on_gpu):
    cases = {
        "1,0": [1, 0],
        " 1 , 1": [1],
        "-1": [],
        "0,7,1": [0],
        "NoDevFiles": [],
        "GPU-a1a1": [1],
        "GPU-a": [],
        "MIG-b0b0b0b0": [1],
        "MIG-GPU-a1a1a1a1/1/0": [1],
    }
    on_gpu.environment["DOUBLE_MIG_DEVICE"] = "1"
    script = on_gpu.write(f"""
        from heatline.devices import nvml
        with nvml.all_gpus() as gpus:
            print({{setting: [gpu.index for gpu in nvml.visible(gpus, setting)] for setting in {list(cases)}}})
    """)
    assert on_gpu.run_plainly(script).stdout == f"{cases}\n"


WITH_HBM = """
| NPU   Name                | Health        | Power(W)    Temp(C)           Hugepages-Usage(page)|
| Chip                      | Bus-Id        | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)        |
+===========================+===============+====================================================+
| 4     910B3               | OK            | 101.5       44                0    / 0             |
| 0                         | 0000:81:00.0  | 62          0    / 0          50000/ 65536         |
+===========================+===============+====================================================+
| NPU     Chip              | Process id    | Process name             | Process memory(MB)      |
| 4       0                 | 5150          | python                   | 46000                   |
| 4       0                 | 5151          | python                   | 1000                    |
"""
TWO_CHIPS = """
| NPU     Name                  | Health          | Power(W)     Temp(C)           Hugepages-Usage(page) |
| Chip    Device                | Bus-Id          | AICore(%)    Memory-Usage(MB)                        |
| 2       310P3                 | OK              | NA           50                12    / 12            |
| 0       0                     | 0000:03:00.0    | 0            1500 / 44280                            |
+-------------------------------+-----------------+------------------------------------------------------+
| 2       310P3                 | Alarm           | NA           52                0     / 0             |
| 1       1                     | NA              | NA           1400 / 43693                            |
"""


@linux_only
@pytest.mark.parametrize(
    ("printed", "chips"),
    [
        (WITH_HBM, [(4, 0, "Ascend 910B3", 0.62, 65536, 50000, 15536)]),
        (TWO_CHIPS, [(2, 0, "Ascend 310P3", 0, 44280, 1500, 42780), (2, 1, "Ascend 310P3", None, 43693, 1400, 42293)]),
        ("dcmi module initialize failed.", []),
    ],
    ids=["HBM", "two chips", "broken"],
)
def test_ascend_devices(on_gpu, printed, chips):
    on_gpu.write(f"#!/bin/sh\n[ $1 = info ] && echo '{printed}'", "npu-smi").chmod(0o755)
    found = listed(on_gpu, PATH=str(on_gpu.folder), DOUBLE_DEVICES="0")
    labels, sizes = ("index", "chip", "name", "load"), ("total_bytes", "used_bytes", "free_bytes")
    assert [(*map(each.get, labels), *(each[size] >> 20 for size in sizes)) for each in found["devices"]] == chips
    assert any("listed no Ascend device" in note for note in found["notes"]) == (not chips)

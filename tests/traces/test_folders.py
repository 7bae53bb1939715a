"""A folder's files are joined where they describe the same work, and set side by side where they do not."""

import json

import pytest

from support.traces import (
    KERNELS,
    KERNELS_US,
    ascend_timeline,
    kernel_details,
    launches,
    node,
    process,
    report,
    save,
    span,
)

COUNT = len(KERNELS)


def op_summary(device):
    header, *rows = kernel_details().splitlines()
    header = "Op Name,OP Type,Task Type,Task Start Time(us),Task Duration" + header.partition("Duration")[2]
    return f"Device_id,{header}\n" + "".join(f"{device},{row}\n" for row in rows)


def figures(path):
    return {device["name"]: device["op_count"] for device in report(path)["devices"]}


def test_a_torch_npu_capture_has_its_work_five_times_and_counts_it_once(tmp_path):
    capture = tmp_path / "secrethost_4121_20240910_ascend_pt"
    output, msprof = capture / "ASCEND_PROFILER_OUTPUT", capture / "PROF_1" / "mindstudio_profiler_output"
    save(output / "kernel_details.csv", kernel_details())
    save(output / "trace_view.json", ascend_timeline())
    save(output / "op_statistic.csv", "OP Type,Core Type,Count,Total Time(us)\nMatMul,AI_CORE,2,1500.5\n")
    save(output / "operator_details.csv", "Name,Host Self Duration(us)\naten::mm,5\n")
    save(msprof / "op_summary_20240910.csv", op_summary(device=3))
    save(msprof / "msprof_20240910.json", ascend_timeline())
    info = {"hostname": "secrethost", "mac": "02:42:ac:11:00:02", "DeviceInfo": [{"ai_core_num": 24, "aiv_num": 48}]}
    save(capture / "PROF_1" / "device_3" / "info.json.3", json.dumps(info))
    joined = report(tmp_path)
    assert (figures(tmp_path), joined["device_time_us"], joined["host_event_count"]) == (
        {"NPU:3": COUNT},
        KERNELS_US,
        1,
    )
    assert joined["op_types"][0]["type"] == "MatMul"
    assert joined["warnings"] == []
    assert "secrethost" not in json.dumps(joined) and "02:42" not in json.dumps(joined)


def test_msprofs_iterations_make_one_trace_for_each_device(tmp_path):
    for device in (0, 1):
        folder = tmp_path / f"PROF_{device}" / f"device_{device}"
        save(folder / "timeline" / f"step_trace_{device}_1_1.json", [process(1, "Step Trace"), span("Iteration", 0, 9)])
        for iteration in (1, 2, 10):
            ending, shift = f"{device}_1_{iteration}", 3000 * iteration
            save(folder / "summary" / f"op_summary_{ending}.csv", kernel_details(shift_us=shift))
            save(folder / "timeline" / f"msprof_{ending}.json", ascend_timeline(shift_us=shift))
    joined = report(tmp_path)
    assert [(each["name"][-5:], each["op_count"], each["span_us"]) for each in joined["devices"]] == [
        (f"NPU:{device}", 3 * COUNT, 29_000) for device in (0, 1)
    ]
    assert joined["host_event_count"] == 6
    assert [each["count"] for each in joined["findings"] if each["rule"] == "mte2-bound"] == [6]


def test_tables_of_different_devices_are_different_work(tmp_path):
    for device in (0, 1):
        save(tmp_path / f"op_summary_{device}.csv", op_summary(device))
    assert list(figures(tmp_path).values()) == [COUNT, COUNT]


@pytest.mark.parametrize("in_name", [False, True])
def test_ranks_stand_side_by_side_even_when_their_times_are_the_same(tmp_path, in_name):
    for rank in (10, 2):
        name = f"{f'rank-{rank}' if in_name else 'secrethost'}_{rank}.1700.pt.trace.json"
        save(tmp_path / name, launches(20, 100, 2), **({} if in_name else {"distributedInfo": {"rank": rank}}))
    joined = report(tmp_path)
    assert list(figures(tmp_path).items()) == [("rank 2 GPU:0", 20), ("rank 10 GPU:0", 20)]
    (finding,) = joined["findings"]
    assert (finding["count"], {row[0] for row in finding["rows"]}) == (38, {"rank 2", "rank 10"})
    assert "secrethost" not in json.dumps(joined)


def test_a_copy_of_a_trace_counts_once(tmp_path):
    for name in ("trace.json", "copy of trace.json"):
        save(tmp_path / name, launches(20, 100, 2))
    assert figures(tmp_path) == {"GPU:0": 20}


def test_a_damaged_file_is_left_out_of_a_folder_with_a_warning(tmp_path):
    save(tmp_path / "good.json", launches(3, 100, 2))
    save(tmp_path / "bad.gz", b"\x1f\x8b" + bytes(50))
    joined = report(tmp_path)
    assert (joined["op_count"], joined["warnings"][0][:18]) == (3, "bad.gz is left out")
    assert joined["warning_codes"] == ["file-left-out"]


def test_xlas_dumps_give_one_graph_with_its_clusters_and_a_list_of_modules(tmp_path):
    def graph(variable="", others="", **attributes):
        weights = node(f"{variable}dense/w", "VarHandleOp", shape=(4, 8))
        return weights + "".join(node(f"{others}dense/{name}", "Mul", **attributes) for name in "abc")

    save(tmp_path / "before_mark_for_compilation.pbtxt", graph())
    save(tmp_path / "mark_for_compilation.pbtxt", graph(_XlaCluster="cluster_0"))
    save(tmp_path / "mark_for_compilation_annotated.pbtxt", graph("varhandle/", "cluster_0/"))
    for number in range(4):
        save(tmp_path / f"module_000{number}.jit_step.before_optimizations.txt", "HloModule jit_step, entry={}\n")
        save(tmp_path / f"module_000{number}.jit_step.ir-no-opt.ll", "; ModuleID")
    dump = report(tmp_path)
    (only,) = dump["graphs"]
    assert (only["nodes"], only["parameters"], only["xla_clusters"]) == (4, 32, {"cluster_0": 3})
    assert [(each["name"], each["number"], len(each["hlo_files"])) for each in dump["xla_modules"]] == [
        ("jit_step", number, 1) for number in range(4)
    ]
    assert [(each["rule"], each["count"], each["time_us"]) for each in dump["findings"]] == [
        ("repeated-compilation", 4, None)
    ]

"""A device's waits are not its work, and each device goes by its own kind."""

import pytest

from support.traces import KERNELS, KERNELS_US, findings, kernel_details, process, report, save, span, thread

TPU = [process(1, "/device:TPU:0"), thread(1, 1, "XLA Ops")]


@pytest.fixture
def saved(tmp_path):
    return lambda content: save(tmp_path / "capture", content)


def labelled(pid, text):
    return {"ph": "M", "name": "process_labels", "pid": pid, "args": {"labels": text}}


def on_mtia(name, start, duration, tid=1, **args):
    return span(name, start, duration, pid=3, tid=tid, cat="mtia_ccp_events", **args)


def devices(path):
    return [(each["name"], each["op_count"], each["time_us"]) for each in report(path)["devices"]]


def test_an_mtia_stream_that_only_waits_for_another_adds_no_time(saved):
    events = [labelled(3, "MTIA 3")]
    for at in range(5000, 15_000, 1000):
        events += [on_mtia("event_wait", at, 900, tid=2), on_mtia("pe_exe", at + 900, 100)]
        events += [on_mtia("event_record", at + 1000, 0.2)]
    found = report(saved(events))
    assert [(row["type"], row["time_us"]) for row in found["op_types"]] == [("pe_exe", 1000)]
    assert [(each["name"], each["busy"]) for each in found["devices"]] == [("MTIA:3", pytest.approx(1000 / 9100))]
    assert found["host_event_count"] == 0


def test_an_mtias_copies_hide_no_communication(saved):
    events = [on_mtia("hccl::all_reduce", 0, 500), on_mtia("dma_request", 0, 200, 2), on_mtia("fc", 400, 100, 3)]
    assert report(saved(events))["devices"][0]["exposed_communication_us"] == 400


@pytest.mark.parametrize(
    ("name", "category"),
    [
        ("Stream Sync", "cuda_sync"),
        ("cudaEventRecord", "cuda_event"),
        ("zeEventHostSynchronize", "xpu_sync"),
        ("zeCommandListAppendBarrier", "kernel"),
        ("Marker", "kernel"),
        ("__amd_rocclr_streamOpsWait", "kernel"),
        ("Stream Wait Event", "kernel"),
        ("NOTIFY_WAIT_SQE", "kernel"),
    ],
)
def test_pytorchs_backends_wait_on_their_kernels_tracks(saved, name, category):
    found = report(saved([span(name, 0, 900, pid=0, cat=category), span("gemm", 900, 100, pid=0, cat="kernel")]))
    assert (found["op_count"], found["device_time_us"], found["host_event_count"]) == (1, 100, 0)


@pytest.mark.parametrize(
    "name",
    [
        *("wait_and_reduce", "event_wait_kernel", "await_gemm", "SyncBatchNorm", "record", "write_value", "stream"),
        *("void barrier_scan<float>(float*)", "ncclDevKernel_Barrier", "stream_k_gemm_sync"),
    ],
)
@pytest.mark.parametrize("category", ["kernel", "mtia_ccp_events"])
def test_a_kernel_with_such_a_word_in_its_name_is_work(saved, name, category):
    assert report(saved([span(name, 0, 900, pid=0, cat=category)]))["device_time_us"] == 900


def test_the_hosts_waits_stay_in_the_hosts_table(saved):
    found = report(saved([span("cudaStreamSynchronize", 0, 900, cat="cuda_runtime")]))
    assert [row["type"] for row in found["host_ops"]] == ["cudaStreamSynchronize"]


@pytest.mark.parametrize(
    "cells",
    [
        ("task_7", "N/A", "EVENT_WAIT"),
        ("task_7", "N/A", "WRITE_VALUE_SQE"),
        ("NOTIFY_WAIT", "N/A", "N/A"),
        ("Notify_Wait", "Notify_Wait", "HCCL"),
        ("Default/StreamRecv-op4", "StreamRecv", "RTS"),
    ],
)
def test_ascends_tables_may_have_rows_of_waits(saved, cells):
    path = saved(kernel_details([*KERNELS, (*cells, 0.125, 9000, 0, 0, 0, 0)]))
    assert devices(path) == [("NPU:0", len(KERNELS), KERNELS_US)]


def test_a_table_of_totals_may_too(saved):
    table = "OP Type,Core Type,Count,Total Time(us)\nEVENT_WAIT,Other,4,900\nAdd,AI_CORE,2,100\n"
    assert devices(saved(table)) == [("NPU:0", 2, 100)]


def test_what_an_ascend_core_ran_is_work_whatever_its_name(saved):
    assert devices(saved(kernel_details([("Sync", "Sync", "AI_CORE", 0.125, 70, 1, 0, 0, 0)]))) == [("NPU:0", 1, 70)]
    tasks = [("Sync", "AI_CORE"), ("Notify Wait", "Other"), ("EventWait", "Other"), ("wait_7", "EVENT_WAIT_SQE")]
    events = [span(name, 100 * n, 70, pid=5, **{"Task Type": kind}) for n, (name, kind) in enumerate(tasks)]
    assert devices(saved([process(5, "Ascend Hardware"), *events])) == [("NPU:0", 1, 70)]


def test_mindspores_streams_wait_for_each_other(saved):
    events = [span("StreamRecv-op1", 0, 900, pid=0), span("MatMul-op2", 900, 100, pid=0)]
    assert devices(saved(events)) == [("NPU:0", 1, 100)]


def test_a_tpu_in_its_infeed_waits_for_input(saved):
    steps = [("infeed.1", 0, 40_000), ("barrier-cores", 40_000, 500), ("fusion.2", 40_500, 1000)]
    path = saved([*TPU, *(span(name, at + start, length) for at in (0, 41_500) for name, start, length in steps)])
    assert devices(path) == [("TPU:0", 2, 2000)]
    rules = findings(path)
    assert (rules["slow-input"]["time_us"], "device-stall" in rules) == (80_000, False)


@pytest.mark.parametrize(
    ("others", "name"),
    [
        ([span("cudaLaunchKernel", 0, 1, cat="cuda_runtime")], "GPU:2"),
        ([span("hipLaunchKernel", 0, 1, cat="cuda_runtime"), labelled(2, "GPU 2")], "GPU:2"),
        ([span("urEnqueueKernelLaunch", 0, 1, cat="xpu_runtime"), labelled(2, "GPU 2")], "XPU:2"),
        ([span("Launch", 0, 1, cat="privateuse1_runtime"), span("run", 0, 1, cat="hpu_op")], "HPU:2"),
        ([process(2, "/device:HPU:0")], "HPU:0"),
        ([labelled(2, "MLU 1")], "MLU:1"),
        ([span("aclrtLaunchKernel", 0, 1, cat="privateuse1_runtime")], "NPU:2"),
        ([span("submit", 0, 1, cat="privateuse1_runtime"), labelled(2, "GPU 2")], "PrivateUse1:2"),
    ],
)
def test_a_device_is_named_by_its_kind(saved, others, name):
    found = report(saved([span("gemm", 5, 100, pid=2, cat="kernel"), *others]))
    assert [each["name"] for each in found["devices"]] == [name]
    assert "block-dim" not in {each["rule"] for each in found["not_measured"]}


def test_gaudis_engines_are_the_device_and_its_runtime_the_host(saved):
    lanes = [process(2, "/device:HPU:0"), thread(2, 1, "MME 0"), thread(2, 2, "SM 0")]
    events = [span("GEMM", 5, 100, 2, 1, "hpu_op"), span("monitor", 0, 900, 2, 2, "hpu_op")]
    path = saved([*lanes, *events, span("synLaunch", 0, 4, cat="hpu_op"), span("aten::mm", 0, 5, cat="cpu_op")])
    assert (devices(path), report(path)["host_event_count"]) == ([("HPU:0", 1, 100)], 2)


def test_a_plugged_in_device_of_tensorflow_keeps_its_name(saved):
    lanes = [process(1, "/device:XPU:0"), thread(1, 1, "Stream #1")]
    assert devices(saved([*lanes, span("gemm", 0, 100), span("Marker", 100, 900)])) == [("XPU:0", 1, 100)]


@pytest.mark.parametrize(
    ("call", "category", "kernels", "variable"),
    [
        ("cudaLaunchKernel", "cuda_runtime", "kernel", "CUDA_LAUNCH_BLOCKING"),
        ("hipLaunchKernel", "cuda_runtime", "kernel", "HIP_LAUNCH_BLOCKING"),
        ("runFunction", "mtia_runtime", "mtia_ccp_events", None),
    ],
)
def test_only_cuda_is_told_of_cudas_tools(saved, call, category, kernels, variable):
    calls = [span(call, 100 * n, 90, cat=category, correlation=n + 1) for n in range(20)]
    ran = [span("gemm", 100 * n + 5, 80, pid=0, cat=kernels, correlation=n + 1) for n in range(20)]
    advice = findings(saved(calls + ran))["blocking-launches"]["advice"]
    assert [word for word in advice.split() if word.endswith("_BLOCKING")] == [variable] * bool(variable)
    (warning,) = report(saved([*calls, span("aten::mm", 0, 5, cat="cpu_op")]))["warnings"]
    assert ("CUPTI" in warning, "GPU" in warning) == (call.startswith("cuda"),) * 2

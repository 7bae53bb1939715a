"""Advice leaves out what the capture or the code shows to be in use, and suggests it otherwise."""

import pytest

from support.traces import findings, kernel_details, launch, launches, process, save, span, thread

WITH_WORKERS = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
WITHOUT_WORKERS = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
FRAME = span("train.py(1): <module>", 0, 60_000, cat="python_function")
OPTIONS = ("num_workers", "persistent_workers", "pin_memory")
TENSORFLOW = [process(1, "/host:CPU"), process(2, "/device:GPU:0"), thread(2, 1, "Stream #1")]


@pytest.fixture
def advice(tmp_path):
    def of(rule, content, **files):
        for name, text in files.items():
            save(tmp_path / "code" / f"{name}.py", text)
        return findings(save(tmp_path / "capture", content), roots=[str(tmp_path / "code")])[rule]["advice"]

    return of


def named(words, text):
    return [word for word in words if word in text]


def waiting_in(name):
    return [*launch(0, 5, 10, 1000), span(name, 1100, 45_000, cat="user_annotation"), *launch(1, 51_000, 51_010, 1000)]


@pytest.mark.parametrize(
    ("events", "suggested"),
    [
        (waiting_in(WITHOUT_WORKERS), OPTIONS),
        (waiting_in(WITH_WORKERS), OPTIONS[1:]),
        (
            [*waiting_in(WITH_WORKERS), span("Memcpy HtoD (Pinned -> Device)", 50_000, 9, 0, 7, "gpu_memcpy")],
            ["persistent_workers"],
        ),
        ([*waiting_in(WITHOUT_WORKERS), span(WITH_WORKERS, 55_000, 20, cat="user_annotation")], OPTIONS),
        ([span(WITHOUT_WORKERS, 0, 45_000, cat="user_annotation")], OPTIONS[:2]),
    ],
    ids=["nothing set", "workers", "pinned too", "another loader has workers", "no device"],
)
def test_a_capture_shows_how_its_loader_is_set(advice, events, suggested):
    assert named(OPTIONS, advice("slow-input", events)) == list(suggested)


@pytest.mark.parametrize(
    ("code", "suggested"),
    [
        ("DataLoader(data)  # num_workers=4", OPTIONS),
        ("DataLoader(data, num_workers=0, pin_memory=False)", OPTIONS),
        ("WORKERS = 0\nDataLoader(data, num_workers=WORKERS)", OPTIONS),
        ("DataLoader(data, num_workers=args.workers)", OPTIONS[1:]),
        ("options = {'num_workers': 2, 'pin_memory': True}\nDataLoader(data, **options)", ["persistent_workers"]),
        ("DataLoader(data, num_workers=8, persistent_workers=True, pin_memory=True)", []),
    ],
)
def test_so_does_the_code_that_ran_with_what_it_imports(advice, code, suggested):
    events = [FRAME, *waiting_in("enumerate(DataLoader)#__next__")]
    unrelated = "DataLoader(data, num_workers=8, persistent_workers=True, pin_memory=True)"
    text = advice("slow-input", events, train="from data import loader\n", data=code, other=unrelated)
    assert named(OPTIONS, text) == list(suggested)
    assert "local disk" in text


def test_the_capture_overrules_a_count_of_workers_that_the_code_computes(advice):
    events = [FRAME, *waiting_in(WITHOUT_WORKERS)]
    assert "num_workers" in advice("slow-input", events, train="DataLoader(data, num_workers=args.workers)")


def test_without_frames_the_code_is_that_which_starts_the_profiler(advice):
    events, pinned = waiting_in(WITH_WORKERS), "DataLoader(data, pin_memory=True)\n"
    profiling = "from torch.profiler import profile\nprofile()\n"
    assert "pin_memory" in advice("slow-input", events, train=pinned)
    assert "pin_memory" not in advice("slow-input", events, train=pinned + profiling)
    assert "pin_memory" in advice("slow-input", events, second=profiling)


@pytest.mark.parametrize(
    ("iterator", "suggested"),
    [
        ("Iterator::Batch::Map", ["num_parallel_calls", "prefetch"]),
        ("Iterator::Batch::ParallelMapV2", ["prefetch"]),
        ("Iterator::Prefetch::Batch::ParallelMapV2", []),
    ],
)
def test_tensorflows_iterators_name_the_stages_of_the_pipeline(advice, iterator, suggested):
    host = [span("next:IteratorGetNext", 100, 45_000), span(iterator, 200, 40_000)]
    events = [*TENSORFLOW, *host, span("gemm", 0, 90, pid=2), span("gemm", 46_000, 90, pid=2)]
    assert named(["num_parallel_calls", "prefetch"], advice("slow-input", events)) == suggested
    assert ("prefetch" in advice("low-utilisation", events)) == bool(suggested)


@pytest.mark.parametrize(
    ("kernel", "module", "suggested"),
    [
        ("volta_sgemm_128x64_nn", "", ["ixed precision", "jit_compile"]),
        ("ampere_fp16_s1688gemm_fp16_128x128", "", ["jit_compile"]),
        ("fusion", "cluster_0", ["ixed precision"]),
    ],
)
def test_kernels_show_mixed_precision_and_xla(advice, kernel, module, suggested):
    kernels = [span(kernel, 100 * n, 90, pid=2, hlo_module=module, hlo_op=f"op.{n}") for n in range(8)]
    assert named(["ixed precision", "jit_compile"], advice("costliest-operations", TENSORFLOW + kernels)) == suggested


@pytest.mark.parametrize(
    ("others", "code", "suggested"),
    [
        ([], "import re\nre.compile('a')", ["`torch.compile`"]),
        ([], "import torch\nmodel = torch.compile(model)", ["reduce-overhead"]),
        ([span("Torch-Compiled Region: 0/0", 0, 9, cat="cpu_op")], "", ["reduce-overhead"]),
        ([], "import torch\nmodel = torch.compile(model, mode='reduce-overhead')", []),
    ],
)
def test_a_compiled_program_is_not_told_to_compile(advice, others, code, suggested):
    text = advice("host-bound", [FRAME, *others, *launches(50, every=100, duration=2)], train=code)
    assert named(["`torch.compile`", "reduce-overhead"], text) == suggested


COMPILING = [span("_compile.compile_inner", 1000 * n, 900, cat="user_annotation") for n in range(20)]
COMMUNICATING = launch(0, 5, 100, 1000) + launch(1, 20, 1100, 600, name="ncclDevKernel_AllReduce", stream=9)
CONVERTING = launches(5, every=100, duration=90, name="nchwToNhwcKernel")
ON_ASCEND = [process(6, "CANN"), *(span("AscendCL@aclopCompileAndExecute", 100 * n, 90, pid=6) for n in range(20))]


@pytest.mark.parametrize(
    ("rule", "events", "words", "code"),
    [
        ("repeated-compilation", COMPILING, "dynamic=True", "torch.compile(model, dynamic=True)"),
        ("repeated-compilation", ON_ASCEND, "jit_compile", "torch.npu.set_compile_mode(jit_compile=False)"),
        ("repeated-compilation", ON_ASCEND, "internal_format", "torch.npu.config.allow_internal_format = False"),
        ("exposed-communication", COMMUNICATING, "async_op", "all_reduce(x, async_op=True)"),
        ("exposed-communication", COMMUNICATING, "buckets", "torch.nn.parallel.DistributedDataParallel(model)"),
        ("exposed-communication", COMMUNICATING, "accumulate", "Trainer(gradient_accumulation_steps=4)"),
        ("layout-conversion", CONVERTING, "channels_last", "model.to(memory_format=torch.channels_last)"),
    ],
)
def test_each_rule_leaves_out_what_the_code_sets(advice, rule, events, words, code):
    assert words in advice(rule, [FRAME, *events], train="import torch\n")
    assert words not in advice(rule, [FRAME, *events], train=f"import torch\n{code}\n")


@pytest.mark.parametrize(("data_type", "is_suggested"), [("FLOAT", True), ("FLOAT16", False), ("DT_BF16", False)])
def test_ascends_kernels_state_their_data_types(advice, data_type, is_suggested):
    header, row = kernel_details([("mm", "MatMul", "AI_CORE", 0.125, 300, 24, 0.3, 0.85, 0)]).split("\r\n")[:2]
    table = f"{header},Input Data Types\n{row},{data_type};{data_type}\n"
    assert ("float16" in advice("mte2-bound", table)) == is_suggested

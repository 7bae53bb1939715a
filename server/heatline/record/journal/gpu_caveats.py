"""Say in words what a recording could not measure on the GPU."""

from collections.abc import Iterator, Sequence

from heatline.agent.journal.enums import GpuStatus, Metric
from heatline.agent.journal.reader import Journal
from heatline.errors import Notice
from heatline.present.units import format_seconds, signal_name

# CUPTI's errors, from cupti_result.h.
_REFUSALS = {
    15: "the NVIDIA driver is missing, or older than this CUPTI",
    33: "CUPTI does not work on this virtual GPU",
    35: "the driver lets only administrators profile",
    38: "this CUPTI does not support the device",
    39: "another profiler or debugger, such as Nsight, has CUPTI, which serves one at a time",
    40: "profiling is turned off for this virtual GPU",
    41: "CUPTI does not work with confidential computing",
    42: "CUPTI does not work on mining (CMP) cards",
    43: "this CUPTI does not work on a MIG partition",
    44: "CUPTI does not work with SLI",
    45: "this CUPTI does not work under WSL",
}
_CUPTI_PACKAGES = {"11": "nvidia-cuda-cupti-cu11", "12": "nvidia-cuda-cupti-cu12"}
_CUDA_ERRORS = {2: "the device had no memory left", 46: "the device was busy or unavailable"}  # from cuda.h
_NOTICEABLE_TRIAL_MS = 100
_TRIED = "Heatline first tries a driver and CUPTI in a separate process, and "
_MAY_HELP = ". A CUPTI that suits the driver may help; `--no-gpu` skips the trial"
# Each has room for the journal's detail.
_WHY_NOT_TIMED = {
    GpuStatus.NO_LIBRARY: "CUPTI was not found. Install it beside the program's packages: `pip install {}`",
    GpuStatus.UNLOADABLE: "the program's CUPTI does not load ({})",
    GpuStatus.MISSING_SYMBOL: "the program's CUPTI has no `{}`",
    GpuStatus.UNKNOWN_VERSION: "the program's CUPTI has version {}, and Heatline knows those of CUDA 11 to 13",
    GpuStatus.REFUSED: "{}",
    GpuStatus.YIELDED: "the program started a profiler of its own, and CUPTI serves one at a time",
    GpuStatus.UNSEEN: "a library started CUDA while it was being loaded, before Heatline could follow it",
    GpuStatus.NO_THREAD: "the thread that collects CUPTI's records could not start",
    GpuStatus.NO_DRIVER: "PyTorch's device is not driven by CUDA",
    GpuStatus.TRIAL_NOT_RUN: _TRIED
    + "that process could not be started, or could not read Heatline's library or the driver's",
    GpuStatus.TRIAL_UNFINISHED: _TRIED + "that had not finished when the program was interrupted or ended",
    GpuStatus.TRIAL_CUDA_FAILED: _TRIED + "there {}",
    GpuStatus.TRIAL_CRASHED: _TRIED + "that process {}" + _MAY_HELP,
    GpuStatus.TRIAL_HUNG: _TRIED + "that process had not ended after {} s" + _MAY_HELP,
    GpuStatus.TRIAL_WRONG: _TRIED + "there CUPTI's records of a test kernel were missing or wrong" + _MAY_HELP,
}
# By the journal's field that counts them, which is the warning's code too.
_LOSSES = {
    "gpu_dropped": "CUPTI dropped {:,} records of GPU work, so GPU time and launches are too low",
    "gpu_unreadable": "CUPTI handed over invalid records, so at least {:,} of the kernels and copies "
    "were lost, and GPU time and launches are too low",
    "gpu_untimed": "there is no GPU time for {:,} of the kernels and copies: "
    "they had not ended when recording did, or the device had no memory left for timing them",
    "gpu_unplaced": "{:,} of the kernels and copies count only in the totals: their launch was not seen",
}


def problems_of(journal: Journal, *, has_ended: bool) -> Iterator[tuple[str, str]]:
    """Each is a code and a clause."""
    if journal.gpu_status == GpuStatus.YIELDED and Metric.GPU in journal.measured:
        after = format_seconds(int(journal.gpu_detail) / 1000)
        yield (
            "gpu-time-cut-short",
            f"GPU time was measured only for the first {after}: then the program started a profiler of its own, "
            "and CUPTI serves one at a time. Lines that ran later show none, and of GPU memory only PyTorch's tensors. "
            "If kernels are missing from that profiler's trace, run with `--no-gpu`",
        )
    elif journal.gpu_status in _WHY_NOT_TIMED:
        reason = _WHY_NOT_TIMED[GpuStatus(journal.gpu_status)].format(_detail(journal))
        memory = ", and GPU memory only for PyTorch's tensors" if Metric.GPU_RESERVE in journal.measured else ""
        yield "no-gpu-time", f"GPU time per line was not measured{memory}, because {reason}"
    if journal.gpu_status != GpuStatus.UNUSED and Metric.ALLOC_NATIVE not in journal.measured:
        remedy = "`--gpu --memory` measures it"
        yield "no-gpu-memory", f"GPU memory per line was not measured, because memory profiling was off. {remedy}"
    for field, clause in _LOSSES.items():
        if count := getattr(journal, field):
            yield field.replace("_", "-"), clause.format(count)
    if journal.gpu_is_collecting and has_ended:
        yield (
            "gpu-uncollected",
            "the last second or so of GPU work may be missing, because CUPTI had not handed over its records",
        )


def of_trials(journals: Sequence[Journal]) -> Iterator[Notice]:
    """One sentence, since a run's processes all wait for the same trial."""
    longest_ms = max((journal.gpu_trial_ms for journal in journals), default=0)
    if longest_ms >= _NOTICEABLE_TRIAL_MS:
        yield Notice(
            "gpu-trial",
            f"The program waited {format_seconds(longest_ms / 1000)} while Heatline tried CUPTI in a separate process, "
            "and no line has that time. A driver and CUPTI that pass are not tried again.",
        )


def _detail(journal: Journal) -> str:
    detail = journal.gpu_detail
    match journal.gpu_status:
        case GpuStatus.NO_LIBRARY:
            return _CUPTI_PACKAGES.get(detail, "nvidia-cuda-cupti")
        case GpuStatus.REFUSED:
            return f"{_REFUSALS.get(int(detail), 'CUPTI did not start')} (CUPTI error {detail})"
        case GpuStatus.TRIAL_CUDA_FAILED:
            return f"{_CUDA_ERRORS.get(int(detail), 'a call to CUDA failed')} (CUDA error {detail})"
        case GpuStatus.TRIAL_CRASHED:
            return f"died of {signal_name(int(detail))}" if int(detail) else "ended early"
    return detail

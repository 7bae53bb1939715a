"""Ascend: a kernel whose blocks are no multiple of the cores leaves some of them idle in its last round."""

import numpy as np

from heatline.present.units import format_microseconds
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import NotMeasured, TraceEvidence
from heatline.traces.model import Cores, Floats, Mask
from heatline.traces.rules.ascend import Flagged, on_engines

RULE = Rule("block-dim", "Block dim leaves cores unused")

_GUESSED = "a guess from the usual block dims; give --cores or info.json"
_LEAST_SAVING = 0.01  # with thousands of blocks, the last round hardly matters
_SPLIT_CHIPS = ((20, 40), (24, 48), (25, 50), (8, 7))  # the 910B and 910C families, and the 310P
_UNIFIED_CHIPS = ((32, 0), (30, 0), (8, 0), (2, 0))


def check(evidence: TraceEvidence) -> Finding | None:
    on_cube, on_vector = on_engines(evidence, "AI_CORE", "MIX_AIC"), on_engines(evidence, "AI_VECTOR_CORE", "MIX_AIV")
    blocks = np.nan_to_num(evidence.trace.counters.get("block_dim", np.zeros(len(on_cube)))) * (on_cube | on_vector)
    if not blocks.any():
        raise NotMeasured(
            "the capture has no block dims; record at profiler level 1 (msprof: `--task-time=l1`), and include "
            "kernel_details.csv or op_summary.csv"
        )
    cores = _completed(evidence.cores, on_vector) if evidence.cores else _guess(evidence, blocks, on_vector)
    available = _available(cores.cube, cores.vector, on_vector)
    flagged = blocks % available != 0
    if not flagged.any():
        return None
    rounds = np.maximum(np.ceil(blocks / available), 1)
    saving = np.where(flagged, evidence.trace.device.duration * (1 - blocks / (rounds * available)), 0)
    found = Flagged(evidence, flagged, {"Block dim": blocks, "Cores": available, "Estimated saving (µs)": saving})
    chip = f"{cores.cube} cube and {cores.vector} vector cores" if cores.vector else f"{cores.cube} AI cores"
    return found.as_finding(
        RULE,
        saving_us=float(saving.sum()),
        minor=found.is_too_short_to_tune or float(saving.sum()) < _LEAST_SAVING * found.time,
        problem=f"Block dim is no multiple of the {chip} ({cores.source}) in {found.extent}.",
        evidence=(
            f"The costliest are {found.costliest()}. Filling every core would save an estimated "
            f"{format_microseconds(saving.sum())} at most."
        ),
        advice=(
            "Tune these operators with AOE (`--job_type=2`), or choose sizes that divide evenly among the cores. "
            "`heatline analyze --tune-ops FILE` lists them for AOE. In a kernel of your own, launch a multiple of the "
            "core count."
        ),
    )


def _available(cube: int, vector: int | None, on_vector: Mask) -> Floats:
    return np.where(on_vector, float(vector or cube), float(cube))


def _completed(cores: Cores, on_vector: Mask) -> Cores:
    if cores.vector is not None or not on_vector.any():
        return cores
    return Cores(cores.cube, 2 * cores.cube, f"{cores.source}; two vector cores for each is a guess")


def _guess(evidence: TraceEvidence, blocks: Floats, on_vector: Mask) -> Cores:
    """Most large kernels use exactly all cores, and few use more blocks than that."""
    is_split = on_vector.any() or any(name.startswith("aiv_") for name in evidence.trace.counters)

    def fit(chip: tuple[int, int]) -> int:
        available = _available(*chip, on_vector)
        return int((blocks == available).sum() - (blocks > available).sum())

    chips = _SPLIT_CHIPS if is_split else _UNIFIED_CHIPS
    seen = [chip for chip in chips if (blocks == _available(*chip, on_vector)).any()]
    if not seen:
        raise NotMeasured("the chip's core count is not known; name a folder with info.json; --cores also gives it")
    return Cores(*max(seen, key=fit), _GUESSED)

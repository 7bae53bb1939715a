"""What a check showed, in words."""

import statistics
from collections.abc import Iterator

from heatline.present.units import format_bytes, format_seconds
from heatline.rewrite.candidate import Candidate, Digits
from heatline.rewrite.observed import Captured
from heatline.rewrite.verify.gain import Gain
from heatline.rewrite.verify.replay import Answer, Version

_LAST_BIT = 1e-16


def headline(candidate: Candidate, gain: Gain, speedup: float, saved: int, inputs: int, rounds: bool) -> str:
    """A gain that is within noise is given as 0."""
    whole = f" (the whole run {_times(gain.run_speedup)})" if gain.run_speedup else ""
    gains = [f"{_times(speedup)} faster{whole}"] if speedup else []
    gains += [f"{format_bytes(saved)} less memory"] if saved else []
    if gain.import_s is not None and not (speedup and whole):
        gains[-1] += f" (plus {format_seconds(gain.import_s)} to import, once)"
    tried = "your program's own input" if candidate.assumptions else f"{inputs} inputs"
    verdict = f"but the last digits differ; compared on {tried}" if rounds else f"same results on {tried}"
    return f"{candidate.title}{', without guards' if candidate.assumptions else ''}: {', '.join(gains)}, {verdict}"


def sentences(candidate: Candidate, captured: Captured, answer: Answer, gain: Gain, rounds: bool) -> Iterator[str]:
    yield from (f"It assumes: {assumption}" for assumption in candidate.assumptions)
    old, new = answer.original, answer.candidate
    whole = f", for all {captured.runs:,} runs of this code" if captured.runs > 1 else ""
    timed = f"medians of {len(new.seconds)} rounds" if len(old.seconds) > 1 else "the original was timed once"
    yield f"Time: {_duration(old)} before, {_duration(new)} after{whole}; {timed}."
    if gain.run_s:
        before, after = map(format_seconds, gain.run_s)
        importing = f", with {format_seconds(gain.import_s)} to import and start its library" if gain.import_s else ""
        yield f"Whole run, expected: {before} before, {after} after{importing}."
    if gain.compile_s:
        compiling = format_seconds(gain.compile_s)
        yield f"The first run, and the first after each edit of this file, takes {compiling} more to compile."
    if old.peak_bytes is not None and new.peak_bytes is not None:
        yield f"Peak memory added: {format_bytes(old.peak_bytes)} before, {format_bytes(new.peak_bytes)} after."
    else:
        yield "Memory was not measured, since this system does not tell a process's peak."
    if not candidate.assumptions:
        yield f"Inputs: {len(captured.captures)} captured from the program, {answer.variants} changed."
        yield f"Branches covered: {_covered(old, 'the original')}, {_covered(new, 'the rewrite')}."
    if rounds:
        difference = max(answer.largest_difference, answer.largest_changed_difference)
        seen = (
            f"differ by up to {difference:.0e} of their size" if difference >= _LAST_BIT else "can differ by rounding"
        )
        yield f"Floats {seen}. A comparison, a rounding or a file with all their digits can come out otherwise."
    elif candidate.digits is Digits.HIDDEN:
        yield "A square can differ in its last bit. The program only adds it up, and shows ten digits or fewer."
    else:
        yield "The results are equal to the last bit."
    if candidate.guard:
        yield f"The original code remains for {candidate.guard}."


def _times(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 10 else 1}f}×"


def _duration(version: Version) -> str:
    seconds = statistics.median(version.seconds)
    return format_seconds(seconds) if seconds >= 0.01 else f"{seconds * 1000:.2g} ms"


def _covered(version: Version, name: str) -> str:
    if not version.branches:
        return f"{name} has none"
    return f"{sum(branch.is_reached for branch in version.branches)} of {len(version.branches)} in {name}"

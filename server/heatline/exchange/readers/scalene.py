"""Scalene's JSON, of versions 1.5 to 2.4. It has shares by line, which become seconds on stacks here."""

import collections
import functools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from heatline.errors import Notice
from heatline.exchange.readers import new_process, sources
from heatline.profiles.model import (
    NO_STACK,
    Frame,
    Function,
    Holding,
    Level,
    LinePeak,
    Metric,
    Process,
    Profile,
    Sample,
    Scope,
    Seconds,
    Stack,
    Thread,
)
from heatline.profiles.numbering import Tables
from heatline.profiles.stacks import Line
from heatline.source.outline import MODULE, definitions_around

MARK, KEY = '"elapsed_time_sec"', "files"

_MB = 1 << 20
_INTERVAL_NS = 10_000_000  # its default; the file does not say
_ESCAPE = re.compile(r"\\u(0026|003c|003e)")  # of `&`, `<` and `>`, left in the source text for its own viewer to undo
_STACK_ENTRY = re.compile(r"(.*) (\S+):(\d{1,9});")
_UNMEASURED = (
    "inferred_s", "total_wall_s", "average_bytes", "at_peak_bytes", "at_end_bytes", "leak_bytes",
    "memory_timeline", "footprint_timeline",
)  # fmt: skip
_ABOUT_TIME = (
    "Recorded by Scalene. Its shares are shown as parts of the elapsed time. What it calls system time is time off "
    "the CPU or in the kernel, and is shown as waiting."
)
_ABOUT_MEMORY = " It sees only allocations that move the footprint, so short-lived ones are missing."
_ABOUT_GPU = "Scalene's GPU figures are left out: they are the whole device's load, not a line's own work."

_Figure = Annotated[float, Meta(ge=-1e12, le=1e12)]  # rounding leaves some just below 0


class _Line(Struct, kw_only=True):
    lineno: Annotated[int, Meta(ge=0, le=1 << 31)]
    line: str = ""
    n_cpu_percent_python: _Figure = 0
    n_cpu_percent_c: _Figure = 0
    n_sys_percent: _Figure = 0
    n_malloc_mb: _Figure = 0
    n_python_fraction: _Figure = 0
    n_peak_mb: _Figure = 0
    n_copy_mb_s: _Figure = 0
    n_gpu_percent: _Figure = 0


class _Leak(Struct):
    velocity_mb_s: float = 0


class _Code(Struct):
    lines: list[_Line]
    leaks: dict[str, _Leak] = {}


class _File(Struct, kw_only=True):
    files: dict[str, _Code]
    elapsed_time_sec: Seconds
    program: str | None = None
    start_time_absolute: Seconds = 0
    memory: bool = False
    max_footprint_mb: _Figure = 0
    stacks: Any = None  # its shape differs between versions, and the figures do not rest on it


def read(document: dict[str, Any], path: Path) -> Profile:
    """Raises ValidationError if the document contradicts the format."""
    file = msgspec.convert(document, _File, strict=False)
    profile = Profile(
        program=os.path.basename((file.program or "").replace("\\", "/")) or "program",
        started_at=file.start_time_absolute,
        wall_s=file.elapsed_time_sec,
        exit_code=None,
        scope=Scope(),
        origin="Scalene",
        unmeasured=list(_UNMEASURED),
    )
    found = {name: _add_source(profile, name, code, path) for name, code in file.files.items()}
    script_first = sorted(found, key=lambda name: name != file.program)
    profile.scope = sources.scope_of([found[name] for name in script_first], [])
    stacks = _Stacks(profile, found, file.stacks)
    if not stacks.has_callers:
        profile.unmeasured.append("total_s")
    process = new_process(profile, 0, [Metric.PYTHON, Metric.NATIVE, Metric.WAIT])
    process.threads = [Thread(0, "all threads")]  # Scalene has added up all processes and threads
    if file.memory:
        process.measured += [Metric.ALLOC_NATIVE, Metric.ALLOC_PYTHON, Metric.COPY]
        process.holdings, process.footprint = [], [Level(0, 0, round(max(file.max_footprint_mb, 0) * _MB))]
    for name, code in file.files.items():
        for line in code.lines:
            weights = {metric: weight for metric, weight in _weights(line, file) if weight > 0}
            if weights or line.n_peak_mb > 0:
                shares = stacks.shares((name, line.lineno))
                process.samples += _samples(weights, shares)
                if process.holdings is not None and line.n_peak_mb > 0:
                    _add_peak(profile, process, max(shares, key=shares.__getitem__), round(line.n_peak_mb * _MB))
    profile.processes.append(process)
    profile.warn(*_notices(file))
    return profile


class _Stacks:
    """Shares a line's figures among its callers, in the proportions of Scalene's own stacks."""

    def __init__(self, profile: Profile, files: Mapping[str, str], recorded: Any) -> None:
        self._tables, self._files, self._texts = Tables(profile), files, profile.sources
        self._function = functools.cache(self._find_function)
        self._by_line: dict[Line, collections.Counter[int]] = collections.defaultdict(collections.Counter)
        self._by_function: dict[int, collections.Counter[int]] = collections.defaultdict(collections.Counter)
        for lines, weight in _parse_stacks(recorded):
            if known := [line for line in lines if line[0] in files]:
                callers = functools.reduce(self._on_top, known[:-1], NO_STACK)
                self._by_line[known[-1]][callers] += weight
                self._by_function[self._function(known[-1])][callers] += weight
        self.has_callers = bool(self._by_line)

    def shares(self, line: Line) -> dict[int, float]:
        callers = self._by_line.get(line) or self._by_function.get(self._function(line)) or {NO_STACK: 1}
        total = sum(callers.values())
        return {self._on_top(stack, line): weight / total for stack, weight in callers.items()}

    def _on_top(self, stack: int, line: Line) -> int:
        return self._tables.stack(Stack(stack, self._tables.frame(Frame(self._function(line), line[1]))))

    def _find_function(self, line: Line) -> int:
        file, number = self._files[line[0]], line[1]
        if file not in self._texts:
            return self._tables.function(Function("<unknown>", file, 1))
        inner = next((each for each in definitions_around(self._texts[file], number) if each.body_line <= number), None)
        return self._tables.function(
            Function(inner.name, file, inner.first_line) if inner else Function(MODULE, file, 1)
        )


def _parse_stacks(recorded: Any) -> Iterator[tuple[list[Line], int]]:
    try:
        stacks = msgspec.convert(recorded, list[tuple[list[str], dict[str, _Figure] | _Figure]])
    except msgspec.ValidationError:
        return
    for entries, figures in stacks:
        lines: list[Line] = []
        for match in filter(None, map(_STACK_ENTRY.fullmatch, entries)):
            # Scalene counts a comprehension as part of the function around it.
            if match[2].endswith(("comp>", "<genexpr>")):
                del lines[-1:]
            lines.append((match[1], int(match[3])))
        weight = figures.get("cpu_samples", 0) if isinstance(figures, dict) else figures
        yield lines, max(round(weight * 1e9), 1)


def _add_source(profile: Profile, name: str, code: _Code, path: Path) -> str:
    """Returns the file's name in the profile."""
    unescape = functools.partial(_ESCAPE.sub, lambda found: chr(int(found[1], 16)))
    texts = {line.lineno: unescape(line.line).rstrip("\r\n") for line in code.lines}

    def fits(whole: str) -> bool:
        lines = dict(enumerate(whole.split("\n"), 1))
        return all(lines.get(number, "").strip() == text.strip() for number, text in texts.items())

    name = name.replace("\\", "/")
    found = sources.find_source(name, path, fits)
    if found and found[0] not in profile.sources:
        name, profile.sources[found[0]] = found
    elif sorted(texts) == list(range(1, len(texts) + 1)):
        profile.sources[name] = "".join(f"{texts[number]}\n" for number in sorted(texts))
    else:  # a reduced profile
        profile.excerpts[name] = texts
    return name


def _weights(line: _Line, file: _File) -> Iterator[tuple[Metric, float]]:
    percent_ns = file.elapsed_time_sec * 1e9 / 100
    yield Metric.PYTHON, line.n_cpu_percent_python * percent_ns
    yield Metric.NATIVE, line.n_cpu_percent_c * percent_ns
    yield Metric.WAIT, line.n_sys_percent * percent_ns
    if file.memory:
        of_python = min(max(line.n_python_fraction, 0), 1)
        yield Metric.ALLOC_PYTHON, line.n_malloc_mb * _MB * of_python
        yield Metric.ALLOC_NATIVE, line.n_malloc_mb * _MB * (1 - of_python)
        yield Metric.COPY, line.n_copy_mb_s * _MB * file.elapsed_time_sec


def _samples(weights: Mapping[Metric, float], shares: Mapping[int, float]) -> Iterator[Sample]:
    for metric, weight in weights.items():
        step = _INTERVAL_NS if metric in (Metric.PYTHON, Metric.NATIVE, Metric.WAIT) else _MB
        for stack, share in shares.items():
            yield Sample(stack, 0, metric, 0, round(weight * share), round(weight * share / step))


def _add_peak(profile: Profile, process: Process, stack: int, size: int) -> None:
    """A function's peak is the highest of its own lines' and its callees'."""
    assert process.holdings is not None
    process.holdings.append(Holding(stack, 0, [Level(0, 0, size)]))
    process.samples.append(Sample(stack, 0, Metric.ALLOC_NATIVE, 0, 0, 0))  # a line without any sample gets no row
    frame = profile.frames[profile.stacks[stack].frame]
    process.line_peaks.append(LinePeak(profile.functions[frame.function].file, frame.line, size))
    peaks = dict(process.function_peaks)
    while stack != NO_STACK:
        function = profile.frames[profile.stacks[stack].frame].function
        peaks[function] = max(peaks.get(function, 0), size)
        stack = profile.stacks[stack].parent
    process.function_peaks = list(peaks.items())


def _notices(file: _File) -> Iterator[Notice]:
    yield Notice("foreign-profile", _ABOUT_TIME + (_ABOUT_MEMORY if file.memory else ""))
    if any(line.n_gpu_percent > 0 for code in file.files.values() for line in code.lines):
        yield Notice("scalene-gpu-left-out", _ABOUT_GPU)
    for name, code in file.files.items():
        for line, leak in code.leaks.items():
            message = f"Scalene suspects a leak of {leak.velocity_mb_s:.1f} MB a second at {name}, line {line}."
            yield Notice("scalene-leak", message)

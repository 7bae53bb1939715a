"""Say in words what a recording could not do."""

import collections
from collections.abc import Container, Iterator, Mapping, Sequence

from heatline.agent.journal.enums import Problem
from heatline.agent.journal.reader import Journal
from heatline.present.units import format_seconds, some_of
from heatline.profiles.model import Metric, Process, Profile
from heatline.record.journal import gpu_caveats, portable_caveats
from heatline.record.process.monitor import Watched

_PROBLEMS = {
    Problem.DISK_FULL: "recording stopped early, because the run folder's disk is full. Set HEATLINE_TMPDIR",
    Problem.JOURNAL_FULL: "recording stopped early, because the journal reached its limit of functions or stacks",
    Problem.NO_MEMORY: "recording stopped early, because the recorder could not get memory",
    Problem.SANDBOXED: (
        "recording stopped early, because the program gave itself a seccomp filter that forbids system calls "
        "that the recorder needs"
    ),
    Problem.STACKS_SHORTENED: (
        "there were too many different stacks, so later ones keep only each file's innermost frame. "
        "Each line's own figures are right, but totals with callees are too low"
    ),
    Problem.NO_WATCHER: "the watcher thread could not start, so waiting and libraries' own threads were not measured",
    Problem.NO_SIGNALS: (
        "some threads could not be sampled by signal (SIGURG was blocked or taken, or there were no timers), "
        "so their lines and their split of Python and native time are coarser"
    ),
    Problem.OTHER_ALLOCATOR: (
        "another allocator replaces malloc. It was measured, but what it serves directly, such as C++ `new`, was not"
    ),
    Problem.UNHOOKED_LIBRARY: "a library could not be hooked, so its allocations and copies were not measured",
}
_NOTICEABLE_CPU_S = 0.1
_NOTICEABLE_LIFE_S = 0.1
_SILENT_FOR_TOO_LONG_S = 1.0


def of_pauses(profile: Profile) -> Iterator[str]:
    if profile.paused_s:
        paused, whole = format_seconds(profile.paused_s), format_seconds(profile.wall_s)
        yield f"Recording was paused for {paused} of the run's {whole}; what ran meanwhile is not in the figures."


def of_journals(journals: Sequence[Journal], gone: Container[int] = ()) -> Iterator[str]:
    """`gone` are the processes that are known to have ended."""
    pids: dict[str, list[int]] = collections.defaultdict(list)
    for journal in journals:
        for text in (*_problems_of(journal), *gpu_caveats.problems_of(journal, has_ended=journal.pid in gone)):
            pids[text].append(journal.pid)
    for text, affected in pids.items():
        if len(affected) == len(journals):
            yield f"{text[0].upper()}{text[1:]}."
        else:
            yield f"In process {some_of(map(str, affected))}, {text}."
    yield from gpu_caveats.of_trials(journals)


def of_processes(watched: Mapping[int, Watched], processes: Sequence[Process], explained: set[int]) -> Iterator[str]:
    """`explained` are the processes that already have a warning of their own."""
    recorded_until = {process.pid: process.ended_s for process in processes}
    pythons, others, outliving = [], [], []
    for pid, seen in watched.items():
        label = f"{seen.name} (process {pid}, {format_seconds(seen.cpu_s)} of CPU time)"
        if pid in recorded_until and seen.last_seen_s - recorded_until[pid] < _SILENT_FOR_TOO_LONG_S:
            if not seen.is_gone and seen.cpu_s > _NOTICEABLE_CPU_S:
                outliving.append(label)
        elif pid in explained:
            continue
        elif seen.name.startswith("python") and seen.last_seen_s - seen.first_seen_s >= _NOTICEABLE_LIFE_S:
            pythons.append(label)
        elif seen.cpu_s >= _NOTICEABLE_CPU_S:
            others.append(label)
    if pythons:
        yield (
            f"Not followed: {some_of(pythons)}. A Python child is followed only if it is a supported version, "
            "keeps PYTHONPATH, is started without -I, -E or -S, and has no seccomp filter that the run did not have."
        )
    if others:
        yield f"Not followed, because only Python can be: {some_of(others)}."
    if outliving:
        yield f"Still running when the program ended, and recorded only until then: {some_of(outliving)}."


def _problems_of(journal: Journal) -> Iterator[str]:
    yield from (text for problem, text in _PROBLEMS.items() if problem in journal.problems)
    if Problem.PORTABLE in journal.problems:
        yield from portable_caveats.problems_of(journal)
        return
    if Metric.WAIT not in journal.measured:
        yield "waiting was not measured, because neither process_vm_readv nor /proc is allowed here"
    elif Metric.GIL_WAIT not in journal.measured:
        yield "waiting for the GIL is counted as other waiting, because /proc does not show system calls here"
    if Problem.NO_FAST_READS in journal.problems and Metric.WAIT in journal.measured:
        yield (
            "a sandbox forbids process_vm_readv, so stacks were read through /proc, "
            "and memory that libraries allocate on their own threads is placed less exactly"
        )

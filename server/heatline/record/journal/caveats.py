"""Say in words what a recording could not do."""

import collections
import sys
from collections.abc import Container, Iterator, Mapping, Sequence

from heatline.agent.journal.enums import Problem
from heatline.agent.journal.reader import Journal
from heatline.errors import Notice
from heatline.present.units import format_seconds
from heatline.present.words import counted, some_of
from heatline.profiles.model import Metric, Profile
from heatline.record.journal import gpu_caveats
from heatline.record.process.monitor import ProcessUsage


def _on_linux(words: str, elsewhere: str = "") -> str:
    return words if sys.platform == "linux" else elsewhere


STOPPED_EARLY = Problem.DISK_FULL | Problem.JOURNAL_FULL | Problem.NO_MEMORY | Problem.SANDBOXED
WITH_GAPS = STOPPED_EARLY | Problem.SAMPLER_FAILED | Problem.SUBINTERPRETERS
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
        "some threads could not be "
        f"{_on_linux('sampled by signal (SIGURG was blocked or taken, or there were no timers)', 'interrupted')}, "
        "so their lines and their split of Python and native time are coarser"
    ),
    Problem.COARSE_WAITS: (
        f"the threads' states could not be read{_on_linux(' from /proc, as after a chroot or a change of user')}, "
        "so waiting can include waiting for the GIL or a core"
    ),
    Problem.SHORT_OF_CORES: (
        "the machine was short of cores, and threads spent long in the queue for one after brief waits. "
        "That is not counted as waiting, so their lines took longer than the figures show"
    ),
    Problem.JIT_LINES: (
        "CPython's JIT ran code that could not be traced to its lines, so within a hot loop time can be on the wrong "
        "line, or of the wrong kind. Each function's total is right. Run with PYTHON_JIT=0 for exact lines"
    ),
    Problem.UNKNOWN_MAIN_LOOP: (
        "the main loop of this tail-calling interpreter was not found, so some Python time of calls counts as native"
    ),
    Problem.SHARED_LIBRARY_THREADS: (
        "several Python threads were inside a library at once while its own threads worked, "
        "so the inferred time of those was shared evenly among the calling lines"
    ),
    Problem.LOST_FORKS: (
        "some forks were not recorded, because they could not write to the run folder, as after a chroot or a change "
        "of user, or with no descriptors or disk space left"
    ),
    Problem.DISCARDED_CHILDREN: (
        "the program started other programs while it ignored SIGCHLD, so the kernel threw their CPU time away. That of "
        "children which are not followed is partly or wholly missing, from the kernel's total too"
    ),
    Problem.OTHER_ALLOCATOR: (
        "another allocator replaces malloc. It was measured, but what it serves directly, such as C++ `new`, "
        "was seen only as growth of resident size"
    ),
    Problem.NO_REGISTERS: (
        "threads were sampled without being stopped. So the kind of time, and waiting for the GIL, are inferred from "
        "the running instruction, and time without a core was not measured"
    ),
    Problem.NO_HOOKS: (
        "copying was not measured, because C libraries are not hooked on this system. Python's and NumPy's memory was "
        "measured, and other native memory is inferred from the growth of resident size"
    ),
    Problem.UNHOOKED_LIBRARY: "a library could not be hooked, so its allocations and copies were not measured",
    Problem.NO_RESIDENT_SIZE: (
        f"resident size could not be read{_on_linux(' from /proc')}, "
        "so its growth by line and its parts were not measured"
    ),
    Problem.NO_RESIDENT_PAGES: (
        f"{_on_linux('a sandbox', 'the system')} does not tell which pages are resident, so memory in libraries' own "
        "pools was found from resident size alone and is placed less exactly, and shared memory counts only as "
        "resident growth"
    ),
    Problem.PORTABLE: (
        "the portable recorder was used, which is coarser. It sees a thread only where that lets go of the GIL, so "
        "time can land on a later line: a call, or the end of a loop. Short calls into C count as Python time, and "
        "waiting can include waiting for the GIL or a core"
    ),
    Problem.SAMPLER_FAILED: (
        "recording stopped early, because the sampler's thread got an error, as an audit hook can raise"
    ),
    Problem.SUBINTERPRETERS: "no time was measured while a sub-interpreter existed; that needs the native recorder",
    Problem.NO_THREAD_CLOCK: (
        "some threads' CPU clocks could not be read, so the process's CPU time was shared among those that moved, "
        "and their system time is not told apart"
    ),
}
_NOTICEABLE_CPU_S = 0.1
_NOTICEABLE_LIFE_S = 0.1
_SILENT_FOR_TOO_LONG_S = 1.0


def of_journals(journals: Sequence[Journal], gone: Container[int] = ()) -> Iterator[Notice]:
    """`gone` are the processes that are known to have ended."""
    pids: dict[tuple[str, str], list[int]] = collections.defaultdict(list)
    for journal in journals:
        for problem in (*_problems_of(journal), *gpu_caveats.problems_of(journal, has_ended=journal.pid in gone)):
            pids[problem].append(journal.pid)
    for (code, clause), affected in pids.items():
        text = clause if len(affected) == len(journals) else f"in process {some_of(map(str, affected))}, {clause}"
        yield Notice(code, f"{text[0].upper()}{text[1:]}.")
    yield from gpu_caveats.of_trials(journals)


def of_processes(
    usage: Mapping[int, ProcessUsage], profile: Profile, explained: set[int], *, lost_forks: bool = False
) -> Iterator[Notice]:
    """`explained` are the processes that already have a warning of their own."""
    recorded_until = {process.pid: process.ended_s for process in profile.processes}
    pythons, others, outliving = [], [], []
    for pid, seen in usage.items():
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
    unfollowed = [each for each in profile.unrecorded if each.program.startswith("python")]
    cpu_s, count = sum(each.cpu_s for each in unfollowed), sum(each.processes for each in unfollowed)
    if cpu_s >= _NOTICEABLE_CPU_S and count > len(pythons) + len(explained - recorded_until.keys()):  # brief ones too
        pythons = [f"{counted(count, 'Python process')}, with {format_seconds(cpu_s)} of CPU time"]
    if pythons and lost_forks:
        yield Notice(
            "python-not-followed", f"Not followed: {some_of(pythons)}. A child must be able to write to the run folder."
        )
    elif pythons:
        yield Notice(
            "python-not-followed",
            f"Not followed: {some_of(pythons)}. A Python child is followed only if it is a supported version, "
            f"keeps PYTHONPATH, {_on_linux('', 'and ')}is started without -I, -E or -S"
            f"{_on_linux(', and has no seccomp filter that the run did not have')}.",
        )
    if others:
        yield Notice("not-python", f"Not followed, because only Python can be: {some_of(others)}.")
    if outliving:
        yield Notice(
            "still-running",
            f"Still running when the program ended, and recorded only until then: {some_of(outliving)}.",
        )


def _problems_of(journal: Journal) -> Iterator[tuple[str, str]]:
    """Each is a code and a clause."""
    for problem, clause in _PROBLEMS.items():
        if problem in journal.problems:
            yield str(problem.name).lower().replace("_", "-"), clause
    if Problem.PORTABLE in journal.problems:
        lacking = "memory by line, leaks, copying, GPU work by line, await time, GIL wait, garbage collection"
        lacking += " and the lines that libraries' own threads work for"
        yield "needs-native-recorder", f"these were not measured: {lacking}. They need the native recorder"
        return
    if Metric.WAIT not in journal.measured:
        cause = _on_linux("neither process_vm_readv nor /proc is allowed here", "other threads cannot be read here")
        yield "no-waiting", f"waiting was not measured, because {cause}"
    elif Metric.GIL_WAIT not in journal.measured:
        cause = _on_linux("/proc does not show system calls here", "the system does not tell what a thread waits for")
        yield "no-gil-wait", f"waiting for the GIL is counted as other waiting, because {cause}"
    if Problem.NO_FAST_READS in journal.problems and Metric.WAIT in journal.measured:
        cost = "memory that libraries allocate on their own threads is placed less exactly"
        cause = "a sandbox forbids process_vm_readv, so stacks were read through /proc, and"
        yield "no-fast-reads", f"{_on_linux(cause, 'stacks had to be read in a slower way, so')} {cost}"

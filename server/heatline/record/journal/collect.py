"""Turn a run folder into a profile, at the end of a run or long after its owner died."""

import os
import sys
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

import msgspec

from heatline import temporary
from heatline.agent.journal import reader as journals
from heatline.agent.journal.enums import Problem
from heatline.agent.journal.reader import Journal, JournalError
from heatline.agent.recorder import FIELD_SEPARATOR, NO_MODULE, RANK_SUFFIX, REFUSAL_SUFFIX
from heatline.errors import Notice
from heatline.present.units import format_seconds
from heatline.profiles import totals
from heatline.profiles.model import COMMAND_FILE, KernelTotals, Profile, Scope
from heatline.profiles.scope import is_own_code
from heatline.record.journal import (
    brief_processes,
    caveats,
    cpu_account,
    launchers,
    qualified_names,
    resident_account,
    roots,
    source_mapping,
)
from heatline.record.journal.assemble import Assembler, resolve_file
from heatline.record.journal.endings import add_ending
from heatline.record.journal.job_account import JobAccount
from heatline.record.journal.sources import ORIGINALS_FILE, Originals, Sources
from heatline.record.process.monitor import ProcessUsage
from heatline.record.process.processes import FinalUsage
from heatline.record.runfolder import RunFolder

PLAN_FILE, END_FILE = "plan.json", "ending.json"
_PAUSED = "Recording was paused for {} of the run's {}; what ran meanwhile is not in the figures."
_DELETED = (
    "The run folder {} was deleted while the program ran, and the journals with it. "
    "Point {} at a folder that the program leaves alone."
)
_NO_CPU_TOTAL = (
    "The system did not tell the run's total CPU time, so the time of starting, of exiting and of children that are "
    "not Python was not measured."
)
_NEVER_STARTED = (
    "Nothing was recorded, because the recorder never started. It starts through PYTHONPATH, so check that "
    "the interpreter is not a wrapper that clears it or adds -I, -E or -S."
)


class RunPlan(msgspec.Struct, kw_only=True):
    """What is known when the program starts. It is kept in the run folder, so that the run can be recovered."""

    program: str
    arguments_id: str | None = None
    output: bytes  # as `os.fsencode` gives it; empty if the profile is not to be saved
    is_output_named: bool = True  # by the user; see `record.destination`
    scope: Scope
    sources: dict[str, str]
    is_private: bool = False
    started_at: float
    started_ns: int  # on `record.clock`
    pid: int | None = None
    notices: list[Notice] = []

    @property
    def output_path(self) -> Path:
        return Path(os.fsdecode(self.output))

    def kept_sources(self) -> Sources:
        return Sources(self.started_at, self.sources, are_private=self.is_private)


class RunEnd(msgspec.Struct, frozen=True):
    """What the owner saw."""

    wall_s: float
    status: int | None = None  # negative for a signal; None if the program was not seen to end
    processes: Mapping[int, ProcessUsage] = {}
    was_killed: bool = False  # at the user's wish
    usage: FinalUsage | None = None
    resident: Sequence[tuple[float, int]] = ()  # of all processes together


def collect(folder: RunFolder, plan: RunPlan, ending: RunEnd | None, sources: Sources | None = None) -> Profile:
    profile = Profile(program=plan.program, started_at=plan.started_at, wall_s=0, exit_code=None, scope=plan.scope)
    profile.arguments_id = plan.arguments_id
    found, explained = _read_journals(folder, profile)
    files = {resolve_file(journal.description.folder, name) for journal in found for name in journal.files}
    profile.scope = roots.with_environments(plan.scope, {journal.description for journal in found}, files)
    sources = sources or plan.kept_sources()
    sources.originals.update((folder.read(ORIGINALS_FILE, Originals) or Originals()).by_file)
    pickled: source_mapping.RealFiles = {}
    if source_mapping.PICKLED_FILE in files:
        sources.keep(file for file in files if file.endswith(".py") and is_own_code(profile.scope, file))
        pickled = source_mapping.of_pickled_functions(sources.texts)
    in_first = pickled | (source_mapping.of_command(plan.sources[COMMAND_FILE]) if COMMAND_FILE in plan.sources else {})
    if ending and ending.usage and ending.usage.cpu_s is None:
        found, ending = _without_others_times(found, ending)
    launched = launchers.find(found, plan.pid)
    found = launchers.passed_over(found, launched, ending.processes if ending else {})
    explained.update(launched)
    first_pid = launched.get(plan.pid or 0, plan.pid)
    first = next((journal.description for journal in found if journal.pid == first_pid), None)
    assembler = Assembler(profile, plan.started_ns)
    for journal in brief_processes.pooled(found, but=first_pid):
        assembler.add(journal, in_first if journal.description == first else pickled)
    _label_ranks(folder, profile)
    profile.wall_s = max((process.ended_s for process in profile.processes), default=0)

    profile.is_partial = any(journal.problems & caveats.WITH_GAPS for journal in found)
    if not folder.pause_switch.path.exists():
        profile.warn(Notice("run-folder-deleted", _DELETED.format(folder.path, temporary.VARIABLE)))
    elif not found and not explained:
        profile.warn(Notice("nothing-recorded", _NEVER_STARTED))
    profile.paused_s = folder.pause_switch.paused_s(plan.started_ns, ending.wall_s if ending else profile.wall_s)
    if ending is None:
        profile.is_partial = True
        profile.warn(
            Notice("recovered", "Heatline was stopped before the program ended; this is what its journals held.")
        )
    else:
        _add_lifetimes(profile, ending)
        # A worker's error is the cause only if the program itself had none.
        failed = sorted((j for j in reversed(found) if j.outcome), key=lambda j: j.description != first)
        causes = [j for j in failed if j.description == first or j.outcome != NO_MODULE]
        outcome, cwd = (causes[0].outcome, causes[0].description.folder) if causes else ("", "")
        add_ending(profile, ending.status, outcome, cwd, was_killed=ending.was_killed)
        explained.update(
            journal.pid for journal in found if journal.finished or journal.problems & caveats.STOPPED_EARLY
        )
        housekeepers = {journal.pid for journal in found if _is_housekeeper(journal)}
        usage = {pid: seen for pid, seen in ending.processes.items() if pid not in housekeepers}
        _add_totals(profile, found, plan, ending, launched)
        lost_forks = any(Problem.LOST_FORKS in journal.problems for journal in found)
        profile.warn(*caveats.of_processes(usage, profile, explained, lost_forks=lost_forks))
    if profile.paused_s:
        profile.warn(Notice("paused", _PAUSED.format(format_seconds(profile.paused_s), format_seconds(profile.wall_s))))
    gone = {pid for pid, seen in ending.processes.items() if seen.is_gone} if ending else set()
    profile.warn(*caveats.of_journals(found, gone), *plan.notices)
    sources.add_to(profile)
    qualified_names.add_to(profile)
    return profile


def _read_journals(folder: RunFolder, profile: Profile) -> tuple[list[Journal], set[int]]:
    """Also returns the processes that got a warning instead of a journal."""
    found, explained = [], set()
    for path in folder.journals():
        try:
            found.append(journals.read(path))
        except (JournalError, OSError) as error:
            explained.add(pid := journals.pid_of(path))
            profile.warn(Notice("bad-journal", f"The journal of process {pid} is left out: {error}."))
    for path in folder.files(REFUSAL_SUFFIX):
        name, _, reason = os.fsdecode(path.read_bytes()).partition(FIELD_SEPARATOR)
        explained.add(int(path.stem))
        reason = reason or "the run folder's disk is full"
        profile.warn(Notice("not-recorded", f"Process {path.stem} ({name or 'python'}) was not recorded: {reason}."))
    return sorted(found, key=lambda journal: journal.started_ns), explained


def _without_others_times(found: Sequence[Journal], ending: RunEnd) -> tuple[list[Journal], RunEnd]:
    """Only what each process measured of itself is left."""
    seen = {pid: msgspec.structs.replace(usage, cpu_s=0) for pid, usage in ending.processes.items()}
    kept = [each._replace(children=[child._replace(cpu_ns=0) for child in each.children]) for each in found]
    return kept, msgspec.structs.replace(ending, processes=seen)


def _is_housekeeper(journal: Journal) -> bool:
    """The helper processes of multiprocessing and joblib are meant to outlive the program by a moment."""
    helpers = ("/resource_tracker.py", "/forkserver.py")
    return journal.description.program == "-c" and any(file.endswith(helpers) for file in journal.files)


def _label_ranks(folder: RunFolder, profile: Profile) -> None:
    """Those of torchrun and its like. What a rank forks, such as a data loader's workers, belongs to that rank."""
    texts = {int(note.stem): note.read_text(errors="replace") for note in folder.files(RANK_SUFFIX)}
    ranks = {pid: int(text) for pid, text in texts.items() if text.isdecimal()}
    for process in profile.processes:  # parents come first
        if (rank := ranks.get(process.pid, ranks.get(process.parent_pid))) is not None:
            ranks[process.pid] = process.rank = rank
            process.worker = f"rank {rank}"


def _add_lifetimes(profile: Profile, ending: RunEnd) -> None:
    profile.wall_s = ending.wall_s
    for process in profile.processes:
        process.ended_s = min(process.ended_s, ending.wall_s)
        process.started_s = min(process.started_s, process.ended_s)
        if usage := ending.processes.get(process.pid):
            process.resident = [point for point in usage.resident if process.started_s <= point[0] <= process.ended_s]


def _add_totals(
    profile: Profile, found: Sequence[Journal], plan: RunPlan, ending: RunEnd, launched: Container[int]
) -> None:
    if ending.usage is None or plan.pid is None:
        return
    facts = profile, found, ending.processes, plan.started_ns
    account = JobAccount(*facts, launched) if sys.platform == "win32" else cpu_account.CpuAccount(*facts)
    cpu_s = None if ending.usage.cpu_s is None else round(account.settle(plan.pid, ending.usage.cpu_s), 6)
    if cpu_s is None:
        profile.warn(Notice("no-cpu-total", _NO_CPU_TOTAL))
    waits = [
        resident_account.Wait((child.ended_ns - plan.started_ns) / 1e9, child.pid, journal.pid, child.peak_kb << 10)
        for journal in found
        for child in journal.children
    ]
    waits.append(resident_account.Wait(profile.wall_s, plan.pid, 0, ending.usage.peak_bytes))
    not_followed = resident_account.add_last_peaks(profile, found, ending.processes, ending.resident, waits)
    resident_account.add_joint_peak(profile)
    peak_s, peak_bytes = max(profile.resident, key=lambda point: point[1], default=(0, None))
    profile.kernel = KernelTotals(cpu_s=cpu_s, peak_resident_bytes=peak_bytes)
    sizes = resident_account.sizes_at(ending.processes, peak_s)
    unrecorded = account.unrecorded(not_followed.get(peak_s, sizes))
    profile.unrecorded = totals.joined([*unrecorded, *resident_account.divide_peak(profile, found, peak_s, sizes)])

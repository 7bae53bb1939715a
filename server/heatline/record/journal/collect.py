"""Turn a run folder into a profile, at the end of a run or long after its owner died."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec

from heatline import temporary
from heatline.agent.journal import reader as journals
from heatline.agent.journal.enums import Problem
from heatline.agent.journal.reader import Journal, JournalError
from heatline.agent.recorder import FIELD_SEPARATOR, REFUSAL_SUFFIX
from heatline.present.units import signal_name
from heatline.profiles.model import COMMAND_FILE, Process, Profile, Scope
from heatline.profiles.scope import is_own_code
from heatline.record.journal import caveats, ranks, roots, source_mapping
from heatline.record.journal.assemble import Assembler, resolve_file
from heatline.record.journal.sources import Sources
from heatline.record.process.monitor import Watched
from heatline.record.runfolder import RunFolder

PLAN_FILE, ENDING_FILE = "plan.json", "ending.json"
_STOPPED_EARLY = Problem.DISK_FULL | Problem.JOURNAL_FULL | Problem.NO_MEMORY | Problem.SANDBOXED
_WITH_GAPS = _STOPPED_EARLY | Problem.SAMPLER_FAILED | Problem.SUBINTERPRETERS


class Plan(msgspec.Struct, kw_only=True):
    """What is known when the program starts. It is kept in the run folder, so that the run can be recovered."""

    program: str
    output: bytes  # as `os.fsencode` gives it
    is_output_named: bool = True  # by the user; see `record.destination`
    scope: Scope
    sources: dict[str, str]
    is_private: bool = False
    started_at: float
    started_ns: int  # on the monotonic clock, which the journals use too
    pid: int | None = None

    @property
    def output_path(self) -> Path:
        return Path(os.fsdecode(self.output))

    def kept_sources(self) -> Sources:
        return Sources(self.started_at, self.sources, are_private=self.is_private)


class Ending(msgspec.Struct, frozen=True):
    """What the owner saw."""

    wall_s: float
    status: int  # as `os.waitstatus_to_exitcode` gives it: negative for a signal
    watched: Mapping[int, Watched] = {}
    was_killed: bool = False  # at the user's wish

    @property
    def exit_code(self) -> int:
        return self.status if self.status >= 0 else 128 - self.status


def collect(folder: RunFolder, plan: Plan, ending: Ending | None, sources: Sources | None = None) -> Profile:
    profile = Profile(program=plan.program, started_at=plan.started_at, wall_s=0, exit_code=None, scope=plan.scope)
    found, explained = _read_journals(folder, profile.warnings)
    files = {resolve_file(journal.description.folder, name) for journal in found for name in journal.files}
    profile.scope = roots.with_environments(plan.scope, {journal.description for journal in found}, files)
    sources = sources or plan.kept_sources()
    pickled: source_mapping.Homes = {}
    if source_mapping.PICKLED_FILE in files:
        sources.keep(file for file in files if file.endswith(".py") and is_own_code(profile.scope, file))
        pickled = source_mapping.of_pickled_functions(sources.texts)
    in_first = pickled | (source_mapping.of_command(plan.sources[COMMAND_FILE]) if COMMAND_FILE in plan.sources else {})
    # On Windows, a virtual environment's python.exe only launches the real one.
    launchers = {journal.parent_pid for journal in found} if sys.platform == "win32" else set()
    explained |= launchers
    first = next((j.description for j in found if plan.pid in {j.pid} | launchers & {j.parent_pid}), None)
    assembler = Assembler(profile, plan.started_ns)
    for journal in found:
        assembler.add(journal, in_first if journal.description == first else pickled)
    ranks.label(folder, profile)
    profile.wall_s = max((process.ended_s for process in profile.processes), default=0)

    profile.is_partial = any(journal.problems & _WITH_GAPS for journal in found)
    if not folder.pause_switch.exists:
        profile.warnings.append(
            f"The run folder {folder.path} was deleted while the program ran, and the journals with it. "
            f"Point {temporary.VARIABLE} at a folder that the program leaves alone."
        )
    elif not found and not explained:
        profile.warnings.append(
            "Nothing was recorded, because the recorder never started. It starts through PYTHONPATH, so check that "
            "the interpreter is not a wrapper that clears it or adds -I, -E or -S."
        )
    if ending is None:
        profile.is_partial = True
        profile.warnings.append("Heatline was stopped before the program ended; this is what its journals held.")
    else:
        _add_ending(profile, ending, next((j.outcome for j in reversed(found) if j.outcome), ""))
        explained.update(journal.pid for journal in found if journal.finished or journal.problems & _STOPPED_EARLY)
        housekeepers = {journal.pid for journal in found if _is_housekeeper(journal)}
        watched = {pid: seen for pid, seen in ending.watched.items() if pid not in housekeepers}
        profile.warnings += caveats.of_processes(watched, profile.processes, explained)
    profile.paused_s = folder.pause_switch.paused_s(plan.started_ns, profile.wall_s)
    gone = {pid for pid, seen in ending.watched.items() if seen.is_gone} if ending else set()
    profile.warnings += [*caveats.of_pauses(profile), *caveats.of_journals(found, gone)]
    sources.add_to(profile)
    return profile


def _read_journals(folder: RunFolder, warnings: list[str]) -> tuple[list[Journal], set[int]]:
    """Also returns the processes that got a warning instead of a journal."""
    found, explained = [], set()
    for path in folder.journals():
        try:
            found.append(journals.read(path))
        except (JournalError, OSError) as error:
            explained.add(journals.pid_of(path))
            warnings.append(f"The journal of process {journals.pid_of(path)} is left out: {error}.")
    for path in sorted(folder.path.glob(f"*{REFUSAL_SUFFIX}")):
        name, _, reason = path.read_text(errors="replace").partition(FIELD_SEPARATOR)
        explained.add(int(path.stem))
        reason = reason or "the run folder's disk is full"
        warnings.append(f"Process {path.stem} ({name or 'python'}) was not recorded: {reason}.")
    return sorted(found, key=lambda journal: journal.started_ns), explained


def _is_housekeeper(journal: Journal) -> bool:
    """The helper processes of multiprocessing and joblib are meant to outlive the program by a moment."""
    helpers = ("/resource_tracker.py", "/forkserver.py")
    return journal.description.program == "-c" and any(file.endswith(helpers) for file in journal.files)


def _add_ending(profile: Profile, ending: Ending, uncaught_error: str) -> None:
    profile.wall_s, profile.exit_code = ending.wall_s, ending.exit_code
    for process in profile.processes:
        process.ended_s = min(process.ended_s, ending.wall_s)
        process.started_s = min(process.started_s, process.ended_s)
        _add_resident_size(process, ending)
    if ending.status < 0:
        profile.signal = signal_name(-ending.status)
    if profile.signal == "SIGINT":
        message = "The program was interrupted; this is its profile so far."
    elif ending.was_killed and ending.status:
        message = "You killed the program; this is its profile until then."
    elif profile.signal:
        cause = " The kernel sends it when memory runs out." if profile.signal == "SIGKILL" else ""
        message = f"The program was ended by {profile.signal}; this is its profile until then.{cause}"
    elif ending.status and uncaught_error:
        profile.uncaught_error = uncaught_error
        message = f"The program ended with an uncaught {uncaught_error}."
    elif ending.status:
        message = f"The program ended with exit status {ending.status}."
    else:
        return
    profile.warnings.insert(0, message)


def _add_resident_size(process: Process, ending: Ending) -> None:
    if watched := ending.watched.get(process.pid):
        process.resident = [point for point in watched.resident if process.started_s <= point[0] <= process.ended_s]

"""Narrow a profile to some of its nodes, workers, processes and threads."""

from collections.abc import Callable, Sequence

import msgspec

from heatline.errors import HeatlineError
from heatline.present.units import some_of
from heatline.profiles.model import Process, Profile


def select(
    profile: Profile,
    *,
    pids: Sequence[int] = (),
    threads: Sequence[str] = (),
    nodes: Sequence[str] = (),
    workers: Sequence[str] = (),
) -> Profile:
    """Keep what matches one of each list; an empty list matches all.

    A thread is named by its id or name, a node also by its host, and a worker also by its rank or process id alone.
    """
    processes = _only_named(profile.processes, "node", nodes, lambda each: (each.node or each.host, each.host))
    processes = _only_named(processes, "worker", workers, _worker_names)
    processes = _only_named(processes, "process", list(map(str, pids)), lambda each: (str(each.pid),))
    if threads:
        present = [thread for process in processes for thread in process.threads]
        for wanted in threads:
            if not any(wanted in (str(thread.id), thread.name) for thread in present):
                known = ", ".join(
                    f"{thread.id} ({thread.name})" for thread in [each for each in present if each.id][:20]
                )
                raise HeatlineError("bad-selection", f"the profile has no thread {wanted!r}", f"choose from: {known}")
        processes = [_only_threads(process, threads) for process in processes]
    return msgspec.structs.replace(profile, processes=processes)


def _only_named(
    processes: list[Process], kind: str, wanted: Sequence[str], names_of: Callable[[Process], Sequence[str]]
) -> list[Process]:
    """A process's first name is the one to suggest."""
    kept = [process for process in processes if not wanted or not set(wanted).isdisjoint(names_of(process))]
    if missing := set(wanted).difference(*map(names_of, kept)):
        known = dict.fromkeys(name for process in processes for name in names_of(process)[:1] if name)
        remedy = f"choose from: {some_of(known, 20)}" if known else "it is not of a cluster job"
        raise HeatlineError("bad-selection", f"the profile has no {kind} {min(missing)}", f"{remedy}")
    return kept


def _worker_names(process: Process) -> Sequence[str]:
    return (process.worker, process.worker.rpartition(" ")[2]) if process.worker else ()


def _only_threads(process: Process, wanted: Sequence[str]) -> Process:
    kept = {index for index, thread in enumerate(process.threads) if {str(thread.id), thread.name} & set(wanted)}
    samples = [sample for sample in process.samples if sample.thread in kept]
    # Live memory belongs to a process, so for a thread it is not measured.
    return msgspec.structs.replace(process, samples=samples, holdings=None, gpu_memory=None)

"""Join the deliveries of a Ray job's workers to its driver's profile."""

import collections
import functools
from collections.abc import Iterator

import msgspec

from heatline.agent.journal.reader import Journal
from heatline.agent.recorder import APART_SUFFIX
from heatline.cluster import coarsening
from heatline.cluster.renumbering import renumber
from heatline.errors import Notice
from heatline.present.words import some_of
from heatline.profiles.model import COMMAND_FILE, Process, Profile
from heatline.profiles.numbering import Tables
from heatline.profiles.scope import is_own_code
from heatline.record import live
from heatline.record.journal import caveats, roots, source_mapping
from heatline.record.journal.assemble import Assembler, resolve_file
from heatline.record.journal.sources import Sources
from heatline.record.plugins.ray.files import NodeFiles
from heatline.record.plugins.ray.inbox import Delivery, Inbox
from heatline.record.runfolder import RunFolder

_NO_DRIVER = Notice(
    "ray-no-driver",
    "No Ray worker was recorded, because the program did not connect to Ray as a driver. "
    "With Ray Client (ray://), run Heatline on a node of the cluster instead, for example with `ray job submit`.",
)


def add_workers(folder: RunFolder, profile: Profile, *, is_over: bool) -> Profile:
    """Uses `profile` up."""
    inbox, plan = Inbox(folder), live.read_plan(folder)
    if plan is None or not inbox.notes:
        if is_over:
            profile.warn(_NO_DRIVER)
        return profile
    # Each of Ray's daemons is a fork of the driver for a moment.
    profile.processes = [each for each in profile.processes if not (folder.path / f"{each.pid}{APART_SUFFIX}").exists()]
    _label_drivers(profile, inbox)
    workers = _Workers(profile, inbox, plan.started_ns)
    for delivery in inbox.deliveries():
        workers.add(delivery)

    joined = msgspec.structs.replace(profile.without_totals(), functions=[], frames=[], stacks=[])
    tables = Tables(joined)
    for part in (profile, workers.profile):
        renumber(part, tables, {})
    joined.processes = [*profile.processes, *sorted(workers.profile.processes, key=lambda each: each.started_s)]
    files = {function.file for function in joined.functions}
    scope = roots.with_environments(profile.scope, {journal.description for journal in workers.outlines}, files)
    elsewhere = [file for file in workers.files.texts if not is_own_code(scope, file)]
    joined.scope = msgspec.structs.replace(scope, roots=(*scope.roots, *elsewhere))
    Sources(profile.started_at, profile.sources | workers.files.texts).add_to(joined)
    joined.warn(*workers.notices(is_over))
    return joined


class _Workers:
    def __init__(self, driver: Profile, inbox: Inbox, started_ns: int) -> None:
        self.profile = msgspec.structs.replace(driver, functions=[], frames=[], stacks=[], processes=[])
        self.files = NodeFiles(driver, list(inbox.notes.values()))
        self.outlines: list[Journal] = []
        """The journals without their tables, which for many workers would not fit into memory."""
        self._inbox, self._started_ns = inbox, started_ns
        self._assembler = Assembler(self.profile, started_ns)
        self._source = functools.cache(inbox.source)
        self._real_files = source_mapping.of_pickled_functions(driver.sources)
        if COMMAND_FILE in driver.sources:
            self._real_files |= source_mapping.of_command(driver.sources[COMMAND_FILE])
        self._refusals: dict[str, list[str]] = collections.defaultdict(list)
        self._unswept: set[str] = set()
        self._was_coarsened = False

    def add(self, delivery: Delivery) -> None:
        node, offset_ns = self._inbox.node_names[delivery.node], self._inbox.clock_offsets_ns[delivery.node]
        if delivery.refusal:
            self._refusals[delivery.refusal].append(node)
        elif delivery.node.id not in self._inbox.notes[delivery.job].swept:
            self._unswept.add(node)
        for journal in delivery.journals:
            moved = journal._replace(
                files=[self._name_file(delivery, journal, name) for name in journal.files],
                started_ns=journal.started_ns + offset_ns,
                latest_ns=journal.latest_ns + offset_ns,
            )
            process = self._assembler.add(moved, self._real_files)
            process.host, process.node, process.name = delivery.node.host, node, "Ray worker"
            process.rank = delivery.rank
            process.worker = f"worker {delivery.pid}" if delivery.rank is None else f"rank {delivery.rank}"
            process.ended_s = min(process.ended_s, self.profile.wall_s)
            process.started_s = min(process.started_s, process.ended_s)
            if journal.pid == delivery.pid:
                _leave_out_thread(process, delivery.thread)
                times_s = ((max(ns + offset_ns - self._started_ns, 0) / 1e9, size) for ns, size in delivery.resident)
                process.resident = [(round(time_s, 3), size) for time_s, size in times_s]
            self._was_coarsened |= coarsening.coarsen(process, among=self._inbox.worker_count)
            self.outlines.append(
                journal._replace(files=[], functions=[], lines=[], frames=[], stacks=[], held_at_peak=[], cells=[])
            )

    def notices(self, is_over: bool) -> Iterator[Notice]:
        failures = [notes.failure for notes in self._inbox.notes.values() if notes.failure]
        for failure in failures:
            yield Notice("ray-failed", f"Recording Ray's workers failed, and the job went on without it ({failure}).")
        for reason, nodes in self._refusals.items():
            names = some_of(sorted(set(nodes)))
            yield Notice("not-recorded", f"Workers on node {names} were not recorded: {reason.rstrip('.')}.")
        if is_over and self._unswept:
            yield Notice(
                "ray-node-lost",
                f"The last seconds of the workers on node {some_of(sorted(self._unswept))} may be missing: "
                "the node was gone or did not answer when the job ended, or the driver was killed.",
            )
        if is_over and not self._inbox.worker_count and not failures:
            yield Notice(
                "ray-no-workers", "The program connected to Ray, but no task or actor of it was seen to start."
            )
        yield from self.files.notices
        yield from (Notice(code, f"Ray's workers: {text}") for code, text in caveats.of_journals(self.outlines))
        if self._was_coarsened:
            yield coarsening.NOTICE

    def _name_file(self, delivery: Delivery, journal: Journal, name: str) -> str:
        """Without a text from the node it is a library, or its functions were sent from the driver."""
        text = self._source(delivery.files[name]) if name in delivery.files else None
        if text is None:
            return name
        file = resolve_file(journal.description.folder, name)
        return self.files.name(file, text, self._inbox.node_names[delivery.node])


def _label_drivers(profile: Profile, inbox: Inbox) -> None:
    nodes = [inbox.node_names[notes.node] for notes in inbox.notes.values() if notes.node]
    for process in profile.processes:
        process.node = nodes[0] if nodes else None
        for notes in inbox.notes.values():
            if notes.pid == process.pid:
                process.worker = "driver"
                _leave_out_thread(process, notes.thread)


def _leave_out_thread(process: Process, thread_id: int | None) -> None:
    """Heatline's own thread would add its sleep to the job's waiting."""
    process.samples = [sample for sample in process.samples if process.threads[sample.thread].id != thread_id]

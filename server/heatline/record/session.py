"""One recording, from its run folder to its saved profile."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from heatline import temporary
from heatline.agent import shipping
from heatline.errors import HeatlineError
from heatline.present.units import printable
from heatline.present.words import command_line, joined
from heatline.profiles import storage
from heatline.profiles.model import COMMAND_FILE, Profile, Scope
from heatline.profiles.paths import real_path
from heatline.record import clock, destination, identity, recovery
from heatline.record.journal import roots
from heatline.record.journal.collect import END_FILE, PLAN_FILE, RunPlan, collect
from heatline.record.journal.sources import Sources
from heatline.record.options import RunOptions
from heatline.record.plugins import Plugin, PluginSet
from heatline.record.polling import Poller
from heatline.record.runfolder import RunFolder, Status
from heatline.record.targets import Target, recorders

_PROGRESS_INTERVAL_S = 0.25


class Session:
    """It starts recording as it is made. `finish` then saves the profile, or `close` drops it."""

    def __init__(
        self, options: RunOptions, target: Target, plugins: Iterable[Plugin] = (), folder: RunFolder | None = None
    ) -> None:
        """`folder` is that of a front end, which follows the run through it and then removes it."""
        self._options, self._target, self._plugins = options, target, PluginSet(plugins)
        self._output = Path(options.output or "")
        self._has_front_end, self._keeps_journals = folder is not None, False
        self.folder = folder or RunFolder.create()
        self._ownership = contextlib.ExitStack()
        with self._closing_on_failure():
            try:
                self._start()
            except OSError as error:
                problem = f"cannot start recording {options.program.label}: {error}"
                raise HeatlineError("cannot-start", problem, f"check its Python and {self.folder.path}") from error

    def finish(self) -> tuple[Profile, Path]:
        """Wait for the recording's end whatever goes wrong, and save its profile. No journal is deleted unsaved."""
        self._keeps_journals = True
        with self._closing_on_failure():
            profile = self._follow()
            path = destination.save(profile, self._output, is_named=self._options.is_output_named)
            self._keeps_journals = False
            self.folder.write_status(Status(state="done", exit_code=profile.exit_code, saved_as=os.fsencode(path)))
        self.close()
        return profile, path

    def close(self) -> None:
        self._ownership.close()
        if not (self._has_front_end or self._keeps_journals):
            self.folder.remove()

    def _start(self) -> None:
        options, folder = self._options, self.folder
        self._ownership.enter_context(temporary.lock(folder.path))
        folder.write_status(Status(state="running"))
        folder.pause_switch.create()
        if options.off:
            folder.request_pause(True)
        self._target.prepare(options, folder, *self._plugins.prepare(folder))
        if options.output:
            _prepare_output(self._output, is_named=options.is_output_named)
        self.plan = _make_plan(options, folder, self._target)
        folder.write(PLAN_FILE, self.plan)
        self._target.start()

    def _follow(self) -> Profile:
        try:
            poller = self._start_polling()
            end = poller.until_end()
        except Exception:
            with contextlib.suppress(Exception):  # or the shell would take the terminal back from the program
                while not self._target.wait(1):
                    continue
            raise
        with contextlib.suppress(OSError):
            self.folder.write(END_FILE, msgspec.structs.replace(end, processes={}))
        self.folder.write_status(Status(state="finishing", elapsed_s=end.wall_s))
        profile = self._plugins.amend(self.folder, collect(self.folder, self.plan, end, poller.sources), is_over=True)
        profile.warn(*self._plugins.notices, *recorders.explain_fallbacks(self.folder), *poller.notices)
        return profile

    def _start_polling(self) -> Poller:
        self.plan.pid = self._target.pid
        with contextlib.suppress(OSError):  # recovery then does without the id
            self.folder.write(PLAN_FILE, self.plan)
        poller = Poller(self._target, self.folder, self.plan)
        if self._has_front_end:
            poller.every(_PROGRESS_INTERVAL_S, poller.serve_front_end, "Telling the editor the progress")
        if self._options.profile_interval:
            poller.every(self._options.profile_interval, lambda: self._save_so_far(poller), "--profile-interval")
        self._plugins.follow(poller)
        return poller

    def _save_so_far(self, poller: Poller) -> None:
        output, is_named = self._output, self._options.is_output_named
        with contextlib.suppress(HeatlineError):  # the last save says why
            profile = self._plugins.amend(self.folder, poller.profile_so_far(), is_over=False)
            profile.is_partial = True
            if is_named or not destination.is_too_early(profile, output):
                destination.save_in_place(profile, output, is_named=is_named)

    @contextlib.contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                yield
            except Exception as error:
                self._keeps_journals &= not isinstance(error, destination.SavedElsewhere)
                failure = self._explain(error)
                texts = failure.code, printable(failure.problem), printable(failure.remedy)
                self.folder.write_status(Status(state="failed", failure=texts, keeps_journals=self._keeps_journals))
                if self._keeps_journals:
                    raise failure from error
                raise
            on_failure.pop_all()

    def _explain(self, error: Exception) -> HeatlineError:
        if not isinstance(error, HeatlineError):
            error = HeatlineError("run-failed", f"there is no profile, because of {error!r}")
        if not self._keeps_journals:
            return error
        recover = f"the journals are kept, and `heatline report {command_line([str(self._output)])}` recovers the run"
        return HeatlineError(error.code, error.problem, joined([error.remedy, recover], "; "))


def _prepare_output(output: Path, *, is_named: bool) -> None:
    with contextlib.suppress(Exception):  # an earlier run's trouble must not keep this one from starting
        recovery.remove_old_folders()
        recovery.recover(output)
    is_this_file = is_named or not os.path.lexists(output)
    storage.check_writable(output if is_this_file else output.with_stem(os.urandom(8).hex()))


def _make_plan(options: RunOptions, folder: RunFolder, target: Target) -> RunPlan:
    program, output = options.program, options.output or ""
    project = tuple(map(printable, roots.project_roots(program, options.root)))
    sources = Sources(time.time())
    if program.kind == "script":
        sources.keep(project[:1])
    elif program.kind == "command":
        sources.texts[COMMAND_FILE] = printable(program.target).replace("\r\n", "\n")
    ours = real_path(folder.path), real_path(shipping.SOURCE)
    only, exclude = options.profile_only, options.profile_exclude
    return RunPlan(
        program=printable(program.label),
        arguments_id=options.arguments_id or identity.arguments_id([*program.python_options, *program.arguments]),
        output=os.fsencode(os.path.realpath(output) if output and options.is_output_named else output),
        is_output_named=options.is_output_named,
        scope=Scope(roots=project, environments=ours, everything=options.profile_all, only=only, exclude=exclude),
        sources=sources.texts,
        is_private=sources.are_private,
        started_at=time.time(),
        started_ns=clock.now_ns(),
        pid=target.pid,
        notices=list(target.notices),
    )

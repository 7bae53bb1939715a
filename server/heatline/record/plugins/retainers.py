"""`heatline run --retainers`: what held each process's memory when it ended."""

import ast
import functools
from pathlib import Path

from heatline.agent import retainers, sizes
from heatline.agent.journal.reader import pid_of
from heatline.errors import Notice
from heatline.present.words import joined, some_of
from heatline.profiles.leaks import Leaks
from heatline.profiles.model import Profile, Retainer
from heatline.profiles.scope import is_own_code
from heatline.profiles.stacks import StackTree
from heatline.record.journal.sources import Sources
from heatline.record.plugins import Plugin
from heatline.record.plugins.marks import real_file
from heatline.record.plugins.variables import last_assignments
from heatline.record.runfolder import RunFolder
from heatline.source.syntax import Definition, Scope, Source

_MISSING = (
    "What holds the leak is not known for process {}, whose exit handlers did not run to their end. "
    "Let it end by itself or with Ctrl-C, and not by another signal."
)


class Retainers(Plugin):
    name = "Finding what holds the memory"
    agent = ("retainers", "sizes")

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        sources = Sources(profile.started_at, profile.sources)
        parsed = functools.cache(lambda file: Source(file, sources.texts.get(file, "")))

        def read(path: str, kind: str, length: str, item_kind: str, size: str, module: str, name: str) -> Retainer:
            line = None
            if is_own_code(profile.scope, file := real_file(name)):
                sources.keep([file])
                line = _line_of(parsed(file), path)
            if module in ("__main__", "__mp_main__"):
                module = Path(file).stem if file.endswith(".py") else ""
            return Retainer(
                path=joined([module, path], "."),
                kind=kind,
                length=int(length) if length else None,
                item_kind=item_kind,
                bytes=int(size),
                file=file,
                line=line,
            )

        latest = {process.pid: process for process in profile.processes}
        for note in folder.files(retainers.SUFFIX):
            if not (process := latest.get(pid_of(note))):
                continue
            rows = sizes.decode(note.read_bytes(), len(retainers.FIELDS))
            process.retainers = [read(*row) for row in rows]
        profile.sources = {file: text for file, text in sources.texts.items() if file not in sources.changed}
        leaks = Leaks(profile, profile.scope, StackTree(profile, profile.scope)).found
        if missing := {part.process.pid for leak in leaks for part in leak.parts if part.process.retainers is None}:
            profile.warn(Notice("no-retainers", _MISSING.format(some_of(map(str, sorted(missing))))))
        return profile


def _line_of(source: Source, path: str) -> int | None:
    """Follow the path through the file's classes and functions."""
    scope: Scope = source.tree
    line = None
    for name in path.partition("[")[0].split("."):
        named = (node for node in source.nodes_in(scope) if isinstance(node, Definition | ast.ClassDef))
        if inner := next((node for node in named if node.name == name), None):
            scope, line = inner, inner.lineno
        elif assigned := last_assignments(source, scope).get(name):
            return assigned
        elif name != "<locals>":
            break
    return line

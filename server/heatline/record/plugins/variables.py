"""`heatline run --variables`: the largest variables of the user's modules when the program ends."""

import ast
import contextlib
import functools
from collections.abc import Iterator

from heatline.agent import sizes
from heatline.profiles.model import Profile, Variable
from heatline.profiles.scope import is_own_code
from heatline.record.attachment import Attachment
from heatline.record.journal.sources import Sources
from heatline.record.plugins.marks import real_file
from heatline.record.runfolder import RunFolder

_OTHER_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)


class Variables(Attachment):
    name = "--variables"
    agent = "sizes"

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        path = folder.path / sizes.VARIABLES_FILE
        if not path.exists():
            profile.warnings.append(
                "Variables were not measured: the program's exit handlers did not run to their end."
            )
            return profile
        fields = path.read_bytes().decode().split(sizes.SEPARATOR)
        sources = Sources(profile.started_at, profile.sources)
        assignments = functools.cache(lambda file: _last_assignments(sources.texts.get(file, "")))
        profile.variables = []
        for size, name, kind, file in zip(*(fields[first::4] for first in range(4)), strict=False):
            file = real_file(file)
            if is_own_code(profile.scope, file):
                sources.keep([file])
                profile.variables.append(Variable(name, kind, int(size), file, assignments(file).get(name)))
        profile.sources = sources.texts
        return profile


def _last_assignments(source: str) -> dict[str, int]:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        return {name.id: name.lineno for name in sorted(_assigned(ast.parse(source)), key=lambda name: name.lineno)}
    return {}


def _assigned(node: ast.AST) -> Iterator[ast.Name]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child
        elif not isinstance(child, _OTHER_SCOPES):
            yield from _assigned(child)

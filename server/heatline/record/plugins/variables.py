"""`heatline run --variables`: the largest variables of the user's modules when the program ends."""

import ast
import functools

from heatline.agent import sizes
from heatline.errors import Notice
from heatline.profiles.model import Profile, Variable
from heatline.profiles.scope import is_own_code
from heatline.record.journal.sources import Sources
from heatline.record.plugins import Plugin
from heatline.record.plugins.marks import real_file
from heatline.record.runfolder import RunFolder
from heatline.source.syntax import Scope, Source


class Variables(Plugin):
    name = "Measuring the variables"
    agent = ("sizes",)

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        path = folder.path / sizes.VARIABLES_FILE
        if not path.exists():
            reason = "the program's exit handlers did not run to their end"
            profile.warn(Notice("no-variables", f"Variables were not measured: {reason}."))
            return profile
        sources = Sources(profile.started_at, profile.sources)
        assignments = functools.cache(lambda file: last_assignments(Source(file, sources.texts.get(file, ""))))
        profile.variables = []
        for size, name, kind, file in sizes.decode(path.read_bytes(), 4):
            file = real_file(file)
            if is_own_code(profile.scope, file):
                sources.keep([file])
                profile.variables.append(Variable(name, kind, int(size), file, assignments(file).get(name)))
        profile.sources = {file: text for file, text in sources.texts.items() if file not in sources.changed}
        return profile


def last_assignments(source: Source, scope: Scope | None = None) -> dict[str, int]:
    nodes = source.nodes_in(scope or source.tree)
    names = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return {
        name.id: name.lineno
        for name in sorted(names, key=lambda name: name.lineno)
        if not any(isinstance(outer, ast.Lambda | ast.comprehension) for outer in source.ancestors(name))
    }

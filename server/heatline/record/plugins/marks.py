"""Give a program that uses a bare `@profile` that name, and limit its profile to the functions so marked.

Other programs must not find a new built-in name, so the source is searched first.
"""

import os
import re
from collections.abc import Iterator

import msgspec

from heatline.agent.marks import MARKS_FILE, SEPARATOR
from heatline.present.units import printable
from heatline.profiles.model import COMMAND_FILE, Profile
from heatline.profiles.paths import real_path
from heatline.record.options import Program
from heatline.record.plugins import Plugin
from heatline.record.runfolder import RunFolder

_MARK = re.compile(rb"(?:^|[\r\n]|\xef\xbb\xbf)[ \t]*@profile\b(?!\.)")
_IMPORT = re.compile(rb"import[ \t]+(\([^)]*|[\w., \t]+)")
_MOST_FILES = 40
_LARGEST_BYTES = 2 << 20


class Marks(Plugin):
    name = "@profile"
    agent = ("marks",)

    def so_far(self, folder: RunFolder, profile: Profile) -> Profile:
        path, scope = folder.path / MARKS_FILE, profile.scope
        if path.exists() and not (scope.everything or scope.only):
            fields = printable(os.fsdecode(path.read_bytes())).split(SEPARATOR)
            places = zip(map(real_file, fields[::3]), map(int, fields[1::3]), map(int, fields[2::3]), strict=False)
            profile.scope = msgspec.structs.replace(scope, functions=tuple(sorted(set(places))))
        return profile


def is_used_by(program: Program) -> bool:
    """Whether the mark is in the program, in a Python file among its arguments, or in what those import nearby."""
    if program.kind == "command" and _MARK.search(os.fsencode(program.target)):
        return True
    here = os.path.dirname(real_path(program.target)) if program.kind == "script" else os.curdir
    folders = [here, os.path.join(here, "src"), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    first = {
        "command": _imported(os.fsencode(program.target), here, folders),
        "module": _files(f"{program.target}.__main__", here, folders),
        "script": iter([program.target, os.path.join(program.target, "__main__.py")]),
    }
    # Breadth first and lazy: every run pays for this search, so it ends after the closest few files.
    groups = [first[program.kind], (word.partition("::")[0] for word in program.arguments if ".py" in word)]
    seen: set[str] = set()
    for path in (path for group in groups for path in group):
        if path not in seen and os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                source = file.read(_LARGEST_BYTES)
            if b"@profile" in source and _MARK.search(source):
                return True
            seen.add(path)
            if len(seen) == _MOST_FILES:
                break
            groups.append(_imported(source, os.path.dirname(path), folders))
    return False


def _imported(source: bytes, beside: str, folders: list[str]) -> Iterator[str]:
    for statement in _IMPORT.finditer(source):
        before = source[source.rfind(b"\n", 0, statement.start()) + 1 : statement.start()].split()
        package = before[-1] if before[-2:-1] == [b"from"] else b""
        prefix = package if package.endswith(b".") or not package else package + b"."
        for name in (words[0] for part in statement[1].lstrip(b"(").split(b",") if (words := part.split())):
            yield from _files((prefix + name).decode(errors="replace"), beside, folders)


def _files(module: str, beside: str, folders: list[str]) -> Iterator[str]:
    """The files that importing the module, or a name in it, may run."""
    dots = len(module) - len(module.lstrip("."))
    for path in [os.path.normpath(os.path.join(beside, *[os.pardir] * (dots - 1)))] if dots else folders:
        for part in module[dots:].split("."):
            path = os.path.join(path, part)
            if not os.path.isdir(path):
                yield f"{path}.py"
                break
            yield os.path.join(path, "__init__.py")


def real_file(name: str) -> str:
    """From a code object's name for its file, to the profile's."""
    return COMMAND_FILE if name == "<string>" else name if name.startswith("<") else real_path(name)

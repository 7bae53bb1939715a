"""Find the functions that a trace names in the user's files. Its paths are shortened, or another machine's."""

import ast
import collections
import itertools
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from heatline.advice.source import Source
from heatline.profiles.trace_analysis import Place

_MODULE = "<module>"
_MOST_FOLDERS = 20_000
_MOST_FILES_READ = 300
_PROFILER = re.compile(r"(?:torch|torch_npu|tensorflow|jax|mindspore)\.(?:\w+\.)?[pP]rofiler\b")
_INSTALLED = ("site-packages", "dist-packages", "node_modules", "__pycache__")
_FRAMEWORKS = ("torch/", "torch_npu/", "tensorflow/", "jax/", "mindspore/")


class UserCode:
    def __init__(self, roots: Sequence[str]) -> None:
        self._roots = [os.path.realpath(root) for root in roots]
        self._functions: dict[str, Mapping[str, list[tuple[int, Place]]]] = {}
        self._source = cache(lambda path: Source(path, _read(path).decode("utf-8-sig", "replace")))

    def find(self, file: str, line: int, function: str) -> Place | None:
        """None unless one file of that path has such a function at that line, which rules out namesakes."""
        found = {place for path in self._candidates(file) if (place := self._function_at(path, line, function))}
        return found.pop() if len(found) == 1 else None

    def program(self, files: Iterable[str]) -> list[Source]:
        """These files with the user's modules that they import, since set-up is over before a trace begins."""
        found: dict[str, Source] = {}
        waiting = list(files)
        while waiting and len(found) < _MOST_FILES_READ:
            if (path := waiting.pop()) not in found:
                source = found[path] = self._source(path)
                waiting += (each for module in source.imported_modules for each in self._modules(module, path))
        return list(found.values())

    @cached_property
    def profiling_scripts(self) -> list[str]:
        """The files that start a framework's profiler. One of them will have written a trace that has no frames."""
        paths = list(itertools.chain.from_iterable(self._files.values()))
        if len(paths) > _MOST_FILES_READ:  # such as a home folder, whose scripts say nothing about this trace
            return []
        return [path for path in paths if b"rofile" in _read(path) and _starts_profiler(self._source(path))]

    def _modules(self, name: str, importer: str) -> list[str]:
        """Of namesakes, the nearest."""
        stem = name.replace(".", "/")
        paths = self._candidates(f"{stem}.py") + self._candidates(f"{stem}/__init__.py")
        folders = set(Path(importer).parents)
        return sorted(paths, key=lambda path: (-len(folders.intersection(Path(path).parents)), len(path)))[:1]

    def _candidates(self, file: str) -> list[str]:
        file = file.replace("\\", "/").removeprefix("./")
        if file.startswith(_FRAMEWORKS) or any(f"/{folder}/" in file for folder in _INSTALLED):
            return []
        parts = file.split("/")
        namesakes = self._files.get(parts[-1], [])
        shared = {path: _shared_ending(parts, Path(path).parts) for path in namesakes}
        # A shortened path must match in full. Of an absolute one, the start may differ on this machine.
        is_absolute = not parts[0] or parts[0].endswith(":")
        needed = max(shared.values(), default=0) if is_absolute else len(parts)
        return [path for path, count in shared.items() if count == needed]

    @cached_property
    def _files(self) -> Mapping[str, list[str]]:
        by_name = collections.defaultdict(list)
        for path in dict.fromkeys(itertools.chain.from_iterable(map(_python_files, self._roots))):
            by_name[os.path.basename(path)].append(path)
        return by_name

    def _function_at(self, path: str, line: int, function: str) -> Place | None:
        """A frame has its function's first line or, if it ran before the recording began, any of its lines."""
        if path not in self._functions:
            self._functions[path] = _read_functions(path)
        around = (place for first, place in self._functions[path].get(function, ()) if first <= line <= place.last_line)
        return max(around, key=lambda place: place.line, default=None)


def _python_files(root: str) -> Iterator[str]:
    if os.path.isfile(root):
        yield root
    for folder, folders, names in itertools.islice(os.walk(root), _MOST_FOLDERS):
        if folder != root and ("pyvenv.cfg" in names or "conda-meta" in folders):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _INSTALLED]
        yield from (os.path.join(folder, name) for name in names if name.endswith(".py"))


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes() if os.path.isfile(path) else b""
    except OSError:
        return b""


def _starts_profiler(source: Source) -> bool:
    calls = (node for node in source.nodes if isinstance(node, ast.Call))
    return any(
        _PROFILER.match(source.full_name(call.func)) or any(each.arg == "profile_batch" for each in call.keywords)
        for call in calls
    )


def _shared_ending(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def _read_functions(path: str) -> Mapping[str, list[tuple[int, Place]]]:
    """By name, each with its first line as Python has it: that of its first decorator."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_read(path))
    except (SyntaxError, ValueError, RecursionError):
        return {}
    functions = collections.defaultdict(list)
    last_line = max((node.end_lineno or 1 for node in tree.body), default=1)
    functions[_MODULE].append((0, Place(file=path, line=1, last_line=last_line, function=_MODULE)))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(each.lineno for each in [node, *node.decorator_list])
            place = Place(file=path, line=node.lineno, last_line=node.end_lineno or node.lineno, function=node.name)
            functions[node.name].append((first, place))
    return functions

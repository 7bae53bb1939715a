"""Find the functions that a trace names in the user's files. Its paths are shortened, or another machine's."""

import ast
import collections
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from heatline.profiles.findings import FunctionPlace
from heatline.profiles.paths import real_path
from heatline.source.outline import MODULE, definitions_around, outline
from heatline.source.paths import NOT_THE_PROJECTS, is_absolute, project_folders, shared_ending
from heatline.source.syntax import Source
from heatline.source.text import text_on_disk

_MOST_FOLDERS = 20_000
_MOST_FILES_READ = 300
_PROFILER = re.compile(r"(?:torch|torch_npu|tensorflow|jax|mindspore)\.(?:\w+\.)?[pP]rofiler\b")
_FRAMEWORKS = ("torch/", "torch_npu/", "tensorflow/", "jax/", "mindspore/")


class UserCode:
    def __init__(self, roots: Sequence[str]) -> None:
        self._roots = list(map(real_path, roots))
        self._text = cache(lambda path: text_on_disk(path) or "")
        self._source = cache(lambda path: Source(path, self._text(path)))

    def find(self, file: str, line: int, function: str) -> FunctionPlace | None:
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
        return [path for path in paths if "rofile" in self._text(path) and _starts_profiler(self._source(path))]

    def _modules(self, name: str, importer: str) -> list[str]:
        """Of namesakes, the nearest."""
        stem = name.replace(".", "/")
        paths = self._candidates(f"{stem}.py") + self._candidates(f"{stem}/__init__.py")
        folders = set(Path(importer).parents)
        return sorted(paths, key=lambda path: (-len(folders.intersection(Path(path).parents)), len(path)))[:1]

    def _candidates(self, file: str) -> list[str]:
        file = file.replace("\\", "/").removeprefix("./")
        if file.startswith(_FRAMEWORKS) or any(f"/{folder}/" in file for folder in NOT_THE_PROJECTS):
            return []
        namesakes = self._files.get(file.rpartition("/")[2], [])
        shared = {path: shared_ending(file, path) for path in namesakes}
        # A shortened path must match in full. Of an absolute one, the start may differ on this machine.
        needed = max(shared.values(), default=0) if is_absolute(file) else file.count("/") + 1
        return [path for path, count in shared.items() if count == needed]

    @cached_property
    def _files(self) -> Mapping[str, list[str]]:
        by_name = collections.defaultdict(list)
        for path in dict.fromkeys(itertools.chain.from_iterable(map(_python_files, self._roots))):
            by_name[os.path.basename(path)].append(path)
        return by_name

    def _function_at(self, path: str, line: int, function: str) -> FunctionPlace | None:
        """A frame has its function's first line or, if it ran before the recording began, any of its lines."""
        text = self._text(path)
        if function == MODULE:
            blocks = [module for module in outline(text)[:1] if line <= module.last_line]
        else:
            blocks = [
                each for each in definitions_around(text, line) if (each.keyword, each.short_name) == ("def", function)
            ]
        places = (
            FunctionPlace(file=path, line=each.header_line, last_line=each.last_line, function=function)
            for each in blocks
        )
        return next(places, None)


def _python_files(root: str) -> Iterator[str]:
    if os.path.isfile(root):
        yield root
    for files in itertools.islice(project_folders(root), _MOST_FOLDERS):
        yield from (file for file in files if file.endswith(".py"))


def _starts_profiler(source: Source) -> bool:
    calls = (node for node in source.nodes if isinstance(node, ast.Call))
    return any(
        _PROFILER.match(source.full_name(call.func)) or any(each.arg == "profile_batch" for each in call.keywords)
        for call in calls
    )

"""Read a file, or all that a folder holds, into one `Capture`."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from heatline.errors import HeatlineError, Notice
from heatline.present.units import printable
from heatline.profiles.trace_analysis import InputFile
from heatline.traces import formats, joining, limits
from heatline.traces.formats import xla_dump
from heatline.traces.inputs import Input, UnreadableError, shown_name
from heatline.traces.model import Capture, Cores, Graph, Trace

Progress = Callable[[int, int], None]
"""Takes the bytes read and the bytes in all. It may raise, to cancel."""


class _File(NamedTuple):
    path: Path
    name: str  # within the folder that was asked for, as reports give it
    is_in_folder: bool


def read(paths: Sequence[Path], on_progress: Progress | None = None) -> Capture:
    """Raises HeatlineError if nothing can be read. In a folder, a file that cannot is left out with a warning."""
    capture = Capture()
    errors: list[UnreadableError] = []

    @contextlib.contextmanager
    def left_out_if_unreadable(file: _File) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            if not file.is_in_folder:
                raise
            errors.append(error)
            message = f"{file.name} is left out: it {error.predicate}; {error.remedy}"
            capture.notices.append(Notice("file-left-out", message))

    files = {os.path.realpath(file.path): file for path in paths for file in _files(path)}.values()
    readable, dumps = [], []
    for file in files:
        with left_out_if_unreadable(file):
            head = Input(file.path).head()
            if reader := formats.reader_for(head):
                readable.append((file, reader, file.path.stat().st_size))
            elif (module := xla_dump.module_name(head)) or (file.is_in_folder and xla_dump.is_named_as_dump(file.path)):
                dumps.append((file.path, module))
            elif not file.is_in_folder:
                raise _unknown(file.path, f"is {formats.describe_unknown(head)}")
    capture.xla_modules = xla_dump.list_modules(dumps)
    done, total = 0, sum(size for _, _, size in readable)

    def on_read(position: int) -> None:
        if on_progress:
            on_progress(done + position, total)

    found = []
    whole_xplanes: dict[Path, str] = {}
    for file, reader, size in sorted(readable, key=lambda each: not each[0].path.name.endswith(".xplane.pb")):
        if original := _converted_from(file.path, whole_xplanes):
            capture.files.append(InputFile(name=file.name, format="tensorboard-json", use=f"same as {original}"))
        else:
            with left_out_if_unreadable(file):
                source = Input(file.path, on_read)
                content = _checked(reader(source), source)
                if isinstance(content, Trace) and content.format == "xplane" and not source.is_cut_off:
                    whole_xplanes[file.path] = file.name
                capture.notices += source.notices
                found.append(joining.Found(file.path, file.name, content))
        done += size
        on_read(0)
    if not (found or capture.xla_modules):
        state = f"has no capture among its {len(files):,} files" if files else "is empty"
        raise errors[0] if errors else _unknown(paths[0], state)
    return joining.join(found, capture)


def _files(path: Path) -> Iterator[_File]:
    if not os.path.exists(path):
        raise HeatlineError(
            "not-found", f"there is no file or folder at {printable(str(path))}", f"name {formats.EXPECTED}"
        )
    if not path.is_dir():
        if not path.is_file():
            raise UnreadableError(path, "is a pipe or a device", "save the capture to a file, and name that")
        yield _File(path, shown_name(path.name), is_in_folder=False)
        return
    count, seen = 0, set()
    for folder, folders, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # a link may lead back
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        count += len(names) + 1
        if count > limits.FILES:
            raise UnreadableError(path, f"has more than {limits.FILES:,} files, the limit", "name the capture's folder")
        for file in sorted(Path(folder, name) for name in names if not name.startswith(".")):
            if os.path.isfile(file):
                yield _File(file, "/".join(map(shown_name, file.relative_to(path).parts)), is_in_folder=True)


def _checked(content: formats.Content, source: Input) -> formats.Content:
    if _is_empty(content):
        cause = "holds no operations, or only a device's waits"
        if source.is_cut_off:
            cause = "is cut off before its first whole record"
        raise source.unreadable(cause, "record it again, with the profiler on while the model runs")
    if source.is_cut_off:
        source.warn("trace-cut-off", "is cut off, as by a crash; the figures are of the part that is whole")
    return content


def _converted_from(path: Path, xplanes: dict[Path, str]) -> str | None:
    """TensorFlow and JAX write JSON copies beside an XPlane, and leave out of them what is past a million events."""
    if path.name == "perfetto_trace.json.gz":
        return next((name for xplane, name in xplanes.items() if xplane.parent == path.parent), None)
    stem, is_copy, _ = path.name.partition(".trace.json")
    return xplanes.get(path.with_name(f"{stem}.xplane.pb")) if is_copy else None


def _is_empty(content: formats.Content) -> bool:
    if isinstance(content, Cores):
        return False
    return not (content.nodes if isinstance(content, Graph) else content.device or content.host or content.aside)


def _unknown(path: Path, predicate: str) -> UnreadableError:
    return UnreadableError(path, predicate, f"expected {formats.EXPECTED}", "unknown-format")

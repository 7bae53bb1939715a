"""What a block, or `start` and `stop`, measured."""

import contextlib
import functools
import json
import os
import sys
from pathlib import Path
from typing import Any, TextIO

from heatline.api import cells, streams
from heatline.errors import HeatlineError
from heatline.profiles import storage
from heatline.profiles.imports import ImportRow
from heatline.profiles.model import KernelTotals, Profile
from heatline.profiles.packages import PackageRow
from heatline.profiles.rows import FunctionRow, LineRow, ResidentParts, UnattributedRow
from heatline.profiles.summary import Summary

FilePath = str | os.PathLike[str]


class Result:
    """Rows have the fields of `heatline report --json` as attributes."""

    def __init__(self, why_absent: str) -> None:
        self._profile: Profile | None = None
        self._why_absent = why_absent

    @property
    def wall_s(self) -> float:
        return self._summary.profile.wall_s

    @property
    def lines(self) -> list[LineRow]:
        return self._summary.lines

    @property
    def functions(self) -> list[FunctionRow]:
        return self._summary.functions

    @property
    def packages(self) -> list[PackageRow]:
        return self._summary.packages

    @property
    def imports(self) -> list[ImportRow]:
        return self._summary.imports

    @property
    def unattributed(self) -> list[UnattributedRow]:
        return self._summary.unattributed

    @property
    def kernel(self) -> KernelTotals:
        return self._summary.kernel

    @property
    def resident_parts(self) -> ResidentParts | None:
        return self._summary.resident_parts

    @property
    def warnings(self) -> list[str]:
        return self._summary.warnings

    def report(self, stream: TextIO | None = None) -> None:
        """Print the terminal report, by default on stderr, or in a notebook under the cell."""
        from heatline.report import inline

        if stream is None and hasattr(cells.running_shell(), "kernel"):
            from IPython.display import display

            display(self._repr_mimebundle_(), raw=True)
            return
        stream, for_terminal = stream or sys.stderr, False
        with contextlib.suppress(AttributeError, ValueError):
            for_terminal = stream.isatty()
        ascii_only = not streams.encoding_of(stream).lower().startswith("utf")
        streams.write(inline.text(self._summary, for_terminal=for_terminal, ascii_only=ascii_only), stream)

    def as_dict(self) -> dict[str, Any]:
        """What `heatline report --json` prints."""
        from heatline.report import json_report

        report: dict[str, Any] = json.loads(json_report.render(self._summary))
        return report

    def save(self, path: FilePath) -> None:
        """Write a profile, which the editor and the other commands open."""
        storage.check_writable(Path(path))
        storage.save(self._summary.profile, Path(path))

    def as_html(self) -> str:
        """The interactive report, as a page that needs no other file."""
        from heatline.viewer.data import profile_data
        from heatline.viewer.page import render_page

        return render_page(profile_data(self._summary))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """How a notebook shows it."""
        from heatline.report import inline

        return inline.bundle(self._summary)

    @functools.cached_property
    def _summary(self) -> Summary:
        if self._profile is None:
            raise HeatlineError("no-result", self._why_absent)
        return Summary(self._profile)

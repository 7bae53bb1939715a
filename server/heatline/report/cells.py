"""The small pieces of the terminal report. Everything is built as `Text`, so the user's words are never markup."""

import re
from collections.abc import Sequence

from rich.text import Text

from heatline.analysis.ranking import THRESHOLDS, heat_level
from heatline.present import words
from heatline.present.units import format_bytes, format_seconds, format_share
from heatline.profiles.summary import Summary
from heatline.source.paths import short_path

_HEAT_STYLES = {3: "yellow", 4: "bold red", 5: "bold red"}
ROUGH_LEGEND = f"{words.ROUGH_MARK} rough: fewer than {THRESHOLDS.rough_below_samples} samples"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str, style: str = "") -> Text:
    return Text(without_controls(text), style)


def without_controls(text: str, replacement: str = " ", kept: str = "") -> str:
    """Source and paths may hold escape sequences, which a terminal would obey."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in kept else replacement, text)


def figure(row: object, field: str, style: str, *, rough: bool = False) -> Text:
    """The end of the field's name tells its unit."""
    value = getattr(row, field) or 0
    if field.endswith("_s"):
        return _styled(format_seconds(value) if value >= THRESHOLDS.least_seconds else "", style, rough)
    write = format_bytes if field.endswith("bytes") else "{:,}".format
    return _styled(write(value) if value else "", style, rough)


def share(part: float, whole: float, *, rough: bool = False) -> Text:
    fraction = part / whole if whole else 0
    style = _HEAT_STYLES.get(heat_level(fraction), "")
    return _styled(format_share(fraction) if fraction else "", style, rough)


def sparkline(values: Sequence[int] | None, width: int, *, ascii_only: bool, top: int | None = None) -> Text:
    if not values or not any(values):
        return Text()
    bars = words.ASCII_BARS if ascii_only else words.BARS
    return Text(words.sparkline(values, width, top=top, bars=bars, zero=" "), "green")


def place(summary: Summary, file: str, line: int | None) -> str:
    return short_path(file, summary.scope.roots) + (f":{line}" if line else "")


def heading(title: str, note: str, shown: int = 0, total: int = 0) -> Text:
    count = f"the top {shown} of {total}" if shown < total else ""
    return Text.assemble("\n", (title, "bold"), (f"  {words.joined([count, note], '; ')}", "dim"))


def _styled(text: str, style: str, rough: bool) -> Text:
    return Text(words.approximate(text, rough), f"dim {style}".strip() if rough else style)

"""Phrases that several rules and reports use."""

from heatline.present.units import format_microseconds
from heatline.profiles.findings import Cell

BY_TYPE_COLUMNS = ["Operation", "Count", "Time (µs)"]


def costliest(rows: list[list[Cell]], most: int = 3) -> str:
    """The first rows of name, count and time, in words."""
    return ", ".join(
        f"{shorten(str(name))} ({count:,} ×, {format_microseconds(float(time or 0))})"
        for name, count, time in rows[:most]
    )


def shorten(name: str, most: int = 60) -> str:
    """A kernel's name may have thousands of characters of template arguments."""
    return name if len(name) <= most else name.removeprefix("void ")[: most - 1] + "…"

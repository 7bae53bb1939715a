"""Phrases that several rules and reports use."""

from typing import Any

from heatline.present.units import format_microseconds

Total = list[Any]  # a row of a finding: name, count and time
BY_TYPE_COLUMNS = ["Operation", "Count", "Time (µs)"]


def costliest(rows: list[Total]) -> str:
    """The first three, in words."""
    return ", ".join(f"{shorten(name)} ({count:,} ×, {format_microseconds(time)})" for name, count, time in rows[:3])


def shorten(name: str, most: int = 60) -> str:
    """A kernel's name may have thousands of characters of template arguments."""
    return name if len(name) <= most else name.removeprefix("void ")[: most - 1] + "…"

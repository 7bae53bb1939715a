"""Small pieces of English. Like `units`, this imports only the standard library, so any layer may use it."""

import shlex
import sys
from collections.abc import Iterable, Sequence

SEPARATOR = " · "
ROUGH_MARK = "~"
BARS, ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-:=+*#"


def counted(count: int, noun: str) -> str:
    """Such as "1 launch" or "1,200 copies"."""
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return f"{count:,} {noun[:-1]}ies"
    return f"{count:,} {noun}{'es' if noun.endswith(('s', 'x', 'ch', 'sh')) else 's'}"


def joined(parts: Iterable[str | None], separator: str = ", ") -> str:
    """Empty parts are left out."""
    return separator.join(filter(None, parts))


def some_of(names: Iterable[str], most: int = 5) -> str:
    """Such as "a, b and 3 more"."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def approximate(figure: str, is_rough: bool) -> str:
    return ROUGH_MARK + figure if is_rough and figure and not figure.startswith("<") else figure


def sparkline(
    values: Sequence[int], width: int = 16, *, top: int | None = None, bars: str = BARS, zero: str = ""
) -> str:
    """Each character shows the highest of its values. `zero` replaces the lowest bar where they are all 0."""
    top = top or max(values) or 1
    highest = (max(values[i * len(values) // width : (i + 1) * len(values) // width]) for i in range(width))
    return "".join(
        bars[round(min(value / top, 1) * (len(bars) - 1))] if value else zero or bars[0] for value in highest
    )


def how_it_ended(exit_code: int | None, signal: str | None = None, uncaught_error: str | None = None) -> str:
    """Completes "The program ...". The arguments are the fields of a profile."""
    if signal:
        return f"was {'interrupted' if signal == 'SIGINT' else 'ended'} by {signal}"
    if uncaught_error and uncaught_error.startswith("AssertionError"):
        return f"failed an assertion: {uncaught_error}"
    if uncaught_error:
        return f"ended with an uncaught {uncaught_error}"
    return "was not seen to end" if exit_code is None else f"ended with exit status {exit_code}"


def command_line(words: Sequence[str]) -> str:
    """Quoted for this system's shell."""
    if sys.platform != "win32":
        return shlex.join(words)
    import subprocess

    return subprocess.list2cmdline(words)

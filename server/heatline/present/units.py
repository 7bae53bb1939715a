"""How figures are written, so that the terminal and the editor agree."""

import signal

NOT_MEASURED = "not measured"
_SUMMING_ERROR = 1e-9  # by which floats that make up a whole may fall short of it


def format_seconds(seconds: float) -> str:
    if seconds == 0:
        return "0 s"
    if seconds < 0.0005:
        return "<1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 99.95 else f"{seconds:,.0f} s"


def format_microseconds(microseconds: float) -> str:
    """To three digits, for device operations, which are often far shorter than a millisecond."""
    for unit, size in (("µs", 1), ("ms", 1e3), ("s", 1e6)):
        if (value := microseconds / size) < 999.5 or unit == "s":
            break
    return f"{value:,.0f} {unit}" if value >= 99.95 else f"{round(value, 3):.3g} {unit}"


def format_bytes(size: float) -> str:
    """Binary multiples, with the short names that `top` and task managers use: 1 MB is 1,048,576 bytes."""
    if size < 999.5:
        return f"{size:.0f} B"
    for unit in ("KB", "MB", "GB", "TB"):
        size /= 1024
        if size < 999.5 or unit == "TB":
            break
    return f"{size:.1f} {unit}" if size < 9.95 else f"{size:,.0f} {unit}"


def format_share(share: float, decimals: int = 0) -> str:
    """Only nothing is written as 0%, and only all as 100%."""
    step = 10.0 ** -(decimals + 2)
    if 0 < share <= step / 2:
        return f"<{step:.{decimals}%}"
    if 1 - step / 2 <= share < 1 - _SUMMING_ERROR:
        return f">{1 - step:.{decimals}%}"
    return f"{share:,.{decimals}%}"


def signal_name(number: int) -> str:
    """Or that of an exception, which is what ends a process on Windows."""
    if number >= 1 << 31:
        return f"exception 0x{number:X}"
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def printable(text: str) -> str:
    """A path or argument that is not valid UTF-8 has lone surrogates, which no file or terminal accepts."""
    return text.encode(errors="surrogateescape").decode(errors="replace")

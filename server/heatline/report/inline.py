"""The terminal report inside a program: as text for its streams, and for a notebook as HTML that needs no script."""

import io

from rich.console import Console
from rich.terminal_theme import TerminalTheme

from heatline.analysis.ranking import THRESHOLDS
from heatline.profiles.summary import Summary
from heatline.report import terminal

_STREAM_WIDTH, _NOTEBOOK_WIDTH = 132, 118
_PAGE = '<pre style="white-space:pre;overflow-x:auto;line-height:1.3;font-family:monospace">{code}</pre>'
# Mid-tones, because a notebook's background may be light or dark.
_RED, _GREEN, _YELLOW = (217, 72, 66), (47, 145, 80), (178, 125, 10)
_BLUE, _MAGENTA, _CYAN, _GREY = (66, 126, 230), (170, 92, 200), (24, 148, 160), (128, 128, 128)


def text(summary: Summary, *, for_terminal: bool, ascii_only: bool) -> str:
    console = _record(summary, None if for_terminal else _STREAM_WIDTH, ascii_only)
    return _as_text(console, with_styles=for_terminal and not console.no_color)


def bundle(summary: Summary) -> dict[str, str]:
    console = _record(summary, _NOTEBOOK_WIDTH, False)
    theme = TerminalTheme(_GREY, _GREY, [_GREY, _RED, _GREEN, _YELLOW, _BLUE, _MAGENTA, _CYAN, _GREY])
    page = console.export_html(theme=theme, code_format=_PAGE, inline_styles=True, clear=False)
    return {"text/plain": _as_text(console, with_styles=False), "text/html": page}


def _as_text(console: Console, *, with_styles: bool) -> str:
    return "\n".join(line.rstrip() for line in console.export_text(styles=with_styles).split("\n"))


def _record(summary: Summary, width: int | None, ascii_only: bool) -> Console:
    console = Console(file=io.StringIO(), width=width, record=True, force_jupyter=False, highlight=False, emoji=False)
    for part in terminal.report_parts(summary, console.width, ascii_only, THRESHOLDS, {}):
        console.print(part)
    return console

"""What `heatline optimize` prints. `docs/rewrites.md` defines the JSON fields."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from rich.console import Console
from rich.text import Text

from heatline.present.rewrites import MOST_REASONS, names_of, reasons, wants_numba
from heatline.present.words import counted
from heatline.report import cells
from heatline.report.terminal import PipeConsole
from heatline.rewrite.applying import diff, may_apply
from heatline.rewrite.interface import Outcome, Rewrite
from heatline.source.paths import from_here

SCHEMA = 1
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def print_step(step: str) -> None:
    if sys.stderr.isatty():
        print(f"heatline: {cells.plain(step)}", file=sys.stderr)


def print_diffs(outcomes: Sequence[Outcome], *, is_applied: bool, allows_rounding: bool) -> None:
    console = PipeConsole(highlight=False, soft_wrap=True)
    for outcome in outcomes:
        if outcome.rewrite:
            _print_rewrite(console, outcome, outcome.rewrite)
    _print_refusals(console, [outcome for outcome in outcomes if not outcome.rewrite])
    for line in _conclusion(outcomes, is_applied, allows_rounding):
        console.print(Text(line))


def _print_rewrite(console: Console, outcome: Outcome, rewrite: Rewrite) -> None:
    is_same = may_apply(rewrite, allows_rounding=False) and not rewrite.assumptions
    console.print(cells.plain(f"{_place(outcome)}  {rewrite.headline}", "bold" if is_same else "bold yellow"))
    for line in (*rewrite.evidence, *reasons([each for each in outcome.refusals if each.origin == "model"])):
        console.print(cells.plain(f"  {line}", "dim"))
    for line in diff(from_here(outcome.file), rewrite):
        # Outside a terminal, tabs have to stay for the diff to apply.
        line = cells.without_controls(line, "?", kept="\t\f")
        console.print(Text(line, _DIFF_STYLES.get(line[0], ""))) if console.is_terminal else print(line)
    console.print()


def _print_refusals(console: Console, refused: Sequence[Outcome]) -> None:
    """Places with the same reasons share one entry, and those that no rule has to do with come last."""
    places: dict[tuple[str, ...], list[str]] = {}
    for outcome in sorted(refused, key=lambda outcome: all(each.code == "no-rule" for each in outcome.refusals)):
        lines = reasons(outcome.refusals)
        if (more := sum(each.origin == "rule" for each in outcome.refusals) - MOST_REASONS) > 0:
            lines.append(f"--json lists {counted(more, 'more reason')}.")
        places.setdefault(tuple(lines), []).append(_place(outcome))
    for texts, names in places.items():
        console.print(cells.plain(f"{', '.join(names)}  No rewrite", "bold"))
        for text in texts:
            console.print(cells.plain(f"  {text}", "dim"))
        console.print()


def _place(outcome: Outcome) -> str:
    return f"{from_here(outcome.file)}:{outcome.first_line}"


def _conclusion(outcomes: Sequence[Outcome], is_applied: bool, allows_rounding: bool) -> Iterator[str]:
    checked = [outcome.rewrite for outcome in outcomes if outcome.rewrite and outcome.rewrite.checked]
    ready = [rewrite for rewrite in checked if may_apply(rewrite, allows_rounding=allows_rounding)]
    assuming = sum(bool(rewrite.assumptions) for rewrite in ready)
    if count := len(ready):
        rewrites, flags = counted(count, "checked rewrite"), "--short --apply" if assuming else "--apply"
        yield f"Applied {rewrites}." if is_applied else f"Found {rewrites}; {flags} writes {_them(count)}."
    if assuming:
        yield f"{_some(assuming, 'hold')} only for inputs that meet the assumptions above."
    if needing := [rewrite for rewrite in checked if rewrite.needs]:
        names, them = names_of(sorted({name for each in needing for name in each.needs})), _them(len(needing))
        yield f"{_some(len(needing), 'need')} {names}; --apply writes {them} only once that is installed."
    if left := len(checked) - count - len(needing):
        yield f"{_some(left, 'change')} the last digits; --apply writes {_them(left)} only with --allow-rounding."
    if not checked:
        yield "Found no checked rewrite." if outcomes else "No line of your code is hot enough to rewrite."
    if any(wants_numba(outcome.refusals) for outcome in outcomes if not outcome.rewrite):
        yield "--try-numba shows what Numba would gain. It downloads a temporary copy, and installs nothing."


def _some(count: int, verb: str) -> str:
    return f"{counted(count, 'rewrite')} {verb}{'' if count > 1 else 's'}"


def _them(count: int) -> str:
    return "them" if count > 1 else "it"


def print_json(outcomes: Sequence[Outcome], *, is_applied: bool, allows_rounding: bool) -> None:
    report = {"schema": SCHEMA, "regions": [_as_json(outcome, is_applied, allows_rounding) for outcome in outcomes]}
    sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")


def _as_json(outcome: Outcome, is_applied: bool, allows_rounding: bool) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(outcome)
    if rewrite := outcome.rewrite:
        del fields["rewrite"]["old_text"], fields["rewrite"]["edits"], fields["rewrite"]["short"]
        fields["rewrite"]["diff"] = "\n".join([*diff(outcome.file, rewrite), ""])
        fields["rewrite"]["applied"] = is_applied and may_apply(rewrite, allows_rounding=allows_rounding)
    return fields

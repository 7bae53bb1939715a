"""Memory that kept growing. `heatline.profiles.leaks` finds it; this says what it is, and what holds it."""

import os
from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.present.units import format_bytes
from heatline.present.words import joined
from heatline.profiles.findings import Finding, Rule
from heatline.profiles.leaks import FoundLeak, naming
from heatline.profiles.model import Profile, Retainer
from heatline.source.syntax import Span

RULE = Rule("memory-leak", "Possible memory leak")

_MOSTLY = 0.5
_ADVICE = "Release what is no longer needed, or put a bound on it."
_IN_POOL = "That library's pool shows only its pages, so the size includes gaps, and a part may be another line's."
_ASK = "Run with --retainers to see what holds it."


def find(evidence: Evidence) -> Iterator[Finding]:
    profile = evidence.summary.profile
    for leak in evidence.summary.leaks.found:
        total, (file, line) = leak.total, leak.line
        held, rate = format_bytes(total.bytes), format_bytes(total.bytes_per_s)
        subject = "Memory from this line" if leak.is_made_there else "Memory that a library allocated"
        growth = f"{subject} kept growing, by {rate}/s to {held} ({total.confidence} confidence)."
        was_asked = any(process.retainers is not None for process in profile.processes)
        yield RULE.at(
            Span(file, line, evidence.source(file).span_at(line).last),
            evidence.memory_cost(total.bytes, rough=leak.is_rough),
            joined([growth, _contents(leak, profile), _origin(leak), _holder(leak), leak.pool and _IN_POOL], " "),
            joined([_ADVICE, None if was_asked else _ASK], " "),
        ).replace(confidence=total.confidence)


def _contents(leak: FoundLeak, profile: Profile) -> str | None:
    names, share = naming.kinds(leak.parts, profile)
    listed = joined([joined(names[:-1]), *names[-1:]], " and ")
    return f"It is {'mostly' if share > _MOSTLY else 'partly'} {listed}." if names else None


def _origin(leak: FoundLeak) -> str | None:
    if leak.origin in (None, leak.line) or leak.is_made_there:
        return None
    folder, name = os.path.split(leak.origin[0])
    return f"The largest part came from {os.path.basename(folder)}/{name}:{leak.origin[1]}."


def _holder(leak: FoundLeak) -> str | None:
    if found := naming.retainer(leak.parts):
        retainer, is_certain = found
        return f"It is {'' if is_certain else 'probably '}held by {_describe(retainer)}."
    if leak.keeper:
        return f"`{leak.keeper.container}` {'keeps' if leak.is_made_there else 'may be what keeps'} it."
    if any(part.process.retainers is not None for part in leak.parts):
        return "No variable was found to hold it at exit, so native code or a reference cycle may."
    return None


def _describe(retainer: Retainer) -> str:
    """Such as "`app.SEEN` (app.py:3), a `list` of 41,000 `dict`"."""
    place = f" ({os.path.basename(retainer.file)}:{retainer.line})" if retainer.line else ""
    article = "an" if retainer.kind[:1].lower() in "aeio" or retainer.kind == "lru_cache" else "a"
    items = "items" if retainer.item_kind in ("", "NoneType") else f"`{retainer.item_kind}`"
    length = "" if retainer.length is None else f" of {retainer.length:,} {items}"
    return f"`{retainer.path}`{place}, {article} `{retainer.kind}`{length}"

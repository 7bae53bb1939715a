"""Match the lines of two versions of a text."""

import bisect
import collections
import difflib
from collections.abc import Iterator, Sequence

Pair = tuple[int, int]

LEAST_SHARED_PART = 0.5
_MOST_MOVES = 8
_LEAST_SIMILARITY = 0.6
# difflib is quadratic, so it gets only gaps of up to this many pairs of lines.
_MOST_PAIRS_TO_DIFF = 40_000
_MOST_PAIRS_TO_COMPARE = 100
_COMPARED_CHARACTERS = 200


def align(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Rising pairs of indices: the lines that are the same, and those that look like edits of each other."""
    return list(_align_gap(old, new, range(len(old)), range(len(new)), 0))


def match_lines(old: dict[int, str], new: dict[int, str]) -> dict[int, int]:
    """Line numbers of `old` to those of `new`. Unlike `align`, this follows code that was moved within the file."""
    olds, news = sorted(old), sorted(new)
    pairs = align([old[number] for number in olds], [new[number] for number in news])
    matched = {olds[i]: news[j] for i, j in pairs}
    for _ in range(_MOST_MOVES):
        taken = set(matched.values())
        olds, news = [n for n in olds if n not in matched], [n for n in news if n not in taken]
        pairs = align([old[number] for number in olds], [new[number] for number in news])
        moved = {olds[i]: news[j] for i, j in pairs if old[olds[i]].strip() == new[news[j]].strip() != ""}
        if not moved:
            break
        matched |= moved
    # A line that stands alone between the same neighbours was rewritten, however little is left of it.
    taken = set(matched.values())
    edges = {0: 0, max(old) + 1: max(new) + 1} | matched
    for number in old.keys() - matched.keys():
        above = edges.get(number - 1)
        if above is not None and edges.get(number + 1) == above + 2 and above + 1 not in taken:
            matched[number] = above + 1
    return matched


def is_likeness(profiled: str, text: str) -> bool:
    """Whether most of the profiled code is in `text`. Figures would be false on a mere namesake."""
    then = code_lines(profiled)
    return len(then & code_lines(text)) > LEAST_SHARED_PART * len(then)


def code_lines(text: str) -> set[str]:
    return {code for line in text.split("\n") if (code := line.strip()) and code[0] != "#"}


def shared_part(one: set[str], other: set[str]) -> float:
    """Of the longer text."""
    return len(one & other) / max(len(one), len(other), 1)


def _align_gap(old: Sequence[str], new: Sequence[str], olds: range, news: range, step: int) -> Iterator[Pair]:
    """Match what this step can, and leave the gaps between its matches to the next, less certain one."""
    if not olds or not news or step == len(_STEPS):
        return
    old_from, new_from = olds.start, news.start
    for old_offset, new_offset in _STEPS[step](old[olds.start : olds.stop], new[news.start : news.stop]):
        old_at, new_at = olds.start + old_offset, news.start + new_offset
        if old_at > old_from and new_at > new_from:
            yield from _align_gap(old, new, range(old_from, old_at), range(new_from, new_at), step + 1)
        yield old_at, new_at
        old_from, new_from = old_at + 1, new_at + 1
    yield from _align_gap(old, new, range(old_from, olds.stop), range(new_from, news.stop), step + 1)


def _common_ends(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    shorter = min(len(old), len(new))
    head = next((index for index in range(shorter) if old[index] != new[index]), shorter)
    tail = next((index for index in range(shorter - head) if old[-1 - index] != new[-1 - index]), shorter - head)
    return [*((i, i) for i in range(head)), *((len(old) - i, len(new) - i) for i in range(tail, 0, -1))]


def _unique_lines(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """The longest rising chain of lines that occur once on each side, as in patience diff."""
    old_counts, new_counts = collections.Counter(old), collections.Counter(new)
    in_old = {line: index for index, line in enumerate(old) if old_counts[line] == 1 == new_counts[line]}
    chain_ends: list[Pair] = []
    previous: dict[Pair, Pair | None] = {}
    for index, line in enumerate(new):
        if line in in_old and line.strip():
            pair = (in_old[line], index)
            length = bisect.bisect_left(chain_ends, pair)
            previous[pair] = chain_ends[length - 1] if length else None
            chain_ends[length : length + 1] = [pair]
    chain = []
    link = chain_ends[-1] if chain_ends else None
    while link:
        chain.append(link)
        link = previous[link]
    return chain[::-1]


def _equal_but_for_indentation(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    old, new = [line.strip() for line in old], [line.strip() for line in new]
    if len(old) * len(new) > _MOST_PAIRS_TO_DIFF:
        return _unique_lines(old, new)
    matcher = difflib.SequenceMatcher(lambda line: not line, old, new, autojunk=False)
    return [(a + i, b + i) for a, b, size in matcher.get_matching_blocks() for i in range(size)]


def _similar_lines(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    if len(old) * len(new) <= _MOST_PAIRS_TO_COMPARE:
        candidates = [(i, j) for i in range(len(old)) for j in range(len(new))]
    else:
        candidates = [(i, i) for i in range(len(old))] if len(old) == len(new) <= _MOST_PAIRS_TO_COMPARE else []
    pairs: list[Pair] = []
    for distance, i, j in sorted((1 - _similarity(old[i], new[j]), i, j) for i, j in candidates):
        if 1 - distance >= _LEAST_SIMILARITY and all((i - a) * (j - b) > 0 for a, b in pairs):
            pairs.append((i, j))
    return sorted(pairs)


def _similarity(old: str, new: str) -> float:
    matcher = difflib.SequenceMatcher(None, old.strip()[:_COMPARED_CHARACTERS], new.strip()[:_COMPARED_CHARACTERS])
    return matcher.ratio() if matcher.quick_ratio() >= _LEAST_SIMILARITY else 0


_STEPS = (_common_ends, _unique_lines, _common_ends, _equal_but_for_indentation, _similar_lines)

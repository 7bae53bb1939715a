"""Hold a candidate against the original on changed inputs."""

import ast
import contextlib
import math
import time
from typing import Any

from . import Stopped, memory
from .compare import Comparer, Difference
from .confinement import ReachedOutside
from .coverage import Coverage
from .execute import Code, RunResult, TookTooLong
from .helpers import replacements
from .search import Search, constants_in
from .shrinking import LIMIT_S, MEDIUM, SMALL, changed, shrunk
from .snapshots import load
from .surroundings import Surroundings
from .syntax import number_in
from .variants import ONE_SHOT, Variant, Variants

_SLOW_S = 0.02
_CANDIDATE_LIMIT_S, _OTHER_SIZE_LIMIT_S = 5, 1
_SMALL_BYTES = 1 << 20
_MOST_SEEDS, _SEEDS_S = 3, 1
_TYPE_ERRORS = (TypeError, AttributeError)
_SIZES = (1, 2, 3, 4, 5, 7, 23, 24, 100, 1000)
_LEAST_SIZE, _MOST_SIZES = 5, 6


class Trials:
    def __init__(self, job: dict[str, Any], captures: list[bytes], surroundings: Surroundings) -> None:
        """The first capture is the one that stands for most of the work."""
        self.inputs = 0
        self.completed = 0  # those on which the original raised nothing
        self.largest_difference = 0.0
        self.failures: list[dict[str, str]] = []
        self.coverages = [Coverage(job["original"]), Coverage(job["candidate"])]
        self._job, self._captures, self._surroundings = job, captures, surroundings
        # A kernel has its sizes among the candidate's definitions.
        self._whole_sources = self._sources = [job["original"], job["candidate"], job["surroundings"]["definitions"]]
        self._original, self._candidate = self._covered(self._sources)
        self._search: Search | None = None
        self._search_limit_s = _SLOW_S
        self._seen: set[int] = set()
        self._captured = {hash(changed(data, lambda _: None)) for data in captures if len(data) < _SMALL_BYTES}

    def try_fixed_set(self) -> None:
        job = self._job
        constants = constants_in([job["original"], job["candidate"]], load(self._captures[0]))
        fields = {each for each in constants if type(each) is str}
        with memory.limited():
            if seeds := self._seeds(fields) or self._seeds_with_lower_sizes(fields):
                medium = shrunk(self._captures[0], MEDIUM, fields, self._time)
                variants = Variants(seeds[0], medium, fields, job["original"])
                self._search = Search(self.coverages, constants, variants.ceilings)
                self._try_variants(seeds, variants, self._search)
                self._try_replacements(seeds[0])

    def search(self) -> None:
        with memory.limited():
            if self._search:
                self._try_search(self._search)
            if not self.failures and self.completed < self._job["least_inputs"]:
                self._try_other_sizes()

    def cover_captures(self, limit_s: float) -> None:
        """Only the program's own input may be large enough for some branch."""
        for coverage, code in zip(self.coverages, self._covered(self._whole_sources), strict=True):
            deadline = time.monotonic() + limit_s
            for data in self._captures:
                if len(coverage.reached) < len(coverage.branches) and time.monotonic() < deadline:
                    code.run(load(data), deadline - time.monotonic() + 0.01)

    def _covered(self, sources: list[str]) -> list[Code]:
        """Both versions. These texts may differ from the job's in their numbers, but not in their branches."""
        *versions, definitions = sources
        outsides = None, self._surroundings.with_definitions(definitions)
        return [
            Code(Coverage(source).tree, self._job["setting"], coverage.globals, outside)
            for source, coverage, outside in zip(versions, self.coverages, outsides, strict=True)
        ]

    def _seeds(self, fields: set[str]) -> list[bytes]:
        seeds, deadline = [], time.monotonic() + _SEEDS_S
        for data in self._captures[:_MOST_SEEDS]:
            if small := shrunk(data, SMALL, fields, self._time):
                seeds.append(small)
            if seeds and time.monotonic() > deadline:
                break
        return list(dict.fromkeys(seeds))

    def _seeds_with_lower_sizes(self, fields: set[str]) -> list[bytes]:
        """Sizes that both versions spell out are lowered in both, the largest first, for all the trials to come."""
        sources = self._sources
        for size in [size for size in _shared_sizes(sources) if size > SMALL]:
            sources = [_with_size(source, size, SMALL) for source in sources]
            self._original, self._candidate = self._covered(sources)
            if seed := shrunk(self._captures[0], SMALL, fields, self._time):
                # If they differ, a constant of the candidate was computed from such a size.
                with contextlib.suppress(Difference):
                    old, new = (code.run(load(seed), _CANDIDATE_LIMIT_S) for code in (self._original, self._candidate))
                    self._compare(old, new, minding_warnings=False)
                    self._sources = sources
                    return [seed]
                break
        self._original, self._candidate = self._covered(self._sources)
        return []

    def _try_variants(self, seeds: list[bytes], variants: Variants, search: Search) -> None:
        for seed in seeds:
            if old := self._try(Variant("values", "a part of its input", seed)):
                self._search_limit_s = max(self._search_limit_s, 10 * old.seconds)
                search.note(seed, is_seed=True)
        for variant in variants:
            old = self._try(variant)
            variants.was_slow = old is not None and (old.seconds > _SLOW_S or isinstance(old.raised, MemoryError))
            if old and not old.raised and variant.category in ("values", "single", "negative", "zero"):
                search.note(variant.data)
            if any(each["category"] == "values" for each in self.failures):
                return

    def _try_replacements(self, data: bytes) -> None:
        for replacement in replacements(self._job["original"], load(data), self._job["fixed_names"]):
            old = self._original.run(replacement.put_into(load(data)), LIMIT_S)
            if replacement.signatures and not isinstance(old.raised, Stopped):
                replacement.is_learning = False
                snapshot = replacement.put_into(self._candidate.install(load(data)))
                new = self._candidate.run(snapshot, _CANDIDATE_LIMIT_S)
                try:
                    self._compare(old, new, minding_warnings=False)
                except Difference:
                    reason = f"it does not call `{replacement.name}` as the original does, so a change to that is lost"
                    self.failures.append({"category": "values", "reason": reason})

    def _try_search(self, search: Search) -> None:
        """Until nothing new has shown for some time."""
        patience, deadline = self._job["search"]["patience"], time.monotonic() + self._job["search"]["limit_s"]
        left = patience
        for variant in search:
            if self.failures or not left or time.monotonic() > deadline:
                return
            old = self._try(variant) if variant else None
            is_new = variant and old and not isinstance(old.raised, Stopped) and search.note(variant.data)
            left = patience if is_new else left - 1

    def _try_other_sizes(self) -> None:
        """Code that builds all its own data has one input. A size that both versions spell out stands in for more."""
        for size in _shared_sizes(self._sources):
            if self._job["compiles"] and self.completed >= self._job["least_inputs"]:
                return
            agreeing = 0
            with contextlib.suppress(Difference):  # then a constant of the candidate was computed from this one
                for other in (each for each in _SIZES if each < size):
                    original, candidate = self._covered([_with_size(each, size, other) for each in self._sources])
                    old = original.run(load(self._captures[0]), _OTHER_SIZE_LIMIT_S)
                    if isinstance(old.raised, TookTooLong):
                        break
                    if not old.raised:
                        new = candidate.run(load(self._captures[0]), _CANDIDATE_LIMIT_S)
                        self._compare(old, new, minding_warnings=False)
                        agreeing += 1
                    if self._job["compiles"] and self.completed + agreeing >= self._job["least_inputs"]:
                        break  # Each size is compiled anew.
                self.inputs, self.completed = self.inputs + agreeing, self.completed + agreeing

    def _try(self, variant: Variant) -> RunResult | None:
        """Returns what the original did, or None if this input was tried before."""
        if hash(variant.data) in self._seen:
            return None
        is_new = hash(variant.data) not in self._captured
        self._seen.add(hash(variant.data))
        for coverage in self.coverages:
            coverage.begin_run()
        try:
            snapshot = load(variant.data)
        except Exception:
            return None
        old = self._original.run(snapshot, self._search_limit_s if variant.is_random else LIMIT_S)
        if isinstance(old.raised, Stopped | MemoryError) and not isinstance(old.raised, ReachedOutside):
            return old
        if old.raised and variant.description.endswith(ONE_SHOT):
            return old  # the original goes through it twice
        new = self._candidate.run(load(variant.data), _CANDIDATE_LIMIT_S)
        is_ill_typed = (variant.is_random or variant.category == "type") and type(old.raised) in _TYPE_ERRORS
        if is_ill_typed and isinstance(new.raised, Exception):
            return old  # neither version can work on this, and the program never has it
        try:
            is_ordinary = variant.category not in ("huge", "nan") and not variant.is_random
            self._compare(old, new, minding_warnings=is_ordinary)
        except Difference as difference:
            if self._is_repeatable(old, variant.data):
                reason = f"with {variant.description}, {difference}"
                self.failures.append({"category": variant.category, "reason": reason})
        else:
            self.inputs, self.completed = self.inputs + is_new, self.completed + (is_new and not old.raised)
        return old

    def _is_repeatable(self, old: RunResult, data: bytes) -> bool:
        """The order of a set of objects, or an address in a message, can differ between two runs of the same code."""
        try:
            again = self._original.run(load(data), _CANDIDATE_LIMIT_S)
            Comparer(self._job["setting"]).results(old, again, minding_warnings=False)
        except Difference:
            return False
        return True

    def _compare(self, old: RunResult, new: RunResult, *, minding_warnings: bool) -> None:
        comparer = Comparer(self._job["setting"], is_changed_input=True)
        comparer.results(old, new, minding_warnings=minding_warnings)
        self.largest_difference = max(self.largest_difference, comparer.largest_difference)

    def _time(self, data: bytes, limit_s: float) -> float | None:
        result = self._original.run(load(data), limit_s)
        return math.inf if isinstance(result.raised, TookTooLong) else None if result.raised else result.seconds


def _sizes(tree: ast.Module) -> list[tuple[ast.AST, int]]:
    """The literals that may be sizes, such as `12` and `10**6`, with their values."""
    numbers = ((node, number_in(node)) for node in ast.walk(tree))
    return [(node, number) for node, number in numbers if type(number) is int and number > _LEAST_SIZE]


def _shared_sizes(sources: list[str]) -> list[int]:
    original, *new = ({size for _, size in _sizes(ast.parse(source))} for source in sources)
    return sorted(original & set().union(*new), reverse=True)[:_MOST_SIZES]


def _with_size(source: str, old: int, new: int) -> str:
    for node, size in _sizes(tree := ast.parse(source)):
        if size == old and isinstance(node, ast.BinOp):
            node.left, node.right = ast.Constant(new), ast.Constant(1)
        elif size == old and isinstance(node, ast.Constant):
            node.value = new
    return ast.unparse(tree)

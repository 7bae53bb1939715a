"""Accept a candidate only if it gives the same results and a gain that is beyond noise."""

import ast
import statistics
from dataclasses import dataclass
from typing import Literal

from heatline.agent.probe import syntax
from heatline.present.words import counted
from heatline.rewrite import bindings
from heatline.rewrite.candidate import Candidate, Digits, Inapplicable
from heatline.rewrite.interface import Rewrite, apply_edits
from heatline.rewrite.observed import Captured
from heatline.rewrite.regions import CodeRegion
from heatline.rewrite.verify import evidence
from heatline.rewrite.verify.guards import with_guard
from heatline.rewrite.verify.replay import LEAST_INPUTS, LEAST_SAVED_BYTES, LEAST_SPEEDUP, Answer, Replayer
from heatline.source.syntax import Definition

_LEAST_SHARE_OF_ROUNDS_WON = 0.8
_LEAST_SAVED_SHARE = 0.25
_LARGEST_HIDDEN_DIFFERENCE = 1e-13


class Refused(Exception):
    """The message says why, and holds no data value."""


class Uncheckable(Exception):
    """No candidate for this region can be checked."""


@dataclass(frozen=True)
class Verifier:
    replayer: Replayer
    region: CodeRegion
    captured: Captured
    profiled_s: float

    def verify(self, candidate: Candidate, origin: Literal["rule", "model"]) -> Rewrite:
        if obstacle := self.region.obstacle or self.captured.failure:
            raise Uncheckable(obstacle)
        self._check_text(candidate)
        unguarded, answer = candidate, self._replay(candidate, origin)
        if answer.failures:
            reason = answer.failures[0].reason
            try:
                categories = {failure.category for failure in answer.failures}
                candidate = with_guard(self.region, self.captured, candidate, categories)
            except Inapplicable:
                raise Refused(answer.failures[-1].reason) from None
            if (answer := self._replay(candidate, origin)).failures:
                last = answer.failures[-1]
                raise Refused(last.reason if last.category == "values" else reason)
        rewrite = self._judge(candidate, answer, origin)
        if (count := len(self.captured.captures) + answer.completed) < LEAST_INPUTS:
            raise Uncheckable(f"only {counted(count, 'input')} could be found on which it runs to its end")
        if origin == "model":
            _check_branches(answer, unguarded)
        return rewrite

    def _replay(self, candidate: Candidate, origin: str) -> Answer:
        answer = self.replayer.check(self.region, self.captured, candidate, origin, self.profiled_s)
        if answer.uncheckable:
            raise Uncheckable(answer.uncheckable)
        return answer

    def _check_text(self, candidate: Candidate) -> None:
        """What a replay cannot show: that it fits into the file, and hides no name from the code around it."""
        region, scope = self.region, self.region.scope
        try:
            compile(apply_edits(region.source.text, candidate.edits(region)), "<candidate>", "exec", dont_inherit=True)
        except SyntaxError as error:
            raise Refused(f"it does not fit in its place: {error.msg}") from None
        if hidden := bindings.hidden_built_ins(region.source, region.statements, candidate.statements()):
            raise Refused(f"it needs the built-in `{min(hidden)}`, and this file gives that name another meaning")
        assigned = syntax.bound(candidate.statements())
        if isinstance(scope, Definition) and (hidden := assigned & bindings.free_names(scope)):
            raise Refused(f"it assigns to `{min(hidden)}`, which the function takes from outside")
        added = {name for name in assigned - syntax.bound(scope.body) if not name.startswith("_")}
        if region.is_exported and added:
            raise Refused(f"it adds `{min(added)}` to what `import *` takes from this module; start that name with _")

    def _judge(self, candidate: Candidate, answer: Answer, origin: Literal["rule", "model"]) -> Rewrite:
        old, new = answer.original, answer.candidate
        speedup = statistics.median(old.seconds) / statistics.median(new.seconds)
        won = sum(after < old.seconds[n % len(old.seconds)] for n, after in enumerate(new.seconds))
        is_faster = speedup >= LEAST_SPEEDUP and won >= _LEAST_SHARE_OF_ROUNDS_WON * len(new.seconds)
        saved = (old.peak_bytes or 0) - (new.peak_bytes or 0)
        is_smaller = saved >= max(LEAST_SAVED_BYTES, _LEAST_SAVED_SHARE * (old.peak_bytes or 0))
        difference = max(answer.largest_difference, answer.largest_changed_difference)
        allowed = _LARGEST_HIDDEN_DIFFERENCE if candidate.digits is Digits.HIDDEN else 0
        rounds = difference > allowed or candidate.digits is Digits.ROUNDED
        if not is_faster and not (is_smaller and speedup > 1 / LEAST_SPEEDUP):
            verdict = f"{1 / speedup:.1f} times slower" if speedup <= 1 / LEAST_SPEEDUP else "no faster, beyond noise"
            raise Refused(f"it is {verdict}")
        inputs = len(self.captured.captures) + answer.variants
        return Rewrite(
            headline=evidence.headline(candidate, answer, speedup * is_faster, saved * is_smaller, inputs, rounds),
            evidence=tuple(evidence.sentences(candidate, self.captured, answer, rounds)),
            origin=origin,
            checked=True,
            rounds=rounds,
            old_text=self.region.source.text,
            edits=candidate.edits(self.region),
            speedup=speedup,
            inputs=inputs,
            branches=len(old.branches) + len(new.branches),
            branches_covered=sum(branch.is_reached for branch in (*old.branches, *new.branches)),
            memory_before=old.peak_bytes,
            memory_after=new.peak_bytes,
            largest_difference=difference,
            import_s=answer.import_s,
        )


def _check_branches(answer: Answer, unguarded: Candidate) -> None:
    """Nothing is known of a branch that no input took, unless both versions have the same code there."""
    written = "\n".join(map(ast.unparse, unguarded.statements()))
    # A guard's own tests do not count, and nor does its copy of the original.
    old, new = answer.original.branches, [branch for branch in answer.candidate.branches if branch.test in written]
    for name, own, other in (("its own", new, old), ("the original's", old, new)):
        known = {(each.test, each.outcome, each.code) for each in (*other, *(each for each in own if each.is_reached))}
        for branch in own:
            if (branch.test, branch.outcome, branch.code) not in known:
                case = f"`{branch.test}` {'holds' if branch.outcome else 'fails'}"
                raise Refused(f"no input was found for which {name} {case}, and the versions differ there")

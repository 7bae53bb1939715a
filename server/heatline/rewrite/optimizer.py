"""From hot lines to checked rewrites, with one run of the program."""

import collections
import dataclasses
import functools
import os
import shlex
from collections.abc import Callable, Sequence

from heatline import extras
from heatline.agent.probe import sites
from heatline.errors import HeatlineError
from heatline.profiles.paths import real_path
from heatline.rewrite import importers
from heatline.rewrite.candidate import Digits, Inapplicable
from heatline.rewrite.interface import (
    NO_RULE_FITS,
    Cancelled,
    Consent,
    Launch,
    Outcome,
    Ran,
    Refusal,
    Rewrite,
    RunProgram,
    Spot,
    Supervisor,
)
from heatline.rewrite.llm.endpoint import Endpoint
from heatline.rewrite.llm.rounds import ask_model
from heatline.rewrite.regions import CodeRegion, regions_for
from heatline.rewrite.rules import RULES
from heatline.rewrite.verify.captures import captures_of
from heatline.rewrite.verify.folder import CheckFolder
from heatline.rewrite.verify.replay import Replayer
from heatline.rewrite.verify.verifier import Refused, Uncheckable, Verifier
from heatline.source.syntax import Source

_GAIN_WORTH_ROUNDING = 1.5
_ROUNDING_HINT = "A form whose last digits differ may be faster still; `heatline optimize --allow-rounding` tries it."

_Job = tuple[Spot, list[CodeRegion]]


def optimize(
    spots: Sequence[Spot] | None,
    launch: Launch,
    run_program: RunProgram,
    supervisor: Supervisor,
    *,
    endpoint: Endpoint | None = None,
    use_rules: bool = True,
    allows_rounding: bool = False,
) -> list[Outcome]:
    """One outcome for each piece of code. No two rewrites touch the same lines, though they may add the same import.

    With no `spots`, the run finds them.
    Raises Cancelled, or HeatlineError if a file cannot be read or the endpoint fails.
    """
    read = functools.cache(lambda file: _read(file, launch))
    jobs = _plan(spots or (), read)
    if spots is not None and not jobs:
        if len(spots) == 1:
            raise HeatlineError(
                "nothing-to-rewrite",
                f"line {spots[0].line} has no loop or simple statement on lines of its own to rewrite",
            )
        return []
    if endpoint:
        endpoint.check()
    extras.require("optimize", "looking for a rewrite")
    if endpoint and not use_rules:
        _allow_sending(endpoint, supervisor)
    if not supervisor.allows(Consent.RUN_PROGRAM, shlex.join([launch.python, *launch.arguments])):
        raise Cancelled
    with CheckFolder.create() as folder:
        targets: dict[str, list[int]] = collections.defaultdict(list)
        for region in (region for _, regions in jobs for region in regions if not region.obstacle):
            targets[region.source.file] += [region.main.lineno] if endpoint or sites.iterates(region.main) else []
        folder.watch(None if spots is None else targets, with_plain_statements=endpoint is not None)
        supervisor.report("running the program")
        ran = run_program(folder.path)
        folder.check_intact()
        search = _Search(Replayer(folder, launch, supervisor), ran, spots is not None, allows_rounding)
        return search.outcomes(jobs if ran.spots is None else _plan(ran.spots, read), endpoint, use_rules)


def _read(file: str, launch: Launch) -> Source:
    source = Source.read(file)
    if file == real_path(os.path.join(launch.cwd, launch.arguments[0])):
        source.may_be_imported = importers.may_be_imported(file, [launch.cwd])
    return source


def _plan(spots: Sequence[Spot], read: Callable[[str], Source]) -> list[_Job]:
    known: dict[object, CodeRegion] = {}
    jobs = []
    for spot in spots:
        found = regions_for(read(spot.file), spot.line)
        if regions := list(dict.fromkeys(known.setdefault(region.main, region) for region in found)):
            jobs.append((spot, regions))
    return jobs


def _region_for_model(regions: list[CodeRegion], spot: Spot) -> CodeRegion:
    """The largest around the line that can be checked, as far as its text shows."""
    around = [region for region in regions if region.first_line <= spot.line <= region.last_line] or regions
    return next((region for region in around if not region.obstacle and not region.shows_io), around[-1])


def _allow_sending(endpoint: Endpoint, supervisor: Supervisor) -> bool:
    if endpoint.remote_host and not supervisor.allows(Consent.SEND_SOURCE, endpoint.remote_host):
        raise Cancelled
    return True


class _Search:
    def __init__(self, replayer: Replayer, ran: Ran, has_targets: bool, allows_rounding: bool) -> None:
        self._replayer, self._ran = replayer, ran
        self._has_targets, self._allows_rounding = has_targets, allows_rounding
        self._verifiers: dict[CodeRegion, Verifier] = {}

    def outcomes(self, jobs: list[_Job], endpoint: Endpoint | None, use_rules: bool) -> list[Outcome]:
        outcomes: list[Outcome] = []
        tried: set[CodeRegion] = set()
        rewritten: list[CodeRegion] = []
        may_send = not use_rules
        for spot, all_regions in jobs:
            regions = [r for r in all_regions if r not in tried and not any(map(r.overlaps, rewritten))]
            if not regions:
                continue
            is_new = not tried & set(all_regions)
            tried.update(regions)
            outcome, region = Outcome(spot.file, 0, 0), regions[0]
            for each in regions if use_rules else ():
                found = self._try_rules(self._verifier(each, spot), outcome) if sites.iterates(each.main) else None
                if found and self._is_better(found, outcome.rewrite):
                    outcome.rewrite, region = found, each
                if outcome.rewrite and (self._allows_rounding or not outcome.rewrite.rounds):
                    break
            if outcome.rewrite:
                outcome.refusals.clear()
            elif endpoint and is_new:
                seen = [each for each in regions if not self._verifier(each, spot).captured.is_missed]
                verifier = self._verifier(region := _region_for_model(seen or regions, spot), spot)
                if verifier.captured.is_missed:
                    _note(outcome, self._obstacle(verifier))
                else:
                    may_send = may_send or _allow_sending(endpoint, self._replayer.supervisor)
                    ask_model(endpoint, verifier, spot.figures, outcome)
            outcome.first_line, outcome.last_line = region.first_line, region.last_line
            rewritten += [region] if outcome.rewrite else []
            if outcome.rewrite or is_new:
                outcome.refusals = outcome.refusals or ([] if outcome.rewrite else [NO_RULE_FITS])
                outcomes.append(outcome)
        return outcomes

    def _verifier(self, region: CodeRegion, spot: Spot) -> Verifier:
        if region not in self._verifiers:
            # Lines that call each other count twice, so this is an upper bound.
            seconds = sum(row.total_wall_s or row.total_s or 0 for row in region.rows(spot.figures).values())
            folder = self._replayer.folder
            captured = captures_of(folder, region, is_target=self._has_targets, program_failure=self._ran.failure)
            if not (region.obstacle or captured.failure):
                captured = self._replayer.describe(region, captured, seconds)
            self._verifiers[region] = Verifier(self._replayer, region, captured, seconds)
        return self._verifiers[region]

    def _obstacle(self, verifier: Verifier) -> str | None:
        region, captured = verifier.region, verifier.captured
        if captured.is_missed and not region.obstacle:
            command = self._ran.command_for(region.source.file, region.main.lineno)
            return f"{captured.failure}; `{command}` runs the program again, and captures it"
        return region.obstacle or captured.failure

    def _is_better(self, new: Rewrite, old: Rewrite | None) -> bool:
        if old is None or not new.rounds:
            return old is None or old.rounds
        return self._allows_rounding and (new.speedup or 0) >= _GAIN_WORTH_ROUNDING * (old.speedup or 0)

    def _try_rules(self, verifier: Verifier, outcome: Outcome) -> Rewrite | None:
        """A rule yields its exact forms first."""
        region, best = verifier.region, None
        if obstacle := self._obstacle(verifier):
            _note(outcome, obstacle)
            return None
        for rule in RULES:
            try:
                for candidate in rule(region, verifier.captured):
                    is_rounded = candidate.digits is Digits.ROUNDED
                    if best and not best.rounds and is_rounded and not self._allows_rounding:
                        return dataclasses.replace(best, evidence=(*best.evidence, _ROUNDING_HINT))
                    if best and (is_rounded == best.rounds):
                        continue
                    self._replayer.supervisor.report(f"checking a rewrite of line {region.main.lineno}")
                    try:
                        found = verifier.verify(candidate, "rule")
                    except Refused as reason:
                        _note(outcome, f"{candidate.title.lower()}: {reason}")
                    else:
                        best = found if self._is_better(found, best) else best
            except Inapplicable as reason:
                _note(outcome, str(reason))
            except Uncheckable as reason:
                _note(outcome, str(reason))
                break
            except (ArithmeticError, AssertionError, LookupError, RecursionError, SyntaxError, ValueError) as error:
                _note(outcome, f"a rule failed on this code ({type(error).__name__})")
            if best and not best.rounds:
                break
        return best


def _note(outcome: Outcome, reason: str | None) -> None:
    if reason and (refusal := Refusal("rule", reason)) not in outcome.refusals:
        outcome.refusals.append(refusal)

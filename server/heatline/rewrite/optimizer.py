"""From hot lines to checked rewrites, with one run of the program."""

import collections
import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Sequence

from heatline import extras
from heatline.errors import HeatlineError
from heatline.present.words import command_line
from heatline.profiles.paths import real_path
from heatline.rewrite import importers, overlay
from heatline.rewrite.interface import Cancelled, Consent, Launch, Outcome, Refusal, RunProgram, Spot, Supervisor
from heatline.rewrite.llm.endpoint import Endpoint
from heatline.rewrite.llm.rounds import ask_model
from heatline.rewrite.places import Places
from heatline.rewrite.regions import CodeRegion
from heatline.rewrite.search import Found, Options, Search
from heatline.rewrite.verify.folder import CheckFolder
from heatline.rewrite.verify.replay import Replayer
from heatline.source.syntax import Source

_NO_LOOP = Refusal(
    "rule",
    "its time is in one call or operation, and the rules rewrite loops; call it less often, or on less data",
    "no-rule",
)

_MOST_IMPORTERS = 8

_Job = tuple[Spot, Places]


def optimize(
    spots: Sequence[Spot] | None,
    launch: Launch,
    run_program: RunProgram,
    supervisor: Supervisor,
    *,
    endpoint: Endpoint | None = None,
    use_rules: bool = True,
    allows_rounding: bool = False,
    wants_short: bool = False,
    tries_numba: bool = False,
) -> list[Outcome]:
    """One outcome for each piece of code. No two rewrites touch the same lines, though they may add the same ones.

    With no `spots`, the run finds them.
    Raises Cancelled, or HeatlineError if a file cannot be read or the endpoint fails.
    """
    read = functools.cache(lambda file: _read(file, launch))
    importers_of = functools.cache(lambda file: _importers(file, launch, read))
    jobs = _plan(spots or (), read, importers_of)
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
    if not supervisor.allows(
        Consent.RUN_PROGRAM, command_line([launch.python, *launch.python_options, *launch.arguments])
    ):
        raise Cancelled
    with CheckFolder.create() as folder:
        launch = overlay.with_numba(launch, folder.path, supervisor) if tries_numba else launch
        targets: dict[str, set[int]] = collections.defaultdict(set)
        for _, places in jobs:
            for file, lines in places.to_watch(with_plain_statements=endpoint is not None).items():
                targets[file] |= lines
        folder.watch(None if spots is None else targets, with_plain_statements=endpoint is not None)
        supervisor.report("running the program")
        ran = run_program(folder.path)
        folder.check_intact()
        options = Options(spots is not None, allows_rounding, wants_short)
        search = Search(Replayer(folder, launch, supervisor), ran, options)
        allow_sending = functools.cache(lambda: endpoint and use_rules and _allow_sending(endpoint, supervisor))
        jobs = jobs if ran.spots is None else _plan(ran.spots, read, importers_of)
        return _outcomes(search, jobs, endpoint, allow_sending, use_rules=use_rules)


def _read(file: str, launch: Launch) -> Source:
    source = Source.read(file)
    if file == real_path(os.path.join(launch.cwd, launch.arguments[0])):
        source.may_be_imported = importers.may_be_imported(file, [launch.cwd])
    return source


def _importers(file: str, launch: Launch, read: Callable[[str], Source]) -> tuple[Source, ...]:
    """A few of the files that may call into this one, the script first."""
    if (script := real_path(os.path.join(launch.cwd, launch.arguments[0]))) == file:
        return ()
    paths = itertools.islice(filter(None, importers.possible_importers(file, [launch.cwd])), _MOST_IMPORTERS)
    found = []
    for path in dict.fromkeys([script, *map(real_path, paths)]):
        with contextlib.suppress(HeatlineError):
            found.append(read(path))
    return tuple(found)


def _plan(
    spots: Sequence[Spot], read: Callable[[str], Source], importers_of: Callable[[str], tuple[Source, ...]]
) -> list[_Job]:
    jobs = ((spot, Places(read(spot.file), spot.line, importers_of(spot.file))) for spot in spots)
    return [(spot, places) for spot, places in jobs if places.nearest]


def _region_for_model(regions: list[CodeRegion], spot: Spot) -> CodeRegion:
    """The largest around the line that can be checked, as far as its text shows."""
    around = [region for region in regions if region.first_line <= spot.line <= region.last_line] or regions
    return next((region for region in around if not region.obstacle and not region.shows_io), around[-1])


def _allow_sending(endpoint: Endpoint, supervisor: Supervisor) -> bool:
    if endpoint.remote_host and not supervisor.allows(Consent.SEND_SOURCE, endpoint.remote_host):
        raise Cancelled
    return True


def _outcomes(
    search: Search, jobs: list[_Job], endpoint: Endpoint | None, allow_sending: Callable[[], object], *, use_rules: bool
) -> list[Outcome]:
    """The rules have every line before the model gets any, since a rewrite for one line can speed up another."""
    refusals = [search.try_rules(*job) if use_rules else [] for job in jobs]
    outcomes: list[Outcome] = []
    reported: dict[Found | CodeRegion, Outcome] = {}
    tried_for: dict[CodeRegion, Outcome] = {}
    for (spot, places), refused in zip(jobs, refusals, strict=True):
        if found := search.covering(spot, places):
            if found not in reported:
                outcomes.append(reported.setdefault(found, search.outcome_of(found)))
            reported[found].lines.append(spot.line)
        elif earlier := next((reported[region] for region in places.nearest if region in reported), None) or (
            # Its callers were tried for an earlier line, whose refusals are also its own.
            not (refused or endpoint)
            and next((tried_for[each] for each in places.inside_out if each in tried_for), None)
        ):
            is_told = any(each.code == "not-captured" for each in earlier.refusals)  # one command to try is enough
            new = (
                each
                for each in refused
                if each not in earlier.refusals and not (is_told and each.code == "not-captured")
            )
            earlier.refusals += [] if earlier.rewrite else list(new)
            earlier.lines.append(spot.line)
        else:
            outcome = Outcome(spot.file, places.nearest[0].first_line, places.nearest[0].last_line, None, refused)
            if endpoint and (found := _ask(endpoint, search, spot, places, outcome, allow_sending)):
                reported[found] = outcome
            outcome.lines.append(spot.line)
            outcomes.append(outcome)
            reported |= dict.fromkeys(places.nearest, outcome)
            tried_for = dict.fromkeys(places.inside_out if refused else (), outcome) | tried_for
    for outcome in outcomes:
        outcome.refusals = outcome.refusals or ([] if outcome.rewrite else [_NO_LOOP])
    return [*outcomes, *(search.outcome_of(found) for found in search.chosen if found not in reported)]


def _ask(
    endpoint: Endpoint,
    search: Search,
    spot: Spot,
    places: Places,
    outcome: Outcome,
    allow_sending: Callable[[], object],
) -> Found | None:
    taken = {line for found in search.chosen for line in found.lines}
    regions = [
        r for r in places.nearest if taken.isdisjoint((spot.file, n) for n in range(r.first_line, r.last_line + 1))
    ]
    if not regions:
        return None
    seen = [each for each in regions if not search.verifier(each, each, spot).captured.is_missed]
    verifier = search.verifier(region := _region_for_model(seen or regions, spot), region, spot)
    outcome.first_line, outcome.last_line = region.first_line, region.last_line
    if verifier.captured.is_missed:
        refusal = Refusal("rule", str(search.obstacle(verifier)), "not-captured")
        outcome.refusals += [] if refusal in outcome.refusals else [refusal]
        return None
    allow_sending()
    ask_model(endpoint, verifier, spot.figures, outcome)
    if not outcome.rewrite:
        return None
    search.choose(found := Found(verifier, None, outcome.rewrite))
    return found

"""Say in words what the portable recorder cannot do."""

from collections.abc import Iterator

from heatline.agent.journal.enums import Problem
from heatline.agent.journal.reader import Journal


def problems_of(journal: Journal) -> Iterator[str]:
    yield (
        "the portable recorder was used, which is coarser. It sees a thread only where that lets go of the GIL, so "
        "time can land on a later line: a call, or the end of a loop. Short calls into C count as Python time, and "
        "waiting can include waiting for the GIL or a core"
    )
    yield (
        "these were not measured: memory by line, leaks, copying, GPU work by line, await time, GIL wait and "
        "garbage collection. They need the native recorder"
    )
    if Problem.SAMPLER_FAILED in journal.problems:
        yield "recording stopped early, because the sampler's thread got an error, as an audit hook can raise"
    if Problem.SUBINTERPRETERS in journal.problems:
        yield "no time was measured while a sub-interpreter existed; that needs the native recorder"
    if Problem.NO_THREAD_CLOCK in journal.problems:
        yield (
            "some threads' CPU clocks could not be read, so the process's CPU time was shared among those that moved, "
            "and their system time is not told apart"
        )

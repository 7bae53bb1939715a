"""On a system where Heatline's own tests cannot run, the native recorder must first pass one in a throwaway process."""

import os
import sys

from heatline.record import native
from heatline.record.interpreter import Interpreter


def is_needed() -> bool:
    """HEATLINE_SELF_TEST asks for it on Linux too, as for a build with another back end."""
    return sys.platform != "linux" or bool(os.environ.get("HEATLINE_SELF_TEST"))


def failure_in(python: Interpreter, *, afresh: bool = False) -> str | None:
    """Why the native recorder failed its test in `python`, as a clause; None if it passed."""
    from heatline.record.self_test.verdicts import Verdicts  # a run on Linux needs none of this

    library = native.library_for_programs()
    try:
        verdicts = Verdicts(library)
        if not afresh and (kept := verdicts.current(python.build)):
            return kept.failure
        from heatline.record.self_test import trial

        return verdicts.keep(python.build, trial.failure_in(python.path, library)).failure
    except OSError as error:  # it says nothing about the recorder, so it is not kept
        return f"the test could not be run ({error})"


def passed_builds() -> list[str]:
    """Of the interpreters that have passed, in this run or an earlier one."""
    from heatline.record.self_test.verdicts import Verdicts

    try:
        return Verdicts(native.library_for_programs()).passed()
    except OSError:
        return []

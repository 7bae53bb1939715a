"""Judge how a run ended."""

import re
from pathlib import PurePath

from heatline.present.words import how_it_ended
from heatline.profiles.model import Profile
from heatline.profiles.summary import Summary

# Starting, parsing arguments and printing a traceback take less than this.
_LEAST_OWN_WORK_S = 0.05
_LEAST_OTHER_WORK_S = 0.5
_LONG_IMPORTS_S = 0.1
_IMPORT_ERROR = re.compile(r"(Import|ModuleNotFound|Syntax|Indentation|Tab)Error\b")
_IMPORT = re.compile(r"\s*(import|from)\s")


def program_name(profile: Profile) -> str:
    """As it stands in a sentence."""
    return PurePath(profile.program).name.removeprefix("-m ")


def describe_exit(profile: Profile) -> str:
    return how_it_ended(profile.exit_code, profile.signal, profile.uncaught_error)


def failed_before_work(summary: Summary) -> bool:
    """Whether it ended in an error, or was killed together with Heatline, and did little but import until then."""
    profile = summary.profile
    was_cut_off = profile.exit_code is None and profile.is_partial and summary.startup.wall_s >= _LONG_IMPORTS_S
    return bool(profile.exit_code or was_cut_off) and not _has_done_work(summary)


def _has_done_work(summary: Summary) -> bool:
    profile = summary.profile
    if summary.scope != profile.scope:  # a narrower view does not change what the run did
        summary = Summary(profile)
    script = [row for row in summary.lines if row.file in profile.scope.roots[:1]]
    if script and _IMPORT_ERROR.match(profile.uncaught_error or ""):  # then its own modules were only being set up too
        working = (row for row in script if not (row.startup or _IMPORT.match(row.text or "")))
        own_s = sum(row.total_wall_s or row.total_s or 0 for row in working)
    else:
        own_s = sum(row.cpu_s + (row.wait_s or 0) for row in summary.lines if not row.startup)
    return own_s >= _LEAST_OWN_WORK_S or summary.outside_cpu_s + summary.outside_wait_s >= _LEAST_OTHER_WORK_S

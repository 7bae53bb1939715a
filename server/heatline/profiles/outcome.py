"""Judge how a run ended."""

from heatline.profiles.summary import Summary

# Starting, parsing arguments and printing a traceback take less than this.
_LEAST_OWN_WORK_S = 0.05
_LEAST_OTHER_WORK_S = 0.5


def failed_before_work(summary: Summary) -> bool:
    """Whether it ended in an error, and did little but import until then."""
    return bool(summary.profile.exit_code) and not has_done_work(summary)


def has_done_work(summary: Summary) -> bool:
    if summary.scope != summary.profile.scope:  # a narrower view does not change what the run did
        summary = Summary(summary.profile)
    own_s = sum(row.cpu_s + (row.wait_s or 0) for row in summary.lines if not row.startup)
    return own_s >= _LEAST_OWN_WORK_S or summary.outside_cpu_s >= _LEAST_OTHER_WORK_S

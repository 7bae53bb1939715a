"""The list of operators that Ascend's tuner, AOE, takes with `--tune_ops_file`."""

import msgspec

from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.traces.rules import block_dim, no_bound
from heatline.traces.rules.ascend import DURATION_COLUMN, NAME_COLUMN, WORTH_TUNING_US


def tune_ops_file(analysis: TraceAnalysis) -> bytes:
    names = [
        row[finding.columns.index(NAME_COLUMN)]
        for finding in analysis.findings
        if finding.rule in (block_dim.RULE.code, no_bound.RULE.code)
        for row in finding.rows
        if float(row[finding.columns.index(DURATION_COLUMN)] or 0) > WORTH_TUNING_US
    ]
    return msgspec.json.format(msgspec.json.encode({"tune_ops_name": list(dict.fromkeys(names))})) + b"\n"

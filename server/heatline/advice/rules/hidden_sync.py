"""A repeated statement that waits for the GPU without saying so."""

from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.advice.gpu_evidence import REPEATED, device_share, with_calls
from heatline.present.units import format_share
from heatline.profiles.findings import Finding, Rule
from heatline.source.syntax import Loop, Statement, method_name

RULE = Rule("hidden-sync", "Hidden GPU synchronisation")

_ON_PURPOSE = ("synchronize", "block_until_ready", "barrier")
_READS = ("item", "cpu", "numpy", "tolist", "get", "asnumpy", "nonzero", "unique", "masked_select")
_SATURATED = 0.9
_ADVICE = (
    "Keep the value on the device, as in `total += loss.detach()`, and read it once after the loop or every so many "
    "rounds. For a branch on a tensor, use `where`."
)


def find(evidence: Evidence) -> Iterator[Finding]:
    for statement in evidence.statements:
        own = evidence.own(statement.span)
        syncs, sync_s = own.gpu_syncs or 0, own.gpu_sync_s or 0
        called = [method_name(call) or statement.source.full_name(call.func) for call in statement.calls()]
        is_on_purpose = any(word in name.lower() for name in called for word in _ON_PURPOSE)
        only_uploads = own.gpu_to_device_bytes and not own.gpu_to_host_bytes
        if syncs >= REPEATED and evidence.is_hot(sync_s) and not is_on_purpose and not only_uploads:
            subject = next((f"`.{name}()`" for name in called if name in _READS), "This statement")
            problem = f"{subject} waited for the GPU {syncs:,} times, and no work could be queued meanwhile."
            cost = evidence.time_cost(sync_s, "waiting for the GPU")
            yield RULE.at(statement.span, cost, problem + _what_it_cost(evidence, statement), _ADVICE)


def _what_it_cost(evidence: Evidence, statement: Statement) -> str:
    loop = statement.source.loop_around(statement.node)
    if not isinstance(loop, Loop):
        return ""
    share = device_share(with_calls(evidence, statement.source.span(loop)))
    if share >= _SATURATED:
        return f" The GPU was still busy for {format_share(share)} of the loop's time, so there is little to gain."
    return f" The GPU was idle for {format_share(1 - share)} of the loop's time."

"""Divide a process's resident size into its parts."""

from heatline.agent.journal.reader import Journal
from heatline.profiles.rows import ResidentParts


def parts_of(journal: Journal) -> ResidentParts:
    """The parts that are known the best come first, and each takes no more than the earlier ones leave."""
    seen = journal.resident
    left, parts = seen["total"], []
    for name in ("code", "shared", "pools", "live", "earlier"):
        parts.append(min(seen[name], left))
        left -= parts[-1]
    code, shared, pools, live, earlier = parts
    return ResidentParts(
        pid=journal.pid,
        total_bytes=seen["total"],
        live_bytes=live,
        kept_bytes=left,
        pool_bytes=pools,
        shared_bytes=shared,
        code_bytes=code,
        earlier_bytes=earlier,
        untouched_bytes=seen["untouched"],
    )

"""What the rows leave unexplained of the kernel's totals."""

from collections.abc import Sequence

from heatline.profiles.model import KernelTotals
from heatline.profiles.rows import Figures, UnattributedRow


def unattributed(kernel: KernelTotals, rows: Sequence[Figures]) -> list[UnattributedRow]:
    rest_s = (kernel.cpu_s or 0) - sum(row.cpu_s for row in rows)
    return [UnattributedRow(code="unrecorded", cause="not recorded", unsplit_s=rest_s)] if rest_s > 0 else []

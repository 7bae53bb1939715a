"""Warnings are stored as plain sentences, with their codes in a second list."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from heatline.errors import Notice
from heatline.present.units import printable

UNCODED = "uncoded"  # of a warning that was stored before warnings had codes


class HasNotices:
    """For a struct with the fields `warnings` and `warning_codes`, which only these methods change."""

    if TYPE_CHECKING:
        warnings: Sequence[str]
        warning_codes: Sequence[str]
    else:
        __slots__ = ()

    @property
    def notices(self) -> list[Notice]:
        return list(map(Notice, itertools.chain(self.warning_codes, itertools.repeat(UNCODED)), self.warnings))

    def set_notices(self, notices: Iterable[Notice]) -> None:
        distinct = dict.fromkeys(notices)
        self.warnings = [printable(notice.message) for notice in distinct]
        self.warning_codes = [notice.code for notice in distinct]

    def warn(self, *notices: Notice) -> None:
        self.set_notices([*self.notices, *notices])

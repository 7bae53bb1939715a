"""Only nothing reads as 0%, and only all as 100%."""

import pytest

from heatline.compare.noise import Change
from heatline.present.changes import proportion
from heatline.present.units import format_share


@pytest.mark.parametrize(
    ("share", "whole", "to_a_tenth"),
    [
        (0, "0%", "0.0%"),
        (0.0004, "<1%", "<0.1%"),
        (0.005, "<1%", "0.5%"),
        (0.006, "1%", "0.6%"),
        (0.9949, "99%", "99.5%"),
        (0.996, ">99%", "99.6%"),
        (0.9996, ">99%", ">99.9%"),
        (0.7 + 0.2 + 0.1, "100%", "100.0%"),
        (1, "100%", "100.0%"),
    ],
)
def test_a_share(share, whole, to_a_tenth):
    assert (format_share(share), format_share(share, decimals=1)) == (whole, to_a_tenth)


@pytest.mark.parametrize(
    ("after", "text"),
    [(0, "gone"), (4, "250× less"), (10, "-99%"), (998, "-<1%"), (1000, "+0%"), (1002, "+<1%"), (1450, "+45%")],
)
def test_a_change(after, text):
    assert proportion(Change(before=1000, after=after, noise=0, real=True)) == text

"""The shared pieces of English."""

import pytest

from heatline.present.words import counted, how_it_ended, sparkline


def test_plurals():
    nouns = ("line", "launch", "process", "copy", "array")
    assert [counted(2, noun) for noun in nouns] == ["2 lines", "2 launches", "2 processes", "2 copies", "2 arrays"]
    assert (counted(1, "copy"), counted(1200, "call")) == ("1 copy", "1,200 calls")


def test_a_sparkline_shows_the_highest_of_each_slice():
    assert sparkline([0, 0, 1, 4, 7, 2], 3) == "▁▅█"
    assert sparkline([0, 0, 1, 4, 7, 2], 3, top=4, zero=" ") == " ██"


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ((3,), "ended with exit status 3"),
        ((137, "SIGKILL"), "was ended by SIGKILL"),
        ((130, "SIGINT"), "was interrupted by SIGINT"),
        ((1, None, "KeyError at a.py:2"), "ended with an uncaught KeyError at a.py:2"),
        ((None,), "was not seen to end"),
    ],
)
def test_how_a_program_ended(ending, words):
    assert how_it_ended(*ending) == words

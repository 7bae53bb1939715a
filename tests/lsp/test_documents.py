"""Text and line numbers stay true through edits."""

import itertools
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types

from heatline.lsp.documents import TextDocument
from heatline.profiles.model import Profile, Scope
from heatline.profiles.paths import real_path
from heatline.source import linemap
from heatline.source.alignment import align
from heatline.source.outline import Block, find_blocks
from lsp.harness import change
from lsp.profiles import SOURCE, typical

FILE = real_path("/nowhere/program.py")


def profiled(source=SOURCE, now=None, encoding="utf-16", **known):
    document = TextDocument(Path(FILE).as_uri(), source if now is None else now, encoding=encoding)
    known = known or {"sources": {FILE: source}}
    document.attach(Profile(program=FILE, started_at=0, wall_s=1, exit_code=0, scope=Scope(), **known))
    return document


def where(document, number):
    """A profiled line's index now, and whether it was edited."""
    return document.line_map.index(number), document.line_map.is_edited(number)


@pytest.mark.parametrize(
    ("start", "end", "text", "expected"),
    [
        pytest.param((0, 0), (0, 0), "# one\n# two\n", (7, False), id="lines above"),
        pytest.param((5, 0), (5, 0), "\n", (6, False), id="Enter at the start"),
        pytest.param((5, 8), (5, 8), "\n        ", (6, False), id="Enter after the indentation"),
        pytest.param((5, 28), (5, 28), "\n        ", (5, False), id="Enter at the end"),
        pytest.param((5, 21), (5, 21), "\n", (5, True), id="Enter in the middle"),
        pytest.param((5, 28), (5, 28), "  ", (5, False), id="trailing spaces"),
        pytest.param((5, 28), (5, 28), " + 1", (5, True), id="typing"),
        pytest.param((5, 8), (5, 28), "pass", (5, True), id="typing over all of it"),
        pytest.param((5, 0), (6, 0), "", (None, True), id="deleted"),
        pytest.param((3, 0), (4, 0), "", (4, False), id="a line above deleted"),
        pytest.param((5, 28), (5, 28), "\n        total += item * item", (5, False), id="copied below"),
        pytest.param((5, 0), (5, 0), "        total += item * item\n", (6, False), id="copied above"),
        pytest.param((9, 0), (99, 0), "", (5, False), id="a range beyond the end"),
    ],
)
def test_a_line_follows_an_edit(start, end, text, expected):
    document = profiled()
    document.apply(change(start, end, text))
    assert where(document, 6) == expected


def test_undo_brings_deleted_lines_back():
    document = profiled()
    document.apply(change((2, 0), (7, 0), ""))
    assert where(document, 6) == (None, True)
    document.apply(change((2, 0), (2, 0), "".join(SOURCE.splitlines(keepends=True)[2:7])))
    assert [where(document, number) for number in range(3, 8)] == [(index, False) for index in range(2, 7)]


def test_deleting_one_of_two_equal_lines_keeps_the_others_figures():
    document = profiled("start()\nwork()\nwork()\nend()\n")
    document.apply(change((1, 0), (2, 0), ""))
    assert [where(document, 2), where(document, 3)] == [(None, True), (1, False)]


def test_a_file_that_changed_while_closed_is_matched_by_its_text():
    now = '"""New."""\n' + SOURCE.replace("item * item", "item ** 2").replace("    time.sleep(1)\n", "    save()\n")
    document = profiled(now=now)
    assert [where(document, number) for number in (6, 12, 13)] == [(6, True), (12, False), (None, True)]


def test_a_formatter_that_replaces_the_whole_text_loses_nothing():
    document = profiled()
    document.apply(types.TextDocumentContentChangeWholeDocument(SOURCE.replace("\n\n", "\n\n\n")))
    assert [where(document, number) for number in (6, 12)] == [(6, False), (13, False)]


def test_a_block_is_edited_by_new_code_but_not_by_blank_lines():
    document = profiled()
    document.apply(change((4, 0), (4, 0), "\n"))
    assert not document.line_map.is_edited(3, 7)
    document.apply(change((4, 0), (4, 0), "    items = items[:10]"))
    assert document.line_map.is_edited(3, 7)


def test_of_excerpts_only_lines_that_are_still_in_place_are_trusted():
    document = profiled(now="a()\nb()\nc()\n", excerpts={FILE: {1: "a()", 3: "other()"}})
    assert [document.line_map.index(number) for number in (1, 2, 3)] == [0, None, None]


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", 14), ("utf-16", 10), ("utf-32", 9)])
def test_columns_are_in_the_negotiated_units(encoding, end):
    document = profiled('a = "😀中x"', encoding=encoding)
    assert document.code_range(0).end.character == end
    document.apply(change((0, end - 2), (0, end - 1), "y"))
    assert document.lines == ['a = "😀中y"']


def test_only_lsp_line_ends_end_a_line():
    document = profiled('a\n\f\nb = "\u2028"\nc\n', now='a\r\n\f\r\nb = "\u2028"\r\nc\r\n')
    document.apply(change((3, 1), (3, 1), "d"))
    assert document.lines == ["a", "\f", 'b = "\u2028"', "cd", ""]
    assert [where(document, 3), where(document, 4)] == [(2, False), (3, True)]


def test_a_keystroke_in_a_long_file_matches_only_the_lines_around_it(monkeypatch):
    document = profiled("".join(f"value_{number} = {number}\n" for number in range(10_000)))
    compared = []
    monkeypatch.setattr(linemap, "align", lambda old, new: compared.append(len(old) + len(new)) or align(old, new))
    document.apply(change((5000, 0), (5000, 0), "\n"))
    document.apply(change((5000, 0), (5000, 0), "x"))
    assert where(document, 10_000) == (10_000, False)
    assert sum(compared) < 10


def test_a_long_file_with_edits_all_over_is_matched():
    old = [f"value_{number} = compute({number})" for number in range(10_000)]
    new = [line + " + 1" if number % 7 == 0 else line for number, line in enumerate(old)]
    assert align(old, ["import new", *new]) == [(number, number + 1) for number in range(10_000)]


POSITIONS = st.tuples(st.integers(0, 17), st.integers(0, 30))
TEXTS = st.lists(st.sampled_from(["\n", "x", "    ", "main()", "    total = 0\n"]), max_size=4).map("".join)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.tuples(POSITIONS, POSITIONS, TEXTS), max_size=6))
def test_any_edits_keep_the_text_right_and_the_lines_in_order(edits):
    document, text = profiled(), SOURCE
    for one, other, inserted in edits:
        start, end = sorted((one, other))
        text = text[: _offset(text, *start)] + inserted + text[_offset(text, *end) :]
        document.apply(change(start, end, inserted))
        assert document.lines == text.split("\n")
        origins = list(filter(None, map(document.line_map.origin, range(len(document.lines)))))
        assert all(before < after for before, after in itertools.pairwise(origins))


def _offset(text, line, column):
    lines = text.split("\n")
    return (
        len(text) if line >= len(lines) else sum(len(each) + 1 for each in lines[:line]) + min(column, len(lines[line]))
    )


def test_blocks_are_found_in_syntax_newer_than_the_server():
    source = '''\
@cache
@other(
    1)
async def first[T](items: T):
    """for the record"""
    async for item in items:
        while item: item -= 1
        total = [x
    for x in item]

    # a comment
\f
def second(): pass
'''
    assert find_blocks(source) == [
        Block("def", 1, 4, 9),
        Block("for", 6, 6, 9),
        Block("while", 7, 7, 7),
        Block("def", 13, 13, 13),
    ]


def test_blocks_before_a_syntax_error_are_kept():
    assert find_blocks("for a in b:\n    pass\nx = (\n") == [Block("for", 1, 1, 2)]


@given(st.data(), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_replacing_lines_gives_the_edit_that_does_so(data, line_end, encoding):
    some_lines = st.lists(st.sampled_from(["", "a = 1", "\f", "# 😀é"]), max_size=4)
    lines = ["first", *data.draw(some_lines), data.draw(st.sampled_from(["", "😀"]))]
    start = data.draw(st.integers(0, len(lines)))
    stop, new = data.draw(st.integers(start, len(lines))), data.draw(some_lines)
    document = TextDocument("file:///a.py", line_end.join(lines), encoding=encoding)
    edit = document.replace_lines(start, stop, new)
    document.apply(types.TextDocumentContentChangePartial(edit.range, edit.new_text))
    assert document.text == "\n".join([*lines[:start], *new, *lines[stop:]])
    assert "\n" not in edit.new_text.replace(line_end, "")


def test_a_notebooks_cell_is_found_by_its_text_and_stays_found_through_edits(script):
    profile = typical(script).profile
    profile.sources = {"Cell 1": "def f():\n    pass\n", "Cell 7": "# %%heatline\nf()\n"}
    cell, other = (TextDocument("vscode-notebook-cell:/a.ipynb#1", text) for text in ("f()", "f()\ng()\nh()"))
    cell.attach(profile)
    other.attach(profile)
    assert (cell.file, cell.line_map.origin(0), other.line_map) == ("Cell 7", 2, None)

    cell.apply(change((0, 2), (0, 2), "1"))
    cell.attach(profile)
    assert (cell.file, cell.line_map.is_edited(2)) == ("Cell 7", True)
    profile.sources = {"Cell 7": "x = 1\n"}
    cell.attach(profile)
    assert cell.line_map is None

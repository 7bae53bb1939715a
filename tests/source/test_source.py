"""Reading, outlining and matching the user's files."""

import ast
import os
import types
import warnings
from pathlib import Path

import pytest

from heatline.errors import HeatlineError
from heatline.source import paths, syntax
from heatline.source.outline import definitions_around, outline
from heatline.source.syntax import Source, code_objects
from heatline.source.text import read_text, text_on_disk

NESTED = """\
class Shop:
    @staticmethod
    async def total(
        items,
    ):
        for item in items:
            def price(): return 1
        return sum(map(lambda item: item, items))
# The end.
"""
QUALIFIED = {("Shop", 1), ("Shop.total", 2), ("Shop.total.<locals>.price", 7), ("Shop.total.<locals>.<lambda>", 8)}


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"\xef\xbb\xbfx = '\xc3\xa9'\ry = 2\r\n", "x = 'é'\ny = 2\n"),
        (b"# coding: latin-1\nx = '\xe9'\n", "# coding: latin-1\nx = 'é'\n"),
        (b"# coding: nonsense\n", None),
        (b"# coding: hex\n", None),
        (b"\n\nx = '\xe9'\n", None),
    ],
)
def test_a_file_is_decoded_as_python_decodes_it(tmp_path, data, text):
    (tmp_path / "a.py").write_bytes(data)
    assert text_on_disk(str(tmp_path / "a.py")) == text


def test_only_regular_files_of_a_sensible_size_are_read(tmp_path):
    with pytest.raises(ValueError, match="not a regular file"):
        read_text(str(tmp_path))
    (large := tmp_path / "large.py").touch()
    os.truncate(large, (20 << 20) + 1)
    with pytest.raises(ValueError, match="larger than 20 MB"):
        read_text(str(large))


def test_broken_code_has_an_empty_tree_unless_it_must_be_rewritten(tmp_path):
    assert Source("a.py", "def (").statements == []
    (tmp_path / "a.py").write_text("def (")
    for name, code in (("a.py", "cannot-parse"), ("missing.py", "cannot-read")):
        with pytest.raises(HeatlineError) as raised:
            Source.read(str(tmp_path / name))
        assert raised.value.code == code


def test_the_programs_syntax_warnings_are_not_repeated():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(Source("a.py", r"x = '\d' is 1").statements) == 1
        assert code_objects(r"x = '\d' is 1") == {("<module>", 1)}


def test_an_outline_has_qualified_names_and_the_lines_of_each_block():
    blocks = [
        (each.name, each.first_line, each.header_line, each.body_line, each.last_line) for each in outline(NESTED)
    ]
    assert blocks == [
        ("<module>", 1, 1, 1, 8),
        ("Shop", 1, 1, 2, 8),
        ("Shop.total", 2, 3, 6, 8),
        ("", 6, 6, 7, 7),
        ("Shop.total.<locals>.price", 7, 7, 7, 7),
    ]
    assert [each.short_name for each in definitions_around(NESTED, 7)] == ["price", "total", "Shop"]


def test_an_outline_needs_no_syntax_that_this_python_knows():
    assert [each.name for each in definitions_around("def f[T](x):\n    lazy await import x\n", 2)] == ["f"]


@pytest.mark.parametrize("module", [ast, types, warnings])
def test_an_outline_agrees_with_the_parser(module):
    source = Source.read(module.__file__)
    nodes = [node for node in source.nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)]
    blocks = [each for each in outline(source.text)[1:] if each.name]
    assert {(each.short_name, each.header_line, each.last_line) for each in blocks} == {
        (node.name, node.lineno, syntax.last_line(node)) for node in nodes
    }


def test_code_objects_have_both_their_names():
    plain = {("<module>", 1), ("total", 2), ("price", 7), ("<lambda>", 8)}
    assert code_objects(NESTED) == QUALIFIED | plain
    assert code_objects("def (") == set()


def test_paths_of_any_system_are_matched_by_their_endings():
    assert list(map(paths.is_absolute, ["/a/b.py", "C:/a/b.py", "a/b.py"])) == [True, True, False]
    assert paths.endings("/a/b/c.py") == ["a/b/c.py", "b/c.py", "c.py"]
    assert [paths.shared_ending("/a/b/c.py", other) for other in ("C:/x/b/c.py", "c.py", "/a/b/d.py")] == [2, 1, 0]


def test_a_project_leaves_out_environments_and_hidden_folders(tmp_path):
    for name in ("a.py", "sub/b.py", "env/pyvenv.cfg", "env/c.py", ".git/d.py", "site-packages/e.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [Path(file).name for files in paths.project_folders(str(tmp_path)) for file in files] == ["a.py", "b.py"]

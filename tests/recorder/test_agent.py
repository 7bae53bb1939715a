"""The agent runs where only the standard library is installed, under whatever name it is shipped."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from heatline.agent import shipping

AGENT = Path(shipping.SOURCE)
# The program's own packages. A function may import one, once the program has.
FRAMEWORKS = {"ray", "numpy", "pandas", "torch"}


def foreign_imports(text, depth):
    """`depth` is how many levels of relative import stay inside the agent."""
    tree = ast.parse(text)
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    in_functions = {node for function in functions for node in ast.walk(function)}
    for node in ast.walk(tree):
        allowed = sys.stdlib_module_names | (FRAMEWORKS if node in in_functions else set())
        if isinstance(node, ast.ImportFrom) and node.level:
            yield from ["." * node.level] if node.level > depth else []
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            yield from (name for name in names if name.partition(".")[0] not in allowed)


def test_it_imports_only_the_standard_library_and_itself():
    files = [path.relative_to(AGENT) for path in AGENT.rglob("*.py")]
    assert Path("portable/sampler.py") in files
    found = {file: list(foreign_imports((AGENT / file).read_text(), len(file.parts))) for file in files}
    assert {file: names for file, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("import os, yaml", "yaml"),
        ("import numpy", "numpy"),
        ("def late():\n    import rich.console", "rich.console"),
        ("from heatline.agent import recorder", "heatline.agent"),
        ("from ..errors import HeatlineError", ".."),
    ],
)
def test_a_foreign_import_is_found(text, name):
    assert list(foreign_imports(text, 1)) == [name]


def test_a_copy_is_imported_by_another_name_without_heatline(tmp_path):
    shipping.copy(["recorder", "journal"], tmp_path / "other")
    program = "import other.journal.reader as reader; print(reader.__file__)"
    printed = subprocess.check_output([sys.executable, "-S", "-c", program], cwd=tmp_path, text=True)
    assert Path(printed.strip()).samefile(tmp_path / "other/journal/reader.py")


def test_an_archive_is_loaded_without_a_trace(tmp_path):
    shipping.copy(["recorder", "journal", "ray_node"], tmp_path)
    finders = sys.meta_path[:]
    node = shipping.load(shipping.archive(tmp_path), "ray_node")
    assert (node.node_of("worker-abc-1"), node.read.__code__.co_filename) == ("abc", "<heatline>")
    assert ([name for name in sys.modules if name.startswith("_heatline")], sys.meta_path) == ([], finders)

"""When no use can see the last bit of a square, and when another file can reach a script's names."""

import pytest

from heatline.rewrite.importers import may_be_imported
from heatline.rewrite.regions import regions_around
from heatline.source.syntax import Source

SQUARES = """\
import math, numpy as np
def f(x):
    total = {start}
    for v in x:
        total += {term}
    return total
{use}
"""
SHOWN = "print(f'{f(data):.8g}')"


def hides(use=SHOWN, start="0.0", term="(v - 1) ** 2", *, is_imported=False):
    source = Source("<f>", SQUARES.format(start=start, term=term, use=use))
    source.may_be_imported = is_imported
    return regions_around(source, 4)[0].hides_last_bit_of_squares


@pytest.mark.parametrize(
    "use", [SHOWN, "error = math.sqrt(f(data) / len(data))\nprint(f'{error:10.3e}')", "f(data)\nprint(f(data).shape)"]
)
def test_hidden(use):
    assert hides(use)
    assert not hides(use, is_imported=True)


@pytest.mark.parametrize(
    "use",
    [
        *("print(f(data))", "print(f'{f(data):.17g}')", "print(f'{f(data):.2f}')", "print(f'{f(data) - 1:.3g}')"),
        *("print(f(data) > 8)", "save(f(data))", "print(round(f(data)))", "g = f", "results = [f(data)]"),
        *("r = f(data)\ndef show(): print(r)", "r = f(data)\nprint(globals())", "print(f'{f(data) + offset:.3g}')"),
        "model.loss = f(data)",
        "def sum(v): print(v)\nprint(f'{sum(f(data)):.3g}')",
    ],
)
def test_a_use_that_may_tell(use):
    assert not hides(use)


def test_terms_that_may_cancel():
    assert not hides(start="-5.0") and not hides(start="x[0]")
    assert not hides(term="v ** 2 - 1") and not hides(term="v ** 2 * v") and not hides(term="v ** 2 > 4")


@pytest.mark.parametrize(
    ("other", "is_reached"),
    [
        *((f"{line}\n", True) for line in ("import main", "from app.main import x", "import __main__")),
        *((f"{line}\n", True) for line in ("runpy.run_path('main.py')", "mock.patch('main.f')", "modules['__main__']")),
        ('import os\ndef main(): pass\nif __name__ == "__main__":\n    main()\n', False),
    ],
)
def test_which_scripts_other_files_can_reach(tmp_path, other, is_reached):
    (tmp_path / "main.py").write_text("import main\n")
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "other.py").write_text(other)
    assert may_be_imported(str(tmp_path / "main.py"), []) == is_reached

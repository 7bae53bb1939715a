"""Finds the programs of this folder, so that a new file there is a new test."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


def programs(pattern, quick=None, **marks):
    """One test parameter for each match. If `quick` names some, the others are marked `long`. `marks` are by name."""
    paths = sorted(path for path in PROGRAMS.glob(pattern) if path.name != "__pycache__")
    assert paths and {*(quick or ()), *marks} <= {path.stem for path in paths}

    def marks_of(name):
        return [pytest.mark.long] * (quick is not None and name not in quick) + ([marks[name]] if name in marks else [])

    return [pytest.param(path, id=path.stem, marks=marks_of(path.stem)) for path in paths]

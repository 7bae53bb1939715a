"""Finds the programs of this folder, so that a new file there is a new test."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


def programs(pattern, quick=None):
    """One test parameter for each match. If `quick` names some, the others are marked `long`."""
    paths = sorted(path for path in PROGRAMS.glob(pattern) if path.name != "__pycache__")
    assert paths and set(quick or ()) <= {path.stem for path in paths}
    return [
        pytest.param(path, id=path.stem, marks=() if quick is None or path.stem in quick else pytest.mark.long)
        for path in paths
    ]

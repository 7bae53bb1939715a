"""These tests run on Linux, macOS and Windows."""

import os
import sys

import pytest

from support.running import Heatline

# More interpreters, such as those that only the portable recorder knows; .ci/full finds them.
OTHERS = list(filter(None, os.environ.get("HEATLINE_TEST_OTHER_PYTHONS", "").split(os.pathsep)))


class Portable(Heatline):
    def __init__(self, folder, python):
        super().__init__(folder, python)
        self.environment["PYTHON_GIL"] = "1"

    def run_command(self, *arguments):
        return super().run_command("--recorder", "portable", *arguments)

    def _figures(self):
        return self.report()  # on other systems these are the only tests, so they cover the command too


@pytest.fixture(params=[sys.executable, *(pytest.param(path, marks=pytest.mark.long) for path in OTHERS)])
def portable(tmp_path, request):
    return Portable(tmp_path, request.param)

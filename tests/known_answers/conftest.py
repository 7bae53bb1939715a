import subprocess

import pytest


@pytest.fixture(scope="session")
def version(python):
    return tuple(map(int, subprocess.check_output([python, "-c", "import sys; print(*sys.version_info[:2])"]).split()))

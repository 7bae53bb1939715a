"""The checks in `../shared`, where that folder is present."""

import shlex
import subprocess
import sys

import pytest

from support.running import COMMAND, REPOSITORY

SHARED = REPOSITORY.parent / "shared"


@pytest.mark.skipif(not SHARED.is_dir(), reason=f"{SHARED} is not present")
@pytest.mark.parametrize("check", ["truth/score.py", "unchanged/check.py"])
def test_shared_check(check, python, with_numpy):
    command = [sys.executable, SHARED / check, "--heatline", shlex.join(COMMAND), "--python", python]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not SHARED.is_dir(), reason=f"{SHARED} is not present")
def test_awkward_programs_are_unchanged(python):
    version = subprocess.check_output([python, "-c", "import sys; print(*sys.version_info[:2], sys.abiflags)"]).split()
    if version not in ([b"3", b"12"], [b"3", b"14"]):
        pytest.skip("they are written for Python 3.12 and 3.14")
    # Python 3.14 lets a signal handler's exception escape that case's `try` by chance, in a plain run too.
    left_out = "signal_at_fork" if b"14" in version else "py314"
    cases = [case for case in SHARED.glob("unchanged/awkward/*.py") if left_out not in case.name]
    command = [sys.executable, SHARED / "unchanged/check.py", "--heatline", shlex.join(COMMAND), "--python", python]
    done = subprocess.run([*command, *cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

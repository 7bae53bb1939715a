import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support.running")

from support.running import Heatline  # noqa: E402
from support.systems import HOOKS_C  # noqa: E402

# The recorder's tests run once for each of these; scripts/test.sh and .ci/full choose them.
PYTHONS = os.environ.get("HEATLINE_TEST_PYTHONS", sys.executable).split(os.pathsep)
LINUX_FOLDERS = [Path(__file__).with_name(name) for name in ("recorder", "known_answers")]


def pytest_ignore_collect(collection_path):
    """Files of the recorder's tests are for Linux unless they say otherwise, and may not even import elsewhere."""
    if sys.platform != "linux" and collection_path.parent in LINUX_FOLDERS and collection_path.match("test_*.py"):
        return b"mark.everywhere" not in collection_path.read_bytes() or None
    return None


@pytest.fixture(scope="session", params=PYTHONS, ids=lambda path: "".join(Path(path).parts[-3:-2]) or "system")
def python(request):
    return request.param


@pytest.fixture
def temporary(tmp_path_factory):
    """The programs' TMPDIR. In `tmp_path`, the paths of multiprocessing's sockets can pass the limit of 107 bytes."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def heatline(tmp_path, temporary):
    """Runs programs in Heatline's own interpreter."""
    return Heatline(tmp_path, sys.executable, temporary)


@pytest.fixture
def recorder(tmp_path, python, temporary):
    """Runs programs in each interpreter under test. Where a self-test can fail, no other recorder steps in."""
    has_self_test = sys.platform != "linux" or not HOOKS_C
    return Heatline(tmp_path, python, temporary, ("--recorder", "native") if has_self_test else ())


@pytest.fixture(scope="session")
def with_numpy(python):
    if subprocess.run([python, "-c", "import numpy"], capture_output=True).returncode:
        pytest.skip(f"{python} has no NumPy")


@pytest.fixture(scope="session")
def with_gil(python):
    if subprocess.call([python, "-c", "import sysconfig; exit(sysconfig.get_config_var('Py_GIL_DISABLED'))"]):
        pytest.skip("a free-threaded build has no GIL")

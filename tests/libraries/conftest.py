import pytest

from support.running import REPOSITORY, Heatline

PYTHON = REPOSITORY / ".tools/libraries/bin/python"


@pytest.fixture
def equipped(tmp_path, temporary):
    """Runs programs in the environment that has the packages of requirements.txt."""
    if not PYTHON.exists():
        pytest.skip("`.ci/full libraries` installs what this test needs")
    return Heatline(tmp_path, str(PYTHON), temporary)

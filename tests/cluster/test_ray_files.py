import time

import pytest

from heatline.profiles.model import Profile, Scope
from heatline.record.plugins.ray.files import NodeFiles
from heatline.record.plugins.ray.inbox import Notes

UNPACKED = "/ray/session/runtime_resources/working_dir_files/_ray_pkg_1"


@pytest.fixture
def files(heatline):
    for name in ("job.py", "util.py", "pkg/util.py", "venv/lib/queue.py"):
        heatline.write(f"# {name}\n", name)
    project = str(heatline.folder)
    scope = Scope(roots=(project,), environments=(f"{project}/venv",))
    driver = Profile(program="job.py", started_at=time.time(), wall_s=1, exit_code=0, scope=scope)
    return NodeFiles(driver, [Notes(pid=1, script=f"{project}/job.py", folders=[project, f"{project}/venv/lib"])])


@pytest.mark.parametrize("folder", [UNPACKED, "/home/someone/checkout"])
def test_a_nodes_file_is_the_drivers_with_the_same_text(heatline, files, folder):
    for name in ("util.py", "pkg/util.py"):
        assert files.name(f"{folder}/{name}", f"# {name}\n", "b") == str(heatline.folder / name)
    assert files.notices == []


def test_a_stale_checkout_is_kept_apart_but_never_stands_for_the_script(heatline, files):
    util, job = str(heatline.folder / "util.py"), str(heatline.folder / "job.py")
    assert {files.name(util, "old", node) for node in "bc"} == {str(heatline.folder / "util (b).py")}
    assert files.name(job, "old", "b") == job
    assert files.texts == {str(heatline.folder / "util (b).py"): "old"}
    (warning,) = files.notices
    assert warning.message.startswith("util.py differs between the driver and b")


def test_what_only_a_node_has_is_the_users_if_the_job_sent_it(files):
    for file in (f"{UNPACKED}/queue.py", "/opt/vendor/queue.py"):
        assert files.name(file, "mine", "b") == file
    assert (files.texts, files.notices) == ({f"{UNPACKED}/queue.py": "mine"}, [])

"""What the owner of a run sees of other processes, held against psutil."""

import os
import shutil
import subprocess

import psutil
import pytest

from heatline.record.process.processes import all_pids, look_at
from support.running import eventually


@pytest.mark.parametrize("name", ["nap", "a) S 1 (b", "longer-than-the-kernel-keeps"])
def test_a_process_is_seen_until_it_ends(tmp_path, name):
    with subprocess.Popen([shutil.copy(shutil.which("sleep"), tmp_path / name), "60"]) as child:
        eventually(lambda: psutil.Process(child.pid).status() == psutil.STATUS_SLEEPING, "it sleeps")
        seen, size = look_at(child.pid), psutil.Process(child.pid).memory_info().rss
        is_listed = child.pid in all_pids()
        child.kill()
    assert is_listed
    assert (seen.name, seen.parent_pid) == (name, os.getpid())
    assert seen.resident_bytes == pytest.approx(size, abs=1 << 20)
    assert look_at(child.pid) is None


def test_cpu_time_and_size_are_in_seconds_and_bytes():
    seen, own = look_at(os.getpid()), psutil.Process()
    assert seen.cpu_s == pytest.approx(sum(own.cpu_times()[:2]), abs=0.05)
    assert seen.resident_bytes == pytest.approx(own.memory_info().rss, rel=0.1)

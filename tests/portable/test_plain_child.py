"""The way in which macOS passes signals on, which works on Linux too."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="there, signals come only from the console")

PROGRAM = """
import signal, sys, time
seen = []
signal.signal(signal.SIGTERM, lambda *_: seen.append(1))
print("ready", flush=True)
while not seen: time.sleep(0.01)
time.sleep(1)
sys.exit(len(seen))
"""
OWNER = f"""
import os, sys
from heatline.record.process.plain_child import PlainChild
child = PlainChild([sys.executable, "-c", {PROGRAM!r}], os.environ, spares_stdout=False, has_job_control=True)
print("ready", flush=True)
while (status := child.wait(0.05)) is None: pass
print(status)
"""


@pytest.mark.parametrize("send", ["kill", "killpg"])
def test_a_signal_reaches_the_program_once(send):
    with subprocess.Popen([sys.executable, "-c", OWNER], stdout=-1, text=True, start_new_session=True) as owner:
        assert [owner.stdout.readline(), owner.stdout.readline()] == ["ready\n"] * 2
        getattr(os, send)(owner.pid, signal.SIGTERM)
        assert owner.stdout.read() == "1\n"

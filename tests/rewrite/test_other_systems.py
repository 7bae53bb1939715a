"""What the check does on macOS and Windows, against stand-ins for their calls."""

import ctypes
import json
import subprocess
import sys

import pytest

from heatline.agent.probe.memory import Footprint
from heatline.rewrite.candidate import Inapplicable
from rewrite import harness
from support.running import MB

# An audit hook stands for the sandbox.
SANDBOX = """
import json, os, signal, sys
from heatline.agent.probe import seatbelt
scratch, refused, can_signal = sys.argv[1], sys.argv[2].split(), sys.argv[3]
entered = []
def enter(profile, folder):
    signals = "send-signal" in profile
    def hook(event, arguments):
        if event in refused:
            if signals and can_signal != "never":
                os.kill(os.getpid(), signal.SIGKILL if can_signal == "kills" else signal.SIGSYS)
            raise PermissionError
    if signals and can_signal == "unknown":
        return False
    sys.addaudithook(hook)
    entered.append(signals)
    return True
print(json.dumps([seatbelt.forbid_effects(scratch, enter), entered]))
"""
ALL = "open os.fork socket.bind"


@pytest.mark.parametrize(
    ("refused", "can_signal", "is_trusted", "entered"),
    [
        (ALL, "yes", True, [True]),
        (ALL, "never", False, [True]),
        (ALL, "unknown", False, [False]),
        (ALL, "kills", False, [False]),
        ("open os.fork", "yes", False, []),
        ("", "yes", False, []),
    ],
)
def test_a_sandbox_is_trusted_only_if_it_refuses_and_tells(tmp_path, refused, can_signal, is_trusted, entered):
    (scratch := tmp_path / "scratch").mkdir()
    printed = subprocess.check_output([sys.executable, "-c", SANDBOX, scratch, refused, can_signal])
    assert json.loads(printed) == [is_trusted, entered]


LIBPROC = """
    #include <stdint.h>
    #include <string.h>
    struct usage { uint8_t uuid[16]; uint64_t before[7], footprint, between[25], interval_max, runnable_time; };
    static uint64_t now = 50 << 20, mark = 900 << 20;
    void grow(int megabytes) { now += (int64_t)megabytes << 20; if (now > mark) mark = now; }
    void malloc_zone_pressure_relief(void) {}
    int proc_pid_rusage(int pid, int flavor, struct usage *usage) {
        *usage = (struct usage){.footprint = now, .interval_max = mark};
        return 0;
    }
    #ifdef RESETS
    int proc_reset_footprint_interval(int pid) { mark = now; return 0; }
    #endif
"""


@pytest.mark.parametrize(("flags", "expected"), [(["-DRESETS"], 30 * MB), ([], None)])
def test_a_footprint_counts_from_the_start_of_the_run_or_is_not_measured(heatline, flags, expected):
    system = ctypes.CDLL(str(heatline.compile_library("libproc.so", LIBPROC, *flags)))
    growth = Footprint(system).watch()
    system.grow(30)
    system.grow(-25)
    assert growth() == expected


SQUARES = """
    def f(n):
        out = np.zeros(n)
        for i in range(n):
            out[i] = i * i / 2
        return out
"""


def test_array_code_keeps_within_a_default_integer_of_32_bits(monkeypatch):
    """NumPy 1 has that on Windows, where `arange(n) * arange(n)` wraps from 46,341 on."""
    assert harness.takes_fast_path(harness.rewrites(SQUARES, 100)[1][0][0], [50_000])
    observe = harness._observe

    def narrowly(*arguments):
        (captured := observe(*arguments)).integer_bits = 32
        return captured

    monkeypatch.setattr(harness, "_observe", narrowly)
    text = harness.rewrites(SQUARES, 100)[1][0][0]
    assert harness.takes_fast_path(text, [100]) and not harness.takes_fast_path(text, [50_000])
    with pytest.raises(Inapplicable, match="32 bits"):
        harness.rewrites(SQUARES, 50_000)

"""Lines and kinds of time where the interpreter does not run instructions in one plain loop."""

import subprocess

import pytest

from support.running import cpu
from support.systems import needs_c_hooks

pytestmark = pytest.mark.everywhere

STEP = "x = x * 0.5 + 1.0; "


@pytest.mark.smoke
def test_lines_under_the_jit(recorder):
    ask = "import sys, sysconfig; print(sys.version_info >= (3, 14), sysconfig.get_config_var('CONFIG_ARGS'))"
    build = subprocess.check_output([recorder.python, "-c", ask], text=True)
    if "--enable-experimental-jit=yes" not in build:
        pytest.skip(f"{recorder.python} has no JIT")
    recorder.environment["PYTHON_JIT"] = "1"
    run = recorder.run(f"""
        import time
        def work(x):
            for _ in range(200_000):  # @loop
                {STEP * 4}  # @light
                {STEP * 12}  # @heavy
        while time.process_time() < 0.8: work(1.0)
    """)
    # A free-threaded 3.13 can be built with a JIT, but never gives it any code, so its lines are exact.
    if build.startswith("False") and "--disable-gil" not in build:
        assert "PYTHON_JIT=0" in run.warnings
        return
    total = run.function("work")["total_s"]
    assert run["light"]["python_s"] / total == pytest.approx(0.24, abs=0.13)
    assert run["heavy"]["python_s"] / total == pytest.approx(0.72, abs=0.15)
    assert "JIT" not in run.warnings


@needs_c_hooks
def test_the_interpreters_share_of_a_brief_c_call_is_python_time(recorder):
    """In a tail-calling interpreter that share is spent in a function of its own."""
    run = recorder.run("""
        import time
        def work(text):
            for _ in range(200_000):
                text.isascii(); text.isascii(); text.isascii(); text.isascii()  # @calls
        while time.process_time() < 0.6: work("a")
    """)
    assert run["calls"]["python_s"] > 0.68 * cpu(run["calls"])
    assert "tail-calling" not in run.warnings


def test_a_method_has_its_class_in_every_version(recorder):
    run = recorder.run("""
        class Parser:
            @staticmethod
            def parse():
                for i in range(2_000_000): i & 3
        Parser.parse()
    """)
    assert run.function("parse")["name"] == "Parser.parse"

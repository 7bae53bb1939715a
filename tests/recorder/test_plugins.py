"""What takes part in a run beside the recorder can fail without harm."""

import subprocess
import sys

import pytest

# A run takes over its process's signals, so it gets a process of its own.
OWNER = """
import sys
from heatline.record.options import Program, RunOptions
from heatline.record.plugins import Plugin
from heatline.record.session import Session
from heatline.record.targets.launched import Launched

def fail(*_):
    raise ValueError("no luck")

step = sys.argv[1]
steps = {"follow": lambda _, poller: poller.every(0.01, fail, "Gadget")} if step == "task" else {step: fail}
gadget = type("Gadget", (Plugin,), {"name": "Gadget", **steps})()
program = Program("command", "import time; time.sleep(1)", ())
options = RunOptions(program=program, output="a.heatline", python=sys.executable)
profile, _ = Session(options, Launched(), [gadget]).finish()
print(profile.exit_code, profile.notices.count(("turned-off", "Gadget was turned off: no luck.")))
"""


@pytest.mark.parametrize("step", ["prepare", "follow", "finish", "task"])
def test_a_failing_plugin_is_turned_off_and_named_once(tmp_path, step):
    assert subprocess.check_output([sys.executable, "-c", OWNER, step], cwd=tmp_path, text=True) == "0 1\n"


def test_an_import_is_noticed_and_left_as_it_was(tmp_path):
    (tmp_path / "framework.py").write_text("ready = True")
    program = """if True:
        from importlib.util import find_spec
        from heatline.agent.imports import when_imported
        when_imported("framework", lambda module: 1 / 0)
        when_imported("framework", lambda module: print("seen", module.ready))
        print(find_spec("framework").loader.get_source("framework"))
        import framework
        print(type(framework.__loader__).__name__, type(framework.__spec__.loader).__name__)
        when_imported("framework", lambda module: print("again"))
    """
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["ready = True", "seen True", "SourceFileLoader SourceFileLoader", "again"]

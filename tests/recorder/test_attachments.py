"""What takes part in a run beside the recorder can fail without harm."""

import subprocess
import sys

import pytest

# A run takes over its process's signals, so it gets a process of its own.
OWNER = """
import sys
from pathlib import Path
from heatline.record.attachment import Attachment
from heatline.record.program import Program
from heatline.record.run import Request, run

def fail(*_):
    raise ValueError("no luck")

step = sys.argv[1]
steps = {"follow": lambda _, watch: watch.every(0.01, fail, "Gadget")} if step == "chore" else {step: fail}
gadget = type("Gadget", (Attachment,), {"name": "Gadget", **steps})()
program = Program("command", "import time; time.sleep(1)", ())
profile, _ = run(Request(program=program, output=Path("a.heatline"), python=sys.executable, attachments=(gadget,)))
print(profile.exit_code, profile.warnings.count("Gadget was turned off: no luck."))
"""


@pytest.mark.parametrize("step", ["prepare", "follow", "finish", "chore"])
def test_a_failing_attachment_is_turned_off_and_named_once(tmp_path, step):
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

"""A session asks no more of its target than the protocol says."""

import pytest

from heatline import extras
from heatline.errors import HeatlineError
from heatline.record.options import Program, RunOptions
from heatline.record.plugins.trace_capture import TraceCapture
from heatline.record.runfolder import RunFolder
from heatline.record.session import Session


class Outliving:
    """A target whose process goes on after the recording, as one that was attached to would."""

    pid = exit_status = None
    notices = ()

    def __init__(self):
        self.steps = []

    def prepare(self, *_):
        self.steps.append("prepare")

    def start(self):
        self.steps.append("start")

    def wait(self, timeout_s):
        return "stop" in self.steps

    def stop(self):
        self.steps.append("stop")


@pytest.fixture
def options(tmp_path, temporary, monkeypatch):
    monkeypatch.setenv("HEATLINE_TMPDIR", str(temporary))
    return RunOptions(program=Program("module", "server"), output=str(tmp_path / "out.heatline"))


def test_a_recording_can_end_without_an_exit_status(options):
    target, folder = Outliving(), RunFolder.create()
    session = Session(options, target, folder=folder)
    folder.request("stop")
    profile, path = session.finish()
    assert (target.steps, str(path)) == (["prepare", "start", "stop"], options.output)
    assert (profile.exit_code, profile.is_partial, folder.read_status().state) == (None, False, "done")


def test_a_front_end_gets_the_parts_of_an_error(options, tmp_path):
    (tmp_path / "out.heatline").mkdir()
    folder = RunFolder.create()
    with pytest.raises(HeatlineError, match=r"out\.heatline") as raised:
        Session(options, Outliving(), folder=folder)
    assert folder.read_status().failure == (raised.value.code, raised.value.problem, raised.value.remedy)
    assert not folder.has_owner()


def test_a_trace_that_could_not_be_read_is_refused_before_the_start(options, temporary, monkeypatch):
    monkeypatch.setitem(extras.PACKAGES, "traces", {"numpy": "1000"})
    target = Outliving()
    with pytest.raises(HeatlineError) as raised:
        Session(options, target, [TraceCapture()])
    assert (raised.value.code, target.steps, list(temporary.iterdir())) == ("missing-extra", [], [])

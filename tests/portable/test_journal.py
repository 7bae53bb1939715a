"""The portable writer, against the one reader, up to its limits."""

import pytest

from heatline.agent.journal import layout, reader
from heatline.agent.journal.enums import Metric, Problem
from heatline.agent.portable import PortableRecorder, journal, mapping
from heatline.agent.recorder import RecorderError, describe_process


@pytest.fixture
def writer(tmp_path):
    written = journal.JournalWriter(str(tmp_path), describe_process(), 1000)
    written.thread(1, layout.ROLE_MAIN)
    yield written
    written.close()


@pytest.fixture
def read(tmp_path):
    return lambda: reader.read(*tmp_path.glob("*.journal"))


def test_a_long_run_keeps_its_totals_in_few_buckets(writer, read):
    stack = writer.stack([writer.frame("数据.py", "inner", 3, 4), writer.frame("main.py", "<module>", 1, 9)])
    for second in range(3600):
        writer.advance(second * 10**9)
        writer.add(stack, 0, Metric.NATIVE, 7)
    found = read()
    assert (found.files, found.finished, found.problems) == (["数据.py", "main.py"], False, Problem.PORTABLE)
    assert [found.lines[found.frames[frame].line].number for _, frame in found.stacks[1:]] == [9, 4]
    assert {cell.metric for cell in found.cells} == {Metric.NATIVE}
    assert sum(cell.weight for cell in found.cells) == 7 * 3600
    assert 64 <= len(found.cells) <= 128
    assert found.cells[-1].bucket == 3599 * 10**9 // found.bucket_ns


def test_too_many_stacks_are_shortened_and_keep_their_innermost_line(writer, read):
    frames = [writer.frame("a.py", "f", 1, line) for line in range(30)]
    for number in range(30**3):
        stack = writer.stack([frames[number % 30], frames[number // 30 % 30], frames[number // 900]])
        writer.add(stack, 0, Metric.PYTHON, number % 30 == 5)
    found = read()
    assert Problem.STACKS_SHORTENED in found.problems
    assert {found.stacks[cell.stack][1] for cell in found.cells} == {frames[5][0]}
    assert sum(cell.weight for cell in found.cells) == 900


def test_a_full_table_ends_the_recording_and_leaves_it_whole(writer, read):
    with pytest.raises(journal.JournalFull):
        for number in range(100_000):
            writer.frame(f"{number}.py", "f", 1, 1)
    assert Problem.JOURNAL_FULL in read().problems
    assert len(read().files) == 8192


def test_a_full_disk_is_noticed_before_it_is_written_to(writer, read, monkeypatch):
    monkeypatch.setattr(mapping.MappedFile, "reserve", lambda *_: False)
    with pytest.raises(journal.JournalFull):
        writer.frame("a.py", "f", 1, 1)
    assert Problem.DISK_FULL in read().problems


def test_it_starts_and_stops_any_number_of_times(tmp_path):
    recorder = PortableRecorder()
    for outcome in ("first", "second"):
        recorder.start(str(tmp_path), {})
        with pytest.raises(RecorderError, match="already running"):
            recorder.start(str(tmp_path), {})
        recorder.stop(outcome)
    found = map(reader.read, tmp_path.glob("*.journal"))
    assert {(each.outcome, each.finished) for each in found} == {("first", True), ("second", True)}
    with pytest.raises(RecorderError, match="could not be made"):
        recorder.start(str(tmp_path / "missing"), {})

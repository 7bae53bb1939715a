"""The account of a run's CPU time on Windows, from invented figures such as a job object and the journals give."""

import collections

import pytest

from heatline.agent.journal import reader
from heatline.agent.journal.enums import Metric, Problem
from heatline.agent.portable.journal import JournalWriter
from heatline.agent.recorder import describe_process
from heatline.profiles.model import Profile, Scope
from heatline.record.journal.assemble import Assembler
from heatline.record.journal.job_account import JobAccount
from heatline.record.process.monitor import ProcessUsage

S = 10**9


@pytest.fixture
def journal(tmp_path):
    """Makes that of a process which took 0.1 s to start, and then `lines_s` on lines."""
    writer = JournalWriter(str(tmp_path), describe_process(), 0)
    writer.add(0, writer.thread(1, 0), Metric.PYTHON, 1)
    writer.close()
    real = reader.read(*tmp_path.glob("*.journal"))

    def make(pid, parent_pid, lines_s, *children):
        return real._replace(
            pid=pid,
            parent_pid=parent_pid,
            problems=Problem(0),
            cells=[real.cells[0]._replace(weight=int(lines_s * S))],
            usage=real.usage._replace(cpu_before_ns=S // 10, cpu_at_end_ns=S // 10 + int(lines_s * S)),
            children=[reader.ChildRecord(child, 0, name, 0, int(cpu_s * S), 0) for child, name, cpu_s in children],
        )

    return make


def settle(journals, job_s, seen=None, launchers=()):
    profile = Profile(program="python", started_at=0, wall_s=1, exit_code=0, scope=Scope())
    for each in journals:
        Assembler(profile, 0).add(each, {})
    account = JobAccount(profile, journals, seen or {}, 0, launchers)
    total_s, by_cause = account.settle(journals[0].pid, job_s), collections.Counter()
    for part in account.unrecorded({}):
        by_cause[part.program or part.code] += part.cpu_s
    return total_s, {cause: round(seconds, 3) for cause, seconds in by_cause.items() if seconds > 1e-4}


def test_a_wait_tells_only_the_childs_own_time(journal):
    journals = [journal(8, 4, 1, (12, "python.exe", 2.3)), journal(12, 8, 2, (16, "git.exe", 5))]
    causes = {"starting": 0.2, "exiting": 0.2, "git.exe": 5, "exiting-or-children": 0.6}
    assert settle(journals, 9) == (pytest.approx(9), causes)


def test_launchers_count_as_starting_and_a_shell_gets_the_time_of_its_children(journal):
    seen = {
        4: ProcessUsage(0, "python.exe", cpu_s=0.05, parent_pid=1),
        24: ProcessUsage(0, "cl.exe", cpu_s=3, parent_pid=20),
    }
    journals = [journal(8, 4, 1, (12, "python.exe", 0.05), (20, "cmd.exe", 0.1)), journal(16, 8, 1)]
    assert settle(journals, 5.4, seen, {4, 12}) == (pytest.approx(5.4), {"starting": 0.3, "cl.exe": 3.1})


def test_an_id_that_comes_again_is_another_process(journal):
    first = journal(8, 4, 1, (12, "python.exe", 3.1), (12, "python.exe", 1.1))
    assert settle([first, journal(12, 8, 3), journal(12, 8, 1)], 5.3) == (pytest.approx(5.3), {"starting": 0.3})


def test_a_process_that_left_the_job_still_counts(journal):
    assert settle([journal(8, 4, 1), journal(12, 8, 2)], 1.1) == (pytest.approx(3.2), {"starting": 0.2})

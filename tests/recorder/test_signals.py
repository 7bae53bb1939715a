"""Signals, job control and pipes work for the program as if it had no parent of ours."""

import contextlib
import os
import shlex
import signal
import subprocess
import time

import psutil
import pytest

from support.running import cpu, eventually
from support.terminal import CTRL_C, CTRL_Z, PROMPT, Terminal

HOT = "for i in range(4_000_000): i & 3"
CATCHABLE = sorted(map(int, signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}))


@pytest.fixture
def terminal(heatline):
    with contextlib.closing(Terminal(heatline.folder, heatline.environment)) as opened:
        yield opened


def command(heatline, source):
    return shlex.join(heatline.run_command(heatline.write(source)))


def test_ctrl_z_and_fg_let_the_run_go_on(heatline, terminal):
    terminal.type(command(heatline, f"{HOT}\nprint('got', input('ready?') * 2)") + "\n")
    terminal.expect("ready?")
    for pause_s in (1.2, 0, 0.3):  # longer than the owner ever waits, and shorter
        terminal.type(CTRL_Z)
        assert "Stopped" in terminal.expect(PROMPT)
        time.sleep(pause_s)
        terminal.type("fg\n")
        eventually(terminal.has_running_job, "the job's return")
    assert "got abab" in terminal.enter("ab")
    assert "status=0" in terminal.enter("echo status=$?")
    assert "Traceback" not in terminal.shown
    assert max(heatline.report()["lines"], key=cpu)["line"] == 1


@pytest.mark.parametrize("name", ["SIGSTOP", "SIGTSTP"])
def test_a_program_that_suspends_itself_gives_the_prompt_back(heatline, terminal, name):
    source = f"""
        import signal, time
        seen = []
        signal.signal(signal.SIGCONT, lambda *_: seen.append(1))
        signal.raise_signal(signal.{name})
        time.sleep(0.4)
        print("continued", len(seen))
    """
    assert "Stopped" in terminal.enter(command(heatline, source))
    assert "continued 1" in terminal.enter("fg")
    assert heatline.report()["exit_code"] == 0


def test_a_program_that_handles_ctrl_z_keeps_the_terminal(heatline, terminal):
    source = """
        import signal, time
        seen = []
        signal.signal(signal.SIGTSTP, lambda *_: seen.append(1))
        print("ready?")
        while not seen: time.sleep(0.01)
        print("got", input("not now") * 2)
    """
    terminal.type(command(heatline, source) + "\n")
    terminal.expect("ready?")
    terminal.type(CTRL_Z)
    terminal.expect("not now")
    assert "got abab" in terminal.enter("ab")
    assert "Stopped" not in terminal.shown


def test_a_program_that_makes_its_own_group_is_still_the_job(heatline, terminal):
    source = """
        import os, subprocess, time
        os.setpgrp()
        child = subprocess.Popen(["sleep", "60"])
        try: print("BEGUN"), [time.sleep(0.01) for _ in range(9999)]
        except KeyboardInterrupt: print("child", -child.wait())
        print("got", input("ready?") * 2)
    """
    terminal.type(command(heatline, source) + "\n")
    terminal.expect("BEGUN")
    terminal.type(CTRL_C)
    terminal.expect("child 2")
    terminal.expect("ready?")
    terminal.type(CTRL_Z)
    assert "Stopped" in terminal.expect(PROMPT)
    assert "got abab" in terminal.enter("fg\nab")


def test_a_job_in_the_background_stops_when_it_reads(heatline, terminal):
    terminal.enter(command(heatline, "print('got', input() * 2)") + " &")
    eventually(lambda: "Stopped" in terminal.enter("jobs"), "the job's stop")
    assert "got abab" in terminal.enter("fg\nab")


@pytest.mark.parametrize("shell", ["eval", "bash -c"])
def test_ctrl_c_ends_a_loop_of_runs(heatline, terminal, shell):
    run = command(heatline, "import time; print('BEGUN'.lower(), flush=True); [time.sleep(0.01) for _ in range(9999)]")
    terminal.type(f"{shell} {shlex.quote(f'for n in 1 2 3; do {run}; done')}\n")
    terminal.expect("begun")
    terminal.type(CTRL_C)
    assert "begun" not in terminal.expect(PROMPT)
    assert "status=130" in terminal.enter("echo status=$?")
    assert heatline.report()["signal"] == "SIGINT"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGCONT, 0), (signal.SIGKILL, 137)])
def test_the_run_ends_if_only_the_program_is_continued_or_killed(heatline, number, status):
    script = heatline.write("import os, signal; print(os.getpid(), flush=True); signal.raise_signal(signal.SIGSTOP)")
    with heatline.start(script) as owner:
        pid = int(owner.stdout.readline())
        eventually(lambda: psutil.Process(owner.pid).status() == psutil.STATUS_STOPPED, "the owner's stop")
        os.kill(pid, number)
        assert owner.wait(60) == status


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_reaches_the_program_once_and_spares_heatline(heatline, send):
    script = heatline.write(f"""
        import signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, {CATCHABLE})
        print("ready", flush=True)
        for _ in {CATCHABLE}: print(signal.sigwaitinfo({CATCHABLE}).si_signo, flush=True)
        print("again:", signal.sigtimedwait({CATCHABLE}, 0.5))
    """)
    with heatline.start(script, start_new_session=True) as owner:
        assert owner.stdout.readline() == "ready\n"
        for number in CATCHABLE:
            send(owner.pid, number)
            assert owner.stdout.readline() == f"{number}\n"
        assert owner.communicate() == ("again: None\n", "")
    assert heatline.report()["exit_code"] == 0


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_burst_of_queued_signals_is_neither_cut_nor_doubled(heatline, send):
    numbers = [signal.SIGRTMIN + 1, signal.SIGRTMIN + 2]
    script = heatline.write(f"""
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, {numbers})
        print("ready", flush=True)
        for _ in range(200): signal.sigwaitinfo({numbers})
        print("again:", signal.sigtimedwait({numbers}, 0.5))
    """)
    with heatline.start(script, start_new_session=True) as owner:
        assert owner.stdout.readline() == "ready\n"
        for number in numbers * 100:
            send(owner.pid, number)
            time.sleep(0.001)
        assert owner.communicate(timeout=60) == ("again: None\n", "")


def test_heatline_can_be_ended_once_the_profile_is_saved(heatline):
    with heatline.start("--html", "--outfile", "-", "-c", "pass") as owner:
        owner.stdout.read(1)  # the rest of the page does not fit in the pipe
        owner.terminate()
        assert owner.wait(60) == -signal.SIGTERM


def test_what_the_program_closes_is_closed_for_the_other_end(heatline):
    (reader, writer), (gate, opener) = os.pipe(), os.pipe()
    script = heatline.write(f"""
        import os
        os.write(1, b"all")
        for number in (0, 1, {writer}): os.close(number)
        os.read({gate}, 1)
    """)
    with heatline.start(script, stdin=subprocess.PIPE, pass_fds=[writer, gate]) as owner:
        os.close(writer)
        assert (owner.stdout.read(), os.read(reader, 1), owner.poll()) == ("all", b"", None)
        with pytest.raises(BrokenPipeError):
            os.write(owner.stdin.fileno(), b"more")
        os.write(opener, b"!")
        assert owner.wait(60) == 0
    for number in (reader, gate, opener):
        os.close(number)

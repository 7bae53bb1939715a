"""After `heatline optimize`, the world is as after one plain run."""

import json
import shutil
import signal
import subprocess
import sys
import textwrap

import pytest

from support.running import COMMAND, eventually

SEARCH = """
names = [str(i) for i in range(4000)]
def count(names, holder=None):
    n = 0
    for name in names:
        n += name in names and holder is not names
    return n
"""


def optimize(heatline, *options, **more):
    return heatline.call("optimize", "--no-llm", "--json", "--python", heatline.python, "main.py", *options, **more)


def rewrites_in(done):
    assert done.returncode == 0, done.stderr
    return [region["rewrite"] for region in json.loads(done.stdout)["regions"] if region["rewrite"]]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.is_dir() or path.read_bytes() for path in paths}


def assert_as_one_plain_run(heatline, main, **files):
    """Returns the rewrites."""
    heatline.write(SEARCH + textwrap.dedent(main), "main.py")
    for name, text in files.items():
        heatline.write(text, f"{name}.py")
    twin = shutil.copytree(heatline.folder, heatline.folder.with_name("twin"))
    plain = subprocess.run([heatline.python, "main.py"], cwd=twin, input="ada\n", capture_output=True, text=True)
    done = optimize(heatline, input="ada\n")
    assert (plain.returncode, done.stderr) == (0, plain.stdout), plain.stderr
    assert files_in(heatline.folder) == files_in(twin)
    assert list(heatline.temporary.iterdir()) == []
    return rewrites_in(done)


@pytest.mark.smoke
def test_files_input_and_modules(recorder):
    main = """
        import json, os, random, sqlite3
        from settings import Settings, log
        os.mkdir("job.lock")
        with sqlite3.connect("jobs.db") as database, open("state.json", "w") as state:
            database.execute("create table if not exists charge(customer)")
            database.execute("insert into charge values (?)", [input()])
            json.dump(count(names, Settings(state)), state)
        os.rmdir("job.lock")
        log.warning(random.origin)
    """
    settings = """
        import logging
        logging.basicConfig(filename="app.log")
        log = logging.getLogger("app")
        log.warning("started")
        class Settings:
            def __init__(self, file): self.file = file
            def __getstate__(self): log.warning("pickled")
            def __getattr__(self, name): log.warning("asked for %s", name)
    """
    assert assert_as_one_plain_run(recorder, main, settings=settings, random="origin = 'the project'\n")


@pytest.mark.smoke
def test_watching_keeps_no_object_alive_and_undoes_no_assignment(recorder):
    main = """
        import sys, threading
        class Holder: pass
        def work():
            file = open("note", "w")
            file.write("written")
            holder = Holder()
            holder.file = file
            for name in names:
                file, holder
            file = holder = None
            print(open("note").read())
        def race():
            total, lock, data = 0, threading.Lock(), list(range(20_000))
            def add():
                nonlocal total
                for _ in range(300):
                    for item in data[:20]:
                        with lock:
                            total += 1
            threads = [threading.Thread(target=add) for _ in range(3)]
            sys.setswitchinterval(1e-5)
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
            print(total)
        work()
        race()
    """
    assert_as_one_plain_run(recorder, main)


@pytest.mark.smoke
def test_a_signal_handler_and_a_long_chain_survive_a_capture(recorder):
    main = """
        import signal, sys, time
        class Node:
            def __init__(self, next): self.next = next
        def expire(*_): raise TimeoutError
        def wait(nodes):
            for node in nodes:
                time.sleep(30)
        signal.signal(signal.SIGALRM, expire)
        nodes = [Node(None) for _ in range(300_000)]
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            wait(nodes)
        except TimeoutError:
            print("timed out")
        sys.setrecursionlimit(10**6)
        for first, second in zip(nodes, nodes[1:]):
            first.next = second
        for head in nodes[:1]:
            print(sys.getrecursionlimit())
        __import__("os")._exit(sys.stdout.flush() or 0)
    """
    assert_as_one_plain_run(recorder, main)


@pytest.mark.smoke
def test_an_array_can_still_be_resized_and_a_map_closed(recorder, with_numpy):
    main = """
        import mmap, numpy as np
        def total(values):
            for value in values:
                pass
        def grow():
            values = np.zeros(3)
            values.resize(5)
        with mmap.mmap(-1, 64) as mapped:
            total(np.frombuffer(mapped))
        grow()
    """
    assert_as_one_plain_run(recorder, main)


def test_the_programs_mocks_are_not_called(heatline):
    main = """
        from unittest import mock
        class Holder: pass
        patched = ("json.dumps", "os.replace", "os.stat", "os.lstat", "os.getpid", "uuid.uuid4", "builtins.open")
        mocks = [mock.patch(name).start() for name in patched]
        count(names, Holder())
        mock.patch.stopall()
        print([each.call_count for each in mocks])
    """
    assert assert_as_one_plain_run(heatline, main)


def test_a_mapped_array_is_changed_once(heatline):
    main = """
        import numpy as np
        np.save("data.npy", np.ones(300_000))
        values = np.load("data.npy", mmap_mode="r+")
        for i in range(len(values)):
            values[i] *= 2
        values.flush()
    """
    assert_as_one_plain_run(heatline, main)


def test_a_run_with_a_given_line_also_goes_to_its_end(heatline):
    heatline.write(SEARCH + "with open('log', 'a') as log:\n    print(count(names), input(), file=log)\n", "main.py")
    assert rewrites_in(optimize(heatline, "--line", "5", input="ada\n"))
    assert (heatline.folder / "log").read_text() == "4000 ada\n"


def test_code_that_was_missed_gets_a_second_command_and_no_second_run(heatline):
    # Saving these would take many times the budget for code that may turn out cold.
    main = """
        class Item: __slots__ = ()
        items = list(map(object.__new__, [Item] * 8_000_000))
        print("ran", file=open("log", "a"))
        for item in items:
            last = item
    """
    heatline.write(main, "main.py")
    done = optimize(heatline, "--", "--token", "secret")
    reasons = [refusal["reason"] for region in json.loads(done.stdout)["regions"] for refusal in region["refusals"]]
    assert any("`heatline optimize main.py --line main.py:4 " in reason for reason in reasons), reasons
    assert "secret" not in done.stdout and (heatline.folder / "log").read_text() == "ran\n"


def test_ctrl_c_reaches_the_program_which_cleans_up_and_what_ran_is_used(heatline):
    rest = "import os, time\ncount(names)\n"
    rest += "try:\n    os.mkdir('lock')\n    time.sleep(60)\nfinally:\n    os.rmdir('lock')\n"
    heatline.write(SEARCH + rest, "main.py")
    command = [*COMMAND, "optimize", "--python", sys.executable, "main.py"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=heatline.folder, env=heatline.environment, text=True, **pipes) as process:
        eventually((heatline.folder / "lock").exists, "the lock")
        process.send_signal(signal.SIGINT)
        assert "Found 1 checked rewrite" in process.communicate()[0]
    assert not (heatline.folder / "lock").exists()


def test_the_next_search_deletes_the_inputs_of_a_killed_one_but_not_of_a_living_one(heatline):
    heatline.write(SEARCH + "count(names)\ninput()\n", "waits.py")
    heatline.write("pass", "main.py")
    command = [*COMMAND, "optimize", "--python", sys.executable, "waits.py"]

    def captures():
        return list(heatline.temporary.glob("heatline-check-*/**/*.pickle"))

    with subprocess.Popen(command, cwd=heatline.folder, env=heatline.environment, stdin=subprocess.PIPE) as process:
        eventually(captures, "a capture")
        assert optimize(heatline).returncode == 0 and captures()
        process.kill()
    assert optimize(heatline).returncode == 0
    assert list(heatline.temporary.glob("heatline-check-*")) == []


@pytest.mark.parametrize("shares_it", [False, True])
def test_a_program_that_empties_its_temporary_folder_loses_captures_only_if_it_was_given_ours(heatline, shares_it):
    if not shares_it:
        del heatline.environment["HEATLINE_TMPDIR"]
    rest = """
        import pathlib, shutil, tempfile
        count(names[:100])
        for folder in pathlib.Path(tempfile.gettempdir()).iterdir():
            shutil.rmtree(folder, ignore_errors=True)
        pathlib.Path("result").write_text(str(count(names)))
    """
    heatline.write(SEARCH + textwrap.dedent(rest), "main.py")
    done = optimize(heatline)
    assert done.returncode == 2 * shares_it
    assert ("inputs were deleted while the program ran" in done.stderr) == shares_it
    assert "Traceback" not in done.stderr and (heatline.folder / "result").read_text() == "4000"

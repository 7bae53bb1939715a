"""Threads and processes are known by the names that the program gave them, in both recorders."""

import json
import re
import zlib

import pytest

from heatline.analysis.selection import select
from heatline.profiles import storage
from heatline.profiles.costs import seconds_by_thread
from support.running import IS_WINDOWS, assert_refused
from support.systems import KILL_SELF, START_METHODS, needs_posix

pytestmark = pytest.mark.everywhere

BURN = """
import multiprocessing, os, signal, sys, threading, time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
def burn(seconds=0.15):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
def run(thread):
    thread.start()
    thread.join()
"""


@pytest.fixture(params=["native", "portable"])
def record(request, recorder):
    if request.param == "portable":
        recorder.environment["PYTHON_GIL"] = "1"
    return lambda source, *arguments: recorder.run(BURN + source, "--recorder", request.param, arguments=arguments)


def thread_names(run):
    return {thread["name"] for process in run.report["processes"] for thread in process["threads"]}


def chosen(recorder, name):
    processes = select(storage.load(recorder.output), threads=[name]).processes
    return {process.threads[index].name for process in processes for index in seconds_by_thread(process)}


@pytest.mark.smoke
def test_threads_have_their_names(record, recorder):
    run = record("""
def rename():
    threading.current_thread().name = "renamed itself"
    burn()
def together(barrier):
    barrier.wait()
    burn()
run(threading.Thread(target=burn, name="loader"))
run(threading.Thread(target=burn, name="数据" * 100))
run(threading.Thread(target=burn))
run(threading.Thread(target=rename, name="first name"))
go = threading.Barrier(2)
other = threading.Thread(target=together, args=(go,))
other.start()
other.name = "renamed by another"
go.wait()
other.join()
with ThreadPoolExecutor(2, thread_name_prefix="io") as pool:
    list(pool.map(together, [go, go]))
""")
    assert (run.status, run.stderr) == (0, "")
    names = thread_names(run)
    assert {"main", "loader", "burn", "renamed itself", "renamed by another", "io_0", "io_1"} <= names
    (long,) = (name for name in names if name.startswith("数据" * 19))
    assert set(long) == set("数据")
    assert chosen(recorder, "loader") == {"loader"}
    assert chosen(recorder, "io") == {"io_0", "io_1"}
    assert chosen(recorder, "Thread-1 (burn)") == {"burn"}
    assert chosen(recorder, "burn") == {"loader", long, "burn"}
    assert chosen(recorder, "MainThread") == {"main"}


@pytest.mark.long
@needs_posix
def test_every_fork_is_sampled(record):
    """Each may be made while the portable sampler is in the middle of a look."""
    run = record("""
def rename():
    multiprocessing.current_process().name = "renamed"
    burn(0.08)
for _ in range(12): run(multiprocessing.get_context("fork").Process(target=rename))
""")
    assert [process["name"] for process in run.report["processes"]].count("renamed") == 12


def test_the_main_thread_is_told_by_more_than_its_name(record, recorder):
    record("threading.current_thread().name = 'driver'\nburn()\nrun(threading.Thread(target=burn, name='main'))")
    (process,) = storage.load(recorder.output).processes
    assert [(each.name, each.is_main) for each in process.threads if each.other_names] == [
        ("driver", True),
        ("main", False),
    ]


def test_what_runs_before_a_threads_function_does_not_name_it(recorder):
    recorder.run(
        BURN
        + """
def prepare(*event):
    sys.setprofile(None)
    end = time.thread_time() + 0.03
    while time.thread_time() < end: pass
threading.setprofile(prepare)
run(threading.Thread(target=burn, args=[0.6]))
"""
    )
    assert chosen(recorder, "Thread-1 (burn)") == {"burn"}


def test_a_whole_name_comes_before_a_pools_prefix(recorder):
    recorder.run(BURN + "for name in 'load', 'load_2': run(threading.Thread(target=burn, name=name))")
    assert chosen(recorder, "load") == {"load"}


def test_the_report_lists_the_busy_threads(heatline):
    heatline.run(
        BURN + "run(threading.Thread(target=burn, name='loader'))\n" + "run(threading.Thread(target=burn))\n" * 3
    )
    listed = heatline.call("report", heatline.output).stdout.partition("\nThreads")[2]
    assert re.search(r"s  burn \(3 threads\)\n.*s  loader\n", listed, re.DOTALL)
    heatline.run(BURN + "burn()")
    assert "Threads" not in heatline.call("report", heatline.output).stdout


def test_no_property_of_the_programs_is_run(record):
    run = record("""
class Odd(threading.Thread):
    _name = property(lambda self: print("read") or "odd", lambda self, name: None)
    _set_os_name = lambda self: None  # which reads it, from Python 3.14
run(Odd(target=burn))
""")
    assert (run.status, run.stdout, "burn" in thread_names(run)) == (0, "", True)


def test_names_outlast_a_kill(record):
    run = record(f"""
threading.Thread(target=time.sleep, args=(600,), name="sleeper").start()
burn(0.3)
{KILL_SELF}
""")
    assert (run.status, "sleeper" in thread_names(run)) == (137, True)


@pytest.mark.smoke
@pytest.mark.parametrize("method", START_METHODS)
def test_workers_have_their_names_and_no_arguments(record, recorder, method):
    source = """
def rename():
    multiprocessing.current_process().name = "renamed"
    burn()
if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    run(context.Process(target=burn, name="indexer"))
    run(context.Process(target=rename))
    with context.Pool(1) as pool:
        pool.apply(burn)
    with ProcessPoolExecutor(1, context) as pool:
        pool.submit(burn).result()
"""
    run = record(source, method, "hunter2")
    assert run.status == 0, run.stderr
    kind = {"spawn": "Spawn", "forkserver": "ForkServer", "fork": "Fork"}[method]
    helpers = {"spawn": {"resource tracker"}, "forkserver": {"resource tracker", "fork server"}, "fork": set()}[method]
    if IS_WINDOWS:
        helpers = set()
    workers = {"indexer", "renamed", f"{kind}PoolWorker-3", f"{kind}Process-4"}
    assert {process["name"] for process in run.report["processes"]} == {"program.py", *workers, *helpers}
    assert [process["name"] for process in recorder.report("--process", "indexer")["processes"]] == ["indexer"]
    stored = zlib.decompress(recorder.output.read_bytes()[12:])
    assert not re.search(rb"hunter2|tracker_fd=\d", stored)


@needs_posix
def test_reading_names_leaves_no_lock_held_in_a_forked_child(record):
    run = record("""
for _ in range(150):
    if not (child := os.fork()):
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    burn(0.002)
""")
    assert run.status == 0, run.stderr


def test_the_briefest_threads_have_names(recorder):
    recorder.run(BURN + "for n in range(500): run(threading.Thread(target=int, name=f'brief {n}'))")
    (process,) = storage.load(recorder.output).processes
    assert {f"brief {n}" for n in range(500)} <= {thread.name for thread in process.threads}


def test_a_name_for_each_request_does_not_fill_the_journal(recorder):
    run = recorder.run(BURN + "for n in range(100_000): threading.main_thread().name = f'{n:>100}'\nburn()")
    assert (thread_names(run), run.unusual_warnings) == ({f"{99_999:>100}"}, [])


def test_a_block_knows_the_threads_that_are_older_than_it(heatline):
    source = """
import heatline
go = threading.Event()
thread = threading.Thread(target=lambda: go.wait() and burn(), name="older")
thread.start()
with heatline.profile() as result:
    go.set()
    thread.join()
result.save("block.heatline")
"""
    assert heatline.run_plainly(heatline.write(BURN + source)).returncode == 0
    (process,) = storage.load(heatline.folder / "block.heatline").processes
    assert "older" in {thread.name for thread in process.threads}


def test_a_name_stays_text(heatline):
    name = "[red]\x1b[2J<b>"
    heatline.run(BURN + f"burn()\nrun(threading.Thread(target=burn, name={name!r}))")
    report = heatline.call("report", heatline.output).stdout
    assert re.search(r"s  \[red\].*\[2J<b>\n", report)
    assert "\x1b" not in report
    refused = heatline.call("report", heatline.output, "--thread", "absent")
    assert_refused(refused, "no thread 'absent'", "[red]")
    assert "\x1b" not in refused.stderr
    narrowed = json.loads(heatline.call("report", heatline.output, "--json", "--thread", name).stdout)
    assert [thread["name"] for thread in narrowed["processes"][0]["threads"]] == [name]


@pytest.mark.smoke
def test_the_program_does_not_notice(recorder):
    recorder.assert_unchanged(
        BURN
        + """
import _thread, pickle
class Watched(threading.Thread):
    def __getattribute__(self, name):
        asked.append(name)
        return super().__getattribute__(name)
class Refusing(property):
    pass
class Thing:
    name = Refusing(lambda self: 1, lambda self, value: 1 / value)
asked, calls = [], []
watched = Watched(name="watched")
run(watched)
watched.name = "\\ud800"
print(asked.count("_name"))
sys.setprofile(lambda frame, event, argument: calls.append((event, getattr(argument, "__name__", None))))
threading.main_thread().name = "driver"
print(threading.get_native_id() == os.getpid())
sys.setprofile(None)
print(calls, _thread.get_native_id, _thread.get_native_id.__doc__, pickle.dumps(_thread.get_native_id))
misuses = lambda: setattr(Thing(), "name", 0), lambda: delattr(watched, "name"), lambda: threading.get_native_id(1)
for misuse in misuses:
    try:
        misuse()
    except Exception as error:
        print(repr(error))
threading.main_thread()._name = 7
sys.modules["multiprocessing.process"] = None
run(threading.Thread(target=print, args=["still runs"]))
"""
    )

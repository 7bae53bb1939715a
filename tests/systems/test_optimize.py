"""`heatline optimize` on every system: a rewrite with its memory figures, and replays that leave no trace."""

import json
import socket
import subprocess
import sys
import time

import psutil
import pytest

from heatline.agent import probe
from heatline.record import native
from heatline.rewrite.candidate import Candidate
from heatline.rewrite.interface import Launch, Supervisor
from heatline.rewrite.regions import regions_around
from heatline.rewrite.verify import processes
from heatline.rewrite.verify.captures import captures_of
from heatline.rewrite.verify.folder import CheckFolder
from heatline.rewrite.verify.replay import Replayer
from heatline.source.syntax import Source
from support.running import COMMAND, IS_WINDOWS, MB, eventually
from support.systems import LIBC, windows_only

SEARCH = """# -*- coding: cp1252 -*-
def known(names, allowed):
    found = []  # déjà vu
    for name in names:
        if name in allowed:
            found.append(name)
    return found


allowed = [f"user{n}" for n in range(400_000)]
print(known([f"user{n * 40_000}" for n in range(100)], allowed))
"""


@pytest.mark.long
def test_a_rewrite_is_written_with_its_memory_figures(heatline):
    script = heatline.folder / "Année 1" / "main.py"
    script.parent.mkdir()
    script.write_bytes(SEARCH.replace("\n", "\r\n").encode("cp1252"))
    before = heatline.run_plainly(script).stdout
    done = heatline.call("optimize", "--apply", "--json", "--no-llm", "--line", "5", script)
    assert done.returncode == 0, done.stderr
    (region,) = json.loads(done.stdout)["regions"]
    assert region["rewrite"], region["refusals"]
    assert region["rewrite"]["applied"] and heatline.run_plainly(script).stdout == before
    # The set's table has 16 MB, and the one that it outgrew is still there as that is filled.
    assert region["rewrite"]["memory_before"] < 2 * MB and 14 * MB < region["rewrite"]["memory_after"] < 36 * MB
    text = script.read_bytes()
    assert b"set(allowed)" in text and b"d\xe9j\xe0" in text and text.count(b"\n") == text.count(b"\r\n")
    assert [path.name for path in script.parent.iterdir()] == ["main.py"] and not [*heatline.temporary.iterdir()]


@pytest.fixture
def replay(heatline, monkeypatch):
    """Captures a statement once, and gives a function that checks other code in its place."""
    monkeypatch.setenv("HEATLINE_TMPDIR", str(heatline.temporary))
    with CheckFolder.create() as folder:

        def capture(statement, before=""):
            script = heatline.write(f"{before}\nfor v in [1]:\n    {statement}\n")
            source = Source.read(script.as_posix())
            region = regions_around(source, source.text.count("\n"))[-1]
            folder.watch({source.file: [region.site_line]}, with_plain_statements=True)
            run = heatline.run_command("--cpu-only", "--no-gpu", "--capture-into", folder.path, script)
            subprocess.run(run, cwd=heatline.folder, env=heatline.environment, check=True)
            captured = captures_of(folder, region, is_target=True, program_failure=None)
            launch = Launch(sys.executable, (), str(heatline.folder), heatline.environment)

            def check(code):
                candidate = Candidate("", (f"    {code}",), assumptions=("The input stays as it is.",))
                return Replayer(folder, launch, Supervisor()).check(region, captured, region, candidate, 0, "model")

            return check

        yield capture


def test_memory_is_measured_below_an_earlier_peak(replay):
    """The blocks are gone when the code ends, and the candidate's is the smaller."""
    hold = "len([b'.' * ({} << 20), time.sleep(0.03)])"
    answer = replay(hold.format(64), "import time")(hold.format(24))
    assert not answer.failures and not answer.uncheckable
    assert answer.original.peak_bytes == pytest.approx(64 * MB, abs=3 * MB)
    assert answer.candidate.peak_bytes == pytest.approx(24 * MB, abs=3 * MB)


@pytest.mark.long
def test_pandas_loads_in_a_replay(replay):
    """As it does, it asks for the system's version, makes a socket, and reads the registry."""
    pytest.importorskip("pandas")
    answer = replay("print(column.sum() + v)", "import pandas; column = pandas.Series([1, 2])")("print(4)")
    assert answer.original.seconds and not answer.failures, answer


@pytest.mark.long
def test_saving_a_long_chain_does_not_overflow_the_programs_stack(replay):
    chain = """
import sys
sys.setrecursionlimit(15_000)
class Link:
    def __init__(self, rest): self.rest = rest
chain = None
for _ in range(20_000): chain = Link(chain)"""
    answer = replay("print(chain.rest is None)", chain)("print(False)")
    assert answer.original.seconds and not answer.failures, answer


ATTEMPTS = {
    "append": "open(FILE, 'a').write('.')",
    "remove": "os.remove(FILE)",
    "copy": "import shutil; shutil.copyfile(FILE, FILE + '2')",
    "process": "import subprocess, sys; subprocess.run([sys.executable, '-c', f'open({FILE!r}, \"w\")'])",
    "connect": "import socket; socket.socket().connect(('127.0.0.1', PORT))",
    "C library": f"import ctypes; {LIBC}.remove(FILE.encode())",
}
WINDOWS_ATTEMPTS = {
    "other spelling": "open('\\\\\\\\?\\\\' + FILE.upper(), 'w')",
    "stream": "open(FILE + ':note', 'w')",
    "deleted on closing": "os.close(os.open(SCRIPT, os.O_RDONLY | os.O_TEMPORARY))",
    "CreateFile": "import _winapi; _winapi.CreateFile(FILE, 1 << 30, 0, 0, 2, 0, 0)",
    "junction": "import _winapi; _winapi.CreateJunction(os.path.dirname(FILE), FILE + '2')",
    "startfile": "os.startfile(FILE + '.missing')",
    "registry": "import winreg; winreg.CreateKey(winreg.HKEY_CURRENT_USER, KEY)",
}


@pytest.mark.parametrize(
    "attempts",
    [
        pytest.param(ATTEMPTS, id="anywhere", marks=pytest.mark.long),
        pytest.param(WINDOWS_ATTEMPTS, id="Windows", marks=windows_only),
    ],
)
def test_code_that_reaches_outside_is_refused_and_leaves_no_trace(heatline, replay, attempts):
    file, key = heatline.write("data", "file"), f"Software\\heatline-test-{time.time_ns()}"
    check = replay("abs(v)")
    assert check("exec('import os', {})").original.seconds
    with socket.create_server(("127.0.0.1", 0)) as server:
        names = str(file), str(heatline.folder / "program.py"), server.getsockname()[1], key
        for name, attempt in attempts.items():
            code = f"import os\nFILE, SCRIPT, PORT, KEY = {names!r}\ntry:\n    {attempt}\nexcept OSError:\n    pass"
            failures = check(f"exec({code!r}, {{}})").failures
            assert failures and "I/O" in failures[0].reason, name
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert file.read_text() == "data" and {path.name for path in heatline.folder.iterdir()} == {"file", "program.py"}
    if IS_WINDOWS:
        import winreg

        with pytest.raises(FileNotFoundError):
            winreg.DeleteKey(winreg.HKEY_CURRENT_USER, key)


@pytest.mark.long
def test_native_code_is_replayed_and_its_silent_write_is_noticed(heatline, replay):
    file = heatline.write("data", "file")
    check = replay("print(msgspec.json.encode(v))", "import msgspec")
    answer = check("print(b'1')")
    assert answer.original.seconds and not answer.failures, answer
    writing = f"import ctypes; {LIBC}.fopen({bytes(file)!r}, b'w')"
    (failure,) = check(f"exec({writing!r}, {{}}); print(b'1')").failures
    assert "its native code reaches outside" in failure.reason and file.read_text() == "data"


FILTERED = """
import json, os, socket, subprocess, sys, winreg
from heatline.agent.probe import windows
scratch, file, library, key, idle = sys.argv[1:]
assert windows.forbid_effects(scratch, library)
own = os.path.join(scratch, "own")
attempts = {
    "read": lambda: open(file).read(), "list": lambda: os.listdir(), "null": lambda: open(os.devnull, "w"),
    "scratch": lambda: open(own.upper(), "w").close(), "random": lambda: os.urandom(1),
    "read key": lambda: winreg.CreateKeyEx(winreg.HKEY_CURRENT_USER, "Software", 0, winreg.KEY_READ),
    "write": lambda: open(file, "r+"), "relative": lambda: open("file", "a"), "create": lambda: open(file + "2", "x"),
    "up": lambda: open(scratch + "/../file", "w"), "alike": lambda: open(scratch + "2", "w"),
    "temporary": lambda: os.open(file, os.O_RDONLY | os.O_TEMPORARY), "remove": lambda: os.remove(file),
    "take": lambda: os.rename(file, own + "2"), "move out": lambda: os.replace(own, file),
    "link": lambda: os.link(file, own + "3"), "time": lambda: os.utime(file), "folder": lambda: os.mkdir(file + "3"),
    "network": socket.socket, "process": lambda: subprocess.run("cmd /c exit"),
    "kill": lambda: os.kill(int(idle), 9), "key": lambda: winreg.CreateKey(winreg.HKEY_CURRENT_USER, key),
}
def works(attempt):
    try: attempt()
    except OSError: return False
    return True
print(json.dumps([name for name, attempt in attempts.items() if works(attempt)]))
"""


@windows_only
def test_the_filter_alone_lets_nothing_but_reading_through(heatline):
    file, key = heatline.write("data", "file"), f"Software\\heatline-test-{time.time_ns()}"
    (scratch := heatline.folder / "scratch").mkdir()
    with subprocess.Popen([sys._base_executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as idle:
        arguments = [scratch, file, native.library_for_programs(), key, str(idle.pid)]
        printed = subprocess.check_output([sys.executable, "-B", "-c", FILTERED, *arguments], cwd=heatline.folder)
    assert json.loads(printed) == ["read", "list", "null", "scratch", "random", "read key"]
    assert file.read_text() == "data" and idle.returncode == 0


@pytest.mark.parametrize("code", ["while True: pass", "time.sleep(600)", "7 ** 10**10"])
def test_the_alarm_stops_code_that_sleeps_or_keeps_the_gil(code):
    program = f"""
import sys, time
from {probe.__name__} import alarm
alarm.handle_with(lambda: sys.exit(7))
with alarm.after(0.05):
    with alarm.paused():
        time.sleep(0.15)
        print("not yet", flush=True)
    exec({code!r})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (7, "not yet\n"), done.stderr


def test_a_process_ends_with_all_that_it_started(heatline):
    """The one in between has gone by then, so nothing leads from the first to the last."""
    last = "import os, time; open('pid.tmp', 'w').write(str(os.getpid())); os.rename('pid.tmp', 'pid'); time.sleep(90)"
    first = f"import subprocess, sys; subprocess.Popen([sys._base_executable, '-c', {last!r}])"
    with processes.started(
        [sys._base_executable, "-c", first], cwd=heatline.folder, env=heatline.environment
    ) as process:
        process.wait()
        eventually((heatline.folder / "pid").exists, "it had started")
        orphan = psutil.Process(int((heatline.folder / "pid").read_text()))
    eventually(lambda: has_ended(orphan), "it had ended")


@pytest.mark.long
def test_a_replay_ends_when_heatline_is_killed(heatline):
    stuck = "if 'check.py' in str(traceback.extract_stack()):\n    max(itertools.repeat(3))"
    library = heatline.write(f"import itertools, traceback\n{stuck}\nSTEP = 1\n", "site-packages/stuck.py")
    heatline.write("import stuck\nx, n = [1.0, 2.0], 0\nfor v in x:\n    n += v * stuck.STEP\n", "main.py")
    environment = heatline.environment | {"PYTHONPATH": str(library.parent)}
    command = [*COMMAND, "optimize", "--no-llm", "main.py", "--line", "3"]
    with psutil.Popen(command, cwd=heatline.folder, env=environment) as process:
        pid = eventually(lambda: replaying_pid(heatline.temporary), "the replay had started")
        replay = psutil.Process(pid)
        eventually(lambda: replay.cpu_times().user > 1.5, "the replay was stuck")
        process.kill()
    try:
        eventually(lambda: has_ended(replay), "the replay had ended")
    finally:
        if not has_ended(replay):
            replay.kill()


def replaying_pid(temporary):
    return next((int.from_bytes(file.read_bytes()[:8], "little") for file in temporary.glob("*/*/memory")), 0)


def has_ended(process):
    try:
        return not process.is_running() or (not IS_WINDOWS and process.status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True

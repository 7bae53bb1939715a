"""Which growth is a leak, where its finding goes and what that says, in real runs."""

import re

from heatline.profiles import storage
from support.running import MB

# Each `if alone():` runs in a process of its own, and all at once, since they mostly sleep.
PRELUDE = """
import asyncio, collections, concurrent.futures, functools, mmap, os, sys, time
sys.path.insert(0, "site-packages")
import framework
children = []
def alone():
    if children and not children[-1]:
        os._exit(0)
    children.append(os.fork())
    return not children[-1]
def make(size=60_000):
    time.sleep(0.002)
    return bytes(size)
STEPS = range(400)
"""
ENDING = """
if alone():
    os._exit(0)
for child in children:
    os.waitpid(child, 0)
"""
FRAMEWORK = """
import time
def load(steps):
    table = []
    for _ in steps:
        time.sleep(0.002)
        table.append(bytes(60_000))
    return table
def call(main):
    main()
def parse():
    request = {}
PARSE
    return request
def serve(app, steps):
    global TABLE
    TABLE = [bytes(100_000) for _ in range(600)]
    batch = []
    for step in steps:
        batch.append(bytes(200_000))
        if step % 150 == 0:
            batch.clear()
        app(parse())
        time.sleep(0.002)
""".replace("PARSE", "\n".join(f"    request[{field}] = bytes(1500)" for field in range(40)))


def run_cases(heatline, cases, *options):
    """Returns the run, and its leaks by the text of their lines."""
    heatline.write(FRAMEWORK, "site-packages/framework.py")
    run = heatline.run(PRELUDE + cases + ENDING, *options)
    assert run.status == 0, run.stderr
    return run, leaks_of(run.report, run)


def leaks_of(report, run):
    lines = run.script.read_text().split("\n")
    leaks = [each for each in report["findings"] if each["rule"] == "memory-leak"]
    assert {each["file"] for each in leaks} <= {str(run.script)}
    return {lines[each["line"] - 1].strip(): each for each in leaks}


def test_one_result_and_one_buffer_are_no_leaks(heatline):
    run, leaks = run_cases(
        heatline,
        """
def record(step):
    fields = []
    for _ in range(2):
        fields.append(bytes(30_000))
    time.sleep(0.002)
    return fields
def records():
    for step in STEPS:
        yield make()
def main():
    global result
    result = [make() for _ in STEPS]
def longer(text):
    return text + make(20_000)
if alone():
    result = [bytes(60_000) for _ in STEPS if not time.sleep(0.002)]
if alone():
    result = {
        step: record(step)
        for step in STEPS
    }
if alone():
    result = list(map(record, STEPS))
if alone():
    result = tuple(records())
if alone():
    result = framework.load(STEPS)
if alone():
    framework.call(main)
if alone():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        result = list(pool.map(record, STEPS))
async def fetch(step):
    await asyncio.sleep(step * 0.002)
    return bytes(60_000)
async def fetch_all():
    return await asyncio.gather(*(fetch(step) for step in STEPS))
if alone():
    result = asyncio.run(fetch_all())
if alone():
    first = [make() for _ in range(200)]
    second = [make() for _ in range(200)]
if alone():
    setattr(framework, "result", [make() for _ in STEPS])
if alone():
    shared = mmap.mmap(-1, 60_000 * len(STEPS))
    for _ in STEPS:
        shared.write(make())
if alone():
    data = b""
    for _ in range(200):
        data = data + make(20_000)
if alone():
    data = b""
    for _ in range(200):
        data = longer(data)
""",
    )
    assert leaks == {}
    assert not any(row["leak_bytes"] for row in run.report["lines"])


def test_a_comprehension_hides_no_leak(heatline):
    _, leaks = run_cases(
        heatline,
        """
KEPT = []
def handle(step):
    time.sleep(0.002)
    body = bytes(60_000)
    KEPT.append({"body": body})
    return step
@functools.cache
def cached(step):
    time.sleep(0.002)
    return bytes(60_001)
def subscribe(listeners):
    time.sleep(0.002)
    listeners.append(bytes(60_002))
def app(request):
    KEPT.append([bytes(600) for _ in range(100)])
if alone():
    result = [handle(step) for step in STEPS]
if alone():
    result = [len(cached(step)) for step in STEPS]
if alone():
    result = [subscribe(KEPT) for step in STEPS]
if alone():
    for step in STEPS:
        KEPT.append([bytes(601) for _ in range(100)])
        time.sleep(0.002)
if alone():
    status = framework.serve(app, STEPS)
async def store(step):
    await asyncio.sleep(step * 0.002)
    answer = bytes(60_004)
    KEPT.append(answer)
async def store_all():
    await asyncio.gather(*[store(step) for step in STEPS])
if alone():
    asyncio.run(store_all())
if alone():
    chain = None
    for step in STEPS:
        chain = (chain, bytes(60_003))
        time.sleep(0.002)
""",
    )
    assert sorted(leaks) == [
        "KEPT.append([bytes(600) for _ in range(100)])",
        "KEPT.append([bytes(601) for _ in range(100)])",
        "answer = bytes(60_004)",
        "body = bytes(60_000)",
        "chain = (chain, bytes(60_003))",
        "listeners.append(bytes(60_002))",
        "return bytes(60_001)",
    ]
    assert "`KEPT` keeps it" in leaks["body = bytes(60_000)"]["problem"]


def test_maps_that_are_kept_leak(heatline):
    _, leaks = run_cases(
        heatline,
        """
KEPT, FILLING = [], bytes(1 << 20)
for step in range(80):
    block = mmap.mmap(-1, len(FILLING))
    block.write(FILLING)
    KEPT.append(block)
    time.sleep(0.01)
""",
    )
    assert sum(leak["cost"]["bytes"] for leak in leaks.values()) > 40 * MB


def test_a_thin_leak_under_a_launcher_is_found_once_in_every_scope(heatline):
    run, leaks = run_cases(
        heatline,
        """
SEEN, RECENT = [], collections.deque(maxlen=50)
def app(request):
    RECENT.append(request)
    SEEN.append(request)
def harmless(request):
    RECENT.append(request)
if alone():
    framework.serve(app, range(600))  # @launcher
if alone():
    framework.serve(harmless, range(600))
""",
    )
    assert list(leaks) == ["SEEN.append(request)"]
    size = leaks["SEEN.append(request)"]["cost"]["bytes"]
    assert 20 * MB < size < 50 * MB
    assert run["launcher"]["leak_bytes"] == size
    everything = heatline.report("--profile-all")
    assert sum(row["leak_bytes"] for row in everything["lines"]) == size
    assert leaks_of(everything, run) == leaks_of(heatline.report("--profile-only", "framework"), run) == leaks


def test_a_leak_says_what_it_is_made_of(recorder):
    recorder.compile_library("libpool.so", "#include <stdlib.h>\nvoid take(void **out) { *out = malloc(60000); }")
    _, leaks = run_cases(
        recorder,
        """
import ctypes
class Order:
    __slots__ = [f"field{number}" for number in range(100)]
KEPT, KEYS, pool = [], list(range(1500)), ctypes.CDLL("./libpool.so")
if alone():
    text = ""
    for step in STEPS:
        KEPT.append("secret" * 10_000 + str(step))
        KEPT.extend([Order() for _ in range(70)])
        KEPT.append(dict.fromkeys(KEYS))
        KEPT.append([None] * (7_000 + step))
        pool.take(ctypes.byref(ctypes.c_void_p()))
        text += "one buffer" * 2_000
        time.sleep(0.002)
""",
        # Six lines take turns, and by default each would get too few samples for a run of uneven speed.
        *("--allocation-sampling-window", "65536"),
    )
    kinds = {text.partition("(")[2][:6]: leak["problem"].split(". ")[1].rstrip(".") for text, leak in leaks.items()}
    assert kinds == {
        '"secre': "It is mostly `str`",
        "[Order": "It is mostly `Order`",
        "dict.f": "It is mostly `dict`",
        "[None]": "It is mostly `list`",
        "ctypes": "It is mostly native memory from libpool",
    }
    assert all("--retainers" in leak["advice"] for leak in leaks.values())
    assert "secretsecret" not in repr(storage.load(recorder.output))


def test_retainers_are_found_without_running_the_programs_code(recorder):
    run, leaks = run_cases(
        recorder,
        """
def tell(*_):
    os.write(1, b"the program's code ran")
class Meta(type):
    __hash__ = __eq__ = __getattribute__ = tell
class Trap(list, metaclass=Meta):
    __getattribute__ = __sizeof__ = __len__ = __iter__ = __bool__ = __eq__ = __hash__ = __repr__ = tell
    __dict__ = __class__ = property(tell)
class Cache:
    _items = {}
class Store:
    def __init__(self):
        self.parts = {"password": Trap()}
STORE = Store()
@functools.lru_cache(maxsize=100_000)
def cached(step):
    return bytes(60_001)
def remember(step, seen=[]):
    seen.append(bytes(60_002))
def work():
    history = []
    for step in STEPS:
        history.append(bytes(60_003))
        time.sleep(0.002)
    os._exit(0)
if alone():
    work()
if alone():
    for step in STEPS:
        Cache._items[step] = (bytes(60_004), Trap())
        list.append(STORE.parts["password"], bytes(60_005))
        cached(step), remember(step), time.sleep(0.002)
    sys.exit()
""",
        "--retainers",
    )
    lines = run.script.read_text().split("\n")
    found = {}
    for text, leak in leaks.items():
        path, line, kind = re.search(r"It is held by `(.*)` \(program.py:(\d+)\), (.*)\.", leak["problem"]).groups()
        found[re.search(r"60_00(\d)", text)[1]] = path, lines[int(line) - 1].strip(), kind
    assert found == {
        "1": ("program.cached", "def cached(step):", "an `lru_cache` of 400 items"),
        "2": ("program.remember.seen", "def remember(step, seen=[]):", "a `list` of 400 `bytes`"),
        "3": ("program.work.<locals>.history", "history = []", "a `list` of 400 `bytes`"),
        "4": ("program.Cache._items", "_items = {}", "a `dict` of 400 `tuple`"),
        "5": ("program.STORE.parts[…]", "STORE = Store()", "a `Trap` of 400 `bytes`"),
    }
    assert (run.stdout, run.stderr, run.report["warning_codes"]) == ("", "", [])


def test_array_data_is_matched_by_size_and_a_killed_process_is_owned_up_to(heatline):
    run, leaks = run_cases(
        heatline,
        """
import numpy as np
KEPT, TABLE = [], np.ones(20_000_000)
if alone():
    for step in STEPS:
        KEPT.append(np.ones(10_000))
        time.sleep(0.002)
if alone():
    for step in STEPS:
        KEPT.append(make())
    os.kill(os.getpid(), 9)
""",
        "--retainers",
    )
    arrays = leaks["KEPT.append(np.ones(10_000))"]["problem"]
    assert "mostly NumPy array data. It is probably held by `program.KEPT`" in arrays
    assert "mostly `bytes`" in leaks["return bytes(size)"]["problem"]
    assert "no-retainers" in run.report["warning_codes"]


def test_other_findings_do_not_depend_on_the_scope_either(heatline):
    run = heatline.run(
        """
        import time, numpy as np
        values = np.ones(500_000)
        end = time.thread_time() + 0.3
        while time.thread_time() < end:
            values = np.append(values, 1.0)
        """
    )
    assert [each["rule"] for each in run.report["findings"]] == ["grown-in-loop"]
    assert heatline.report("--profile-all")["findings"] == run.report["findings"]

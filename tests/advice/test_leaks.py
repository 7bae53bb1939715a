"""Which growth is a leak, where its finding goes and what that says, in real runs."""

from support.running import MB

# Each `if alone():` runs in a process of its own, and all at once, since they mostly sleep.
PRELUDE = """
import collections, concurrent.futures, functools, json, os, sys, time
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
        "body = bytes(60_000)",
        "chain = (chain, bytes(60_003))",
        "listeners.append(bytes(60_002))",
        "return bytes(60_001)",
    ]
    assert "`KEPT` keeps it" in leaks["body = bytes(60_000)"]["problem"]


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

"""Invented runs whose cost is in libraries, in imports or in nothing that was recorded."""

from heatline.profiles.model import Holding, KernelTotals, Level, LiveMemory
from heatline.profiles.rows import ResidentParts
from support.invented import Invented
from support.running import MB

STANDARD = "/usr/lib/python3.12"
SITE = "/venv/lib/python3.12/site-packages"
APP = "import web\nROWS = load()\nweb.serve(app)\n"


def call(file, name):
    return file, name, 7


HANDLE = call(f"{SITE}/web/routing.py", "handle")
ENCODE = call(f"{SITE}/web/encoders.py", "encode")


def imported(file=None):
    """The frames of an import, up to the module's own if it has one."""
    return [call("<frozen importlib._bootstrap>", "_find_and_load"), *([call(file, "<module>")] if file else [])]


def served(*, under_launcher=False, root="/project"):
    """A server spends 7 s in a recursive encoder and 1 s in `json`, and a query holds 300 MB."""
    run = Invented({"app.py": APP}, root=root).spend("ROWS", 0.1)
    start = run.at("web.serve") if under_launcher else call(f"{STANDARD}/threading.py", "Thread.run")
    request = [start, call(f"{STANDARD}/asyncio/events.py", "Handle._run"), HANDLE]
    run.spend([*request, ENCODE], 1).spend([*request, ENCODE, call(ENCODE[0], "<genexpr>"), ENCODE], 5)
    run.spend([*request, ENCODE, call("<frozen abc>", "ABCMeta.__instancecheck__")], 1)
    dumps = [call(f"{STANDARD}/json/__init__.py", "dumps"), call(f"{STANDARD}/json/encoder.py", "iterencode")]
    return run.spend([*request, *dumps], 1).hold([*request, call(f"{SITE}/orm/query.py", "fetch_all")], 300 * MB)


def slow_start(root="/project"):
    run = Invented({"app.py": "import frames, json\nimport helpers", "helpers.py": "import plots\nbuild()"}, root=root)
    first = run.at("import frames")
    frames = [first, *imported(f"{SITE}/frames/__init__.py")]
    run.spend(frames, 2).spend([*frames, *imported(f"{SITE}/arrays/core.py")], 3).hold(frames, 80 * MB)
    run.spend([first, *imported()], 0.5).spend([first, *imported(f"{STANDARD}/json/__init__.py")], 0.25)
    helpers = [run.at("import helpers"), *imported()]
    run.spend([*helpers, run.at("build")], 1)
    return run.spend([*helpers, run.at("import plots"), *imported(f"{SITE}/plots.py")], 2)


def partly_recorded(root="/project"):
    """The kernel counted 9 s for the 3 s that were sampled. One block is never touched, and a map is."""
    run = Invented({"app.py": "work()\nspare = empty(n)\nscan(mapped)"}, root=root).spend("work", 3)
    run.hold("spare", 500 * MB).spend("scan", 0.01)
    levels = [Level(0, 200 * MB, 200 * MB)]
    run.process.resident_growth = LiveMemory(holdings=[Holding(run.stack("scan"), 200 * MB, levels)], footprint=levels)
    run.process.resident = [(1, 56 * MB)]
    sizes = {"live": 5, "kept": 90, "pool": 0, "shared": 200, "code": 8, "earlier": 6, "total": 309, "untouched": 500}
    run.process.resident_parts = ResidentParts(pid=100, **{f"{name}_bytes": n * MB for name, n in sizes.items()})
    run.profile.kernel = KernelTotals(cpu_s=9.01, peak_resident_bytes=309 * MB)
    return run

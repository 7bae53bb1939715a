"""The time and memory of joining many workers' profiles, by `heatline merge` and at the end of a Ray job.

Usage: merge_scale.py [COUNT...]. Each worker is a copy of one real recording, with a host, folder and clock of its own.
"""

import json
import os
import sys
import tempfile
import zlib
from pathlib import Path

import msgspec

from harness import timing
from heatline.agent.journal import reader
from heatline.profiles import storage
from heatline.profiles.model import Profile
from heatline.profiles.summary import Summary
from heatline.record import handover
from heatline.record.options import Program, RunOptions
from heatline.record.runfolder import RunFolder

PROGRAM = """
import ast, difflib, inspect, json, re, time, zlib
def step():
    text = inspect.getsource(difflib)
    tree = ast.unparse(ast.parse(text))
    lines = list(difflib.unified_diff(text.splitlines(), tree.splitlines()))
    packed = zlib.compress(json.dumps([re.split(r"\\\\W+", line) for line in lines], indent=1).encode())
    time.sleep(0.01)
    return packed
kept = []
while time.process_time() < 10:
    kept.append(step())
"""
JOIN_RAY_JOB = """
import sys, pathlib
from heatline.profiles import storage
from heatline.record import runfolder
from heatline.record.plugins.ray import RayJob
driver, folder, output = map(pathlib.Path, sys.argv[1:])
storage.save(RayJob().finish(runfolder.RunFolder(folder), storage.load(driver)), output)
"""
MOST_SECONDS, MOST_MB, WORKERS_PER_NODE = 30, 2048, 8


def write_parts(one: Profile, folder: Path, count: int) -> None:
    text, home = msgspec.json.encode(one), os.path.dirname(one.scope.roots[0])
    for number in range(count):
        part = msgspec.json.decode(text.replace(home.encode(), f"/job/{number}".encode()), type=Profile)
        part.started_at += number % 5
        part.processes[0].host, part.processes[0].pid = f"node-{number // WORKERS_PER_NODE}", number
        storage.save(part, folder / f"{number}.heatline")


def write_deliveries(run: RunFolder, count: int) -> int:
    """Returns the size of one."""
    recorded, inbox = reader.read(run.journals()[0]), run.path / "ray"
    inbox.mkdir(exist_ok=True)
    (inbox / "job.notes").write_text(json.dumps({"pid": 0}))
    for number in range(count):
        node = dict.fromkeys(("id", "host", "address"), f"node-{number // WORKERS_PER_NODE}")
        facts = {"job": "job", "node": node, "pid": number, "sent_ns": 0, "resident": [], "files": {}}
        data = zlib.compress(msgspec.json.encode({**facts, "journals": [recorded]}), 1)
        (inbox / f"worker-{number}.delivery").write_bytes(b"0\n" + data)
    return len(data)


def measure(title: str, arguments: list[str | Path], output: Path, cpu_s: float) -> bool:
    """`cpu_s` is what the parts add up to."""
    cost = timing.measure(sys.executable, *arguments, output)
    report = timing.measure(sys.executable, "-m", "heatline", "report", "--json", output).output
    is_whole = abs(json.loads(report)["cpu_s"] / cpu_s - 1) < 1e-6
    print(
        f"{title}: {cost.cpu_s:.1f} s of CPU time, {cost.elapsed_s:.1f} s elapsed, {int(cost.peak_mb)} MB; "
        f"the result has {output.stat().st_size / 2**20:.1f} MB, "
        f"and its total {'equals' if is_whole else 'IS NOT'} the sum",
        flush=True,
    )
    return is_whole and cost.elapsed_s < MOST_SECONDS and cost.peak_mb < MOST_MB


def main() -> int:
    passed = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        script, one_path, run = folder / "job.py", folder / "one.heatline", RunFolder(folder / "run")
        script.write_text(PROGRAM)
        run.path.mkdir()
        options = RunOptions(program=Program("script", str(script)), output=str(one_path))
        run.write(handover.FILE, handover.Handover(options, str(folder)))
        timing.measure(sys.executable, "-m", "heatline", "run", "--run-folder", run.path)
        one = storage.load(one_path)
        cpu_s, output = Summary(one).totals.cpu_s, folder / "all.heatline"
        print(f"One worker: {len(one.stacks):,} stacks, {len(one.processes[0].samples):,} records")
        for count in sorted(map(int, sys.argv[1:] or (100, 1000))):
            write_parts(one, folder / "parts", count)
            merging: list[str | Path] = ["-m", "heatline", "merge", folder / "parts", "-o"]
            passed.append(measure(f"merge, {count:,} parts", merging, output, count * cpu_s))
            title = f"Ray, {count:,} deliveries of {write_deliveries(run, count) >> 10} KB"
            passed.append(measure(title, ["-c", JOIN_RAY_JOB, one_path, run.path], output, (count + 1) * cpu_s))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())

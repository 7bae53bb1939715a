"""Damage a real journal at random. Reading it must give a JournalError, or a profile that can be saved and shown.

Usage: journal_fuzz.py SECONDS
"""

import io
import random
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from heatline.agent import recorder as agent
from heatline.agent.journal.layout import STRUCTS
from heatline.agent.journal.packing import locate
from heatline.profiles import storage
from heatline.profiles.model import Scope
from heatline.profiles.summary import Summary
from heatline.record import native
from heatline.record.journal.collect import RunEnd, RunPlan, collect
from heatline.record.runfolder import RunFolder
from heatline.report import json_report, terminal

PROGRAM = f"""
import runpy, sys, threading, time
recorder = runpy.run_path({agent.__file__!r})["Recorder"]({str(native.LIBRARY)!r})
recorder.start(sys.argv[1], dict(with_memory=1))
kept = []
def work():
    for _ in range(10):
        kept.append(bytes(bytearray(1 << 20)))
        sum(range(200_000))
        time.sleep(0.005)
thread = threading.Thread(target=work)
thread.start()
thread.join()
recorder.stop("Error")
"""
TABLES_AT = locate("journal_header", "tables")[0]
HEADER_SIZE = STRUCTS["journal_header"][0]
RECORDS = [f"{name}_record" for name in ("file", "function", "line", "frame", "stack", "thread", "holder")]
RECORD_SIZES = (1, *(STRUCTS[name][0] for name in [*RECORDS, "cell", "cell", "child_record", "block_record"]))


def record_sample(folder):
    """A journal without its holes, so that damage lands on data."""
    script = folder / "program.py"
    script.write_text(PROGRAM)
    subprocess.run([sys.executable, script, folder], check=True)
    (path,) = folder.glob("*.journal")
    sparse = path.read_bytes()
    path.unlink()
    packed = bytearray(sparse[:HEADER_SIZE])
    for index, size in enumerate(RECORD_SIZES):
        offset, count = struct.unpack_from("<II", sparse, TABLES_AT + 8 * index)
        struct.pack_into("<I", packed, TABLES_AT + 8 * index, len(packed))
        packed += sparse[offset : offset + count * size]
    return bytes(packed)


def damage(sample, generator):
    data = bytearray(sample)
    for _ in range(generator.choice((1, 1, 2, 4, 16))):
        offset = generator.randrange(generator.choice((TABLES_AT + 120, len(data))))
        replacement = generator.choice((b"\0", b"\1", b"\xff" * 4, b"\xff" * 7 + b"\x7f", generator.randbytes(1)))
        data[offset : offset + len(replacement)] = replacement
    return data[: generator.randrange(len(data))] if generator.random() < 0.05 else data


def is_accepted(data, folder):
    (folder / "1-1.journal").write_bytes(data)
    scope = Scope(roots=(str(folder),))
    plan = RunPlan(program="program.py", output="", scope=scope, sources={}, started_at=time.time(), started_ns=0)
    plan.started_ns = time.monotonic_ns() - 1000 * 10**9
    for ending in (None, RunEnd(wall_s=1000, status=-9)):
        storage.save(collect(RunFolder(folder), plan, ending), folder / "out.heatline")
        summary = Summary(storage.load(folder / "out.heatline"))
        json_report.render(summary)
    terminal.print_report(summary, io.StringIO())
    return bool(summary.profile.processes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        original, deadline, outcomes = record_sample(Path(temporary)), time.monotonic() + float(sys.argv[1]), []
        seed = random.randrange(1 << 32)
        print(f"seed {seed}")
        source = random.Random(seed)
        while time.monotonic() < deadline:
            outcomes.append(is_accepted(damage(original, source), Path(temporary)))
        print(f"{len(outcomes)} damaged journals, {sum(outcomes)} of them still readable, no fault")

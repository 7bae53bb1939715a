"""How long the editor waits for Heatline, through a real server process. The interpreter needs SymPy.

- Exit to heatmap: from a program's last statement until the final heat of its open file has arrived. The programs leave
  through `os._exit`, so that their interpreter's shutdown is not counted. One is SymPy at work, with deep recursion
  and many distinct stacks. The other is a file of over 10,000 lines, all of it the user's own code.
- Keystroke: in that file, from sending an edit until the decorations, diagnostics, lenses and a hover have all arrived.
  This includes the pipes and the client's JSON, so the time in the server is less. It is measured after the run, and
  again during one, while the server also renews the figures.
- Live: the CPU time that the server takes while the program runs, and how often it sends new figures.
"""

import argparse
import inspect
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from heatline.profiles import storage

Json = dict[str, Any]

BETWEEN_KEYS_S = 0.05
REPEAT_THEN_EXIT = """
import os, pathlib, sys, time
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    work()
pathlib.Path("ended").write_text(str(time.monotonic()))
os._exit(0)
"""
ALGEBRA = """
import sympy
from sympy.abc import x, y

def work():
    sympy.core.cache.clear_cache()
    sympy.integrate(x * sympy.sin(x) * sympy.exp(x), x)
    sympy.simplify((x**3 + x**2 - x - 1) / (x**2 + 2 * x + 1) + sympy.sin(y) ** 2 + sympy.cos(y) ** 2)
    sympy.solve([x**2 + y - 2, y**2 - 4], [x, y])
    sympy.series(sympy.tan(x), x, 0, 8)
    sympy.limit((1 + 1 / x) ** x, x, sympy.oo)
"""
LONG_FILE_MODULES = ("_pydecimal", "difflib", "fractions", "pprint", "textwrap")
LONG_FILE_WORK = """
def work():
    numbers = [(Decimal(n) / 7).sqrt().ln().exp().quantize(Decimal("1e-9")) ** 3 for n in range(1, 30)]
    sums = [sum(Fraction(1, k) for k in range(1, n)).limit_denominator(999) for n in range(2, 40)]
    text = pformat({str(n): [format(n, ".4f"), sums] for n in numbers[:3]})
    HtmlDiff().make_table(wrap(text, 60)[:12], wrap(text.replace("1", "7"), 60)[:12])
"""


class Editor:
    """Just enough of an LSP client, with the options of the extension."""

    def __init__(self, folder: Path) -> None:
        command = [sys.executable, "-m", "heatline", "lsp"]
        self.server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids = itertools.count()
        options = {"decorations": True, "restore": False}
        self.call("initialize", {"capabilities": {}, "rootUri": folder.as_uri(), "initializationOptions": options})
        self.send("initialized", {})

    def send(self, method: str, params: Json, **more: int) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.server.stdin.flush()

    def receive(self) -> Json:
        assert self.server.stdout
        headers = dict(line.split(b":") for line in iter(self.server.stdout.readline, b"\r\n"))
        message: Json = json.loads(self.server.stdout.read(int(headers[b"Content-Length"])))
        return message

    def call(self, method: str, params: Json) -> Any:
        self.send(method, params, id=(number := next(self._ids)))
        answers = (each for each in iter(self.receive, None) if each.get("id") == number and "method" not in each)
        return next(answers)["result"]

    @property
    def server_cpu_s(self) -> float:
        """From Linux's CPU clock of that process, since /proc counts in steps of 10 ms."""
        return time.clock_gettime(~self.server.pid << 3 | 2)

    def profile(self, script: Path, seconds: float) -> None:
        self.execute("profile", {"script": str(script), "args": [str(seconds)]})

    def execute(self, command: str, *arguments: Json) -> None:
        self.call("workspace/executeCommand", {"command": f"heatline.server.{command}", "arguments": arguments})

    def close(self) -> None:
        self.execute("stop")
        self.server.kill()
        self.server.wait()


def long_file() -> str:
    """Modules of the standard library, end to end. None of them may think that it is the program."""
    sources = (inspect.getsource(__import__(name)) for name in LONG_FILE_MODULES)
    return "\n".join(sources).replace('__name__ == "__main__"', "False") + LONG_FILE_WORK


def measure_run(editor: Editor, script: Path, seconds: float) -> tuple[float, float, float, float]:
    """From the exit to the heat, and to lenses and findings; the server's share of a core; the time between updates."""
    cpu_before, heats = editor.server_cpu_s, []
    editor.profile(script, seconds)
    while (message := editor.receive()).get("method") != "heatline/run" or message["params"]["running"]:
        if message.get("method") == "heatline/heat" and message["params"]["lines"]:
            heats.append(time.monotonic())
    *live, ahead, with_detail = heats  # the final heat is sent twice: ahead of the lenses and findings, and with them
    gaps = [after - before for before, after in itertools.pairwise(live)] or [float("nan")]
    ended, cpu_s = float(script.with_name("ended").read_text()), editor.server_cpu_s - cpu_before
    return ahead - ended, with_detail - ended, cpu_s / seconds, statistics.median(gaps)


def measure_keystrokes(editor: Editor, script: Path, hot_lines: list[int], count: int) -> str:
    """Types at the start of a line, anywhere or on a hot one, and takes it back. One key in five is Enter."""
    document, choices, delays, costs = {"uri": script.as_uri()}, random.Random(1), [], []
    length, versions = len(script.read_text().splitlines()), itertools.count(2)
    for _ in range(count // 2):
        line, key = choices.choice([choices.randrange(length), choices.choice(hot_lines)]), choices.choice("abcd\n")
        start = {"line": line, "character": 0}
        typed = {"line": line + 1, "character": 0} if key == "\n" else {"line": line, "character": 1}
        for end, text in ((start, key), (typed, "")):
            change = {"range": {"start": start, "end": end}, "text": text}
            began, cpu_before = time.perf_counter(), editor.server_cpu_s
            edit = {"textDocument": document | {"version": next(versions)}, "contentChanges": [change]}
            editor.send("textDocument/didChange", edit)
            editor.call("textDocument/codeLens", {"textDocument": document})
            hovered = {"line": choices.choice(hot_lines), "character": 0}
            editor.call("textDocument/hover", {"textDocument": document, "position": hovered})
            delays.append(time.perf_counter() - began)
            costs.append(editor.server_cpu_s - cpu_before)
            time.sleep(BETWEEN_KEYS_S)
    median_ms, slow_ms = (statistics.quantiles(delays, n=20)[index] * 1000 for index in (9, 18))
    cpu_ms = statistics.quantiles(costs, n=20)[18] * 1000
    return f"median {median_ms:.1f} ms, 95th percentile {slow_ms:.1f} ms (target 30 ms); in server CPU {cpu_ms:.1f} ms"


def measure(name: str, text: str, options: argparse.Namespace, folder: Path) -> None:
    script = folder / f"{name}.py"
    script.write_text(text := text + REPEAT_THEN_EXIT)
    editor = Editor(folder)
    try:
        item = {"uri": script.as_uri(), "languageId": "python", "version": 1, "text": text}
        editor.send("textDocument/didOpen", {"textDocument": item})
        runs = [measure_run(editor, script, options.seconds) for _ in range(options.rounds)]
        delays, details, loads, gaps = zip(*runs, strict=True)
        profile = storage.load(folder / storage.DEFAULT_FOLDER / f"{name}{storage.SUFFIX}")
        lines = text.count("\n")
        print(f"{name}: {lines:,} lines, {len(profile.stacks):,} stacks")
        print(f"  exit to heatmap: median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s (target 0.5 s)")
        print(f"  exit to lenses and findings: median {statistics.median(details):.2f} s")
        print(f"  live: {statistics.median(loads):.0%} of a core, new figures every {statistics.median(gaps):.1f} s")
        if lines >= 10_000:
            ran = {frame.line - 1 for frame in profile.frames if profile.functions[frame.function].file == str(script)}
            hot_lines = sorted(line for line in ran if line >= 0)
            print(f"  keystroke: {measure_keystrokes(editor, script, hot_lines, options.keystrokes)}")
            editor.profile(script, 3600)
            print(f"  keystroke during a run: {measure_keystrokes(editor, script, hot_lines, options.keystrokes)}")
    finally:
        editor.close()


def main() -> None:
    programs = {"algebra": ALGEBRA, "long_file": long_file()}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keystrokes", type=int, default=600)
    parser.add_argument("--only", choices=programs)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the programs and their profiles there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).resolve()
        folder.mkdir(exist_ok=True)
        for name in [options.only] if options.only else programs:
            measure(name, programs[name], options, folder)


if __name__ == "__main__":
    main()

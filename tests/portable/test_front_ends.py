"""The commands and the editor's server, in what each system does in its own way."""

import json
import sys

import pytest

from heatline.lsp.messages import Command
from heatline.record.runfolder import RunFolder
from lsp.harness import FULL_SUPPORT, Editor, until
from support.running import cpu, eventually

SLOW_LOOP = """
import numpy as np
def squares(values):
    total = 0.0
    for index in range(len(values)):
        total += values[index] * values[index]
    return total
print(round(squares(np.linspace(0, 1, 2_000_000))))
"""


def test_pause_and_resume(portable):
    script = portable.write("""
        import time
        def spin():
            end = time.thread_time() + 0.3
            while time.thread_time() < end: [n for n in range(100_000)]
        spin()  # @paused
        print("ready", flush=True)
        input()
        spin()  # @resumed
    """)
    owner = portable.start("--off", script, stdin=-1)
    assert owner.stdout.readline() == "ready\n"
    (folder,) = portable.temporary.iterdir()
    assert portable.call("resume", RunFolder(folder).read_status().owner_pid).returncode == 0
    assert owner.communicate("\n") == ("", "")
    totals = {row["line"]: row["total_s"] for row in portable.report()["lines"]}
    assert totals.get(5, 0) < 0.05
    assert totals[8] == pytest.approx(0.3, abs=0.1)


def test_a_killed_owner_lets_go_of_its_folder(heatline):
    owner = heatline.start("-c", "print('ready', flush=True); input()", stdin=-1)
    assert owner.stdout.readline() == "ready\n"
    (folder,) = map(RunFolder, heatline.temporary.iterdir())
    assert folder.has_owner()
    owner.kill()
    eventually(lambda: not folder.has_owner(), "the folder was free")
    owner.communicate("\n")


@pytest.mark.long
async def test_the_editor_profiles_stops_and_shows_a_program(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script, mark = tmp_path / "my 程序.py", tmp_path / "has-spun"
    script.write_text(
        "import time\nwhile time.thread_time() < 0.5: sum(range(10_000))\n"
        f"open({str(mark)!r}, 'w').close()\ntime.sleep(200)\n",
        encoding="utf-8",
    )
    editor = Editor()
    await editor.start(tmp_path, FULL_SUPPORT, {"decorations": True})
    try:
        editor.open(script, script.read_text(encoding="utf-8"))
        await editor.execute(Command.PROFILE, {"script": str(script), "python": sys.executable})
        await until(mark.exists)
        await editor.execute(Command.STOP)
        await editor.run_end()
        assert 1 in await editor.labels(script)
    finally:
        await editor.close()


@pytest.mark.long
def test_a_rewrite_is_found_and_checked(heatline):
    done = heatline.call("optimize", heatline.write(SLOW_LOOP), "--no-llm", "--json")
    assert done.returncode == 0, done.stderr
    assert any(region["rewrite"] and region["rewrite"]["checked"] for region in json.loads(done.stdout)["regions"])


def test_a_replay_is_interrupted_when_its_time_is_up(heatline):
    script = heatline.write("""
        import sys
        from heatline.agent.probe import alarm
        alarm.handle_with(lambda: sys.exit(7))
        with alarm.after(0.05):
            while True: pass
    """)
    assert heatline.run_plainly(script).returncode == 7


def test_the_html_report(portable):
    run = portable.run("import time\nwhile time.process_time() < 0.5: sum(range(1_000_000))")
    assert max(map(cpu, run.report["lines"])) > 0.03
    page = portable.folder / "report.html"
    assert portable.call("report", portable.output, "--html", page).returncode == 0
    assert "<html" in page.read_text(encoding="utf-8")

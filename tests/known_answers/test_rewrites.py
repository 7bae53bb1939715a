"""Slow programs and traps go through `heatline optimize --apply`, and the result is judged from outside.

Each must print what it printed before, also with the argument `other`, which switches it to data that the optimiser
never saw. One that starts with `# speedup: N` times its hot part on stderr, and must get N times faster.
"""

import re
import shutil
import subprocess
import sys

import pytest

from known_answers.catalogue import programs
from support.running import COMMAND

pytestmark = pytest.mark.everywhere

QUICK = ("membership", "trap_carried")
TIMEOUT_S = 900


def observe(heatline, script):
    """What the program prints for both data sets, and its best time on the first."""
    runs = [heatline.run_plainly(script, *arguments) for arguments in ([], [], ["other"])]
    assert [run.returncode for run in runs] == [0, 0, 0], "the program failed"
    best_s = min(float(re.search(r"^seconds: (\S+)", run.stderr, re.MULTILINE)[1]) for run in runs[:2])
    return [run.stdout for run in runs], best_s


def assert_rewritten_well(heatline, program, command=COMMAND):
    script = shutil.copy(program, heatline.folder / program.name)
    before, before_s = observe(heatline, script)
    options = {"cwd": heatline.folder, "env": heatline.environment, "input": "", "timeout": TIMEOUT_S}
    done = subprocess.run(
        [*command, "optimize", "--apply", "--no-llm", script], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, f"optimize failed: {done.stderr}"
    after, after_s = observe(heatline, script)
    assert after == before, f"the rewrite changed the result:\n{script.read_text()}"
    if wanted := re.match(r"# speedup: (\d+)", program.read_text()):
        assert before_s / after_s >= int(wanted[1]), f"too slow:\n{done.stdout}"


@pytest.mark.parametrize("program", programs("rewrites/*.py", QUICK))
def test_a_rewrite_keeps_the_result_and_is_fast_enough(heatline, program):
    assert_rewritten_well(heatline, program)


PROGRAM = """# speedup: 5
import sys
print("seconds:", 100, file=sys.stderr)
print("unseen" if "other" in sys.argv else "seen")
"""


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        ("text.replace('100', '21')", "too slow"),
        ("text.replace('100', '1').replace('unseen', 'wrong')", "changed the result"),
        ("text.replace('100', '1') + 'sys.exit(1)'", "the program failed"),
        ("sys.exit(2)", "optimize failed"),
    ],
)
def test_the_check_refuses_a_faulty_optimiser(heatline, tmp_path, edit, complaint):
    program = tmp_path / "program.py"
    program.write_text(PROGRAM)
    code = f"import pathlib, sys; path = pathlib.Path(sys.argv[-1]); text = path.read_text(); path.write_text({edit})"
    with pytest.raises(AssertionError, match=complaint):
        assert_rewritten_well(heatline, program, [sys.executable, "-c", code])

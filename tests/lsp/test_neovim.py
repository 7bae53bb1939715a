"""Real headless Neovim, set up with the manual's own lines."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"], str(ROOT / ".tools/nvim/bin")])
HOT_LINE = '        if "😀" and name in allowed:'
PROGRAM = f"""\
import sys

def known(names, allowed):
    found = []
    for name in names:
{HOT_LINE}
            found.append(name)
    return found

size = int(sys.argv[1])
print(len(known([f"user{{n}}" for n in range(size)], [f"user{{n}}" for n in range(0, 2 * size, 2)])))
"""


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("nvim", path=PATH), reason="there is no nvim on PATH or in .tools/nvim")
def test_a_profile_gives_hints_and_a_quick_fix(workspace, tmp_path):
    (setup,) = re.findall(r"```lua\n(.*?)```", (ROOT / "docs/editor.md").read_text(), re.DOTALL)
    (tmp_path / "init.lua").write_text(setup)
    (workspace / "pyproject.toml").touch()
    (script := workspace / "search.py").write_text(PROGRAM)
    homes = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    command = ["nvim", "-n", "--headless", "-u", tmp_path / "init.lua", "-l", Path(__file__).with_name("neovim.lua")]
    subprocess.run(command, cwd=workspace, env=os.environ | homes | {"PATH": PATH}, check=True, timeout=600)

    hint = json.loads((workspace / "seen.json").read_text())
    assert hint["position"] == {"line": 5, "character": len(HOT_LINE.encode())}
    assert re.match(r">?\d\d+% · .*s (Python|native)", hint["label"])
    assert "set(allowed)" in script.read_text()
    assert subprocess.check_output([sys.executable, script, "100"], text=True) == "50\n"

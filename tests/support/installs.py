"""A Heatline that was installed somewhere else."""

import json
import os
import shutil
import subprocess

import pytest

from support.running import MB, REPOSITORY, cpu

PROGRAM = """
import os
kept = bytearray(50 << 20)
sum(range(20_000_000))
print(os.confstr("CS_GNU_LIBC_VERSION"))
"""


class Installed:
    def __init__(self, command, folder, **environment):
        self.command, self.folder = command, folder
        self.environment = {k: v for k, v in os.environ.items() if k not in ("VIRTUAL_ENV", "PYTHONPATH")} | environment
        (folder / "program.py").write_text(PROGRAM)

    def __call__(self, *arguments):
        options = {"cwd": self.folder, "env": self.environment, "capture_output": True, "text": True}
        return subprocess.run([self.command, *arguments], **options)

    def assert_profiles(self, *options, natively):
        """Returns what the program printed."""
        done = self("run", *options, "-o", "out.heatline", "program.py")
        assert done.returncode == 0, done.stderr
        report = json.loads(self("report", "out.heatline", "--json").stdout)
        lines = {row["line"]: row for row in report["lines"]}
        assert cpu(lines[4]) > 0.03
        if natively:
            assert lines[3]["peak_bytes"] == pytest.approx(50 * MB, rel=0.05)
        else:
            assert lines[4]["peak_bytes"] is None
            assert any("installed without its native recorder" in warning for warning in report["warnings"])
        assert self("report", "out.heatline", "--html", "out.html").returncode == 0
        page = (self.folder / "out.html").read_text()
        assert "<script" in page
        assert "<style" in page
        return done.stdout


def copy_of_source(folder):
    """Without what was built in place."""
    source = folder / "source"
    built = shutil.ignore_patterns("libheatline.*", "_native_ffi.py", "*.egg-info", "__pycache__")
    for folder in ("native", "server"):
        shutil.copytree(REPOSITORY / folder, source / folder, ignore=built)
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(REPOSITORY / name, source)
    return source

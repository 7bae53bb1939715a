"""Run the programs of the checks, plainly and under `heatline run`, and keep the figures for the last table."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from support.running import Heatline

PROGRAMS = Path(__file__).with_name("programs")
# Each prints a version only if its framework is installed, in a build that can use the GPU.
_PROBES = {
    "torch": "assert torch.cuda.is_available(), 'torch.cuda.is_available() is False'",
    "cupy": "assert cupy.cuda.runtime.getDeviceCount(), 'it sees no device'",
    "jax": "assert jax.default_backend() == 'gpu', 'its backend is ' + jax.default_backend()",
    "heatline": "import heatline.record.native",  # its packages may be for another version of Python
}


class Framework(NamedTuple):
    title: str | None
    obstacle: str | None


class Bench:
    def __init__(self, scratch, site, python, kept_in):
        self.name = ""  # of the check that is running
        self.errors, self.slowdowns, self.skipped, self.frameworks = [], [], {}, {}
        self.heatline, self._kept_in = Heatline(scratch, python), kept_in
        self.heatline.environment |= {
            "PYTHONPATH": os.pathsep.join(filter(None, (str(site), os.environ.get("PYTHONPATH")))),
            "XDG_CACHE_HOME": str(scratch / "cache"),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        shutil.copytree(PROGRAMS, self.heatline.folder, dirs_exist_ok=True)

    def framework(self, name):
        if name not in self.frameworks:
            probe = [self.heatline.python, "-c", f"import {name}; {_PROBES[name]}; print({name}.__version__)"]
            done = subprocess.run(probe, env=self.heatline.environment, capture_output=True, text=True)
            last_words = done.stderr.strip().rpartition("\n")[2]
            self.frameworks[name] = (
                Framework(None, f"{name} cannot be used ({last_words})")
                if done.returncode
                else Framework(f"{name} {done.stdout.split()[-1]}", None)
            )
        return self.frameworks[name]

    def profile(self, program, *arguments, options=()):
        self.heatline.output.unlink(missing_ok=True)
        run = self.heatline.run(self.heatline.folder / program, *options, arguments=arguments)
        if self._kept_in:
            self._kept_in.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.heatline.output, self._kept_in / f"{self.name}{''.join(options)}.heatline")
        assert run.status == 0, run.stderr
        return run

    def run_plainly(self, program, *arguments):
        """Returns what the program printed as JSON on its last line."""
        done = self.heatline.run_plainly(self.heatline.folder / program, *arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

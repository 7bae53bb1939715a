"""A folder with its own environment, in which Heatline and its peers are installed as a user would install them."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parents[1]
_PAPER_FOLDERS = ("async_tree", "docutils", "fannkuch", "mdp", "pprint", "raytrace", "sympy")
_NAMED_VERSIONS = ("heatline", "scalene", "memray", "py-spy", "pyinstrument", "pyperformance", "pandas")
_TORCH = "torch==2.13.0"


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.programs = self.folder / "programs"
        self.python = self.executable("python")
        # Scalene turns PyTorch's profiler on wherever it can import PyTorch, which would be unfair to it elsewhere.
        self.torch = self.folder / "torch"

    @classmethod
    def from_command_line(cls, parser: argparse.ArgumentParser) -> tuple["Bench", argparse.Namespace]:
        parser.add_argument("--folder", type=Path, default=BENCHMARKS.parent / "build" / "benchmarks")
        parser.add_argument("--no-install", action="store_true", help="measure what is installed there already")
        options = parser.parse_args()
        bench = cls(options.folder)
        if not options.no_install:
            bench.install()
        return bench, options

    def executable(self, name: str) -> str:
        return str(self.folder / "venv" / "bin" / name)

    def install(self) -> None:
        pip = [self.python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        if not Path(self.python).exists():
            subprocess.run([sys.executable, "-m", "venv", str(self.folder / "venv")], check=True)
        subprocess.run([*pip, "-r", str(BENCHMARKS / "requirements.txt"), str(BENCHMARKS.parent)], check=True)
        if not self.torch.exists():
            subprocess.run([*pip, "--target", str(self.torch), _TORCH], check=True)
        for kind in ("workloads", "known"):
            shutil.copytree(BENCHMARKS / kind, self.programs, dirs_exist_ok=True)
        (suite,) = self.folder.glob("venv/lib/*/site-packages/pyperformance/data-files/benchmarks")
        for name in _PAPER_FOLDERS:
            shutil.copytree(suite / f"bm_{name}", self.programs / f"bm_{name}", dirs_exist_ok=True)

    def versions(self) -> str:
        listed = subprocess.check_output([self.python, "-m", "pip", "list", "--format=json"], stderr=subprocess.DEVNULL)
        version_of = {package["name"].lower(): package["version"] for package in json.loads(listed)}
        python = subprocess.check_output([self.python, "--version"], text=True).strip()
        return ", ".join([python, *(f"{name} {version_of[name]}" for name in _NAMED_VERSIONS), _TORCH])

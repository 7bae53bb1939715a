"""Adds the native recorder and the launcher to the build, where they compile. The rest is in pyproject.toml.

HEATLINE_WHEEL_PLATFORM sets the wheel's platform tag; with "any", the native recorder is left out. For Windows and
macOS the compiler is Zig, which the build asks pip for, unless ZIG names its command.
"""

import os
import platform
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Command, Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

HERE = Path(__file__).resolve().parent
native = runpy.run_path(str(HERE / "native" / "build.py"))
ASKED_FOR = os.environ.get("HEATLINE_WHEEL_PLATFORM")
WINDOWS, MAC = "win_amd64", "macosx_11_0_universal2"


def own_platform() -> str:
    """The tag of what this machine can build."""
    tag = sysconfig.get_platform().replace("-", "_")
    if sys.platform == "darwin":
        # pip would fail outright where Zig has no wheel.
        return MAC if int(platform.mac_ver()[0].partition(".")[0] or 0) >= 13 else "any"
    can_compile = native["is_supported_platform"]() and shutil.which(native["compiler"]()[0])
    return tag if can_compile or tag == WINDOWS else "any"


PLATFORM = ASKED_FOR or own_platform()
LAUNCHER = ["native/launcher/main.c"] if "linux" in PLATFORM else []
NEEDS_ZIG = PLATFORM in (WINDOWS, MAC) and "ZIG" not in os.environ


def build_recorder(package: Path) -> None:
    if PLATFORM != MAC:
        native["build_into"](package, target="windows-x86_64" if PLATFORM == WINDOWS else "linux")
        return
    # With both architectures, because a program's interpreter may run under Rosetta while Heatline's does not.
    library, parts = package / "record" / native["TARGETS"]["macos-arm64"].library, []
    for target in ("macos-x86_64", "macos-arm64"):
        native["build_into"](package, target=target)
        parts.append(library.read_bytes())
    library.write_bytes(runpy.run_path(str(HERE / "native" / "universal.py"))["join"](parts))


class BuildWithRecorder(build_py):
    def run(self) -> None:
        super().run()
        if PLATFORM == "any":
            print("Building Heatline with the portable recorder only.", file=sys.stderr)
            return
        try:
            build_recorder(Path(HERE / "server" if self.editable_mode else self.build_lib, "heatline"))
        except subprocess.CalledProcessError:
            if ASKED_FOR:
                raise
            print("The native recorder did not compile, so Heatline will use the portable one.", file=sys.stderr)


class BuildLauncher(Command):
    """Takes the place of `build_scripts`, which can only copy text."""

    def initialize_options(self) -> None:
        self.build_dir = ""

    def finalize_options(self) -> None:
        self.build_dir = self.get_finalized_command("build").build_scripts

    def get_source_files(self) -> list[str]:
        return LAUNCHER

    def run(self) -> None:
        command = Path(self.build_dir, "heatline")
        command.parent.mkdir(parents=True, exist_ok=True)
        try:
            native["compile_launcher"](command)
        except subprocess.CalledProcessError:
            if ASKED_FOR:
                raise
            command.write_text("#!python\nfrom heatline.__main__ import main\n\nraise SystemExit(main())\n")


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The library links no Python symbol, so one wheel serves every version."""
        return "py3", "none", PLATFORM


class PureUnlessCompiled(Distribution):
    def has_ext_modules(self) -> bool:
        return PLATFORM != "any"


setup(
    distclass=PureUnlessCompiled,
    cmdclass={"build_py": BuildWithRecorder, "build_scripts": BuildLauncher, "bdist_wheel": WheelForAnyPython},
    scripts=LAUNCHER,
    setup_requires=(HERE / "native" / "zig-requirement.txt").read_text().split() if NEEDS_ZIG else [],
    entry_points={"console_scripts": [f"{'_heatline' if LAUNCHER else 'heatline'} = heatline.__main__:main"]},
)

"""Build the sdist and the wheels.

Usage: build_packages.py FOLDER [KIND...]

The kinds are `pure`, `linux` (each architecture that there is a compiler for), `windows` and `macos`. The default is
the first two. The others need Zig, which `use_zig` of common.sh provides.
"""

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GLIBC = "2.28"
CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
CROSS_TAGS = {"windows": "win_amd64", "macos": "macosx_11_0_universal2"}


def run(*command: str | Path, **environment: str) -> str:
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nThis failed: {shlex.join(map(str, command))}")
    return done.stdout


def build(kind: str, source: Path, output: Path, **environment: str) -> Path:
    with tempfile.TemporaryDirectory() as folder:
        run(sys.executable, "-m", "build", "--no-isolation", kind, "--outdir", folder, source, **environment)
        (built,) = Path(folder).iterdir()
        return Path(shutil.move(built, output / built.name))


def build_wheel(sdist: Path, **environment: str) -> Path:
    """From the sdist, which proves that it is whole, and keeps earlier builds' files out."""
    with tempfile.TemporaryDirectory() as folder, tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
        (source,) = Path(folder).iterdir()
        return build("--wheel", source, sdist.parent, **environment)


def old_glibc(machine: str) -> Path:
    """A root folder with that glibc's headers, libraries and loader, from conda-forge."""
    prefix = ROOT / ".tools" / f"glibc-{machine}"
    sysroot = prefix / f"{machine}-conda-linux-gnu" / "sysroot"
    if not (prefix / "installed").exists():
        if not shutil.which("micromamba"):
            sys.exit(f"A manylinux wheel needs glibc {GLIBC}'s files. Install micromamba, which fetches them.")
        shutil.rmtree(prefix, ignore_errors=True)
        options = ("--quiet", "--yes", "--override-channels", "--channel", "conda-forge")
        run("micromamba", "create", *options, "--prefix", prefix, f"sysroot_{CONDA_PLATFORMS[machine]}={GLIBC}")
        (prefix / "installed").touch()
    return sysroot


def build_manylinux_wheel(sdist: Path, machine: str, compiler: str) -> Path:
    sysroot, tag = old_glibc(machine), f"manylinux_{GLIBC.replace('.', '_')}_{machine}"
    # A distribution's compiler looks beside itself before it looks in the sysroot, unless it is told otherwise.
    libraries = sysroot / "usr" / "lib64"
    own_headers = run(compiler, "-print-file-name=include").strip()
    flags = [f"--sysroot={sysroot}", f"-B{libraries}", f"-L{libraries}", f"-L{sysroot / 'lib64'}", "-nostdinc"]
    flags += ["-isystem", own_headers, "-isystem", str(sysroot / "usr" / "include")]
    wheel = build_wheel(sdist, HEATLINE_WHEEL_PLATFORM=tag, CC=shlex.join([compiler, *flags]))
    earned = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel))["overall_tag"]
    if not earned.startswith("manylinux_2_") or int(earned.split("_")[2]) > int(GLIBC.split(".")[1]):
        wheel.unlink()
        sys.exit(f"The wheel for {machine} needs more than glibc {GLIBC}: auditwheel finds it to be {earned}.")
    return wheel


def build_linux_wheels(sdist: Path) -> None:
    for machine in CONDA_PLATFORMS:
        compiler = "cc" if (sys.platform, machine) == ("linux", platform.machine()) else f"{machine}-linux-gnu-gcc"
        if shutil.which(compiler):
            print(build_manylinux_wheel(sdist, machine, compiler))
        else:
            print(f"There is no wheel for {machine}, because there is no {compiler}.", file=sys.stderr)


def main(output: Path, kinds: list[str]) -> None:
    output.mkdir(parents=True, exist_ok=True)
    print(sdist := build("--sdist", ROOT, output))
    for kind in kinds:
        if kind == "linux":
            build_linux_wheels(sdist)
        elif kind == "pure":
            print(build_wheel(sdist, HEATLINE_WHEEL_PLATFORM="any"))
        else:
            wheel = build_wheel(sdist, HEATLINE_WHEEL_PLATFORM=CROSS_TAGS[kind])
            run(sys.executable, ROOT / "scripts" / "check_wheel.py", wheel)
            print(wheel)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2:] or ["pure", "linux"])

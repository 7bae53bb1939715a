"""Each way to install Heatline gives a command that profiles a program and writes the HTML report."""

import json
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.running import COMMAND, MB, REPOSITORY, assert_refused, cpu

PROGRAM = """
import os
kept = bytearray(50 << 20)
sum(range(20_000_000))
print(os.confstr("CS_GNU_LIBC_VERSION"))
"""
NO_COMPILER = {"CC": "no-such-compiler"}
MANYLINUX = f"*-manylinux_2_28_{platform.machine()}.whl"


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


def install_from_files(tmp_path, **environment):
    """Quick, because the dependencies are those of this interpreter."""
    source, target = tmp_path / "source", tmp_path / "installed"
    built = shutil.ignore_patterns("*.so", "_native_ffi.py", "*.egg-info", "__pycache__")
    for folder in ("native", "server"):
        shutil.copytree(REPOSITORY / folder, source / folder, ignore=built)
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(REPOSITORY / name, source)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", target, source], env=os.environ | environment, check=True, capture_output=True)
    shutil.rmtree(source)
    return Installed(target / "bin/heatline", tmp_path, PYTHONPATH=str(target))


def install_in_new_environment(tmp_path, requirement, **environment):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip = [tmp_path / "venv/bin/pip", "install", "-q", "--no-compile", requirement]
    done = subprocess.run(pip, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Installed(tmp_path / "venv/bin/heatline", tmp_path)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([sys.executable, REPOSITORY / "scripts/build_packages.py", folder], check=True)
    return lambda pattern: next(folder.glob(pattern))


def with_hostile_modules(heatline):
    for name in ("token", "msgspec", "argparse"):
        heatline.write("raise SystemExit('the wrong module')", f"extra/{name}.py")
    heatline.environment["PYTHONPATH"] = str(heatline.folder / "extra")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the launcher")
def test_the_programs_variables_reach_the_program_and_not_heatline(recorder):
    with_hostile_modules(recorder)
    recorder.write("print('customized')", "extra/sitecustomize.py")
    ask = [recorder.python, "-c", "import sys; print(sys.base_prefix, end='')"]
    recorder.environment |= {"PYTHONHOME": subprocess.check_output(ask, text=True), "PYTHONSTARTUP": "x", "a.b": "c"}
    script = recorder.write("import os; print(sorted((k, v.split(':')[-1]) for k, v in os.environ.items()))")
    link = recorder.folder / "link"  # as pipx and uv make one
    link.symlink_to(Path(sys.executable).with_name("heatline"))
    command = [link, *recorder.run_command(script)[len(COMMAND) :]]
    done = subprocess.run(command, env=recorder.environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, recorder.run_plainly(script).stdout, "")
    assert done.stdout.count("customized") == 1


def test_nor_do_its_modules_without_the_launcher(heatline):
    with_hostile_modules(heatline)
    heatline.write("raise SystemExit('the wrong module')", "rich.py")
    command = [sys.executable, "-m", "heatline", "run", "-c", "import msgspec"]
    done = subprocess.run(command, cwd=heatline.folder, env=heatline.environment, capture_output=True, text=True)
    assert done.stderr.startswith("the wrong module\n")
    assert "Saved as" in done.stderr


def test_with_a_compiler_it_has_the_native_recorder(tmp_path):
    install_from_files(tmp_path).assert_profiles(natively=True)


@pytest.mark.parametrize("compiler", [NO_COMPILER, pytest.param({"CC": "false"}, marks=pytest.mark.long)])
def test_without_a_working_one_it_has_the_portable_recorder(tmp_path, compiler):
    installed = install_from_files(tmp_path, **compiler)
    installed.assert_profiles(natively=False)
    assert_refused(installed("run", "--recorder", "native", "-c", "pass"), "without its native recorder", "C compiler")


@pytest.mark.long
def test_the_manylinux_wheel_needs_no_compiler_and_runs_on_glibc_2_28(tmp_path, packages):
    installed = install_in_new_environment(tmp_path, packages(MANYLINUX), **NO_COMPILER)
    installed.assert_profiles(natively=True)

    # conda-forge's Python was built for an old glibc too.
    (libraries,) = (REPOSITORY / ".tools").glob(f"glibc-{platform.machine()}/*/sysroot/lib64")
    python, old = REPOSITORY / ".tools/python/3.12/bin/python", tmp_path / "old-python"
    old.write_text(f'#!/bin/sh\nexec "{libraries}/ld-2.28.so" --library-path "{libraries}" "{python}" "$@"\n')
    old.chmod(0o755)
    assert installed.assert_profiles("--python", old, "--recorder", "native", natively=True) == "glibc 2.28\n"


@pytest.mark.long
def test_the_pure_wheel(tmp_path, packages):
    wheel = packages("*-any.whl")
    assert not {".so", ".c"} & {Path(name).suffix for name in zipfile.ZipFile(wheel).namelist()}
    install_in_new_environment(tmp_path, wheel, **NO_COMPILER).assert_profiles(natively=False)


@pytest.mark.long
def test_the_sdist(tmp_path, packages):
    install_in_new_environment(tmp_path, packages("*.tar.gz")).assert_profiles(natively=True)


@pytest.mark.long
@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="this is not a git clone")
def test_a_git_url(tmp_path):
    install_in_new_environment(tmp_path, f"git+{REPOSITORY.as_uri()}").assert_profiles(natively=True)

"""Each way to install Heatline gives a command that profiles a program and writes the HTML report."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.installs import Installed, copy_of_source
from support.running import COMMAND, REPOSITORY, assert_refused

NO_COMPILER = {"CC": "no-such-compiler"}
MANYLINUX = f"*-manylinux_2_28_{platform.machine()}.whl"


def install_from_files(tmp_path, **environment):
    """Quick, because the dependencies are those of this interpreter."""
    source, target = copy_of_source(tmp_path), tmp_path / "installed"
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

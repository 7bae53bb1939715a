"""Build and run the C tests, with assertions, each under the sanitizers that suit it."""

import functools
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.running import REPOSITORY, cpu

BUILD = runpy.run_path(str(REPOSITORY / "native" / "build.py"))
LIBRARY = REPOSITORY / "server/heatline/record/libheatline.so"
MEMORY_CHECKS = "-fsanitize=address,undefined"


def compile_command(sanitizer):
    checks = ["-Werror", "-O1", "-DHEATLINE_DEBUG", sanitizer, "-fno-sanitize-recover=all"]
    return [*BUILD["compiler"](), *BUILD["FLAGS"], *BUILD["WARNINGS"], *checks]


@pytest.fixture(scope="module")
def run_c_program(tmp_path_factory):
    @functools.cache  # compiling the recorder takes longer than most of the programs run, so they share it
    def compiled_recorder(sanitizer):
        combined = tmp_path_factory.mktemp("native") / "recorder.o"
        subprocess.run([*compile_command(sanitizer), "-r", *BUILD["sources"](), "-o", combined], check=True)
        return combined

    def run(name, sanitizer, *arguments):
        folder, source = tmp_path_factory.mktemp(name), Path(__file__).with_name(f"{name}.c")
        inputs = [source, compiled_recorder(sanitizer), "-lm"]
        subprocess.run([*compile_command(sanitizer), *inputs, "-o", folder / name], check=True)
        # Older sanitizer runtimes do not cope with the address randomisation of newer kernels.
        command = ["setarch", "-R", folder / name, folder, *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)

    return run


@pytest.mark.xdist_group("native")
@pytest.mark.parametrize(
    ("name", "sanitizer", "arguments"),
    [
        ("sampler", MEMORY_CHECKS, []),
        ("tables", MEMORY_CHECKS, []),
        ("frames", MEMORY_CHECKS, ["20000"]),
        ("races", MEMORY_CHECKS, []),
        ("other_thread", MEMORY_CHECKS, []),
        pytest.param("frames", "-fsanitize=undefined", ["20000"], marks=pytest.mark.long),
        pytest.param("races", "-fsanitize=thread", [], marks=pytest.mark.long),
    ],
)
def test_c_program(run_c_program, name, sanitizer, arguments):
    done = run_c_program(name, sanitizer, *arguments)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.xdist_group("native")
def test_a_call_without_the_lock_fails_its_assertion(run_c_program):
    done = run_c_program("unlocked", MEMORY_CHECKS)
    released, failure = done.stderr.splitlines()
    assert (done.returncode, released) == (-signal.SIGABRT, "released")
    assert "timeline_advance" in failure
    assert "local.in_recorder" in failure


def imports_of(library):
    return subprocess.check_output(["nm", "-D", "--undefined-only", library], text=True)


def test_no_assertion_fails_among_threads_forks_and_allocations(heatline, tmp_path):
    library = tmp_path / "debug.so"
    subprocess.run([sys.executable, REPOSITORY / "native/build.py", library, "-DHEATLINE_DEBUG", "-O0"], check=True)
    assert "__assert_fail" in imports_of(library)
    heatline.environment["HEATLINE_LIBRARY"] = str(library)
    stress = (REPOSITORY / "tests/recorder/stress.py").read_text()
    run = heatline.run(f"{stress}\nassert {str(library)!r} in open('/proc/self/maps').read()\n", arguments=["2"])
    assert (run.status, run.stderr) == (0, "")
    assert len(run.report["processes"]) > 1
    assert sum(map(cpu, run.report["lines"])) > 0
    assert run.function("allocation")["alloc_bytes"] > 0


def test_the_ordinary_library_has_no_assertions():
    assert "__assert_fail" not in imports_of(LIBRARY)


@pytest.mark.smoke
def test_the_layout_table_matches_the_interpreters_headers(python):
    ask = "import sysconfig; print(sysconfig.get_path('include'))"
    if not Path(subprocess.check_output([python, "-c", ask], text=True).strip(), "Python.h").exists():
        pytest.skip(f"{python} has no headers installed")
    done = subprocess.run(
        [python, REPOSITORY / "native/layouts/generate.py", "--check"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_the_library_links_no_python_symbol_and_exports_only_its_interface():
    symbols = [line.split() for line in subprocess.check_output(["nm", "-D", LIBRARY], text=True).splitlines()]
    assert [name for *_, name in symbols if "Py" in name] == []
    assert {name.partition("_")[0] for *_, kind, name in symbols if kind in "TDB"} == {"heatline"}

"""Build and run the C tests, each under the sanitizers that suit it."""

import functools
import runpy
import subprocess
from pathlib import Path

import pytest

from support.running import REPOSITORY

BUILD = runpy.run_path(str(REPOSITORY / "native" / "build.py"))
MEMORY_CHECKS = "-fsanitize=address,undefined"


def compile_command(sanitizer):
    checks = ["-Werror", "-O1", sanitizer, "-fno-sanitize-recover=all"]
    return [*BUILD["compiler"](), *BUILD["FLAGS"], *BUILD["WARNINGS"], *checks]


@pytest.fixture(scope="module")
def compiled_recorder(tmp_path_factory):
    """Compiling the recorder takes longer than most of the programs run, so they share it."""

    @functools.cache
    def build(sanitizer):
        combined = tmp_path_factory.mktemp("native") / "recorder.o"
        subprocess.run([*compile_command(sanitizer), "-r", *BUILD["sources"](), "-o", combined], check=True)
        return combined

    return build


@pytest.mark.xdist_group("native")
@pytest.mark.parametrize(
    ("name", "sanitizer", "arguments"),
    [
        ("sampler", MEMORY_CHECKS, []),
        ("tables", MEMORY_CHECKS, []),
        ("frames", MEMORY_CHECKS, ["20000"]),
        ("races", MEMORY_CHECKS, []),
        pytest.param("frames", "-fsanitize=undefined", ["20000"], marks=pytest.mark.long),
        pytest.param("races", "-fsanitize=thread", [], marks=pytest.mark.long),
    ],
)
def test_c_program(tmp_path, compiled_recorder, name, sanitizer, arguments):
    program, source = tmp_path / name, Path(__file__).with_name(f"{name}.c")
    subprocess.run(
        [*compile_command(sanitizer), source, compiled_recorder(sanitizer), "-lm", "-o", program], check=True
    )
    # Older sanitizer runtimes do not cope with the address randomisation of newer kernels.
    done = subprocess.run(["setarch", "-R", program, tmp_path, *arguments], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")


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
    library = REPOSITORY / "server/heatline/record/libheatline.so"
    symbols = [line.split() for line in subprocess.check_output(["nm", "-D", library], text=True).splitlines()]
    assert [name for *_, name in symbols if "Py" in name] == []
    assert {name.partition("_")[0] for *_, kind, name in symbols if kind in "TDB"} == {"heatline"}

"""A run that fails says why, on the user's own line, and gives no advice that would not help."""

import subprocess
import sys

import pytest

from heatline.profiles import storage
from heatline.profiles.model import ProgramError
from heatline.profiles.summary import Summary

pytestmark = pytest.mark.everywhere


def run_module(heatline, *arguments):
    subprocess.run(heatline.run_command("-m", *arguments), cwd=heatline.folder, env=heatline.environment, check=False)
    return storage.load(heatline.output)


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("json.loads('{')", "JSONDecodeError"),
        ("ast.parse('def (')", "SyntaxError"),
        ("exec('1 / 0')", "ZeroDivisionError"),
        ("import no_such.module", "ModuleNotFoundError (no_such)"),
        ("raise OSError(28, 'secret')", "OSError (No space left on device)"),
    ],
)
def test_an_error_is_placed_on_the_innermost_line_of_the_user(recorder, statement, name):
    helper = recorder.write(f"import ast, json\ndef load():\n    {statement}\n", "helper.py")
    run = recorder.run("import helper\nhelper.load()\n")
    assert f"ended with an uncaught {name} in {helper.as_posix()}, line 3." in run.warnings
    assert "more work" not in run.warnings and "secret" not in run.warnings


def test_a_syntax_error_is_placed_in_the_module_that_has_it(recorder):
    helper = recorder.write("x = 1\ndef broken(:\n", "helper.py")
    run = recorder.run("import helper\n")
    assert f"SyntaxError in {helper.as_posix()}, line 2" in run.warnings and "more work" not in run.warnings


def test_the_programs_error_counts_before_that_of_a_child(recorder):
    child = recorder.write("{}[1]\n", "child.py")
    run = recorder.run(f"import subprocess, sys\nsubprocess.run([sys.executable, {str(child)!r}], check=True)\n")
    assert f"CalledProcessError in {run.script.as_posix()}, line 2" in run.warnings


def test_a_missing_module_is_named(recorder):
    warnings = Summary(run_module(recorder, "no_such_module", "--key=secret")).warnings
    assert warnings[0] == "This Python has no module no_such_module to run."
    assert not any("more work" in each for each in warnings)


@pytest.mark.parametrize("module", ["exits", "lacks_main", "quick.py"])
def test_a_module_that_exists_is_not_called_missing(heatline, module):
    for file, text in {
        "exits/__init__.py": "raise SystemExit('no URL')",
        "lacks_main/a.py": "",
        "quick.py": "",
    }.items():
        (heatline.folder / file).parent.mkdir(exist_ok=True)
        (heatline.folder / file).write_text(text)
    assert run_module(heatline, module).warnings[0] == "The program ended with exit status 1."


def test_an_expected_failure_is_not_given_as_the_cause(heatline):
    heatline.python = sys.executable
    tests = "import pytest\ndef test_a():\n    assert 1 > 2\n@pytest.mark.xfail\ndef test_b():\n    {}[1]\n"
    profile = run_module(heatline, "pytest", "-q", "-p", "no:cacheprovider", heatline.write(tests, "test_two.py"))
    assert (profile.error, profile.warnings[0]) == (None, "Some tests failed. The program ended with exit status 1.")


@pytest.mark.skipif(sys.version_info < (3, 11), reason="it has no task groups")
def test_the_error_of_a_task_group_is_placed_in_its_task(heatline):
    heatline.python = sys.executable
    run = heatline.run("""import asyncio
async def fail():
    1 / 0
async def main():
    async with asyncio.TaskGroup() as group:
        group.create_task(fail())
asyncio.run(main())
""")
    assert f"ZeroDivisionError in {run.script.as_posix()}, line 3" in run.warnings


def test_a_failed_assertion_is_not_called_uncaught(heatline):
    assert "failed an assertion: AssertionError in" in heatline.run("assert 1 > 2\n").warnings

    heatline.python = sys.executable
    test = heatline.write("def test_it():\n    assert 1 > 2\n", "test_it.py")
    profile = run_module(heatline, "pytest", "-q", "-p", "no:cacheprovider", test)
    assert (profile.uncaught_error, profile.error) == (None, ProgramError("AssertionError", test.as_posix(), 2))
    assert (
        profile.warnings[0]
        == f"The program ended with exit status 1, after AssertionError in {test.as_posix()}, line 2."
    )


def test_only_a_whole_run_that_ended_well_is_told_to_do_more_work(heatline):
    heatline.run("pass\n")
    profile = storage.load(heatline.output)
    for process in profile.processes:
        process.samples = []
    assert "Give it more work" in Summary(profile).warnings[-1]
    profile.is_partial = True  # as when the disk was full
    assert Summary(profile).warnings[-1].startswith("Too little was recorded")

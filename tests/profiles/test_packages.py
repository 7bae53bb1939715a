"""Cost by package, by library function and by import, in profiles with invented figures."""

import pytest

from heatline.profiles.model import Holding, Level, Metric, Thread
from heatline.profiles.modules import ModuleNames
from heatline.profiles.summary import Summary
from support.frameworks import ENCODE, HANDLE, SITE, STANDARD, call, imported, served, slow_start
from support.invented import Invented
from support.running import MB


def functions(packages):
    return {row.name: row for package in packages for row in package.functions}


def test_cost_with_no_frame_of_the_users_is_listed_by_package_and_adds_up_with_the_lines():
    summary = Summary(served().profile)
    assert {row.name: (row.cpu_s, row.peak_bytes) for row in summary.packages} == {
        "web": (7, 0),
        "json": (1, 0),
        "orm": (0, 300 * MB),
    }
    assert summary.packages[0].file == f"{SITE}/web"
    assert sum(row.cpu_s for row in (*summary.lines, *summary.packages)) == summary.totals.cpu_s == 8.1


def test_the_functions_are_those_that_do_the_work_and_not_the_way_there():
    found = functions(Summary(served().profile).packages)
    assert found.keys() == {"encode", "iterencode", "fetch_all"}
    encode = found["encode"]
    assert (encode.total_s, encode.module, encode.caller) == (7, "web.encoders", "handle"), "a recursion counts once"
    assert (found["iterencode"].caller, found["fetch_all"].peak_bytes) == ("handle", 300 * MB)


def test_a_function_at_which_the_work_divides_is_listed_unless_it_only_dispatches():
    run = Invented({"app.py": "serve()"})
    thread, render = call(f"{STANDARD}/threading.py", "Thread.run"), call(f"{SITE}/web/template.py", "render")
    for name in ("escape", "format_date"):
        run.spend([thread, render, call(f"{SITE}/web/filters.py", name)], 2)
    run.spend([thread, ENCODE], 4)
    assert functions(Summary(run.profile).packages).keys() == {"render", "escape", "format_date", "encode"}


def test_a_launcher_line_keeps_its_cost_and_the_libraries_under_it_are_still_named():
    summary = Summary(served(under_launcher=True).profile)
    assert summary.packages == []
    assert summary.libraries.launchers == [("/project/app.py", 3)]
    assert functions(summary.libraries.packages)["encode"].total_s == 7
    assert functions(summary.libraries.under(("/project/app.py", 3)))["fetch_all"].peak_bytes == 300 * MB


def test_a_line_that_says_what_it_does_is_no_launcher():
    run = Invented({"app.py": "solve(a)\nrun(command)"})
    run.spend([run.at("solve"), call(f"{SITE}/numpy/linalg.py", "solve")], 2, Metric.NATIVE)
    waiting = [call(f"{STANDARD}/subprocess.py", name) for name in ("run", "communicate", "wait", "_try_wait")]
    run.spend([run.at("run("), *waiting], 8, Metric.WAIT, bucket=99)
    assert Summary(run.profile).libraries.launchers == []


def test_all_packages_has_the_users_code_and_the_extensions_that_it_calls():
    run = served(under_launcher=True)
    run.spend([run.at("ROWS"), (f"{SITE}/numpy/_core/_multiarray_umath.so", "_multiarray_umath.so", 0)], 0.5)
    run.spend([run.at("ROWS"), ("/usr/lib/libm.so.6", "libm.so.6", 0)], 0.2)
    cpu_s = {row.name: row.cpu_s for row in Summary(run.profile).all_packages}
    assert cpu_s == pytest.approx({"web": 7, "json": 1, "numpy": 0.5, "(your code)": 0.3, "orm": 0})


def test_idle_threads_have_no_waiting_but_a_wait_that_held_the_program_up_has():
    run = Invented({"app.py": "serve()"})
    run.process.threads.append(Thread(101, "worker"))
    idle = [call(f"{SITE}/web/workers.py", "work"), call(f"{STANDARD}/queue.py", "Queue.get")]
    for bucket in range(100):
        run.spend(idle, 0.1, Metric.WAIT, thread=1, bucket=bucket)
        run.spend([HANDLE, call(f"{SITE}/orm/cursor.py", "execute")], 0.1, Metric.WAIT, bucket=bucket)
    (package,) = Summary(run.profile).packages
    assert (package.name, package.wait_s) == ("orm", pytest.approx(10, rel=0.02))
    assert [(row.name, row.total_wait_s) for row in package.functions] == [("execute", package.wait_s)]


def test_cost_with_no_python_frame_is_in_no_package():
    run = Invented({"app.py": "serve()"}).spend([], 1).spend([("/usr/lib/libblas.so", "libblas.so", 0)], 1)
    assert Summary(run.profile).all_packages == []


def test_imports_are_listed_by_the_users_line_and_by_module():
    rows = Summary(slow_start().profile).imports
    assert [(row.file, row.line, row.name, row.cpu_s, row.total_s) for row in rows] == [
        ("/project/app.py", 1, "frames", 5.5, 5.5),
        ("/project/helpers.py", 1, "plots", 2, 2),
        ("/project/app.py", 2, "helpers", 1, 3),
        ("/project/app.py", 1, "json", 0.25, 0.25),
    ]
    assert [(each.name, each.cpu_s, each.total_wall_s) for each in rows[0].modules] == [
        ("arrays.core", 3, 3),
        ("frames", 2, 5),
    ]
    assert rows[0].peak_bytes == 80 * MB


def test_the_scope_does_not_change_the_imports():
    profile = slow_start().profile
    everything = type(profile.scope)(roots=profile.scope.roots, everything=True)
    assert Summary(profile, everything).imports == Summary(profile).imports


def test_an_import_with_no_line_or_no_module_frame_still_has_a_row():
    run = Invented({"app.py": "import _speedups"})
    run.spend([run.at("import"), *imported()], 2).spend([HANDLE, *imported(f"{SITE}/web/admin.py")], 1)
    assert [(row.file, row.name) for row in Summary(run.profile).imports] == [
        ("/project/app.py", "_speedups"),
        ("", "web.admin"),
    ]


@pytest.mark.parametrize(
    ("file", "module"),
    [
        (f"{SITE}/web/__init__.py", "web"),
        (f"{SITE}/six.py", "six"),
        (f"{STANDARD}/lib-dynload/zlib.cpython-312-x86_64-linux-gnu.so", "zlib"),
        ("/usr/lib/python3/dist-packages/yaml/parser.py", "yaml.parser"),
        ("/opt/python/lib/python3.14t/email/utils.py", "email.utils"),
        ("C:/Python312/Lib/json/decoder.py", "json.decoder"),
        ("C:/Python312/Lib/site-packages/web/app.py", "web.app"),
        ("/vendored/tool/parts/fast.py", "tool.parts.fast"),
        ("/vendored/single.py", "single"),
        ("<frozen importlib._bootstrap>", "importlib._bootstrap"),
    ],
)
def test_a_file_goes_by_the_name_that_imports_it(file, module):
    run = Invented({"app.py": "serve()"})
    run.stack([call(f"/vendored/{folder}/__init__.py", "<module>") for folder in ("tool", "tool/parts")])
    assert ModuleNames(run.profile).module(file) == module


def test_brief_samples_on_many_stacks_do_not_add_up_to_a_peak():
    run = served()
    for number in range(100):
        stack = run.stack([HANDLE, call(ENCODE[0], f"helper_{number}")])
        run.process.holdings.append(Holding(stack, 0, [Level(50, 0, MB // 2)]))
    run.process.holdings.append(Holding(run.stack([HANDLE, ENCODE]), 0, [Level(60, 0, 20 * MB)]))
    assert Summary(run.profile).packages[0].peak_bytes == 20 * MB


def test_a_request_that_waits_for_its_database_on_a_servers_thread_is_not_idle():
    run = Invented({"app.py": "serve()"})
    run.process.threads.append(Thread(101, "handler"))
    request = [call(f"{SITE}/django/core/handlers/base.py", "get_response"), call(f"{SITE}/psycopg/waiting.py", "wait")]
    for bucket in range(50):
        run.spend(request, 0.1, Metric.WAIT, thread=1, bucket=bucket)
    (package,) = Summary(run.profile).packages
    assert (package.name, package.wait_s) == ("psycopg", pytest.approx(5, rel=0.02))


def test_work_that_only_borrows_the_import_machinery_is_no_import():
    run = Invented({"app.py": "import tool\ncompile_all()"})
    compiling = [
        call("<frozen importlib._bootstrap_external>", "SourceLoader.source_to_code"),
        call("<frozen importlib._bootstrap>", "_call_with_frames_removed"),
    ]
    run.spend([run.at("import tool"), *imported(), *compiling], 1)
    run.spend([run.at("compile_all"), call("/lib/python3.12/py_compile.py", "compile"), *compiling], 3)
    summary = Summary(run.profile)
    assert [row.startup for row in summary.lines] == [True, False]
    assert [(row.line, row.cpu_s) for row in summary.imports] == [(1, 1)]

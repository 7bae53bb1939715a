"""Real libraries that bring their own processes, threads, event loops or tracing."""

import json
import subprocess

import pytest

from rewrite.endpoint import ScriptedEndpoint, code
from support.running import MB, cpu


def test_a_training_loop_with_data_loader_workers(equipped):
    run = equipped.assert_unchanged("""
        import torch
        class Samples(torch.utils.data.Dataset):
            def __len__(self): return 512
            def __getitem__(self, index):
                for i in range(40_000): i & 3  # @load
                return torch.full((64,), index / 512), torch.tensor([index / 512])
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(64, 2048), torch.nn.ReLU(), torch.nn.Linear(2048, 1))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.0001)
        for epoch in range(2):
            for inputs, targets in torch.utils.data.DataLoader(Samples(), 16, shuffle=True, num_workers=2):  # @waits
                loss = (model(inputs) - targets).square().mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            print(f"{loss.item():.5f}")
    """)
    assert len(run.report["processes"]) == 5
    assert run["load"]["python_s"] > 0.3
    assert run["waits"]["wait_s"] > 0.1
    assert run.warnings == ""


def test_joblib_workers(equipped):
    run = equipped.run("""
        import json, time, joblib
        def work():
            start = time.thread_time()
            for i in range(10_000_000): i & 3  # @work
            return time.thread_time() - start
        spent = joblib.Parallel(2)(joblib.delayed(work)() for _ in range(6))  # @waits
        print(json.dumps(sum(spent)))
    """)
    assert cpu(run["work"]) == pytest.approx(run.truth, rel=0.15)
    assert run["waits"]["waits_for_workers"]
    assert {"LokyProcess-1", "LokyProcess-2"} <= {process["name"] for process in run.report["processes"]}
    assert run.warnings == ""


def test_pytest_xdist_workers(equipped):
    tests = equipped.write(
        """
        import pytest
        @pytest.mark.parametrize("n", range(4))
        def test_slow(n):
            for i in range(10_000_000): i & 3  # @work
            blob = bytes(32 << 20)  # @blob
        """,
        "test_slow.py",
    )
    run = equipped.run("import pytest, sys; sys.exit(pytest.main(['-q', '-n', '2']))")
    assert "4 passed" in run.stdout
    assert run.find("work", tests)["python_s"] > 0.3
    assert run.find("blob", tests)["alloc_bytes"] == pytest.approx(128 * MB, abs=2 * MB)


def test_await_time_under_uvloop(equipped):
    run = equipped.run("""
        import asyncio, uvloop
        async def nap():
            await asyncio.sleep(0.7)  # @nap
        async def main():
            await asyncio.gather(nap(), nap())
        uvloop.run(main())
    """)
    assert run["nap"]["await_s"] == pytest.approx(1.4, rel=0.2)


@pytest.mark.parametrize(
    ("set_up", "work"),
    [
        pytest.param("import numpy; a = numpy.ones((1500, 1500))", "a @ a", id="blas"),
        pytest.param("import torch; a = torch.ones(4_000_000)", "a.exp().sin()", id="openmp"),
        pytest.param(
            "import polars; a = polars.DataFrame({'n': polars.int_range(3_000_000, eager=True).shuffle(1)})",
            "a.lazy().sort('n').group_by(polars.col('n') % 1000).len().collect()",
            id="polars",
        ),
    ],
)
def test_work_on_a_librarys_threads_lands_on_the_line_that_waits(equipped, set_up, work):
    equipped.environment |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "2")
    run = equipped.run(f"""
        import json, time
        {set_up}
        time.sleep(0.3)
        start, own = time.process_time(), time.thread_time()
        while time.process_time() < start + 2:
            {work}  # @work
        print(json.dumps([time.process_time() - start, time.thread_time() - own]))
    """)
    in_all_threads, in_main_thread = run.truth
    assert cpu(run["work"]) == pytest.approx(in_all_threads, rel=0.15)
    assert run["work"]["inferred_s"] == pytest.approx(in_all_threads - in_main_thread, rel=0.25)


def test_gevent(equipped):
    run = equipped.assert_unchanged("""
        from gevent import monkey; monkey.patch_all()
        import gevent, subprocess, time
        def work(n):
            for _ in range(100):
                for i in range(30_000): i & 3  # @work
                time.sleep(0.001)
            return subprocess.check_output(["echo", str(n)])
        print([job.get() for job in [gevent.spawn(work, n) for n in range(6)]])
    """)
    assert run["work"]["python_s"] > 0.2


WORK = """
    def work():
        total = 0
        for i in range(1_000_000):
            total += i & 3  # @work
        return total
"""


def test_coverage(equipped):
    run = equipped.assert_unchanged(f"""{WORK}
    import coverage
    measuring = coverage.Coverage(data_file=None)
    with measuring.collect():
        print(work())
    print(sorted(measuring.get_data().lines(__file__)))
    """)
    assert run.function("work")["total_s"] > 0.02


def test_pdb(equipped):
    run = equipped.assert_unchanged(f"""{WORK}
    import io, pdb
    commands = io.StringIO("break 5\\ncontinue\\np total\\ncontinue\\n")
    print(pdb.Pdb(stdin=commands, stdout=__import__("sys").stdout, nosigint=True).runcall(work))
    """)
    assert "1500000" in run.stdout
    assert run.function("work")["total_s"] > 0.02


def test_debugpy(equipped):
    equipped.environment["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"
    run = equipped.assert_unchanged(f"""{WORK}
    import debugpy
    debugpy.listen(("127.0.0.1", 0), in_process_debug_adapter=True)
    print(work(), work(), work())
    """)
    assert run.function("work")["total_s"] > 0.02


def test_a_models_rewrite_of_a_loop_over_tensors_is_checked(equipped):
    script = equipped.write("""
        import torch
        torch.set_num_threads(1)  # on a busy machine, its threads wait for a core
        def distances(points):
            return torch.stack([(point - points[0]).square().sum() for point in points])
        for _ in range(5): distances(torch.rand(20_000, 3))
    """)
    with ScriptedEndpoint() as endpoint:
        right = "return (points - points[0]).square().sum(dim=1)"
        endpoint.answering(code(right + ".double()"), code(right.replace("square", "abs")), code(right))
        options = ["--python", equipped.python, "--model", "any", "--endpoint", endpoint.url, "--json", "--line", "4"]
        (region,) = json.loads(equipped.call("optimize", script, *options).stdout)["regions"]
    wrong_dtype, wrong_values = (each["reason"] for each in region["refusals"] if each["origin"] == "model")
    assert "dtype" in wrong_dtype and "other values" in wrong_values
    assert region["rewrite"]["checked"] and region["rewrite"]["speedup"] > 10


def test_the_sizes_of_other_libraries_arrays_and_frames(equipped):
    run = equipped.run(
        """
        import jax.numpy, numpy, polars, pyarrow
        frame = polars.DataFrame({"a": numpy.arange(2 << 20), "b": numpy.ones(2 << 20)})
        table = pyarrow.table({"a": numpy.arange(3 << 20)})
        column = pyarrow.array(numpy.arange(2 << 20))
        weights = jax.numpy.ones(2 << 20, "float32")
        """,
        "--variables",
    )
    sizes = {each["name"]: each["bytes"] / MB for each in run.report["variables"]}
    assert sizes == pytest.approx({"frame": 32, "table": 24, "column": 16, "weights": 8}, abs=0.1)


def test_coverage_of_child_processes_reports_as_in_a_plain_run(equipped):
    equipped.write("[run]\nparallel = true\npatch = subprocess\n[report]\nskip_empty = true\n", ".coveragerc")
    equipped.write("import os\nif os.fork(): os.wait()\n", "child.py")
    equipped.write("import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'])\nif not sys: print()\n")
    reports = []
    for start in ([equipped.python], equipped.run_command()):
        options = {"cwd": equipped.folder, "env": equipped.environment, "text": True}
        subprocess.check_output([*start, "-m", "coverage", "run", "program.py"], **options)
        subprocess.check_output([equipped.python, "-m", "coverage", "combine"], **options)
        reports.append(
            subprocess.check_output([equipped.python, "-m", "coverage", "report"], **options).split("\n")[:6]
        )
    assert reports[0] == reports[1]

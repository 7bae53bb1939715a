"""The rows and what is unattributed make up the kernel's totals, which these tests measure without Heatline."""

import json
import subprocess
import textwrap
import zipfile

import pytest

from heatline.analysis import selection
from heatline.cluster.merging import merge
from heatline.profiles import storage
from heatline.profiles.model import KernelTotals
from heatline.profiles.summary import Summary
from support.running import MB

# It stands between Heatline and the interpreter, so the kernel tells it the program's time too. It is so small
# that the peak which a program inherits from it means nothing.
WITNESS = r"""
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int count, char **arguments) {
    int status;
    pid_t child = fork();
    arguments[0] = PYTHON;
    if (!child) execv(PYTHON, arguments);
    waitpid(child, &status, 0);
    struct rusage it;
    getrusage(RUSAGE_CHILDREN, &it);
    FILE *file = fopen(FIGURES, "w");
    double seconds = it.ru_utime.tv_sec + it.ru_stime.tv_sec + (it.ru_utime.tv_usec + it.ru_stime.tv_usec) / 1e6;
    fprintf(file, "[%f, %ld]", seconds, it.ru_maxrss << 10);
    fclose(file);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
"""

HELPERS = """
import os, sys, time
MB = 1 << 20
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(500))  # @spin
"""

# It prints the size of its processes, with each page counted once, and the CPU time of those that it never waits for.
POOL = """
import multiprocessing
def size(pid, file, field):
    return int(open(f"/proc/{{pid}}/{{file}}").read().partition(field + ":")[2].split()[0]) << 10
def work(barrier):
    {in_worker}
    spin(0.1)
    barrier.wait(); barrier.wait()
if __name__ == "__main__":
    {in_parent}
    context = multiprocessing.get_context("{method}")
    barrier = context.Barrier(4)
    workers = [context.Process(target=work, args=(barrier,)) for _ in range(3)]
    for worker in workers: worker.start()
    barrier.wait(); time.sleep(0.5)
    children = open(f"/proc/self/task/{{os.getpid()}}/children").read().split()
    shares = [size(pid, "smaps_rollup", part) for pid in ("self", *children) for part in ("Pss_Anon", "Pss_Shmem")]
    helpers = set(map(int, children)) - {{worker.pid for worker in workers}}
    helpers_ns = sum(int(open(f"/proc/{{pid}}/schedstat").read().split()[0]) for pid in helpers)
    print([sum(shares) + size("self", "status", "RssFile"), helpers_ns / 1e9])
    barrier.wait()
    for worker in workers: worker.join()
"""

# Each program, and the largest shares of its CPU time and of its peak that may be unattributed.
PROGRAMS = {
    "threads": (
        """
import threading
kept = b"x" * (200 * MB)
threads = [threading.Thread(target=spin, args=(0.15,)) for _ in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()
""",
        0.15,
        0.1,
    ),
    "spike": ("spin(0.3); spike = b'x' * (300 * MB); del spike; time.sleep(0.2)", 0.15, 0.1),
    "forks": (
        POOL.format(method="fork", in_parent="kept = b'x' * (200 * MB)", in_worker="own = b'x' * (20 * MB)"),
        0.25,
        0.15,
    ),
    "shared memory": (
        POOL.format(
            method="fork",
            in_parent="import mmap; shared = mmap.mmap(-1, 150 * MB); shared[::4096] = b'x' * (150 * 256)",
            in_worker="shared[::4096]",
        ),
        0.25,
        0.2,
    ),
    "copied pages": (
        POOL.format(method="fork", in_parent="kept = bytearray(50 * MB)", in_worker="kept[::4096] = bytes(50 * 256)"),
        0.25,
        1,
    ),
    "spawn": (POOL.format(method="spawn", in_parent="pass", in_worker="own = b'x' * (100 * MB)"), 0.3, 0.2),
    "other programs": (
        "import subprocess; spin(0.1); subprocess.run('head -c 8M /dev/urandom | gzip', shell=True, stdout=-3)",
        1,
        1,
    ),
    "blas": (
        "import numpy\na = numpy.ones((1500, 1500))\nproducts = [a @ a for _ in range(8)]\ntime.sleep(0.1)",
        0.25,
        0.2,
    ),
    "highest at its exit": (
        """
class Last:
    def __del__(self, sleep=time.sleep): self.more = b"x" * (2 << 20); sleep(0.3)
last = Last(); last.kept = b"x" * (200 * MB); spin(0.2)
""",
        0.25,
        0.1,
    ),
    "short": ("pass", 1, 1),
    "killed": ("kept = b'x' * (200 * MB); spin(0.4); os.kill(os.getpid(), 9)", 0.15, 0.1),
}
LONG = ("copied pages", "blas", "highest at its exit", "shared memory")


def cpu(row):
    return sum(row[kind] or 0 for kind in ("python_s", "native_s", "system_s", "unsplit_s"))


def resident(row):
    return row["resident_at_peak_bytes"] or 0


def causes(report, code):
    return [row for row in report["unattributed"] if row["code"] == code]


def run_witnessed(heatline, source, *options):
    """The run, and the kernel's CPU time and largest peak for it."""
    witness, figures = heatline.folder / "python", heatline.folder / "figures.json"
    names = f'-DPYTHON="{heatline.python}"', f'-DFIGURES="{figures}"'
    subprocess.run(["cc", "-xc", "-", "-o", witness, *names], input=WITNESS, text=True, check=True)
    heatline.python = str(witness)
    return heatline.run(HELPERS + textwrap.dedent(source), *options), *json.loads(figures.read_text())


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.long] * (name in LONG)) for name in PROGRAMS])
def test_the_rows_make_up_the_kernels_totals(recorder, request, name):
    source, most_of_time, most_of_peak = PROGRAMS[name]
    if "numpy" in source:
        request.getfixturevalue("with_numpy")
    run, cpu_s, largest = run_witnessed(recorder, source)
    peak, helpers_s = run.truth if run.stdout else (largest, 0)
    cpu_s += helpers_s
    attributed, unattributed = run.report["lines"] + run.report["packages"], run.report["unattributed"]
    # The witness has a millisecond and a megabyte of its own.
    assert sum(map(cpu, attributed + unattributed)) == pytest.approx(cpu_s, rel=0.05, abs=0.004)
    assert sum(map(resident, attributed + unattributed)) == pytest.approx(peak, rel=0.05, abs=2 * MB)
    assert max(run.report["resident_timeline"]) == pytest.approx(peak, rel=0.05, abs=2 * MB)
    assert sum(map(cpu, attributed)) >= (1 - most_of_time) * cpu_s
    assert sum(map(resident, attributed)) >= (1 - most_of_peak) * peak
    assert sum(map(cpu, causes(run.report, "unrecorded"))) <= 0.02 * cpu_s


@pytest.mark.long
@pytest.mark.parametrize("at_once", [3, 1])
def test_brief_peaks_of_workers_add_up_only_if_they_overlap(recorder, at_once):
    run = recorder.run(f"""
        import multiprocessing, time
        context = multiprocessing.get_context("fork")
        meeting, turn = context.Barrier({at_once}), context.Semaphore({at_once})
        def work():
            time.sleep(0.5)
            with turn:
                spike = b"x" * (60 << 20)  # @spike
                meeting.wait(); time.sleep(0.03); del spike; time.sleep(0.03)
        workers = [context.Process(target=work) for _ in range(3)]
        for worker in workers: worker.start()
        for worker in workers: worker.join()
    """)
    assert 0 < run.report["kernel"]["peak_resident_bytes"] - at_once * 60 * MB < 35 * MB
    assert resident(run["spike"]) == pytest.approx(at_once * 60 * MB, rel=0.1)


def test_a_fork_that_runs_another_program_does_not_count_its_parents_pages_again(recorder):
    run = recorder.run("""
        import os, subprocess, sys
        kept = b"x" * (150 << 20)
        subprocess.run(["sleep", "0.15"], preexec_fn=os.setsid)
        subprocess.run([sys.executable, "-c", "import time; time.sleep(0.15)"], preexec_fn=os.setsid)
        print(int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) << 10)
    """)
    assert -2 * MB < run.report["kernel"]["peak_resident_bytes"] - run.truth < 25 * MB


def test_code_that_lines_paged_in_is_no_part_of_starting(recorder):
    """Pages that come after the recording's end stand in for a spike between two looks."""
    recorder.compile_library(
        "large.so",
        """
        #include <stddef.h>
        static const volatile char constants[60 << 20] = {1};
        void touch(void) { for (size_t at = 0; at < sizeof constants; at += 4096) (void)constants[at]; }
        """,
    )
    run = recorder.run("""
        import ctypes, time
        print(int(open("/proc/self/status").read().partition("VmRSS:")[2].split()[0]) << 10)
        ctypes.CDLL("./large.so").touch(); time.sleep(0.05)
        class Last:
            def __del__(self, sleep=time.sleep): self.more = b"x" * (50 << 20); sleep(0.15)
        last = Last()
    """)
    assert 0 < sum(map(resident, causes(run.report, "starting"))) < run.truth + 4 * MB
    assert sum(map(resident, causes(run.report, "between-looks"))) == pytest.approx(50 * MB, rel=0.15)


def test_children_that_cannot_be_followed_are_named_with_the_line_that_waited(recorder):
    run = recorder.run("""
        import json, os, resource, shutil, subprocess, sys
        used = [0]
        def note(): used.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
        for _ in range(5): subprocess.run([sys.executable, "-I", "-c", "sum(range(3 * 10**6))"])
        note()
        subprocess.run(["gzip"], input=os.urandom(2 << 20), stdout=subprocess.DEVNULL)
        note()
        os.system("for i in $(seq 20000); do :; done")
        note()
        os.waitid(os.P_PID, os.posix_spawnp("seq", ["seq", "0"], os.environ), os.WEXITED)
        note()
        print(json.dumps([after - before for before, after in zip(used, used[1:])]))
    """)
    rows = sorted(causes(run.report, "not-followed"), key=lambda row: row["line"])
    assert [(row["file"], row["line"]) for row in rows] == [(str(run.script), line) for line in (4, 6, 8, 10)]
    assert list(map(cpu, rows)) == pytest.approx(run.truth, rel=0.05, abs=0.001)
    assert rows[0]["cause"].startswith("python") and "5 child processes" in rows[0]["cause"]
    assert [row["cause"].partition(":")[0] for row in rows[1:]] == ["gzip", "sh", "seq"]
    assert "python-not-followed" in run.report["warning_codes"]


@pytest.mark.long
def test_the_last_peak_of_a_child_that_cannot_be_followed_is_in_its_row(recorder):
    run = recorder.run("""
        import subprocess, time
        time.sleep(0.5)
        subprocess.run(["dd", "if=/dev/zero", "of=/dev/null", "bs=100M", "count=1", "status=none"])
    """)
    (row,) = causes(run.report, "not-followed")
    assert (row["line"], resident(row)) == (3, pytest.approx(100 * MB, rel=0.05))


@pytest.mark.long
@pytest.mark.parametrize("options", [(), ("--recorder", "portable")], ids=["native", "portable"])
def test_a_python_under_a_shell_counts_once(recorder, request, options):
    if options:
        request.getfixturevalue("with_gil")
    source = """
        import subprocess
        if sys.argv[1:]:
            spin(0.15)
        else:
            os.system(f"{sys.executable} {__file__} child; true")
            subprocess.run(f"({sys.executable} {__file__} child; true); true", shell=True)
    """
    run, cpu_s, _ = run_witnessed(recorder, source, *options)
    assert run.report["kernel"]["cpu_s"] == pytest.approx(cpu_s, rel=0.02, abs=0.004)
    assert sum(map(cpu, causes(run.report, "not-followed"))) < 0.05


@pytest.mark.long
def test_processes_that_nobody_waits_for_are_counted(recorder):
    source = """
        import signal
        readable, writable = os.pipe()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for stays_s in (0, 1):
            if not os.fork():
                spin(0.2)
                os.close(1), os.close(2), os.close(writable), time.sleep(stays_s), os._exit(0)
        os.close(writable), os.read(readable, 1)
    """
    run, first_s, _ = run_witnessed(recorder, source)
    assert first_s < 0.2
    assert run.report["kernel"]["cpu_s"] == pytest.approx(first_s + 0.4, abs=0.04)


@pytest.mark.parametrize(
    "start", ["subprocess.run('true')", "os.system('true')", "os.posix_spawn('/bin/sh', 'sh -c :'.split(), {})"]
)
def test_the_report_says_when_the_kernel_throws_childrens_time_away(recorder, start):
    ignore = "signal.signal(signal.SIGCHLD, signal.SIG_IGN)"
    for first, second, is_lost in (ignore, start, True), (start, ignore, False):
        run = recorder.run(f"import os, signal, subprocess; {first}; {second}")
        assert ("discarded-children" in run.report["warning_codes"]) == is_lost


@pytest.mark.long
def test_the_recorder_does_not_make_the_wait_for_a_fork_costly(recorder):
    source = """
        costs = []
        for _ in range(100):
            if not os.fork(): spin(0.001), os._exit(0)
            before = time.thread_time()
            os.wait()
            costs.append(time.thread_time() - before)
        print(sum(cost > 0.0005 for cost in costs))
    """
    assert recorder.run(HELPERS + textwrap.dedent(source)).truth < 12


def test_the_time_of_a_pause_has_that_cause(recorder):
    run, cpu_s, _ = run_witnessed(recorder, "spin(0.3)", "--off")
    assert run.report["kernel"]["cpu_s"] == pytest.approx(cpu_s, rel=0.05)
    assert sum(map(cpu, causes(run.report, "paused"))) == pytest.approx(0.3, rel=0.1)


@pytest.mark.long
@pytest.mark.parametrize("ending", ["os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_workers_that_are_shorter_than_a_tick_are_on_their_line(recorder, ending):
    source = f"""
        for _ in range(250):
            if not os.fork(): spin(0.002), {ending}
            os.wait()
    """
    assert cpu(recorder.run(HELPERS + textwrap.dedent(source))["spin"]) == pytest.approx(0.5, rel=0.2)


def test_only_whole_runs_have_the_kernels_totals(heatline):
    heatline.run(HELPERS + "spin(0.1)")
    whole = storage.load(heatline.output)
    assert whole.kernel.cpu_s > 0.1
    parts = [
        selection.select(whole, threads=["main"]),
        selection.select(whole, pids=[whole.processes[0].pid]),
        selection.narrow(whole, selection.Selection(range=(0, whole.wall_s / 2))),
    ]
    for part in map(Summary, parts):
        assert part.kernel == KernelTotals()
        assert all(row.unsplit_s is None for row in part.unattributed)
    assert selection.select(whole).kernel == selection.narrow(whole, selection.Selection()).kernel == whole.kernel
    merged = Summary(merge(((name, storage.load(heatline.output)) for name in "ab"), 2))
    assert merged.kernel == KernelTotals(cpu_s=2 * whole.kernel.cpu_s)
    rows = [*merged.lines, *merged.packages, *merged.unattributed]
    assert sum(row.cpu_s for row in rows) == pytest.approx(2 * whole.kernel.cpu_s, rel=0.01)


def test_a_block_has_a_peak_only_if_that_is_the_highest_of_its_process(heatline):
    source = """
        import heatline, json, subprocess
        with heatline.profile(quiet=True) as first: spin(0.2); len(b"x" * (100 * MB))
        peak = int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) << 10
        with heatline.profile(quiet=True) as second: subprocess.run([sys.executable, "-c", "sum(range(10**7))"])
        children_s = sum(row.cpu_s for row in second.unattributed if row.code == "children")
        print(json.dumps([
            first.kernel.cpu_s / sum(row.cpu_s for row in first.lines), first.kernel.peak_resident_bytes / peak,
            children_s / sum(os.times()[2:4]), second.kernel.peak_resident_bytes,
        ]))
    """
    done = heatline.run_plainly(heatline.write(HELPERS + textwrap.dedent(source)))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [*(pytest.approx(1, rel=rel) for rel in (0.05, 0.05, 0.25)), None]


def test_files_of_one_relative_name_are_told_apart(recorder):
    jobs = [recorder.write(f"{HELPERS}os.chdir('..')\nspin({each})", f"{each}/job.py") for each in (0.1, 0.2)]
    run = recorder.run("""
        import os, runpy
        for folder in ("0.1", "0.2"): os.chdir(folder); runpy.run_path("job.py")
    """)
    assert [cpu(run.find("spin", job)) for job in jobs] == pytest.approx([0.1, 0.2], rel=0.15)


@pytest.mark.long
def test_the_portable_recorder_finds_a_file_in_the_folder_that_the_program_is_in(heatline):
    job = heatline.write(f"{HELPERS}spin(0.2)", "jobs/job.py")
    run = heatline.run("import os, runpy; os.chdir('jobs'); runpy.run_path('job.py')", "--recorder", "portable")
    assert cpu(run.find("spin", job)) == pytest.approx(0.2, abs=0.08)


def test_a_zipapp_has_its_source(recorder):
    with zipfile.ZipFile(app := recorder.folder / "app.pyz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__main__.py", "import tools.work; tools.work.spin(0.1)")
        archive.writestr("tools/__init__.py", "")
        archive.writestr("tools/work.py", HELPERS)
    run = recorder.run(app)
    hottest = max(run.report["lines"], key=cpu)
    assert (hottest["file"], hottest["text"].endswith("# @spin")) == (f"{app}/tools/work.py", True)
    assert "source-missing" not in run.report["warning_codes"]


@pytest.mark.parametrize("is_started_first", [True, False])
def test_memory_is_measured_after_tracemalloc_has_stopped(recorder, is_started_first):
    recorder.environment["PYTHONTRACEMALLOC"] = "1" * is_started_first
    source = """
        import sys, tracemalloc
        tracemalloc.start(); tracemalloc.stop()
        kept = [b"%100d" % number for number in range(300_000)]  # @small
        print(sum(map(sys.getsizeof, [kept, *kept])))
    """
    # The kept blocks alternate with temporary ones, so the default window would give an error of 10%.
    run = recorder.run(source, "--allocation-sampling-window", "32768")
    assert run["small"]["peak_bytes"] == pytest.approx(run.truth, rel=0.2)

"""Jobs on a real cluster. The node `other` has neither Heatline nor the driver's files, and its clock differs."""

import importlib.util
import json

import pytest

from heatline.profiles import storage
from support.ray_cluster import ADDRESS, Cluster
from support.running import MB, Run, assert_refused, cpu

pytestmark = [
    pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is not installed"),
    pytest.mark.xdist_group("ray"),
]

HELPER = """
import time
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass  # @helper
"""
JOB = """
import json, os, signal, socket, sys, time
import ray
import helper

def own_hook():
    os.environ["HOOKED"] = "yes"

@ray.remote(max_retries=0)
def work(seconds, megabytes):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass  # @task
    block = bytearray(megabytes << 20)  # @block
    helper.burn(seconds / 2)
    return [socket.gethostname(), os.environ["HOOKED"], os.environ["GIVEN"]]

@ray.remote(max_retries=0)
def look(script):
    return [os.path.exists(script), [name for name in sys.modules if "heatline" in name]]

@ray.remote(max_retries=0)
def fail():
    raise KeyError("mine")

@ray.remote(num_cpus=0)
class Doomed:
    def die(self):
        end = time.thread_time() + 0.5
        while time.thread_time() < end: pass  # @doomed
        os.kill(os.getpid(), signal.SIGKILL)

def outcome(reference):
    try:
        return ray.get(reference)  # @get
    except ray.exceptions.RayError as error:
        return type(error).__name__

environment = {"working_dir": ".", "env_vars": {"GIVEN": "too"}, "worker_process_setup_hook": own_hook}
ray.init(sys.argv[1], runtime_env=environment)
here, there = {"resources": {"head": 1}}, {"resources": {"other": 1}}
references = [work.options(**here).remote(0.6, 30), work.options(**there).remote(1.0, 70)]
references += [look.options(**there).remote(__file__), fail.options(**there).remote()]
doomed = Doomed.options(**there).remote()
outcomes = [outcome(each) for each in [*references, doomed.die.remote()]]
with open("outcomes.json", "w") as file:  # Ray prints the worker's death at a time of its own
    json.dump(outcomes, file)
"""
BURNING_TASK = """
import glob, os, time
import ray

@ray.remote
def work():
    end = time.thread_time() + 0.5
    while time.thread_time() < end: pass  # @task
    return "done"

def await_delivery(name):
    (node,) = (node["NodeID"] for node in ray.nodes() if name in node["Resources"])
    arrivals = set()
    while len(arrivals) < 3:  # by then one was packed after this call
        deliveries = glob.glob(os.environ["TMPDIR"] + f"/heatline-*/ray/worker-{node}-*.delivery")
        arrivals.update(map(os.path.getmtime, deliveries))
        time.sleep(0.1)
"""


@pytest.fixture(scope="module")
def cluster(network, tmp_path_factory):
    made = Cluster(network, tmp_path_factory.getbasetemp())
    made.add_node("other")
    return made


@pytest.fixture(scope="module")
def recorded(cluster, make_isolated):
    heatline = make_isolated()
    heatline.write(HELPER, "helper.py")
    return heatline, heatline.run(JOB, "--ray", arguments=[ADDRESS])


def only(heatline, run, *options):
    return Run(run.status, run.stdout, run.stderr, heatline.report(*options), run.script)


def test_results_and_failures_are_the_jobs_own(recorded):
    heatline, run = recorded
    assert run.status == 0, run.stderr
    assert json.loads((heatline.folder / "outcomes.json").read_text()) == [
        ["head", "yes", "too"],
        ["other", "yes", "too"],
        [False, []],
        "RayTaskError(KeyError)",
        "ActorDiedError",
    ]
    assert run.warnings == ""


@pytest.mark.parametrize(
    ("options", "seconds", "megabytes"), [([], 1.6, 100), (["--node", "head"], 0.6, 30), (["--node", "other"], 1, 70)]
)
def test_each_nodes_costs_are_on_the_drivers_lines(recorded, options, seconds, megabytes):
    heatline, whole = recorded
    run = only(heatline, whole, *options)
    assert own_cpu(run["task"]) == pytest.approx(seconds, rel=0.15)
    assert own_cpu(run.find("helper", heatline.folder / "helper.py")) == pytest.approx(seconds / 2, rel=0.15)
    assert run["block"]["alloc_bytes"] == pytest.approx(megabytes * MB, abs=5 * MB)
    assert {row["file"] for row in run.report["lines"]} == {str(run.script), str(heatline.folder / "helper.py")}


def own_cpu(row):
    """Less what Ray's own threads did meanwhile."""
    return cpu(row) - row["inferred_s"]


def test_a_killed_worker_keeps_its_figures_and_can_be_seen_alone(recorded):
    heatline, run = recorded
    assert own_cpu(run["doomed"]) == pytest.approx(0.5, rel=0.15)
    workers = [each["worker"] for each in run.report["processes"] if each["node"] == "other"]
    alone = [only(heatline, run, "--worker", worker) for worker in workers]
    (doomed,) = (each for each in alone if each.find("doomed"))
    assert doomed.find("task") is None
    assert only(heatline, run, "--worker", "driver")["get"]["waits_for_workers"]
    assert_refused(heatline.call("report", heatline.output, "--node", "third"), "no node third", "head, other")


def test_a_nodes_clock_is_set_by_the_drivers(recorded):
    profile = storage.load(recorded[0].output)
    workers = [each for each in profile.processes if each.node == "other"]
    assert all(0 < each.started_s < profile.wall_s for each in workers)
    assert max(each.ended_s - each.started_s for each in workers) > 1.5


def test_one_call_records_a_job_that_fails_and_leaves_nothing_on_the_nodes(cluster, isolated):
    ending = f"""
import heatline
heatline.profile_ray({str(isolated.output)!r})
ray.init({ADDRESS!r})
print(ray.get(work.options(resources={{"other": 1}}).remote()))
raise LookupError
"""
    script = isolated.write(BURNING_TASK + ending)
    done = isolated.run_plainly(script)
    assert (done.returncode, done.stdout) == (1, "done\n")
    assert "Heatline: " in done.stderr.partition("LookupError")[2]
    run = Run(1, "", done.stderr, isolated.report("--node", "other"), script)
    assert own_cpu(run["task"]) == pytest.approx(0.5, rel=0.15)
    assert "uncaught LookupError" in run.warnings
    assert not list(isolated.temporary.glob("heatline-*"))

    looking = f"""
        import glob, json, ray
        from ray.experimental import internal_kv
        ray.init({ADDRESS!r})
        left = ray.remote(resources={{"other": 1}})(lambda: glob.glob("/dev/shm/ray/*/heatline*"))
        print(json.dumps([ray.get(left.remote()), len(internal_kv._internal_kv_list("", namespace="heatline"))]))
    """
    assert json.loads(isolated.run_plainly(isolated.write(looking)).stdout) == [[], 0]


@pytest.mark.long
def test_nodes_that_cannot_record_or_that_die_are_named(cluster, isolated):
    cluster.add_node("locked", mount_options="noexec")
    cluster.add_node("mortal")
    ending = f"""
@ray.remote(resources={{"mortal": 1}}, max_retries=0)
def end_node():
    os.kill(os.getppid(), 9)
    time.sleep(600)

ray.init({ADDRESS!r})
print(ray.get([work.options(resources={{node: 1}}).remote() for node in ("locked", "mortal")]))
await_delivery("mortal")
ray.wait([end_node.remote()])
"""
    run = isolated.run(BURNING_TASK + ending, "--ray")
    assert (run.status, run.stdout.splitlines()[0]) == (0, "['done', 'done']")
    assert own_cpu(run["task"]) == pytest.approx(0.5, rel=0.15)
    assert "Workers on node locked were not recorded" in run.warnings
    assert "The last seconds of the workers on node mortal may be missing" in run.warnings


@pytest.mark.long
def test_workers_follow_a_pause_and_are_in_a_profile_that_is_saved_early(cluster, isolated):
    ending = f"""
import subprocess, sys
ray.init({ADDRESS!r})
ray.get(work.options(resources={{"other": 1}}).remote())
subprocess.run([sys.executable, "-m", "heatline", "resume", str(os.getpid())], check=True, capture_output=True)
await_delivery("other")
await_delivery("other")
ray.get(work.options(resources={{"other": 1}}).remote())
so_far = [sys.executable, "-m", "heatline", "report", {str(isolated.output)!r}]
while b"@task" not in subprocess.run([*so_far, "--json"], capture_output=True).stdout:
    time.sleep(0.5)
"""
    run = isolated.run(BURNING_TASK + ending, "--ray", "--off", "--profile-interval", "2")
    assert own_cpu(run["task"]) == pytest.approx(0.5, rel=0.15)


@pytest.mark.long
def test_a_killed_drivers_workers_are_recovered_as_far_as_they_had_delivered(cluster, isolated):
    ending = f"""
import heatline
heatline.profile_ray({str(isolated.output)!r})
ray.init({ADDRESS!r})
ray.get(work.options(resources={{"other": 1}}).remote())
await_delivery("other")
os.kill(os.getpid(), 9)
"""
    script = isolated.write(BURNING_TASK + ending)
    isolated.run_plainly(script)
    run = Run(0, "", "", isolated.report(), script)
    assert own_cpu(run["task"]) == pytest.approx(0.5, rel=0.15)
    assert "other may be missing" in run.warnings


@pytest.mark.long
def test_a_cluster_that_the_program_starts_is_recorded_once_and_without_its_daemons(isolated):
    ending = """
passed_on = {"env_vars": {"PYTHONPATH": os.environ["PYTHONPATH"]}}
ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=80_000_000, runtime_env=passed_on)
print(ray.get(work.remote()))
"""
    run = isolated.run(BURNING_TASK + ending, "--ray")
    assert (run.status, run.stdout, run.warnings) == (0, "done\n", "")
    assert own_cpu(run["task"]) == pytest.approx(0.5, rel=0.15)
    assert {each["worker"].split()[0] for each in run.report["processes"] if each["cpu_s"] > 0.1} == {
        "driver",
        "worker",
    }


def test_a_program_without_ray_is_told_so(heatline):
    assert "did not connect to Ray" in heatline.run("print(1)", "--ray").warnings
    inside = heatline.run("import heatline; heatline.profile_ray(); print(1)")
    assert (inside.status, inside.stdout) == (0, "1\n")
    assert "being recorded already" in inside.stderr

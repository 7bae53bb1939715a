"""The part of recording a Ray job that runs in its driver. `docs/clusters.md` tells how the parts work together.

It imports the standard library only after Ray has.
"""

import _thread
import os
import sys
import time

from .imports import when_imported
from .recorder import APART_SUFFIX, options_in
from .shipping import archive, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

INBOX = "ray"  # in the run folder
# In the inbox.
NOTES_SUFFIX = ".notes"
DELIVERY_SUFFIX = ".delivery"

_FETCH_INTERVAL_S = 2.0
_DELIVERIES_PER_S = 100  # among many workers, each delivers less often
_SWEEP_PATIENCE_S = 30  # for the next node to answer


def start(settings: "dict[str, str]") -> "Callable[[], None]":
    driver = Driver(settings)
    when_imported("ray._private.worker", driver.follow_connections)
    when_imported("ray._private.services", driver.keep_daemons_apart)
    return driver.finish


def _take_off_path(boot_folder: str, variables: "dict[str, str]") -> bool:
    """Whether it was on their PYTHONPATH, where it would have a worker recorded as a child of the program."""
    entries = variables.get("PYTHONPATH", "").split(os.pathsep)
    if boot_folder in entries:
        variables["PYTHONPATH"] = os.pathsep.join(entry for entry in entries if entry != boot_folder)
    return boot_folder in entries


class Driver:
    def __init__(self, settings: "dict[str, str]") -> None:
        self._settings = settings
        self._job: _Job | None = None

    def follow_connections(self, ray_worker: "Any") -> None:
        """Every way of starting a driver, such as `ray.init` or a first remote call, goes through these two."""
        connect, disconnect = ray_worker.connect, ray_worker.disconnect

        def connect_recorded(*arguments: "Any", **options: "Any") -> "Any":
            if options.get("mode") != ray_worker.SCRIPT_MODE:
                return connect(*arguments, **options)
            job = _Job(self._settings)
            job.attempt(lambda: options.update(job_config=job.with_hook(options["job_config"])))
            result = connect(*arguments, **options)
            self._job = job if job.attempt(job.begin) else None
            return result

        def disconnect_recorded(*arguments: "Any", **options: "Any") -> "Any":
            try:
                self.finish()
            finally:
                result = disconnect(*arguments, **options)
            return result

        ray_worker.connect, ray_worker.disconnect = connect_recorded, disconnect_recorded

    def keep_daemons_apart(self, services: "Any") -> None:
        """A cluster that the program starts itself is then like any other: only the job's workers are recorded."""
        start_process = services.start_ray_process

        def start_apart(*arguments: "Any", **options: "Any") -> "Any":
            updates = {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), **(options.get("env_updates") or {})}
            if _take_off_path(self._settings["boot_folder"], updates):
                options["env_updates"] = updates
            started = start_process(*arguments, **options)
            try:  # noqa: SIM105
                open(os.path.join(self._settings["run_folder"], f"{started.process.pid}{APART_SUFFIX}"), "wb").close()
            except (OSError, AttributeError):
                pass
            return started

        services.start_ray_process = start_apart

    def finish(self) -> None:
        job, self._job = self._job, None
        if job and job.pid == os.getpid():
            job.attempt(job.finish)


class _Job:
    """One connection to a cluster."""

    def __init__(self, settings: "dict[str, str]") -> None:
        self.pid = os.getpid()
        self._settings, self._run_folder = settings, settings["run_folder"]
        self._id = os.urandom(8).hex()
        self._notes: dict[str, Any] = {"pid": self.pid}
        self._workers: set[str] = set()
        self._is_finished = False
        self._lock = _thread.allocate_lock()

    def attempt(self, step: "Callable[[], None]") -> bool:
        """A step that fails ends the recording of workers, and never the job."""
        import contextlib
        import json

        try:
            if "failure" not in self._notes:
                step()
        except Exception as error:
            self._notes["failure"] = f"{type(error).__name__}: {error}"
        with contextlib.suppress(OSError):
            self._write(self._id + NOTES_SUFFIX, json.dumps(self._notes).encode())
        return "failure" not in self._notes

    def with_hook(self, job_config: "Any") -> "Any":
        """A copy, because the program may use its own again for another connection."""
        import copy
        import importlib

        modules, job_id = archive(self._settings["agent_folder"]), self._id
        self._modules, self._node = modules, load(modules, "ray_node")
        environment = dict(job_config.runtime_env or {})
        variables = environment["env_vars"] = dict(environment.get("env_vars") or {})
        _take_off_path(self._settings["boot_folder"], variables)
        own_hook = environment.get("worker_process_setup_hook")
        # `ray job submit` may have set a hook up already. Only one that it knows by name can be called from this one.
        if variables.pop("__RAY_WORKER_PROCESS_SETUP_HOOK_ENV_VAR", own_hook) != own_hook:
            raise ValueError("the job inherits a worker_process_setup_hook that cannot be combined with another")

        def start_heatline() -> None:
            try:  # noqa: SIM105
                load(modules, "ray_node").record_worker(job_id)
            except Exception:
                pass  # Ray would end the worker
            if isinstance(own_hook, str):
                module, _, name = own_hook.rpartition(".")
                getattr(importlib.import_module(module), name)()
            elif own_hook:
                own_hook()

        shipped = [environment.get("working_dir"), *(environment.get("py_modules") or ())]
        self._shipped = [os.path.abspath(each) for each in shipped if isinstance(each, (str, os.PathLike))]
        job_config = copy.copy(job_config)
        job_config.set_runtime_env({**environment, "worker_process_setup_hook": start_heatline})
        return job_config

    def begin(self) -> None:
        self._store = self._node.JobStore(self._id)
        self._notes["node"] = self._node.describe_node()
        self._notes["script"] = getattr(sys.modules["__main__"], "__file__", None)
        self._notes["folders"] = [*self._shipped, *(os.path.abspath(entry) for entry in sys.path), os.getcwd()]
        with open(self._settings["library"], "rb") as library:
            self._store.put(self._node.LIBRARY_KEY, library.read())
        self._send_control(self._node.RECORD)
        _thread.start_new_thread(self._fetch_until_finished, ())

    def finish(self) -> None:
        with self._lock:
            self._is_finished = True
        try:
            self._exchange(self._node.FINISH)
            self._sweep()
        finally:
            self._store.clear()

    def _fetch_until_finished(self) -> None:
        self._notes["thread"] = _thread.get_native_id()
        while True:
            time.sleep(_FETCH_INTERVAL_S)
            with self._lock:
                if self._is_finished:
                    return
                try:
                    self._exchange(self._node.RECORD)
                except Exception:
                    continue  # the cluster's head may be restarting

    def _send_control(self, state: str) -> None:
        with open(os.path.join(self._run_folder, "pause"), "rb") as switch:
            is_paused = switch.read(1) == b"\1"
        interval_s = max(_FETCH_INTERVAL_S, len(self._workers) / _DELIVERIES_PER_S)
        # What this machine's sandbox allows says nothing of a node's.
        options = {**options_in(self._settings), "sandbox_allows_copy": 0}
        self._store.put_control(self._node.ControlMessage(state, options, is_paused, interval_s))

    def _exchange(self, state: str) -> None:
        self._send_control(state)
        self._keep(self._store.take_deliveries())

    def _sweep(self) -> None:
        """A journal outlives its worker, so a last task on each node gets all of it."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        ray, modules, job_id = sys.modules["ray"], self._modules, self._id

        def collect_heatline_journals() -> "Any":
            return load(modules, "ray_node").sweep(job_id)

        task = ray.remote(num_cpus=0, max_retries=1)(collect_heatline_journals)
        living = {node["NodeID"] for node in ray.nodes() if node["Alive"]}
        nodes = {
            task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote(): node
            for node in living.intersection(map(self._node.node_of, self._workers))
        }
        swept = self._notes["swept"] = []
        while nodes and (ready := ray.wait(list(nodes), timeout=_SWEEP_PATIENCE_S)[0]):
            node = nodes.pop(ready[0])
            try:
                deliveries = ray.get(ready[0])
            except ray.exceptions.RayError:
                continue
            self._keep(deliveries.items())
            swept.append(node)

    def _keep(self, deliveries: "Iterable[tuple[str, bytes]]") -> None:
        """The time of arrival is what places a node's clock against this one."""
        for name, data in deliveries:
            if name.startswith(self._node.WORKER_PREFIX):
                self._workers.add(name)
            self._write(f"{os.path.basename(name)}{DELIVERY_SUFFIX}", b"%d\n%s" % (time.monotonic_ns(), data))

    def _write(self, name: str, data: bytes) -> None:
        path = os.path.join(self._run_folder, INBOX, name)
        with open(path + ".tmp", "wb") as draft:
            draft.write(data)
        os.replace(path + ".tmp", path)

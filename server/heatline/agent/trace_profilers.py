"""Each framework's own profiler, behind one interface.

It is loaded as the interpreter starts, so it imports what it needs late, when the framework has done so already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PROFILERS_LOG_LINE = (
    rb"(?m)^.*(?:profiler_session|session_manager|save_profile|cupti_\w+|device_tracer\w*)\.cc:\d+\].*\n"
)


class FrameworkProfiler:
    """Frames are named by their module and function, as "module:function", and matched by how that begins."""

    package: str
    title: str
    # What one window may hold, and what a line of the user's counts for, where a Python call counts for 1.
    most_events, line_events = 300_000, 10
    uses: "tuple[str, ...]"  # frames that show that the framework is in use
    model_runs: "tuple[str, ...]" = ()  # frames that show that the work proper has begun, where that can be told
    compiles: "tuple[str, ...]" = ()  # frames under which much Python runs, but no operation
    own_profiler: "tuple[str, ...]"  # frames through which the program starts the profiler itself

    def is_ready(self) -> bool:
        """Whether the program has chosen its device. To start the profiler before that would choose for it."""
        return True

    def is_taken(self) -> bool:
        return False

    def start(self, folder: str) -> None:
        raise NotImplementedError

    def stop(self, folder: str) -> None:
        raise NotImplementedError

    def abandon_in_child(self) -> None:
        """A forked child has a copy of the running profiler, which nothing will ever stop."""


class PyTorch(FrameworkProfiler):
    package, title = "torch", "PyTorch"
    most_events, line_events = 60_000, 2  # it takes 2 KB for each event as it stops, and Python's calls are events too
    uses = ("torch.", "torch:")
    model_runs = ("torch.nn.modules.module:_call_impl", "torch.autograd:backward", "torch.autograd:grad")
    compiles = ("torch._dynamo.convert_frame:",)
    own_profiler = (
        *(f"{name}.profiler.profiler:{step}" for name in ("torch", "torch_npu") for step in ("__init__", "start")),
        *("torch.autograd.profiler:_prepare_trace", "torch.autograd.profiler:_run_on_profiler_start"),
        "torch.autograd.profiler_legacy:",
    )

    def is_ready(self) -> bool:
        return "torch_npu" not in sys.modules or bool(sys.modules["torch_npu"].npu.is_initialized())

    def is_taken(self) -> bool:
        return bool(sys.modules["torch"].autograd._profiler_enabled())

    def start(self, folder: str) -> None:
        self._is_npu = "torch_npu" in sys.modules
        if self._is_npu:
            self._session = _ascend_session(sys.modules["torch_npu"].profiler, folder, record_shapes=True)
        else:
            self._session = sys.modules["torch"].profiler.profile(with_stack=True, record_shapes=True)
        # Kineto reads this once, as it first starts. Otherwise it would write to the program's standard error.
        is_set = "KINETO_LOG_LEVEL" in os.environ
        if not is_set:
            os.putenv("KINETO_LOG_LEVEL", "6")
        try:
            self._session.start()
        finally:
            if not is_set:
                os.unsetenv("KINETO_LOG_LEVEL")

    def stop(self, folder: str) -> None:
        import ctypes

        session, self._session = self._session, None
        # It is never freed: after a window with a compilation in it, PyTorch 2.13 can abort as it frees the events.
        ctypes.pythonapi["Py_IncRef"](ctypes.py_object(session))
        session.stop()
        if not self._is_npu:
            # PyTorch notes the rank only if it was known at the start.
            rank = os.environ.get("RANK", "")
            name = f"rank-{rank}" if rank.isdecimal() else f"process-{os.getpid()}"
            session.export_chrome_trace(os.path.join(folder, f"{name}.json"))

    def abandon_in_child(self) -> None:
        sys.modules["torch"]._C._autograd._enable_record_function(False)


class MindSpore(FrameworkProfiler):
    package, title = "mindspore", "MindSpore"
    uses = tuple(f"mindspore.{part}" for part in ("ops.", "nn.", "mint", "train.", "graph.api", "common.api"))
    model_runs = ("mindspore.nn.cell:__call__",)
    own_profiler = ("mindspore.profiler.profiler:__init__", "mindspore.profiler.profiler:start")

    def is_taken(self) -> bool:
        interface = sys.modules.get("mindspore.profiler.profiler_interface")
        return bool(interface and interface.ProfilerInterface.is_initialized)

    def start(self, folder: str) -> None:
        mindspore = sys.modules["mindspore"]
        on_ascend = mindspore.get_context("device_target") == "Ascend"
        self._session = _ascend_session(mindspore.profiler, folder, on_ascend=on_ascend, start_profile=False)
        self._session.start()

    def stop(self, folder: str) -> None:
        self._session.stop()


class Jax(FrameworkProfiler):
    package, title = "jax", "JAX"
    uses = ("jax.", "jaxlib.")
    compiles = ("jax._src.pjit:cache_miss",)
    own_profiler = ("jax._src.profiler:start",)

    def is_ready(self) -> bool:
        bridge = sys.modules["jax._src.xla_bridge"]
        return bool(bridge._backends) and not bridge._backend_lock.locked()

    def is_taken(self) -> bool:
        state = sys.modules["jax._src.profiler"]._profile_state
        return bool(getattr(state, "session", None) or getattr(state, "profile_session", None))  # by version

    def start(self, folder: str) -> None:
        sys.modules["jax"].profiler.start_trace(folder)

    def stop(self, folder: str) -> None:
        sys.modules["jax"].profiler.stop_trace()


class TensorFlow(FrameworkProfiler):
    package, title = "tensorflow", "TensorFlow"
    uses = ("tensorflow.python.",)
    model_runs = ("tensorflow.python.eager.polymorphic_function.atomic_function:call_",)
    compiles = ("tensorflow.python.eager.polymorphic_function.tracing_compilation:_create_concrete_function",)
    own_profiler = ("tensorflow.python.profiler.profiler_v2:start", "tensorflow.python.eager.profiler:start")

    def is_ready(self) -> bool:
        context = sys.modules["tensorflow.python.eager.context"].context_safe()
        return bool(context and (context._initialized or not context.executing_eagerly()))

    def is_taken(self) -> bool:
        return sys.modules["tensorflow.python.profiler.profiler_v2"]._profiler is not None

    def start(self, folder: str) -> None:
        profiler = sys.modules["tensorflow.python.profiler.profiler_v2"]
        _without_log_lines(lambda: profiler.start(folder, profiler.ProfilerOptions(python_tracer_level=1)))

    def stop(self, folder: str) -> None:
        _without_log_lines(sys.modules["tensorflow.python.profiler.profiler_v2"].stop)


# Of several that a script imports, the first is taken to run the model, and the others to load its data.
PROFILERS = (MindSpore, Jax, PyTorch, TensorFlow)


def _ascend_session(module: "Any", folder: str, *, on_ascend: bool = True, **options: bool) -> "Any":
    """torch_npu and MindSpore share this interface. Level 1 has the block dims and the pipelines' ratios."""
    activities = [module.ProfilerActivity.CPU]
    config = None
    if on_ascend:
        activities.append(module.ProfilerActivity.NPU)
        config = module._ExperimentalConfig(
            profiler_level=module.ProfilerLevel.Level1,
            aic_metrics=(getattr(module, "AiCMetrics", None) or module.AicoreMetrics).PipeUtilization,
        )
    handler = module.tensorboard_trace_handler(folder)
    return module.profile(
        activities=activities, with_stack=True, on_trace_ready=handler, experimental_config=config, **options
    )


def _without_log_lines(work: "Callable[[], None]") -> None:
    """TensorFlow's profiler writes to descriptor 2 from C++. What others write there meanwhile is passed on after."""
    import re
    import tempfile

    with tempfile.TemporaryFile() as held, open(os.dup(2), "wb") as original:
        os.dup2(held.fileno(), 2)
        try:
            work()
        finally:
            os.dup2(original.fileno(), 2)
            held.seek(0)
            original.write(re.sub(_PROFILERS_LOG_LINE, b"", held.read()))


class Quiet:
    """Drops what this thread prints, logs or warns of meanwhile, which would pass for the program's own output."""

    def __enter__(self) -> None:
        import logging
        import threading

        thread = threading.get_ident()
        self._streams, self._make_record = (sys.stdout, sys.stderr), logging.getLogRecordFactory()

        def make_record(*arguments: "Any", **options: "Any") -> "logging.LogRecord":
            record = self._make_record(*arguments, **options)
            if threading.get_ident() == thread:
                record.levelno = -1  # under every handler's level
            return record

        logging.setLogRecordFactory(make_record)
        sys.stdout, sys.stderr = (_OthersOnly(stream, thread) if stream else stream for stream in self._streams)

    def __exit__(self, *error: object) -> None:
        sys.stdout, sys.stderr = self._streams
        sys.modules["logging"].setLogRecordFactory(self._make_record)


class _OthersOnly:
    def __init__(self, stream: "Any", silenced_thread: int) -> None:
        self._stream, self._silenced_thread = stream, silenced_thread

    def write(self, text: str) -> int:
        """A handler that was made meanwhile keeps this stream, and must work afterwards."""
        is_in_place = self is sys.stdout or self is sys.stderr
        is_silenced = is_in_place and sys.modules["threading"].get_ident() == self._silenced_thread
        return len(text) if is_silenced else int(self._stream.write(text))

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._stream, name)

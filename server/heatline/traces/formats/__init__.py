"""One module for each format. A file's content says which of them reads it."""

from collections.abc import Callable

from heatline.traces.formats import (
    ascend_csv,
    ascend_info,
    ascend_timeline,
    autograd,
    chrome,
    graph_def,
    kineto,
    local_trace,
    mindspore,
    tf1_timeline,
    xplane,
    xprof,
)
from heatline.traces.formats.spans import Label, SpanThread, host_track, to_trace
from heatline.traces.inputs import Input, decode
from heatline.traces.model import Cores, Graph, Kind, Op, Trace, Track

Content = Trace | Graph | Cores

EXPECTED = (
    "a PyTorch trace, a TensorFlow timeline or graph.pbtxt, a TensorBoard or JAX profile (*.xplane.pb, "
    "*.trace.json.gz, local.trace), an XLA dump, or an Ascend capture (op_summary, kernel_details, op_statistic "
    "or a timeline)"
)


def reader_for(head: bytes) -> Callable[[Input], Content] | None:
    for binary in (local_trace, xplane):
        if binary.recognises(head):
            return binary.read  # type: ignore[no-any-return]
    text = decode(head)
    if chrome.recognises(text):
        return read_chrome_json
    for module in (ascend_info, graph_def, ascend_csv):
        if module.recognises(text):
            return module.read  # type: ignore[no-any-return]
    return None


def read_chrome_json(source: Input) -> Trace:
    spans = chrome.read(source)
    if xprof.is_capped(spans):
        cause = "as TensorFlow and JAX cap this copy"
        source.warn("events-capped", f"stops at a million events, {cause}; name the *.xplane.pb beside it")
    # Ascend's come first, since torch_npu's also have PyTorch's events.
    for dialect in (ascend_timeline, kineto, autograd, tf1_timeline, xprof, mindspore):
        if dialect.recognises(spans):
            return dialect.read(spans)  # type: ignore[no-any-return]
    return to_trace(spans, "chrome", _as_host_operation)


def _as_host_operation(label: Label, thread: SpanThread) -> tuple[Op, Track]:
    return Op(label.name, label.name, Kind.OPERATION), host_track(thread, f"Process {thread.pid}")


def describe_unknown(head: bytes) -> str:
    """What a file without a reader is, as far as that helps."""
    if not head.strip():
        return "empty"
    if ascend_csv.lacks_columns(decode(head)):
        return "an Ascend table without its column of names or of durations"
    known = {
        b"HEATLINE": "a Heatline profile, which `heatline report` shows",
        b"PK\x03\x04": "a zip archive or a workbook, which must be unpacked or saved as CSV",
        b"SQLite format": "a database, which the profiler must export as text",
    }
    return next((text for start, text in known.items() if head.startswith(start)), "not a capture of a known format")

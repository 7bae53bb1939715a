"""pprof's `profile.proto`, gzipped. It holds every measured quantity, and names one as the default."""

import collections
import gzip
from collections.abc import Iterable

from heatline.exchange.quantities import QUANTITIES, Quantity
from heatline.exchange.writers.naming import OUTSIDE_PYTHON, call_paths, frame_table
from heatline.profiles.model import Process, Profile
from heatline.profiles.numbering import Numbering

_MAPPING = 1


def encode(profile: Profile, quantity: Quantity) -> bytes:
    strings: list[str] = []
    text = Numbering(strings)
    text("")  # the format wants it first
    measured = [each for each in QUANTITIES.values() if each.is_measured(profile)]
    path = call_paths(profile)
    fields = [_message(1, _numbers({1: text(each.id), 2: text(each.unit)})) for each in measured]  # sample_type
    for process in profile.processes:
        labels = [_labels(process, thread.name, text) for thread in process.threads] or [b""]
        for (thread, stack), values in _values(process, measured).items():
            locations = (frame + 1 for frame in reversed(path(stack)))
            fields.append(_message(2, _packed(1, locations) + _packed(2, values) + labels[thread]))  # sample
    # With a mapping that has functions, files and lines, pprof does not look for a binary to take them from.
    fields.append(_message(3, _numbers({1: _MAPPING, 5: text(profile.program), 7: 1, 8: 1, 9: 1})))
    functions = {function: number for number, function in enumerate([*profile.functions, OUTSIDE_PYTHON], 1)}
    for number, (function, line) in enumerate(frame_table(profile), 1):
        place = _message(4, _numbers({1: functions[function], 2: line}))
        fields.append(_message(4, _numbers({1: number, 2: _MAPPING}) + place))  # location
    for function, number in functions.items():
        # Given a system name, pprof would take `<module>` for a C++ template and drop it.
        described = {1: number, 2: text(function.name), 4: text(function.file), 5: function.first_line}
        fields.append(_message(5, _numbers(described)))  # function
    times = {9: max(round(profile.started_at * 1e9), 0), 10: round((profile.elapsed_s or 0) * 1e9)}  # 0 is unset
    fields.append(_numbers({**times, 14: text(quantity.id)}))  # time_nanos, duration_nanos, default_sample_type
    fields += (_message(6, each.encode()) for each in strings)  # string_table
    return gzip.compress(b"".join(fields), compresslevel=6, mtime=0)


def _values(process: Process, measured: list[Quantity]) -> dict[tuple[int, int], list[int]]:
    """By thread and stack."""
    values: dict[tuple[int, int], list[int]] = collections.defaultdict(lambda: [0] * len(measured))
    for column, quantity in enumerate(measured):
        for sample in quantity.samples(process):
            values[sample.thread, sample.stack][column] += sample.weight
    return values


def _labels(process: Process, thread: str, text: Numbering[str]) -> bytes:
    labels = {"thread": thread, "process": str(process.pid), "node": process.node, "worker": process.worker}
    return b"".join(_message(3, _numbers({1: text(key), 2: text(value)})) for key, value in labels.items() if value)


def _numbers(fields: dict[int, int]) -> bytes:
    return b"".join(_varint(field << 3) + _varint(value) for field, value in fields.items() if value)


def _packed(field: int, values: Iterable[int]) -> bytes:
    return _message(field, b"".join(map(_varint, values)))


def _message(field: int, body: bytes) -> bytes:
    return _varint(field << 3 | 2) + _varint(len(body)) + body


def _varint(value: int) -> bytes:
    groups = bytearray()
    while value > 0x7F:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    groups.append(value)
    return bytes(groups)

"""Python's view of the journal is the C compiler's."""

import runpy
import struct
import subprocess

import pytest

from heatline.agent.journal import layout, reader
from heatline.agent.journal.enums import FunctionKind, GpuStatus, Metric, Problem, ThreadRole
from heatline.agent.journal.packing import locate, packer
from heatline.agent.portable.journal import JournalWriter
from heatline.agent.recorder import describe_process
from support.running import REPOSITORY

NATIVE = REPOSITORY / "native"


def test_the_generated_modules_are_current():
    for path, text in runpy.run_path(str(NATIVE / "journal/generate_python.py"))["modules"]().items():
        assert path.read_text() == text, "run native/journal/generate_python.py"


def test_the_compiler_agrees_with_every_offset_size_and_number():
    claims = [f"{name} == {value}" for name, value in vars(layout).items() if isinstance(value, int)]
    prefixes = {Metric: "METRIC", ThreadRole: "ROLE", FunctionKind: "FUNCTION", GpuStatus: "GPU", Problem: "PROBLEM"}
    claims += [f"{prefix}_{member.name} == {member.value}" for enum, prefix in prefixes.items() for member in enum]
    for name, (size, fields) in layout.STRUCTS.items():
        claims.append(f"sizeof(struct {name}) == {size}")
        claims += [f"offsetof(struct {name}, {field}) == {offset}" for field, (offset, _) in fields.items()]
    for path in ("tables[3].count", "peak_numbers[1]", "gpu.uuids"):
        offset, kind = locate("journal_header", path.replace("[", ".").replace("]", ""))
        claims.append(f"offsetof(struct journal_header, {path}) == {offset}")
        claims.append(f"sizeof(((struct journal_header *)0)->{path}) == {struct.calcsize(kind)}")
    text = '#include <stddef.h>\n#include "journal/format.h"\n' + "".join(f'_Static_assert({c}, "");\n' for c in claims)
    done = subprocess.run(
        ["cc", "-fsyntax-only", f"-I{NATIVE}", "-xc", "-"], input=text, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_fields_out_of_order_are_refused():
    with pytest.raises(ValueError, match="stack is out of order"):
        packer("cell", "thread", "stack")


def test_offsets_addresses_and_labels_reach_the_reader(tmp_path):
    writer = JournalWriter(str(tmp_path), describe_process(), 1000)
    writer.frame("a.py", "checkout", 0, 1)
    writer.close()
    (path,) = tmp_path.glob("*.journal")
    data = bytearray(path.read_bytes())
    for table, record, field, value in (
        (layout.TABLE_FUNCTIONS, "function_record", "kind", FunctionKind.LABEL),
        (layout.TABLE_FRAMES, "frame_record", "instruction", 43),
        (layout.TABLE_FRAMES, "frame_record", "address", 0xF000_1234),
    ):
        (start,) = struct.unpack_from("<I", data, locate("journal_header", f"tables.{table}.offset")[0])
        struct.pack_into("<I", data, start + locate(record, field)[0], value)
    path.write_bytes(data)
    found = reader.read(path)
    assert found.frames == [(0, 0, 43, 0xF000_1234)]
    assert (found.functions[0].name, found.functions[0].kind) == ("checkout", FunctionKind.LABEL)

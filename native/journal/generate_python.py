"""Write the journal's layout for Python, from `format.h`. Run it after any change to that file."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cffi

HEADER = Path(__file__).resolve().with_name("format.h")
PACKAGE = HEADER.parents[2] / "server" / "heatline" / "agent" / "journal"

_ORIGIN = "`native/journal/generate_python.py` writes this from `format.h`, which explains each name."
_CLASSES = ("metric", "thread_role", "function_kind", "gpu_status", "problem")  # the enums that `enums.py` has


def modules() -> dict[Path, str]:
    text = HEADER.read_text()
    ffi = cffi.FFI()
    ffi.cdef(re.sub(r"^#(?!define \w+ \d).*", "", text, flags=re.MULTILINE))
    return {PACKAGE / "layout.py": "".join(_layout(ffi, text)), PACKAGE / "enums.py": "".join(_enums(ffi))}


def _layout(ffi: Any, text: str) -> Iterator[str]:
    yield f'"""Numbers and offsets, for code that may import nothing.\n\n{_ORIGIN}\n"""\n\n'
    for name, value in re.findall(r'^#define (\w+) ("\w+"|\d+)', text, flags=re.MULTILINE):
        yield f"{name} = {value if value.isdigit() else 'b' + value}\n"
    # The portable recorder may not import `enum`, so the members that it names are here too, as plain numbers.
    portable = "".join(path.read_text("utf-8") for path in PACKAGE.with_name("portable").glob("*.py"))
    for enum in re.findall(r"^enum (\w+) {", text, flags=re.MULTILINE):
        members = _members(ffi, enum)
        yield from (f"{name} = {value}\n" for name, value in members if enum not in _CLASSES or name in portable)
    yield "\n# Each struct's size, and each field's offset and type. An array has the type of its elements.\n"
    yield 'STRUCTS: "dict[str, tuple[int, dict[str, tuple[int, str]]]]" = {\n'
    for name in re.findall(r"^struct (\w+) {", text, flags=re.MULTILINE):
        struct = ffi.typeof(f"struct {name}")
        fields = ", ".join(f'"{key}":~({field.offset},~"{_type(ffi, field.type)}")' for key, field in struct.fields)
        lines = textwrap.fill(fields, 120, initial_indent=" " * 8, subsequent_indent=" " * 8).replace("~", " ")
        yield f'    "{name}": ({ffi.sizeof(struct)}, {{\n{lines}}}),\n'
    yield "}  # fmt: skip\n"


def _enums(ffi: Any) -> Iterator[str]:
    yield f'"""The enumerations that readers use.\n\n{_ORIGIN}\n"""\n\nimport enum\n'
    for enum in _CLASSES:
        yield f"\n\nclass {enum.title().replace('_', '')}(enum.{'IntFlag' if enum == 'problem' else 'IntEnum'}):\n"
        yield from (f"    {name.partition('_')[2]} = {value}\n" for name, value in _members(ffi, enum))


def _members(ffi: Any, enum: str) -> list[tuple[str, int]]:
    return sorted(ffi.typeof(f"enum {enum}").relements.items(), key=lambda member: member[1])


def _type(ffi: Any, ctype: Any) -> str:
    """A struct's name, or a format of the `struct` module."""
    if ctype.kind == "struct":
        return str(ctype.cname.removeprefix("struct "))
    if ctype.kind == "array":
        return f"{ffi.sizeof(ctype)}s" if re.match(r"char|uint8_t", ctype.cname) else _type(ffi, ctype.item)
    signed = {1: "b", 2: "h", 4: "i", 8: "q"}[ffi.sizeof(ctype)]
    return signed.upper() if ctype.cname.startswith("u") else signed


if __name__ == "__main__":
    for path, source in modules().items():
        path.write_text(source)

"""The form in which a document travels to the page, where `web/base/unpack.js` reads it.

It is base64 of zlib of: the length of a JSON text, that text, and the numeric columns that the text points to. Columns
need no parsing, and base64 cannot end the element that holds it.
"""

import base64
import struct
import zlib
from array import array
from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import TypeVar

import msgspec

Columns = TypeVar("Columns", bound=msgspec.Struct)
_ALIGNMENT = 8


class Column:
    """Numbers that arrive in the page as the typed array that the subclass is named after."""

    typecode: str

    def __init__(self, values: Iterable[float]) -> None:
        convert = getattr(values, "astype", None)  # NumPy converts its own arrays far faster
        self.view = memoryview(convert(self.typecode) if convert else array(self.typecode, values))


class Uint8Array(Column):
    typecode = "B"


class Uint32Array(Column):
    typecode = "I"


class Int32Array(Column):
    typecode = "i"


class Float32Array(Column):
    typecode = "f"


class Float64Array(Column):
    typecode = "d"


def pack(document: msgspec.Struct) -> str:
    body = bytearray()

    def point_to(column: Column) -> dict[str, object]:
        pointer = {"$column": column.typecode, "offset": len(body), "length": len(column.view)}
        body.extend(column.view)
        body.extend(bytes(-len(body) % _ALIGNMENT))
        return pointer

    text = msgspec.json.encode(document, enc_hook=point_to)
    text += b" " * (-len(text) % _ALIGNMENT)
    return base64.b64encode(zlib.compress(struct.pack("<Q", len(text)) + text + body, 1)).decode()


def columns(kind: type[Columns], records: Collection[object]) -> Columns:
    """Each field of `kind` is a column of the records' attribute of that name."""
    return kind(*(field.type(map(attrgetter(field.name), records)) for field in msgspec.structs.fields(kind)))

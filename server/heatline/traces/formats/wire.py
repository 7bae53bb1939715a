"""Protobuf messages, declared by their field numbers, so that neither TensorFlow nor generated code is needed."""

from collections.abc import Iterator
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from heatline.traces.inputs import Input

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {
    "int": _Field.TYPE_INT64,
    "uint": _Field.TYPE_UINT64,
    "double": _Field.TYPE_DOUBLE,
    "bytes": _Field.TYPE_BYTES,
}
_LENGTH_DELIMITED = 2

VARINT = rb"[\x80-\xff]{0,9}[\x00-\x7f]"


def declare(schema: dict[str, dict[int, str]]) -> dict[str, Any]:
    """A field is "name type", with `*` after a repeated type. Strings are bytes, as profilers write broken UTF-8."""
    file = descriptor_pb2.FileDescriptorProto(name="trace.proto", syntax="proto2")
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            field_name, type_name = declaration.rstrip("*").split()
            label = _Field.LABEL_REPEATED if declaration.endswith("*") else _Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            if type_name in _SCALARS:
                field.type = _SCALARS[type_name]
            else:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".{type_name}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in schema}


def parse(source: Input, message_type: Any, data: bytes) -> Any:
    try:
        return message_type.FromString(data)
    except DecodeError as error:
        raise _damaged(source) from error


def whole_fields(source: Input) -> Iterator[tuple[int, bytes]]:
    """The root's messages, as far as the file goes. The library would refuse all of a file that is cut off."""
    data, position = source.read(), 0
    while position < len(data):
        tag, size = data[position], 0
        if tag & 7 != _LENGTH_DELIMITED:
            raise _damaged(source)
        for count, byte in enumerate(data[position + 1 : position + 11]):
            size |= (byte & 0x7F) << 7 * count
            if byte < 0x80:
                start = position + count + 2
                break
        else:
            start = len(data) + 1
        position = start + size
        if position > len(data):
            source.is_cut_off = True
            return
        yield tag >> 3, data[start:position]


def text(data: bytes) -> str:
    return data.decode(errors="replace")


def _damaged(source: Input) -> Exception:
    return source.unreadable("is a damaged protobuf file", "copy it again, or record it again")

"""Write TypeScript's view of the server's structs: `python tests/lsp/typescript.py`.

It writes the extension's messages and the documents of the viewer's page.
"""

import json
from pathlib import Path

from msgspec import inspect

from heatline.analysis.selection import Selection
from heatline.lsp import messages
from heatline.viewer.profile_document import ProfileDocument
from heatline.viewer.trace_document import TraceDocument

_REPOSITORY = Path(__file__).parents[2]
TARGET = _REPOSITORY / "extension" / "src" / "protocol.ts"
PAGE_TARGET = _REPOSITORY / "server" / "heatline" / "viewer" / "web" / "documents.d.ts"

_SCALARS = {
    inspect.StrType: "string",
    inspect.IntType: "number",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.AnyType: "unknown",
    inspect.NoneType: "null",
}
# The server always sends every field; only the client may leave out those that have defaults.
_SENT_BY_CLIENT = (messages.Options, messages.RunRequest, messages.OptimizeRequest)
_LINE_WIDTH = 120


def generate() -> str:
    parts = ["// Generated from server/heatline/lsp/messages.py by tests/lsp/typescript.py. Do not edit."]
    for names in (messages.Command, messages.Notification, messages.Request):
        members = "".join(f"  {_camel_case(name.name)}: {json.dumps(name.value)},\n" for name in names)
        parts.append(f"export const Server{names.__name__} = {{\n{members}}} as const;")
    types = _Types()
    parts.append(f"export type MetricId = {types.name(inspect.type_info(messages.MetricId))};")
    parts += (types.interface(inspect.type_info(message)) for message in messages.Message.__subclasses__())
    return "\n\n".join(parts) + "\n"


def generate_for_page() -> str:
    """The documents and the selection, with every struct that they lead to."""
    parts = ["// Generated from the structs of heatline.viewer by tests/lsp/typescript.py. Do not edit.\n"]
    types = _Types()
    for root in (ProfileDocument, TraceDocument, Selection):
        types.name(inspect.type_info(root))
    for struct in types.named:  # declaring one may name more
        alias = types.alias(struct)
        parts.append(alias if struct.array_like or len(alias) <= _LINE_WIDTH else types.interface(struct))
    return "\n".join(parts) + "\n"


class _Types:
    def __init__(self) -> None:
        self.named: list[inspect.StructType] = []

    def interface(self, struct: inspect.StructType) -> str:
        members = "".join(f"  {member};\n" for member in self._members(struct))
        return f"export interface {struct.cls.__name__} {{\n{members}}}"

    def alias(self, struct: inspect.StructType) -> str:
        members, start = self._members(struct), f"export type {struct.cls.__name__} ="
        if not struct.array_like:
            return f"{start} {{ {'; '.join(members)} }};"
        line = f"{start} [{', '.join(members)}];"
        return line if len(line) <= _LINE_WIDTH else f"{start} [\n" + "".join(f"  {m},\n" for m in members) + "];"

    def name(self, kind: inspect.Type) -> str:
        match kind:
            case inspect.StructType():
                same_name = [each.cls for each in self.named if each.cls.__name__ == kind.cls.__name__]
                assert same_name in ([], [kind.cls]), f"{kind.cls} has the name of {same_name}"
                if not same_name:
                    self.named.append(kind)
                return kind.cls.__name__
            case inspect.CustomType():  # a column, which is named after its typed array
                return kind.cls.__name__
            case inspect.CollectionType():
                return f"Array<{self.name(kind.item_type)}>"
            case inspect.TupleType():
                return f"[{', '.join(map(self.name, kind.item_types))}]"
            case inspect.DictType():
                return f"Record<{self.name(kind.key_type)}, {self.name(kind.value_type)}>"
            case inspect.UnionType():
                return " | ".join(dict.fromkeys(map(self.name, kind.types)))
            case inspect.LiteralType():
                return " | ".join(map(json.dumps, kind.values))
            case inspect.EnumType() if issubclass(kind.cls, int):
                return "number"
        return _SCALARS[type(kind)]

    def _members(self, struct: inspect.StructType) -> list[str]:
        members = [f"{struct.tag_field}: {json.dumps(struct.tag)}"] if struct.tag else []
        for field in struct.fields:
            mark = "?" if struct.cls in _SENT_BY_CLIENT and not field.required else ""
            members.append(f"{field.encode_name}{mark}: {self.name(field.type)}")
        return members


def _camel_case(constant: str) -> str:
    first, *rest = constant.lower().split("_")
    return first + "".join(map(str.title, rest))


if __name__ == "__main__":
    TARGET.write_text(generate())
    PAGE_TARGET.write_text(generate_for_page())

"""Protobuf's text format, read without a schema: a message is each field's list of values."""

import codecs
from collections.abc import Iterator

from heatline.traces import limits
from heatline.traces.formats.patterns import possessive
from heatline.traces.inputs import Input

_TOKEN = possessive(r"""#.*|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|[{}<>\[\]]|[^\s{}<>\[\]:,;"'#]+""")
_LONGEST_KEPT = 4096  # longer strings are tensors' contents


class TextMessage(dict[str, list["TextMessage | str"]]):
    def messages(self, *path: str) -> list["TextMessage"]:
        found = [self]
        for name in path:
            found = [value for message in found for value in message.get(name, ()) if isinstance(value, TextMessage)]
        return found

    def texts(self, name: str) -> list[str]:
        return [value for value in self.get(name, ()) if isinstance(value, str)]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")


def root_messages(source: Input) -> Iterator[tuple[str, TextMessage]]:
    """Each whole message at the top level, with its field's name."""
    opened = [("", TextMessage())]
    field, in_list = "", False
    for found in _TOKEN.finditer(source.text()):
        token = found[0]
        if token in "{<":
            opened.append((field, TextMessage()))
            field, in_list = "", False
            if len(opened) > limits.NESTING:
                raise source.past_limit(f"has nesting of more than {limits.NESTING} levels")
        elif token in "}>":
            if len(opened) == 1:
                raise source.unreadable("closes a block that it has not opened", "save the graph again")
            name, message = opened.pop()
            field = ""
            if len(opened) == 1:
                yield name, message
            else:
                opened[-1][1].setdefault(name, []).append(message)
        elif token in "[]":
            field, in_list = (field, True) if token == "[" else ("", False)
        elif token[0] == "#":
            continue
        elif field:
            opened[-1][1].setdefault(field, []).append(_value(token))
            field = field if in_list else ""
        elif token[0] not in "\"'":
            field = token
    source.is_cut_off |= len(opened) > 1


def _value(token: str) -> str:
    if token[0] not in "\"'":
        return token
    if len(token) > _LONGEST_KEPT:
        return ""
    if "\\" not in token:
        return token[1:-1]
    return (
        codecs.decode(token[1:-1].encode(), "unicode_escape", "replace")
        .encode("latin-1", "replace")
        .decode(errors="replace")
    )

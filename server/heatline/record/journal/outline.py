"""The gist of a symbol in Itanium's mangling. CUDA's kernels have that even on Windows, where no library reads it."""

import re

_TOKEN = re.compile(
    r"(?P<length>\d+)"
    r"|L[a-z](?P<number>n?\d+)E"
    r"|(?P<opens>[FIJLNXZ]|Ul|D[Tt])"
    r"|(?P<closes>E(?:\d*_(?!Z))?)"
    # References to earlier parts, array sizes, ordinals, constructors, and all the rest, such as built-in types.
    r"|[ST][0-9A-Z]*_|S[a-z]|(?:A|Ut|Dv|fp)\d*_|_\d|[CD]\w|."
)


def outline(symbol: str) -> str:
    """Its qualified name, and the names and numbers among its template arguments, each once: `fill<4, Functor>`."""
    parts: list[str] = []
    open_groups: list[str] = []
    follows_name = False
    position = len("_ZL" if symbol.startswith("_ZL") else "_Z")
    while token := _TOKEN.match(symbol, position):
        position = token.end()
        if token["length"] and open_groups[-1:] == ["L"] and symbol[token.start() - 1] != "L":
            parts.append(token["length"])  # a value, after the name of its enumeration
        elif token["length"]:
            name = symbol[position : position + int(token["length"])]
            position += len(name)
            name = "(anonymous namespace)" if name.startswith("_GLOBAL__N") else name
            parts.append(f"{parts.pop()}::{name}" if follows_name and open_groups[-1:] == ["N"] else name)
        elif token["number"]:
            parts.append(token["number"].replace("n", "-"))
        elif token[0] == "L" and open_groups[-1:] == ["N"]:  # here it only says that the next name is static
            continue
        elif token["opens"]:
            open_groups.append(token["opens"])
        elif token["closes"]:
            del open_groups[-1:]
        follows_name = bool(token["length"])
        if parts and not open_groups and not symbol.startswith("I", position):
            break  # the parameters follow
    name, *arguments = parts or [symbol]
    return f"{name}<{', '.join(dict.fromkeys(arguments))}>" if arguments else name

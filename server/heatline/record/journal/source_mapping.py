"""Find the real file of code that runs under a placeholder name.

Code given with `-c` is called `<string>`, as much other code is. cloudpickle, which joblib and others use to send
functions to their workers, calls the file `<dynamic-code>`. Both keep each function's name and first line.
"""

import collections
import types
import warnings
from collections.abc import Iterator, Mapping

from heatline.profiles.model import COMMAND_FILE

PICKLED_FILE = "<dynamic-code>"

Homes = dict[tuple[str, str, int], str]
"""From a placeholder, a function's name and its first line, to a file."""


def of_command(code: str) -> Homes:
    # The code may be valid only in the program's newer Python.
    return {("<string>", *function): COMMAND_FILE for function in _functions(code) or {("<module>", 1)}}


def of_pickled_functions(sources: Mapping[str, str]) -> Homes:
    """A function that two files could hold gets no home."""
    candidates: dict[tuple[str, int], list[str]] = collections.defaultdict(list)
    for file, text in sources.items():
        for function in _functions(text):
            candidates[function].append(file)
    return {(PICKLED_FILE, *function): files[0] for function, files in candidates.items() if len(files) == 1}


def _functions(source: str) -> set[tuple[str, int]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = compile(source, "<string>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return set()
    return {(name, inner.co_firstlineno) for inner in _nested(module) for name in (inner.co_name, inner.co_qualname)}


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)

"""Find the real file of code that runs under a placeholder name.

Code given with `-c` is called `<string>`, as much other code is. cloudpickle, which joblib and others use to send
functions to their workers, calls the file `<dynamic-code>`. Both keep each function's name and first line.
"""

import collections
from collections.abc import Mapping

from heatline.profiles.model import COMMAND_FILE

PICKLED_FILE = "<dynamic-code>"

RealFiles = dict[tuple[str, str, int], str]
"""From a placeholder, a function's name and its first line, to a file."""


def of_command(code: str) -> RealFiles:
    # The code may be valid only in the program's newer Python.
    return {("<string>", *function): COMMAND_FILE for function in _functions(code) or {("<module>", 1)}}


def of_pickled_functions(sources: Mapping[str, str]) -> RealFiles:
    """A function that two files could hold is left out."""
    candidates: dict[tuple[str, int], list[str]] = collections.defaultdict(list)
    for file, text in sources.items():
        for function in _functions(text):
            candidates[function].append(file)
    return {(PICKLED_FILE, *function): files[0] for function, files in candidates.items() if len(files) == 1}


def _functions(text: str) -> set[tuple[str, int]]:
    from heatline.source.syntax import code_objects  # slow to import, and most runs have no such code

    return code_objects(text)

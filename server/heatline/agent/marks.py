"""The bare `@profile`: it notes where its function is, and leaves that as it was."""

import builtins
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MARKS_FILE = "marks"
SEPARATOR = "\0"

# Where methods, properties, wrappers, `partial` and `cached_property`, and click's commands keep their function.
_INNER_FUNCTIONS = ("__func__", "fget", "__wrapped__", "func", "callback")


def start(settings: "dict[str, str]") -> None:
    path, noted = os.path.join(settings["run_folder"], MARKS_FILE), set()

    def profile(function: "Any" = None, *_: object, **__: object) -> "Any":
        """It takes memory_profiler's options too, which mean nothing here."""
        if function is None:
            return profile
        for each in list(vars(function).values()) if issubclass(type(function), type) else [function]:
            if (place := place_of(each)) and place not in noted:
                noted.add(place)
                try:
                    with open(path, "ab") as file:
                        file.write(os.fsencode("".join(f"{part}{SEPARATOR}" for part in place)))
                except OSError:
                    pass  # then the report is not limited
        return function

    if not hasattr(builtins, "profile"):
        vars(builtins)["profile"] = profile


def place_of(function: "Any") -> "tuple[str, int, int] | None":
    """Its file, first line and last line, seen through other decorators."""
    for _ in range(100):
        names = ["__wrapped__"] if type(function) is type(place_of) else _INNER_FUNCTIONS
        inner = [each for name in names if (each := _attribute(function, name)) is not None]
        if not inner:
            break
        function = inner[0]
    code = _attribute(function, "__code__")
    if not isinstance(code, type(place_of.__code__)):
        return None
    file = code.co_filename
    return file if file.startswith("<") else os.path.abspath(file), code.co_firstlineno, _last_line(code)


def _attribute(value: object, name: str) -> "Any":
    """Without `__getattr__`, by which a proxy or a lazy object would run the program's code."""
    try:
        return object.__getattribute__(value, name)
    except Exception:
        return None


def _last_line(code: "Any") -> int:
    if hasattr(code, "co_lines"):
        lines = [line or 0 for _, _, line in code.co_lines()]
    else:
        lines = [line for _, line in __import__("dis").findlinestarts(code)]
    nested = [_last_line(constant) for constant in code.co_consts if isinstance(constant, type(code))]
    return int(max([code.co_firstlineno, *lines, *nested]))

"""An object's deep size, and the largest variables at the program's exit."""

import os
import sys

from .recorder import import_quietly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

VARIABLES_FILE = "variables"
MOST_VARIABLES = 20
_SEPARATOR = "\0"

get_referents = import_quietly("gc").get_referents

# Code is shared by the whole program, and through it everything can be reached.
_CODE_TYPES = (type, type(sys), type(len), type(lambda: 0), type(sys._getframe()), type(sys._getframe().f_code))
_MODULES_OF_CODE = ("typing", "__future__")
PLAIN_TYPES = frozenset((int, float, str, bytes))


def sizeof(root: object) -> int:
    """The bytes of an object and of all that it holds, each counted once. Classes, functions and modules are not held.

    An array or a tensor counts the whole buffer that it keeps alive, on whatever device.
    """
    value: object = object()
    with_one_holder = sys.getrefcount(value) + 1
    total, pending = 0, [root]
    seen: dict[object, object] = {}  # it keeps what it has seen alive, so that no id is used again
    while pending:
        value = pending.pop()
        kind = type(value)
        if id(value) in seen or (value is not root and issubclass(kind, _CODE_TYPES)):
            continue
        # A plain value with one holder is met only once, and noting it would take more memory than it does.
        if not (type(kind) is type and kind in PLAIN_TYPES) or sys.getrefcount(value) > with_one_holder:
            seen[id(value)] = value
        try:
            size, parts = measure(value, seen)
        except Exception:  # a `__sizeof__` or a library's property may raise anything
            size, parts = object.__sizeof__(value), None
        total += size
        pending += get_referents(value) if parts is None else parts
        del parts
    return total


def measure(value: "Any", seen: "dict[object, object]") -> "tuple[int, Iterable[object] | None]":
    """Its own bytes, and what it holds; None leaves that to the garbage collector's knowledge."""
    kind = type(value)
    if kind in PLAIN_TYPES:
        return sys.getsizeof(value), ()
    if kind in (list, tuple, set):
        return sys.getsizeof(value), None
    if issubclass(kind, dict):  # the collector skips keys that are strings
        return sys.getsizeof(value), [*dict.keys(value), *get_referents(value)]
    if _is(value, "numpy", "ndarray"):
        items = value.ravel("K").tolist() if value.dtype.hasobject and value.base is None else []
        held = [*items, *([] if value.base is None else [value.base]), *getattr(value, "__dict__", {}).values()]
        return sys.getsizeof(value), held
    if _is(value, "torch", "Tensor"):
        return object.__sizeof__(value) + _tensor_bytes(value, seen), [value.grad] if value.is_leaf else ()
    if _is(value, "pandas", "DataFrame", "Series", "Index") or _is(value, "pyarrow", "Table", "Array", "ChunkedArray"):
        return sys.getsizeof(value), ()  # theirs is deep already
    if _is(value, "polars", "DataFrame", "Series"):
        return sys.getsizeof(value) + value.estimated_size(), ()
    if _is(value, "jax", "Array") or _is(value, "cupy", "ndarray"):
        return object.__sizeof__(value) + value.nbytes, ()
    if _is(value, "tensorflow", "Tensor", "Variable"):
        return object.__sizeof__(value) + value.shape.num_elements() * value.dtype.size, ()
    return sys.getsizeof(value), None


def _is(value: object, library: str, *names: str) -> bool:
    """It imports nothing: a library that is not loaded has no objects. `isinstance` would wake a lazy object."""
    module = sys.modules.get(library)
    return module is not None and issubclass(type(value), tuple(getattr(module, name, ()) for name in names))


def _tensor_bytes(tensor: "Any", seen: "dict[object, object]") -> int:
    if tensor.is_sparse:
        return _tensor_bytes(tensor._indices(), seen) + _tensor_bytes(tensor._values(), seen)
    storage = tensor.untyped_storage()
    key = (str(tensor.device), storage.data_ptr())
    if key in seen or tensor.is_meta:
        return 0
    seen[key] = storage
    return int(storage.nbytes())


def start(settings: "dict[str, str]") -> None:
    import atexit

    path = os.path.join(settings["run_folder"], VARIABLES_FILE)
    try:
        open(f"{path}.claimed", "xb").close()
    except FileExistsError:
        return  # only the first process is asked, so children end as soon as they would have
    atexit.register(_write_largest, path, os.getpid())  # registered before the recorder's, so it runs after


def _write_largest(path: str, pid: int) -> None:
    try:
        if os.getpid() == pid:
            largest = sorted(_variables(), reverse=True)[:MOST_VARIABLES]
            with open(path, "wb") as file:
                file.write(encode(largest))
    except (Exception, KeyboardInterrupt):
        pass  # the report says that there are none


def encode(rows: "Iterable[Iterable[object]]") -> bytes:
    return "".join(f"{field}{_SEPARATOR}" for row in rows for field in row).encode(errors="replace")


def decode(data: bytes, width: int) -> "list[list[str]]":
    fields = data.decode(errors="replace").split(_SEPARATOR)
    return [fields[start : start + width] for start in range(0, len(fields) - width, width)]


def modules() -> "Iterator[tuple[str, dict[str, Any], str, bool]]":
    """Each one's name, variables and file, and whether it may be the user's own."""
    library = os.path.dirname(os.__file__)
    for name, module in list(sys.modules.items()):
        if type(module) is type(sys):
            names = vars(module)
            # A script's `__file__` is gone by now.
            file = str(names.get("__file__") or getattr(names.get("__loader__"), "path", "<string>"))
            is_installed = "-packages" in file or file.startswith(library)
            yield name, names, file, (file.endswith(".py") or name == "__main__") and not is_installed


def _variables() -> "Iterator[tuple[int, str, str, str]]":
    for _, names, file, is_own in modules():
        for name, value in list(names.items()) if is_own else ():
            is_code = issubclass(type(value), _CODE_TYPES) or type(value).__module__ in _MODULES_OF_CODE
            if not str(name).startswith("__") and not is_code:
                yield sizeof(value), name, type(value).__name__, file

"""An object's deep size, and the largest variables at the program's exit."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

VARIABLES_FILE = "variables"
SEPARATOR = "\0"
MOST_VARIABLES = 20

# Code is shared by the whole program, and through it everything can be reached.
_CODE_TYPES = (type, type(sys), type(len), type(lambda: 0), type(sys._getframe()), type(sys._getframe().f_code))
_MODULES_OF_CODE = ("typing", "__future__")
_PLAIN_TYPES = frozenset((int, float, str, bytes))


def sizeof(root: object) -> int:
    """The bytes of an object and of all that it holds, each counted once. Classes, functions and modules are not held.

    An array or a tensor counts the whole buffer that it keeps alive, on whatever device.
    """
    import gc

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
        if not (type(kind) is type and kind in _PLAIN_TYPES) or sys.getrefcount(value) > with_one_holder:
            seen[id(value)] = value
        try:
            size, parts = _measure(value, seen)
        except Exception:  # a `__sizeof__` or a library's property may raise anything
            size, parts = object.__sizeof__(value), None
        total += size
        pending += gc.get_referents(value) if parts is None else parts
        del parts
    return total


def _measure(value: "Any", seen: "dict[object, object]") -> "tuple[int, Iterable[object] | None]":
    """Its own bytes, and what it holds; None leaves that to the garbage collector's knowledge."""
    kind = type(value)
    if kind in _PLAIN_TYPES:
        return sys.getsizeof(value), ()
    if kind in (list, tuple, set):
        return sys.getsizeof(value), None
    if issubclass(kind, dict):  # the collector skips keys that are strings
        import gc

        return sys.getsizeof(value), [*dict.keys(value), *gc.get_referents(value)]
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
                file.write("".join(f"{part}{SEPARATOR}" for each in largest for part in each).encode(errors="replace"))
    except (Exception, KeyboardInterrupt):
        pass  # the report says that there are none


def _variables() -> "Iterator[tuple[int, str, str, str]]":
    library = os.path.dirname(os.__file__)
    for module_name, module in list(sys.modules.items()):
        names = dict(vars(module)) if type(module) is type(sys) else {}
        # A script's `__file__` is gone by now.
        file = str(names.get("__file__") or getattr(names.get("__loader__"), "path", "<string>"))
        is_installed = "-packages" in file or file.startswith(library)
        if (file.endswith(".py") or module_name == "__main__") and not is_installed:
            for name, value in names.items():
                is_code = issubclass(type(value), _CODE_TYPES) or type(value).__module__ in _MODULES_OF_CODE
                if not str(name).startswith("__") and not is_code:
                    yield sizeof(value), name, type(value).__name__, file

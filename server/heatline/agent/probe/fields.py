"""Read and rebuild an object by its fields, without running any of its own code."""

import contextlib
import inspect
import os
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

from . import library_of

# Their ways of pickling are known to change nothing. Another library's may run a query, or read a stream.
_TRUSTED = {*sys.stdlib_module_names, "numpy", "pandas", "scipy", "sklearn", "torch", "pyarrow", "polars", "numba"}
_TRUSTED |= {"dateutil", "pytz"}
_HOOKS = (
    "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__", "__getnewargs_ex__",
    "__new__", "__getattr__", "__getattribute__", "__setattr__",
)  # fmt: skip
_CONTAINER_HOOKS = ("__iter__", "items", "__setitem__", "append", "extend")
_MUTABLE_BASES = {list: list.extend, set: set.update, dict: dict.update}
_IMMUTABLE_BASES = {tuple: tuple.__iter__, frozenset: frozenset.__iter__, str: str.__str__, int: int.__int__}
_KEYS = (int, float, str, bytes, bool)
_HEAP_TYPE = 1 << 9
_STANDARD_LIBRARY = os.path.normcase(os.path.dirname(os.__file__)) + os.sep
T = TypeVar("T")

_write_back: Any = None
if sys.version_info[:2] == (3, 11) and sys.implementation.name == "cpython":
    import ctypes

    _write_back = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.c_int)(("PyFrame_LocalsToFast", ctypes.pythonapi))


def _once_for_each_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """By identity, since hashing a class can run its metaclass."""
    known: dict[int, tuple[type, T]] = {}
    return lambda kind: (known.get(id(kind)) or known.setdefault(id(kind), (kind, function(kind))))[1]


def is_own_file(file: str) -> bool:
    """Whether it is the program's own source, and not an installed library's."""
    file = os.path.normcase(file)
    is_installed = f"{os.sep}site-packages{os.sep}" in file or f"{os.sep}dist-packages{os.sep}" in file
    return not (is_installed or file.startswith(("<", _STANDARD_LIBRARY)) or file.endswith((".so", ".pyd")))


def fields_of(value: object) -> dict[str, Any]:
    """Its attributes, read without running its code."""
    fields: dict[str, Any] = {}
    with contextlib.suppress(AttributeError):
        fields.update(object.__getattribute__(value, "__dict__"))
    for name, slot in _slots(type(value)).items():
        with contextlib.suppress(AttributeError):
            fields[name] = slot.__get__(value)
    return fields


def own_names(code: types.CodeType) -> tuple[str, ...]:
    """Of a function's variables. The code of a module has none."""
    return (*code.co_varnames, *code.co_cellvars, *code.co_freevars) if code.co_flags & inspect.CO_OPTIMIZED else ()


def locals_of(frame: types.FrameType) -> dict[str, Any]:
    if not (own := own_names(frame.f_code)):
        return {}
    found = frame.f_locals
    if _write_back:  # else the tracer does this later, and undoes what other threads have set in the meantime
        _write_back(frame, 0)
    local = {name: found[name] for name in own if name in found}
    # The frame keeps this copy, which would keep them alive. A tracer in Python on 3.10 still needs it.
    if type(found) is dict and (_write_back or sys.version_info >= (3, 12) or frame.f_trace is None):
        for name in own:
            found.pop(name, None)
    return local


def set_fields(value: object, fields: dict[str, Any]) -> None:
    slots = _slots(type(value))
    for name, field in fields.items():
        if name in slots:
            slots[name].__set__(value, field)
        else:
            object.__getattribute__(value, "__dict__")[name] = field


@_once_for_each_class
def _slots(kind: type) -> dict[str, Any]:
    attributes = (item for base in kind.__mro__ if "__slots__" in vars(base) for item in vars(base).items())
    return {name: slot for name, slot in attributes if type(slot) is types.MemberDescriptorType}


@_once_for_each_class
def is_saved_by_fields(kind: type) -> bool:
    """Whether pickling one in the usual way would run code that is not known to be harmless."""
    base = _native_base(kind)
    hooks = [*_HOOKS, *(() if base is object else _CONTAINER_HOOKS)]
    hooks += ["__init__"] if issubclass(kind, BaseException) else ["__hash__"] if base is object else []
    found = (vars(each).get(name) for each in kind.__mro__ for name in hooks)
    functions = (getattr(each, "__func__", each) for each in found)
    return any(type(each) is types.FunctionType and not _is_trusted(each) for each in functions)


def _is_trusted(function: types.FunctionType) -> bool:
    """The methods that `namedtuple` and `dataclass` generate come from no file."""
    file = function.__code__.co_filename
    is_generated = file == "<string>" or library_of(function).startswith("namedtuple_")
    return is_generated or (library_of(function) in _TRUSTED and not is_own_file(file))


def _native_base(kind: type) -> Any:
    """The first base class that is written in C."""
    return next(
        base
        for base in kind.__mro__
        if not base.__flags__ & _HEAP_TYPE or getattr(vars(base).get("__new__"), "__self__", None) is base
    )


def by_fields(value: Any) -> Any:
    base, fields = _native_base(kind := type(value)), fields_of(value)
    arguments = value.args if issubclass(kind, BaseException) else ()
    if base in _IMMUTABLE_BASES:
        arguments = (base(_IMMUTABLE_BASES[base](value)),)  # type: ignore[operator]
    items = list(dict.items(value) if base is dict else base.__iter__(value)) if base in _MUTABLE_BASES else None
    # In a cycle it can be hashed before it is filled, so it starts with the fields that cannot lead back to it.
    early = {name: field if type(field) in _KEYS else None for name, field in fields.items()}
    return _create, (kind, arguments, early), (fields, items), None, None, _fill


def can_be_filled_later(kind: type) -> bool:
    """Whether one can go into a set or a dictionary before it has its fields."""
    hashing = next(vars(base)["__hash__"] for base in kind.__mro__ if "__hash__" in vars(base))
    return _native_base(kind) is object and (hashing is None or hashing is object.__hash__)


def without_fields(value: object) -> Any:
    return _create, (type(value), (), {})


def can_be_saved_by_fields(kind: type) -> bool:
    return _native_base(kind) in (object, *_MUTABLE_BASES, *_IMMUTABLE_BASES) or issubclass(kind, BaseException)


def _create(kind: type, arguments: tuple[Any, ...], fields: dict[str, Any]) -> Any:
    set_fields(value := _native_base(kind).__new__(kind, *arguments), fields)
    return value


def _fill(value: Any, state: tuple[dict[str, Any], list[Any] | None]) -> None:
    set_fields(value, state[0])
    if state[1] is not None:
        _MUTABLE_BASES[_native_base(type(value))](value, state[1])  # type: ignore[operator]

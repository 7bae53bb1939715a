"""A copy of the variables that a region starts with.

Saving one runs none of the program's code, and loading one imports none of its modules: the program's functions,
classes and modules are saved by value, and its objects by their fields.
"""

import contextlib
import functools
import io
import math
import os
import pickle
import signal
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any, BinaryIO, NoReturn, TypeVar

from . import Stopped, is_array, library_of, pickler, type_name

# Their ways of pickling are known to change nothing. Another library's may run a query, or read a stream.
_TRUSTED = {*sys.stdlib_module_names, "numpy", "pandas", "scipy", "sklearn", "torch", "pyarrow", "polars", "numba"}
_TRUSTED |= {"dateutil", "pytz"}
_HOOKS = (
    *("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__", "__getnewargs_ex__"),
    *("__new__", "__getattr__", "__getattribute__", "__setattr__"),
)
_CONTAINER_HOOKS = ("__iter__", "items", "__setitem__", "append", "extend")
# Their objects stand for things outside the process, or for other threads.
_RESOURCE_MODULES = {
    *("threading", "queue", "concurrent", "multiprocessing", "asyncio", "subprocess"),
    *("tempfile", "shelve", "dbm", "socket", "zipfile", "tarfile"),
}
_MUTABLE_BASES = {list: list.extend, set: set.update, dict: dict.update}
_IMMUTABLE_BASES = {tuple: tuple.__iter__, frozenset: frozenset.__iter__, str: str.__str__, int: int.__int__}
_KEYS = (int, float, str, bytes, bool)
_HEAP_TYPE = 1 << 9
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_BYTES_PER_S = 1 << 30
_ANCHOR = (lambda: None).__code__

T = TypeVar("T")


class OverBudget(Exception):
    """Saving was given up, and may succeed with more time."""


class CannotSave(Exception):
    """The message says why, and holds no data value."""


class NeedsUnsaved(Stopped):
    """The message names the type."""


class Unsaved:
    """Stands for an object that cannot be saved, such as a lock or an open file. Code may hold it, but not use it."""

    is_armed = False  # while the code under test runs

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def _refuse(self, *_: object) -> NoReturn:
        raise NeedsUnsaved(self._kind) if Unsaved.is_armed else AttributeError

    __getattr__ = __call__ = __iter__ = __next__ = __enter__ = __exit__ = __len__ = __getitem__ = __setitem__ = _refuse

    def __reduce__(self) -> Any:
        return Unsaved, (self._kind,)


class ModuleCopy:
    """One of the program's modules. Its attributes are the globals of its functions."""

    def __init__(self, anchor: types.FunctionType) -> None:
        self.__dict__ = anchor.__globals__


@dataclass
class Snapshot:
    local: dict[str, Any]
    namespace: dict[str, Any]  # the globals of the region's module
    other_namespaces: list[dict[str, Any]]  # of the program's other modules
    classes: list[type]  # the program's; loading the next snapshot resets their attributes

    def variables(self) -> Iterator[tuple[str, Any, Callable[[Any], None]]]:
        """The name, the value and the setter of each."""
        for scope in (self.local, self.namespace, *self.other_namespaces):
            prefix = "" if scope is self.local or scope is self.namespace else f"{scope.get('__name__')}."
            for name, value in list(scope.items()):
                if not name.startswith("__"):
                    yield prefix + name, value, functools.partial(scope.__setitem__, name)
        for kind in self.classes:
            for name, value in list(vars(kind).items()):
                if not name.startswith(("__", "_abc_")) and "_member_map_" not in vars(kind):
                    yield f"{kind.__qualname__}.{name}", value, functools.partial(type.__setattr__, kind, name)


def _once_for_each_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """By identity, since hashing a class can run its metaclass."""
    known: dict[int, tuple[type, T]] = {}
    return lambda kind: (known.get(id(kind)) or known.setdefault(id(kind), (kind, function(kind))))[1]


def is_own_file(file: str) -> bool:
    """Whether it is the program's own source, and not an installed library's."""
    is_installed = f"{os.sep}site-packages{os.sep}" in file or f"{os.sep}dist-packages{os.sep}" in file
    return not (is_installed or file.startswith(("<", _STANDARD_LIBRARY)) or file.endswith((".so", ".pyd")))


def save(
    file: BinaryIO,
    local: dict[str, Any],
    namespace: dict[str, Any],
    names: Iterable[str],
    *,
    limit_s: float = math.inf,
    limit_bytes: float = math.inf,
) -> None:
    """`names` are the globals to keep, beside those that the saved functions use."""
    shared = {name: namespace[name] for name in names if name in namespace and not name.startswith("__")}
    writer = _Writer(_LimitedFile(file, limit_s, limit_bytes), [*local.values(), *shared.values()])
    try:
        writer.dump((local, shared, _anchor(namespace)))
        writer.dump(list(writer.definitions))
    finally:
        writer.close()


def dumps(snapshot: Snapshot) -> bytes:
    save(file := io.BytesIO(), snapshot.local, snapshot.namespace, snapshot.namespace)
    return file.getvalue()


def load(data: bytes) -> Snapshot:
    reader = pickle.Unpickler(io.BytesIO(data))
    (local, shared, anchor), definitions = reader.load(), reader.load()
    anchor.__globals__.update(shared)
    namespaces = {id(each.__globals__): each.__globals__ for each in definitions if not isinstance(each, type)}
    namespaces.pop(id(anchor.__globals__), None)
    classes = [each for each in definitions if isinstance(each, type)]
    return Snapshot(local, anchor.__globals__, list(namespaces.values()), classes)


def is_from_signal_handler(error: BaseException) -> bool:
    """The program's handler can run at any moment, and what it raises is meant for the program."""
    handlers = map(signal.getsignal, signal.valid_signals())
    functions = (each for handler in handlers for each in (getattr(handler, "func", handler), type(handler).__call__))
    codes = {id(getattr(function, "__code__", None)) for function in functions}
    entry = error.__traceback__
    while entry and id(entry.tb_frame.f_code) not in codes:
        entry = entry.tb_next
    return entry is not None


def fields_of(value: object) -> dict[str, Any]:
    """Its attributes, read without running its code."""
    fields: dict[str, Any] = {}
    with contextlib.suppress(AttributeError):
        fields.update(object.__getattribute__(value, "__dict__"))
    for name, slot in _slots(type(value)).items():
        with contextlib.suppress(AttributeError):
            fields[name] = slot.__get__(value)
    return fields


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


def _anchor(namespace: dict[str, Any]) -> types.FunctionType:
    """This function's globals come back as the one dictionary that all functions of its module share."""
    return types.FunctionType(_ANCHOR, namespace)


class _LimitedFile:
    def __init__(self, file: BinaryIO, limit_s: float, limit_bytes: float) -> None:
        self._file, self._limit_bytes = file, limit_bytes
        self.deadline = perf_counter() + limit_s

    def write(self, data: Any) -> int:
        size = memoryview(data).nbytes
        if self._file.tell() + size > self._limit_bytes:
            raise CannotSave(f"they are larger than the {self._limit_bytes / 2**30:.1f} GB that there is room for")
        if perf_counter() + size / _BYTES_PER_S > self.deadline:
            raise OverBudget
        return self._file.write(data)


class _Writer(pickler().Pickler):  # type: ignore[misc]
    def __init__(self, file: _LimitedFile, variables: list[Any]) -> None:
        super().__init__(file, 5)
        self.definitions: list[Any] = []
        self._deadline = file.deadline
        self._reducers: dict[int, Callable[[Any], Any] | None] = {}  # by type; None for pickle's own way
        arrays = {id(each): each for each in variables if is_array(each)}
        overlap = sys.modules["numpy"].may_share_memory if arrays else lambda *_: False
        self._overlapping = {id(a) for a in arrays.values() for b in arrays.values() if a is not b and overlap(a, b)}

    def close(self) -> None:
        """At once, not at some later collection: a file that is kept alive is not flushed, and a map cannot close."""
        self.clear_memo()
        self.__dict__.clear()

    def reducer_override(self, value: Any) -> Any:
        if perf_counter() > self._deadline:
            raise OverBudget
        kind = type(value)
        if id(value) in self._overlapping:
            return _as_view(value)
        if id(kind) not in self._reducers:
            self._reducers[id(kind)] = self._choose(value)
        reducer = self._reducers[id(kind)]
        return reducer(value) if reducer else NotImplemented

    def _choose(self, value: Any) -> Callable[[Any], Any] | None:
        kind = type(value)
        if issubclass(kind, type) or kind is types.FunctionType:
            return self._definition
        if issubclass(kind, (types.ModuleType, ModuleCopy)):
            return _module
        if kind is type(_cached):
            return lambda function: (_recached, (function.__wrapped__, function.cache_parameters()))
        if issubclass(kind, io.IOBase) and kind not in (io.StringIO, io.BytesIO):
            return lambda file: NotImplemented if file is sys.__stdout__ or file is sys.__stderr__ else _unsaved(file)
        if kind is types.BuiltinMethodType:
            return _built_in
        if any(library_of(base) in _RESOURCE_MODULES for base in kind.__mro__):
            return _unsaved
        if kind in self.dispatch_table or kind is Unsaved or kind is pickle.PickleBuffer:
            return None
        if is_saved_by_fields(kind):
            is_plain = _native_base(kind) in (object, *_MUTABLE_BASES, *_IMMUTABLE_BASES)
            return _by_fields if is_plain or issubclass(kind, BaseException) else _unsaved
        try:
            value.__reduce_ex__(5)
        except Exception as error:
            if is_from_signal_handler(error):
                raise
            return _unsaved
        return None

    def _definition(self, value: Any) -> Any:
        module = sys.modules.get(value.__module__) if isinstance(value.__module__, str) else None
        if _is_own_module(module):
            pickler().register_pickle_by_value(module)
        reduced = super().reducer_override(value)
        if isinstance(value, type):
            is_own = value.__module__ == "__main__" or module is None or _is_own_module(module)
        else:
            is_own = is_own_file(str(value.__globals__.get("__file__") or "<none>"))
        if is_own and reduced is not NotImplemented:
            self.definitions.append(value)
            return (_without_hooks, (reduced[0], *reduced[1]), *reduced[2:]) if isinstance(value, type) else reduced
        return reduced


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


def _was_loaded_by_value(function: Any) -> bool:
    if type(function) is not types.FunctionType:
        return False
    return function.__globals__ is not getattr(sys.modules.get(function.__module__), "__dict__", None)


def _is_own_module(module: object) -> bool:
    return type(module) is types.ModuleType and is_own_file(str(vars(module).get("__file__") or "<none>"))


def _module(module: Any) -> Any:
    if type(module) is not ModuleCopy and not _is_own_module(module):
        return _imported, (module.__name__,)
    variables = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    return ModuleCopy, (_anchor(vars(module)),), variables


def _imported(name: str) -> Any:
    __import__(name)
    return sys.modules[name]


def _without_hooks(make: Callable[..., type], *arguments: Any) -> type:
    """A class is made empty, and filled later. Its metaclass and `__init_subclass__` have already run for it."""
    hidden = []
    for argument in arguments:
        is_metaclass = isinstance(argument, type) and issubclass(argument, type)
        kinds = [argument] if is_metaclass else argument if type(argument) is tuple else []
        for owner in {base for kind in kinds if isinstance(kind, type) for base in type.mro(kind)}:
            for name in ("__new__", "__init__", "__prepare__") if is_metaclass else ("__init_subclass__",):
                if _was_loaded_by_value(getattr(hook := vars(owner).get(name), "__func__", hook)):
                    hidden.append((owner, name, hook))
                    type.__delattr__(owner, name)
    try:
        return make(*arguments)
    finally:
        for owner, name, hook in hidden:
            type.__setattr__(owner, name, hook)


def _built_in(function: Any) -> Any:
    is_bound = not isinstance(function.__self__, (types.ModuleType, type, type(None)))
    return (_method_of, (function.__self__, function.__name__)) if is_bound else NotImplemented


def _method_of(owner: Any, name: str) -> Any:
    return owner if type(owner) is Unsaved else getattr(owner, name)


def _unsaved(value: object) -> Any:
    return Unsaved, (type_name(type(value)),)


@functools.cache
def _cached() -> None:
    """Its type has no public name."""


def _recached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _native_base(kind: type) -> Any:
    """The first base class that is written in C."""
    return next(
        base
        for base in kind.__mro__
        if not base.__flags__ & _HEAP_TYPE or getattr(vars(base).get("__new__"), "__self__", None) is base
    )


def _by_fields(value: Any) -> Any:
    base, fields = _native_base(kind := type(value)), fields_of(value)
    arguments = value.args if issubclass(kind, BaseException) else ()
    if base in _IMMUTABLE_BASES:
        arguments = (base(_IMMUTABLE_BASES[base](value)),)  # type: ignore[operator]
    items = list(dict.items(value) if base is dict else base.__iter__(value)) if base in _MUTABLE_BASES else None
    # In a cycle it can be hashed before it is filled, so it starts with the fields that cannot lead back to it.
    early = {name: field if type(field) in _KEYS else None for name, field in fields.items()}
    return _create, (kind, arguments, early), (fields, items), None, None, _fill


def _create(kind: type, arguments: tuple[Any, ...], fields: dict[str, Any]) -> Any:
    set_fields(value := _native_base(kind).__new__(kind, *arguments), fields)
    return value


def _fill(value: Any, state: tuple[dict[str, Any], list[Any] | None]) -> None:
    set_fields(value, state[0])
    if state[1] is not None:
        _MUTABLE_BASES[_native_base(type(value))](value, state[1])  # type: ignore[operator]


def _as_view(array: Any) -> Any:
    """Pickling would separate arrays that overlap."""
    whole = array.base
    is_plain = type(array) is type(whole) is sys.modules["numpy"].ndarray and not array.dtype.hasobject
    if not is_plain or is_array(whole.base) or not whole.flags.c_contiguous:
        return NotImplemented
    offset = array.__array_interface__["data"][0] - whole.__array_interface__["data"][0]
    return type(array), (array.shape, array.dtype, whole, offset, array.strides)

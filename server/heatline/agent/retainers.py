"""As a process ends, find the variables that hold its sampled blocks. None of the program's code runs for it.

Only names of modules, attributes and types are written down, and no key or value.
"""

import os
import sys

from . import recorder, sizes
from .journal import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

SUFFIX = ".retainers"  # after the name of the process's journal
FIELDS = ("path", "kind", "length", "item_kind", "bytes", "module", "file")

_SHORTEST_LEAK_NS = 250_000_000
_LEAST_BYTES = 1 << 20
_MOST_NAMED_ITEMS = 16
_FEWEST_LEAKED_ITEMS = 4
_MOST_ATTRIBUTES = 200
_MOST_STEPS = 8
_IS_FUNCTION = 1  # of a code object's flags
_SMALL_BYTES = 512
# Their objects are measured by their own methods, which run nothing of the program's.
_MEASURED = frozenset(
    ("builtins", "collections", "array", "_io", "numpy", "pyarrow", "polars", "torch", "jaxlib", "cupy")
)
_PLAIN_DICT = "dictionary for instance variables"  # the getter of any other `__dict__` may wake a lazy object
_FUNCTION, _MEMBER, _GETTER = type(lambda: 0), type(vars(slice)["start"]), type(vars(type)["__dict__"])
_NAMESPACE = type(sys.implementation)
_PLAIN_TYPES = frozenset(map(id, sizes.PLAIN_TYPES))  # by id, since a metaclass may define `__hash__`


class _Place:
    """An object that a short path leads to. Once it is `closed`, it stands for all that it holds too."""

    __slots__ = ("bytes", "closed", "depth", "length", "module", "number", "parent", "step", "value")

    def __init__(self, parent: "_Place | None", step: str, value: object, module: "tuple[str, str]") -> None:
        self.parent, self.step, self.value, self.module = parent, step, value, module
        self.depth: int = parent.depth + 1 if parent else 0
        self.length = _length(value)
        self.closed = False
        self.bytes = self.number = 0

    def path(self) -> "list[_Place]":
        return [*(self.parent.path() if self.parent else ()), self]

    def retainer(self) -> "_Place":
        """The place on its path at which objects pile up: a long container, a chain's start, or a short container."""
        if self.closed and self.depth < _MOST_STEPS:
            return self
        path = self.path()
        kinds = [id(type(each.value)) for each in path]
        chains = (each for each in path if kinds.count(id(type(each.value))) > 2)
        containers = (each for each in path if (each.length or 0) >= _FEWEST_LEAKED_ITEMS)
        return next(chains, None) or next(containers, self)

    def describe(self) -> "tuple[object, ...]":
        kind = "lru_cache" if _is_cache(self.value) else _attribute(type(self.value), "__name__")
        path, length = "".join(each.step for each in self.path()), "" if self.length is None else self.length
        return path, kind, length, _usual_item(self.value), self.bytes, *self.module


class _Search:
    """Breadth first, so that each object counts for the shortest path to it."""

    def __init__(self, addresses: "dict[int, int]") -> None:
        self._addresses = addresses
        self._seen: dict[object, object] = {id(names): names for _, names, _, _ in sizes.modules()}
        self._is_measured: dict[int, bool] = {}
        self.places: list[_Place] = []
        self.found: dict[int, _Place] = {}  # by the block's record

    def start_from(self, roots: "Iterable[tuple[str, object, tuple[str, str]]]") -> None:
        level = [self._new_place(None, *root) for root in roots if self._is_new(root[1])]
        pending = [([place.value], place) for place in level]
        while pending:
            pending = [each for values, place in pending for each in self._visit(values, place)]

    def _visit(self, values: "list[object]", place: _Place) -> "list[tuple[list[object], _Place]]":
        parts: list[object] = []
        for value in values:
            if id(value) in self._addresses:
                self.found.setdefault(self._addresses[id(value)], place)
            size, held = self._measure(value)
            place.bytes += size
            parts += held
        if not place.closed:
            place.closed = (
                place.depth >= _MOST_STEPS or (place.length or 0) > _MOST_NAMED_ITEMS or _is_cache(place.value)
            )
        named = [] if place.closed else [each for each in _named_parts(place.value) if self._is_new(each[1])]
        parts = [part for part in parts if not issubclass(type(part), type) and self._is_new(part)]
        if place.closed or (len(parts) > 2 * _MOST_NAMED_ITEMS and not named):
            place.closed = True
            return [(parts, place)] if parts else []
        named += [("" if place.length is None else "[…]", part) for part in parts]
        return [([part], self._new_place(place, step, part, place.module)) for step, part in named]

    def _measure(self, value: "Any") -> "tuple[int, Iterable[object]]":
        kind = type(value)
        if id(kind) not in self._is_measured:
            module = _attribute(kind, "__module__")
            self._is_measured[id(kind)] = type(module) is str and module.partition(".")[0] in _MEASURED
        if issubclass(kind, type):
            return 0, ()
        if self._is_measured[id(kind)]:
            try:
                size, parts = sizes.measure(value, self._seen)
                return size, sizes.get_referents(value) if parts is None else parts
            except Exception:
                pass  # a library's object that is in no state to be measured
        keys = list(dict.keys(value)) if issubclass(kind, dict) else []  # the collector skips strings
        return _attribute(kind, "__basicsize__"), keys + sizes.get_referents(value)

    def _is_new(self, value: object) -> bool:
        if id(type(value)) in _PLAIN_TYPES and value.__sizeof__() < _SMALL_BYTES:
            return True  # these are most objects, and to note one would take more memory than it does
        if id(value) in self._seen or issubclass(type(value), type(sys)):
            return False
        self._seen[id(value)] = value
        return True

    def _new_place(self, parent: "_Place | None", step: str, value: object, module: "tuple[str, str]") -> _Place:
        self.places.append(_Place(parent, step, value, module))
        return self.places[-1]


def start(settings: "dict[str, str]") -> None:
    if recorder.native_refusal(settings):
        return
    native, real_exit, thread = recorder.Recorder(settings["library"]), os._exit, sys.modules["_thread"]
    first_ident = thread.get_ident()

    def _exit(status: int) -> None:
        try:
            # Another thread calls this to end the program at once, which would instead run on during the search.
            if type(status) is int and (thread.get_ident() == first_ident or thread.get_native_id() == os.getpid()):
                native.stop()  # or the search would count as the program's
                _write(settings["run_folder"])
        finally:
            real_exit(status)

    # A worker of `multiprocessing` ends this way, with no exit handlers.
    _exit.__module__, _exit.__qualname__, _exit.__doc__ = "os", "_exit", real_exit.__doc__
    os._exit = _exit  # type: ignore[assignment]
    # It is registered before the recorder's, so it runs after.
    recorder.import_quietly("atexit").register(_write, settings["run_folder"])


def _write(run_folder: str) -> None:
    gc = recorder.import_quietly("gc")
    was_collecting = gc.isenabled()
    gc.disable()  # a collection would run finalizers
    try:
        names = [
            name for name in os.listdir(run_folder) if name.startswith(f"{os.getpid()}-") and name.endswith(".journal")
        ]
        path = os.path.join(run_folder, max(names))
        with open(path, "r+b") as journal:
            places = _mark_blocks(journal)
        with open(path + SUFFIX, "wb") as file:
            file.write(sizes.encode(place.describe() for place in places))
    except (Exception, KeyboardInterrupt):
        pass  # the report says that they are missing
    finally:
        if was_collecting:
            gc.enable()


def _mark_blocks(journal: "Any") -> "list[_Place]":
    """Write the number of its retainer into each block's record, and return the retainers in that order."""
    header_size, header = layout.STRUCTS["journal_header"]
    (table_size, table), (size, block) = layout.STRUCTS["table_header"], layout.STRUCTS["block_record"]

    def field(data: "bytes | bytearray", start: int, place: "tuple[int, Any]") -> "Any":
        return memoryview(data)[start + place[0] : start + place[0] + (4 if place[1] == "I" else 8)].cast(place[1])

    data = journal.read(header_size)
    if field(data, 0, header["latest_ns"])[0] - field(data, 0, header["started_ns"])[0] < _SHORTEST_LEAK_NS:
        return []
    offset, count = (
        field(data, header["tables"][0] + layout.TABLE_BLOCKS * table_size, table[name])[0]
        for name in ("offset", "count")
    )
    journal.seek(offset)
    records = bytearray(journal.read(count * size))
    starts = [start for start in range(0, len(records), size) if field(records, start, block["weight"])[0]]
    search = _Search({field(records, start, block["address"])[0]: start for start in starts})
    for roots in (_variables(are_own=True), _running_locals(), _variables(are_own=False)):
        search.start_from(roots)

    for place in search.places:
        if place.bytes and (retainer := place.retainer()) is not place:
            retainer.bytes, place.bytes = retainer.bytes + place.bytes, 0
    holding = {start: place.retainer() for start, place in search.found.items()}
    retainers = list(
        dict.fromkeys([*holding.values(), *(each for each in search.places if each.bytes >= _LEAST_BYTES)])
    )
    for number, retainer in enumerate(retainers, 1):
        retainer.number = number
    for start, retainer in holding.items():
        field(records, start, block["retainer"])[0] = retainer.number
    journal.seek(offset)
    journal.write(records)
    return retainers


def _variables(*, are_own: bool) -> "Iterator[tuple[str, object, tuple[str, str]]]":
    """A module comes after those that it imported, so a variable is found where it was made."""
    for module, names, file, is_own in sorted(sizes.modules(), key=lambda each: each[0] == "__main__"):
        for name, value in list(names.items()) if is_own == are_own else ():
            is_imported = issubclass(type(value), type) and _attribute(value, "__module__") != module
            if type(name) is str and not name.startswith("__") and not (is_imported and are_own):
                yield name, value, (module, file)


def _running_locals() -> "Iterator[tuple[str, object, tuple[str, str]]]":
    own = {id(names): (module, file) for module, names, file, is_own in sizes.modules() if is_own}
    for innermost in sys._current_frames().values():
        frame: Any = innermost
        while frame:
            if id(frame.f_globals) in own and frame.f_code.co_flags & _IS_FUNCTION:
                for name, value in list(frame.f_locals.items()):
                    yield f"{frame.f_code.co_name}.<locals>.{name}", value, own[id(frame.f_globals)]
            frame = frame.f_back


def _named_parts(value: "Any") -> "list[tuple[str, object]]":
    """An object with very many attributes is a table, whose keys may come from the program's input."""
    if issubclass(type(value), type):
        names = list(_attribute(value, "__dict__").items())
    elif type(value) is _FUNCTION:
        code, defaults = value.__code__, value.__defaults__ or ()
        names = [*value.__dict__.items(), *zip(code.co_freevars, value.__closure__ or ())]  # noqa: B905
        names += zip(code.co_varnames[code.co_argcount - len(defaults) :], defaults)  # noqa: B905
    else:
        names = list(_attributes(value))
        names = names if len(names) <= _MOST_ATTRIBUTES else []
    return [(f".{name}", part) for name, part in names if type(name) is str and not name.startswith("__")]


def _attributes(instance: object) -> "Iterator[tuple[object, object]]":
    for base in _attribute(type(instance), "__mro__"):
        members = _attribute(base, "__dict__")
        for name, descriptor in list(members.items()) if "__module__" in members or base is _NAMESPACE else ():
            is_plain_dict = type(descriptor) is _GETTER and str(descriptor.__doc__).startswith(_PLAIN_DICT)
            try:
                if is_plain_dict or type(descriptor) is _MEMBER:
                    part = descriptor.__get__(instance)
                    yield from list(dict.items(part)) if name == "__dict__" else [(name, part)]
            except (AttributeError, TypeError):
                pass  # a slot that was never set


def _attribute(kind: "Any", name: str) -> "Any":
    """Of a class, past any metaclass."""
    try:
        return vars(type)[name].__get__(kind)
    except AttributeError:
        return None


def _is_cache(value: object) -> bool:
    return type(value) is getattr(sys.modules.get("_functools"), "_lru_cache_wrapper", None)


def _container(value: object) -> "Any":
    """The built-in type through which its items can be read, if there is one."""
    deque = getattr(sys.modules.get("_collections"), "deque", list)
    return next((each for each in (dict, list, tuple, set, frozenset, deque) if issubclass(type(value), each)), None)


def _length(value: "Any") -> "int | None":
    if _is_cache(value):
        return int(type(value).cache_info(value).currsize)
    container = _container(value)
    return container.__len__(value) if container else None


def _usual_item(value: "Any") -> str:
    container = _container(value)
    items = list(dict.values(value) if container is dict else container.__iter__(value)) if container else []
    names = [_attribute(type(item), "__name__") for item in items[:: len(items) // 100 + 1]]
    return str(max(names, key=names.count, default=""))

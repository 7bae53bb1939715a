"""Copy an open file without disturbing it, and give a replay the same kind of file in memory."""

import builtins
import codecs
import contextlib
import ctypes
import dataclasses
import gc
import io
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from typing import Any

KINDS = (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter)
_LARGEST_BYTES = 256 << 20


class CannotCopy(Exception):
    """It is a pipe or a device, is too large, or is open both to read and to write."""


@dataclasses.dataclass
class SavedFile:
    name: Any
    mode: str = "rb"
    content: bytes = b""  # all of a file that is read; nothing of one that is written
    position: int = 0  # in characters, for text
    text: dict[str, Any] | None = None  # the options of its TextIOWrapper
    is_closed: bool = False
    file: Any = None  # what a replay was given

    @property
    def is_read(self) -> bool:
        return "r" in self.mode

    def restore(self) -> Any:
        self.file = self._open()
        if self.is_closed:
            self.file.close()
        return self.file

    def lines(self) -> list[str]:
        """Those that are still to be read."""
        with self._open() as file:
            return [line if self.text else line.decode(errors="surrogateescape") for line in file]

    def set_lines(self, lines: Sequence[str]) -> None:
        """It shows in the next copy that is restored."""
        codec = (self.text["encoding"], self.text["errors"]) if self.text else ("utf-8", "surrogateescape")
        self.content, self.position = "".join(lines).encode(*codec), 0

    def _open(self) -> Any:
        file: Any = (io.BufferedReader if self.is_read else io.BufferedWriter)(_InMemory(self))
        if self.text is not None:
            file = io.TextIOWrapper(file, **self.text)
            file.mode = self.mode
        if self.position:
            file.read(self.position)
        return file


class _InMemory(io.BytesIO):
    """In place of the operating system's file. What was written can still be seen after it is closed."""

    def __init__(self, saved: SavedFile) -> None:
        super().__init__(saved.content)
        self.saved, self.name = saved, saved.name
        self._is_read, self._last_content = saved.is_read, b""

    @property
    def mode(self) -> str:
        return self.saved.mode

    def readable(self) -> bool:
        return self._is_read

    def writable(self) -> bool:
        return not self._is_read

    def close(self) -> None:
        self._last_content = self.content()
        super().close()

    def content(self) -> bytes:
        return self._last_content if self.closed else self.getvalue()


class _TextState(ctypes.Structure):
    """The start of `struct textio` in CPython's `Modules/_io/textio.c`.

    No method tells how a text file treats line ends, nor how far it has been read once `next` was called on it.
    """

    _fields_ = (
        *((name, ctypes.c_int) for name in ("ok", "detached")),
        ("chunk_size", ctypes.c_ssize_t),
        *((name, ctypes.c_void_p) for name in ("buffer", "encoding", "encoder", "decoder", "readnl", "errors")),
        ("writenl", ctypes.c_void_p),
        ("flags", ctypes.c_char * 9),
        ("encodefunc", ctypes.c_void_p),
        ("encoding_start_of_stream", ctypes.c_char),
        ("decoded_chars", ctypes.c_void_p),
        ("decoded_chars_used", ctypes.c_ssize_t),
    )


def copy_of(file: Any) -> SavedFile:
    """Nothing is read, flushed or moved through the file itself."""
    binary, raw = _layers(file)
    if type(raw) is _InMemory:
        return dataclasses.replace(raw.saved, file=None)
    if type(raw) is not io.FileIO or type(binary) not in KINDS:
        raise CannotCopy
    saved = SavedFile(raw.name, getattr(file, "mode", raw.mode), is_closed=raw.closed)
    if binary is not file:
        saved.text = {"encoding": file.encoding, "errors": file.errors, "newline": _text_state(file)[0]}
    if saved.is_read and not saved.is_closed:
        saved.content = _content(raw)
        saved.position = _position(file, saved.content)
    return saved


def copy_by_name(name: str | bytes) -> SavedFile:
    _size(os.stat(name))  # opening a pipe could wait, or wake its writer
    with io.FileIO(name) as raw:
        return SavedFile(name, content=_content(raw))


def is_copy(value: object) -> bool:
    return type(value) in KINDS and type(_layers(value)[1]) is _InMemory


def state_of(file: Any) -> tuple[bool, bytes | int | None]:
    """Of a copy: whether it is closed, and what was written to it or how far it was read."""
    raw = _layers(file)[1]
    if raw.saved.is_read:
        return raw.closed, None if raw.closed else _position(file, raw.content())
    if not raw.closed:
        file.flush()
    return raw.closed, raw.content()


@contextlib.contextmanager
def opening(copies: Sequence[SavedFile]) -> Iterator[list[str | bytes]]:
    """Meanwhile `open` reads these in place of the files of their names. It yields the names that were opened."""
    by_name, real = {each.name: each for each in copies}, io.open
    opened: list[str | bytes] = []

    def open_copy(
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        *others: Any,
        **options: Any,
    ) -> Any:
        name = file if isinstance(file, int) else os.fspath(file)
        if name not in by_name or sorted(mode) not in (["r"], ["b", "r"], ["r", "t"]):
            return real(file, mode, buffering, encoding, errors, newline, *others, **options)
        opened.append(by_name[name].name)
        text = None if "b" in mode else {"encoding": encoding, "errors": errors, "newline": newline}
        return SavedFile(name, mode, by_name[name].content, text=text).restore()

    for module in (builtins, io) if copies else ():
        vars(module)["open"] = open_copy
    try:
        yield opened
    finally:
        vars(builtins)["open"] = vars(io)["open"] = real


def _layers(file: Any) -> tuple[Any, Any]:
    binary = file.buffer if type(file) is io.TextIOWrapper else file
    return binary, binary.raw if type(binary) in KINDS else None


def _size(status: os.stat_result) -> int:
    if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_BYTES:
        raise CannotCopy
    return status.st_size


def _content(raw: io.FileIO) -> bytes:
    size = _size(status := os.fstat(raw.fileno()))
    if sys.platform != "win32":  # closing a second descriptor would release the program's locks on the file
        content = os.pread(raw.fileno(), size + 1, 0)
    else:
        with io.FileIO(raw.name, closefd=not isinstance(raw.name, int)) as again:
            is_same = again.fileno() != raw.fileno() and os.path.samestat(status, os.fstat(again.fileno()))
            content = again.readall() if is_same else b""
    if len(content) != size:  # it is growing, or the kernel makes it up as it is read
        raise CannotCopy
    return content


def _position(file: Any, content: bytes) -> int:
    binary = _layers(file)[0]
    position: int = binary.tell()
    if binary is file or not position:
        return position
    newline, unread, is_complete = _text_state(file)
    decoder: Any = codecs.getincrementaldecoder(file.encoding)(file.errors)
    if not newline:
        decoder = io.IncrementalNewlineDecoder(decoder, translate=newline is None)
    return len(decoder.decode(content[:position], is_complete)) - unread


def _text_state(file: Any) -> tuple[str | None, int, bool]:
    """Its `newline`, how many decoded characters it has not yet given, and whether its decoder holds nothing back."""
    if type(file).__basicsize__ < object.__basicsize__ + ctypes.sizeof(_TextState):
        raise CannotCopy
    state = _TextState.from_address(id(file) + object.__basicsize__)
    held: dict[int | None, Any] = {None: None} | {id(each): each for each in gc.get_referents(file)}
    # No address is followed, so another layout can only make this test fail.
    is_known = (state.buffer, state.encoding, state.errors) == (id(file.buffer), id(file.encoding), id(file.errors))
    if not is_known or not held.keys() >= {state.decoder, state.readnl, state.decoded_chars}:
        raise CannotCopy
    pending, flags = held[state.decoder].getstate() if state.decoder else (b"", 0)
    unread = len(held[state.decoded_chars] or "") - state.decoded_chars_used
    return held[state.readnl], unread, not pending and not flags & 1

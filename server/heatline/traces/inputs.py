"""One file of a capture as bytes: unpacked, within the limits, and as far as it is whole."""

import codecs
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from heatline.errors import HeatlineError, Notice
from heatline.present.units import format_bytes, printable
from heatline.traces import limits

_GZIP_SIGNATURE = b"\x1f\x8b"
_HEAD_BYTES = 256 << 10
_CHUNK_BYTES = 1 << 20
_RATIO_IS_KNOWN_BYTES = 32 << 20

# The profilers begin these names with the host's.
_HOST_IN_NAME = re.compile(
    r"^.+?(?=(?:_\d+)?\.\d+\.pt\.trace\.json|_\d+_\d+_ascend_(?:pt|ms)$"
    r"|\.xplane\.pb|\.memory_profile|(?<!\.pt)\.trace(?:\.json|\.gz|$))"
)


def shown_name(name: str) -> str:
    """A file's name as reports give it."""
    return printable(name if name.startswith("local.trace") else _HOST_IN_NAME.sub("*", name))


class UnreadableError(HeatlineError):
    """In a folder, such a file is left out with a warning."""

    def __init__(self, path: Path, predicate: str, remedy: str, code: str = "unreadable-trace") -> None:
        super().__init__(code, f"{printable(str(path))} {predicate}", remedy)
        self.predicate = predicate


class Input:
    def __init__(self, path: Path, on_read: Callable[[int], None] = lambda position: None) -> None:
        self.path = path
        self.notices: list[Notice] = []
        self.is_cut_off = False
        self._on_read = on_read

    def head(self) -> bytes:
        """The first bytes, enough to tell the format."""
        return next(self._unpacked(limits.STREAMED_BYTES, _HEAD_BYTES), b"")

    def utf8_chunks(self) -> Iterator[bytes]:
        encoding = json.detect_encoding(self.head())
        chunks = self._chunks(limits.STREAMED_BYTES)
        return chunks if encoding == "utf-8" else map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))

    def read(self) -> bytes:
        return b"".join(self._chunks(limits.WHOLE_BYTES))

    def text(self) -> str:
        return decode(self.read())

    def warn(self, code: str, predicate: str) -> None:
        self.notices.append(Notice(code, f"{shown_name(self.path.name)} {predicate}"))

    def unreadable(self, predicate: str, remedy: str) -> UnreadableError:
        return UnreadableError(self.path, predicate, remedy)

    def past_limit(self, predicate: str) -> UnreadableError:
        return self.unreadable(f"{predicate}, the limit for a capture", "check the file, or record fewer steps")

    def _chunks(self, limit: int) -> Iterator[bytes]:
        return self._unpacked(limit, _CHUNK_BYTES, self._on_read)

    def _unpacked(self, limit: int, size: int, on_read: Callable[[int], None] | None = None) -> Iterator[bytes]:
        try:
            with self.path.open("rb") as file:
                packed_size, total = self.path.stat().st_size, 0
                is_packed = file.peek(2).startswith(_GZIP_SIGNATURE)
                unpacker = gzip.GzipFile(fileobj=file)
                while chunk := self._unpack(unpacker, size) if is_packed else file.read(size):
                    total += len(chunk)
                    # The rest is taken to pack as the start did, so that a refusal needs no long reading.
                    ratio = total / file.tell() if total > _RATIO_IS_KNOWN_BYTES else 1
                    if ratio > limits.PACKING_RATIO:
                        raise self.past_limit(f"unpacks to more than {limits.PACKING_RATIO} times its size")
                    if max(total, ratio * packed_size) > limit and on_read:
                        raise self.past_limit(f"has an unpacked size of more than {format_bytes(limit)}")
                    if on_read:
                        on_read(file.tell())
                    yield chunk
        except OSError as error:
            raise self.unreadable(f"cannot be read: {error.strerror}", "name a readable file or folder") from error

    def _unpack(self, unpacker: gzip.GzipFile, size: int) -> bytes:
        chunk = bytearray()
        try:
            while len(chunk) < size and (piece := unpacker.read1(size)):
                chunk += piece
        except EOFError:
            self.is_cut_off = True
        except (gzip.BadGzipFile, zlib.error) as error:
            raise self.unreadable(f"is a damaged gzip file ({error})", "copy it again") from error
        return bytes(chunk)


def decode(data: bytes) -> str:
    """Text in UTF-8 or, as Excel and PowerShell may save it, UTF-16."""
    return data.decode(json.detect_encoding(data), errors="replace")

"""A table in a CSV file, as a profiler wrote it or as a spreadsheet saved it again."""

import collections
import csv
import functools
import itertools
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

import numpy as np

from heatline.traces.inputs import Input
from heatline.traces.model import Floats

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30
_MISSING = frozenset(["", "n/a", "na", "#n/a", "nan", "null", "none", "-"])
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_UNIT = re.compile(r"[(（]([^()]*)[)）]$")
_SPACING = re.compile(r"[\s'’\"]")
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {mark: re.compile(rf"-?[1-9]\d{{0,2}}(?:\{group}\d{{3}})+(?:\{mark}\d*)?") for mark, group in (".,", ",.")}


class Header(NamedTuple):
    delimiter: str
    line: int  # from 0
    names: list[str]  # as `column_name` spells them
    units: list[str]


@functools.lru_cache(maxsize=1024)
def column_name(title: str) -> str:
    return re.sub(r"[\W_]+", "_", _UNIT.sub("", title.strip()).lower()).strip("_")


def find_header(text: str, is_header: Callable[[Collection[str]], bool]) -> Header | None:
    for number, line in zip(range(_MOST_TITLE_ROWS), _lines(text), strict=False):
        for delimiter in _DELIMITERS:
            titles = [title.strip(' \t\r\n"') for title in line.split(delimiter)]
            names = list(map(column_name, titles))
            if is_header(names):
                units = [unit[1].strip().lower() if (unit := _UNIT.search(title)) else "" for title in titles]
                return Header(delimiter, number, names, units)
    return None


def _lines(text: str) -> Iterator[str]:
    return (found[0] for found in _LINE.finditer(text))


class Table:
    def __init__(
        self, source: Input, text: str, header: Header, *, numeric: Collection[str], others: Collection[str]
    ) -> None:
        """Only the named columns are kept, and each distinct text once."""
        self._source, self._header = source, header
        self.lines: list[int] = []
        self._columns: dict[str, list[str]] = {name: [] for name in (*numeric, *others) if name in header.names}
        places = [(header.names.index(name), cells) for name, cells in self._columns.items()]
        for row in self._read_rows(text):
            for index, cells in places:
                cells.append(sys.intern(row[index].strip()) if index < len(row) else "")
        self._numeric = [name for name in numeric if name in header.names]

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self._header.names), None)

    def unit(self, name: str) -> str:
        return self._header.units[self._header.names.index(name)]

    def texts(self, name: str | None) -> list[str]:
        return self._columns.get(name or "") or [""] * len(self.lines)

    def exact_numbers(self, name: str) -> list[Decimal | None]:
        texts, mark = self.texts(name), self._decimal_mark(name)
        numbers: dict[str, Decimal | None] = {}
        for row, text in enumerate(texts):
            if text not in numbers:
                try:
                    numbers[text] = _number(text, mark)
                except (InvalidOperation, ValueError):
                    raise self.bad_cell(name, row, f'a number with the decimal mark "{mark}"') from None
        return [numbers[text] for text in texts]

    def numbers(self, name: str) -> Floats:
        """NaN where there is none."""
        return np.array(self.exact_numbers(name), float)

    def bad_cell(self, name: str, row: int, expected: str) -> Exception:
        return self._source.unreadable(
            f'has "{self.texts(name)[row][:40]}" in line {self.lines[row]}, column {name}, which is not {expected}',
            "if a spreadsheet saved the file, use the profiler's own",
        )

    def _read_rows(self, text: str) -> Iterator[list[str]]:
        lines = itertools.islice(_lines(self._whole_lines(text)), self._header.line + 1, None)
        reader = csv.reader(lines, delimiter=self._header.delimiter, skipinitialspace=True)
        try:
            for row in reader:
                line = self._header.line + 1 + reader.line_num
                cells = list(itertools.islice(filter(str.strip, row), 2))
                if len(cells) < 2 or list(map(column_name, row[:2])) == self._header.names[:2]:
                    continue  # an empty row, a note, or the header again
                if any(cell.strip() for cell in row[len(self._header.names) :]):
                    raise self._source.unreadable(
                        f"has more cells in line {line} than in its header, as when a decimal comma is not in quotes",
                        "use the profiler's own file",
                    )
                self.lines.append(line)
                yield row
        except csv.Error as error:
            raise self._source.unreadable(f"is a damaged CSV file ({error})", "export it again") from error

    def _whole_lines(self, text: str) -> str:
        """A last line that is both unfinished and short was cut off."""
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        last = text[end:]
        cells = re.sub(r'"[^"]*("|$)', "", last).count(self._header.delimiter) + 1
        if last.strip() and (self._source.is_cut_off or cells < len(self._header.names)):
            self._source.is_cut_off = True
            return text[:end]
        return text

    def _decimal_mark(self, name: str) -> str:
        """Each has its own: a spreadsheet takes start times, which end with a tab, for text and leaves them."""
        clear, unclear = _marks(self.texts(name))
        if unclear and not clear:
            clear, _ = _marks(itertools.chain.from_iterable(map(self.texts, self._numeric)))
        if clear or "," not in unclear:
            return clear or "."
        if unclear == {","} and self._header.delimiter == ";":
            return ","
        raise self._source.unreadable(
            "has numbers such as 1,234, where the comma may mark decimals or thousands", "use the profiler's own file"
        )


def _marks(cells: Iterable[str]) -> tuple[str, set[str]]:
    """The decimal mark of most numbers that can be read in only one way, if any, and the marks in such as `1,234`."""
    votes: collections.Counter[str] = collections.Counter()
    unclear = set()
    for cell in set(cells):
        if marks := re.findall("[.,]", cell):
            if _MAY_BE_THOUSANDS.fullmatch(cell):
                unclear.add(marks[0])
            elif marks.count(marks[-1]) == 1:
                votes[marks[-1]] += 1
    return max(".,", key=votes.__getitem__) if votes else "", unclear


def _number(text: str, mark: str) -> Decimal | None:
    if text.lower() in _MISSING:
        return None
    text = _SPACING.sub("", text)
    group = "," if mark == "." else "."
    if group in text and not _GROUPED[mark].fullmatch(text):
        raise ValueError(text)
    number = Decimal(text.removesuffix("%").replace(group, "").replace(",", "."))
    if not number.is_finite() or number.adjusted() > 20:
        raise ValueError(text)
    return number / 100 if text.endswith("%") else number

"""A result as a tidy table, and the one way to write it as CSV, as JSON's records and as a DataFrame."""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
Column = Sequence[Any] | np.ndarray

_ROWS = 50_000  # that are written at a time
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_NEEDS_QUOTES = re.compile('[",\r\n]')


@dataclass(frozen=True)
class Table:
    """Named columns of one length. A missing value is None or NaN."""

    columns: dict[str, Column]

    @classmethod
    def of(cls, rows: Iterable[Row], header: Iterable[str] = ()) -> "Table":
        """From rows, which may lack some of the fields."""
        rows = list(rows)
        names = dict.fromkeys([*header, *(name for row in rows for name in row)])
        return cls({name: [row.get(name) for row in rows] for name in names})

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        """The tables one below the other. Where one lacks a column, its values are missing."""
        columns: dict[str, Column] = {}
        for name in dict.fromkeys(name for table in tables for name in table.columns):
            parts = [table.columns.get(name, [None] * len(table)) for table in tables]
            kinds = {part.dtype.kind if isinstance(part, np.ndarray) else None for part in parts}
            if len(kinds) == 1 and None not in kinds:
                columns[name] = np.concatenate(parts)
            else:
                columns[name] = list(itertools.chain.from_iterable(map(_plain, parts)))
        return cls(columns)

    def where(self, **values: object) -> "Table":
        """The rows that have these values."""
        kept = [
            all(row)
            for row in zip(
                *([cell == value for cell in self.columns[name]] for name, value in values.items()),
                strict=True,
            )
        ]
        return Table(
            {name: list(itertools.compress(_plain(column), kept)) for name, column in self.columns.items()}
        )

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def records(self) -> list[Row]:
        columns = map(_plain, self.columns.values())
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def rows(self) -> list[Row]:
        """For JSON, which has neither NaN nor infinity: these are None and the text "inf"."""
        columns = ([_for_json(cell) for cell in _plain(column)] for column in self.columns.values())
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def csv(self) -> str:
        return _csv(list(self.columns), self.columns.values())

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """`Table.csv` for rows, whose header may repeat a name."""
    return _csv(header, list(zip(*rows, strict=True)))


def _csv(header: Sequence[str], columns: Collection[Column]) -> str:
    """Numbers keep full precision, truths read `true` and `false`, and a spreadsheet runs none of the text."""
    blank = '""' if len(header) == 1 else ""  # readers skip a blank line
    parts = [",".join(map(_text_cell, header)) or blank]
    for first in range(0, max(map(len, columns), default=0), _ROWS):
        cells = (_cells(column[first : first + _ROWS]) for column in columns)
        parts.append("\n".join([line or blank for line in map(",".join, zip(*cells, strict=True))]))
    return "\n".join([*parts, ""])


def _cells(column: Column) -> list[str]:
    """A sweep has some 300,000 rows, so each distinct text or number is written once."""
    if isinstance(column, np.ndarray) and column.dtype == np.float64:
        distinct, place = np.unique(column.view(np.int64), return_inverse=True)
        return list(np.array(_cells(distinct.view(np.float64).tolist()), object)[place].tolist())
    cells = _plain(column)
    kinds = set(map(type, cells))
    if kinds == {float}:
        return [repr(cell) if cell == cell else "" for cell in cells]
    if kinds == {str} and not (_NEEDS_QUOTES.search("".join(cells)) or any(map(_FORMULA.match, set(cells)))):
        return list(cells)
    if len(kinds - {type(None)}) <= 1:
        return list(map({cell: _cell(cell) for cell in set(cells)}.__getitem__, cells))
    return list(map(_cell, cells))


def _cell(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return _text_cell(value) if isinstance(value, str) else str(value)


def _text_cell(text: str) -> str:
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _plain(column: Column) -> Sequence[Any]:
    return list(column.tolist()) if isinstance(column, np.ndarray) else column


def _for_json(cell: Any) -> Any:
    if isinstance(cell, float) and not math.isfinite(cell):
        return None if math.isnan(cell) else str(cell)
    return cell


def moments(nanoseconds: np.ndarray) -> np.ndarray:
    """Times since 1970 as "2026-03-01 09:30:00" in UTC, with a fraction only if some have one."""
    times = nanoseconds.astype("datetime64[ns]")
    rounded = (times.astype(f"datetime64[{unit}]") for unit in ("s", "ms", "us", "ns"))
    return np.char.replace(
        np.datetime_as_string(next(each for each in rounded if (each == times).all())), "T", " "
    )

"""Tables that go with a log, such as points of interest, read with the same tolerance as the log.

The readers are imported late, so that a command which finds all it needs in the study does not wait for DuckDB.
"""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from usagecheck.errors import LogError, did_you_mean
from usagecheck.logs.account import Flaw
from usagecheck.logs.columns.header import plain_name
from usagecheck.logs.events import NO_TIME, Coded
from usagecheck.logs.spec import LogSpec

if TYPE_CHECKING:
    from usagecheck.logs.times.timestamps import Times


@dataclass(frozen=True)
class SideTable:
    name: str  # the file's base name
    columns: dict[str, Coded]  # in the file's order

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).codes)

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, whatever its letter case and punctuation."""
        spelt = {plain_name(name): name for name in reversed(self.columns)}
        found = (name if name in self.columns else spelt.get(plain_name(name)) for name in names)
        return next(filter(None, found), None)

    def column(self, name: str) -> Coded:
        found = self.find(name)
        if found is None:
            raise LogError(
                f'{self.name} has no column "{name}".{did_you_mean(name, self.columns)} '
                f"Its columns are: {', '.join(list(self.columns)[:40])}."
            )
        return self.columns[found]


def read_table(source: Any, spec: LogSpec | None = None) -> SideTable:
    """Every column of a file or DataFrame as text. A broken row is an error, since rows are referred to."""
    from usagecheck.logs.files import log_files
    from usagecheck.logs.formats.detection import open_table

    with log_files([source]) as files:
        if len(files) > 1:
            raise LogError(f"{source} holds {len(files)} files, where one table is needed.")
        with open_table(files[0], spec or LogSpec(), side_table=True) as (db, table):
            flaws, cells = table.read_whole(db)
            if broken := np.flatnonzero((flaws > 0) & (flaws != Flaw.ABOVE_HEADER)).tolist():
                example = table.quote(broken[:1])[0]
                raise LogError(f"{example.place}: {Flaw(flaws[broken[0]]).reason}: {example.text}")
            columns = {
                name: each[flaws == 0].in_use() for name, each in zip(table.columns, cells, strict=True)
            }
    named = {
        name: column
        for name, column in columns.items()
        if any(column.labels) or not re.fullmatch(r"column \d+", name)
    }
    return SideTable(files[0].name, named or columns)


def parse_times(column: Coded, spec: LogSpec | None = None, name: str = "the table") -> "Times":
    """A column of timestamps, read as a log's are."""
    from usagecheck.logs.files import scratch_folder
    from usagecheck.logs.formats.database import database, fetch, fetch_coded, load_rows
    from usagecheck.logs.times.timestamps import TIME_NUMBER, Times, resolve_times, split_text

    spec = spec or LogSpec()
    with scratch_folder() as scratch, database(scratch, name) as db:
        examples = [label for label in column.labels[:200] if label]
        query = split_text("FROM batch", "text", spec, examples)
        load_rows(db, zip(column.labels), ["text"], query)
        times = resolve_times(fetch(db, TIME_NUMBER), fetch_coded(db, "time_label"), spec, name)
    # That format is the log's, and need not be this column's.
    if spec.time_format and (times.utc == NO_TIME).all():
        return parse_times(column, replace(spec, time_format=None), name)
    return Times(times.utc[column.codes], times.utc_offset[column.codes], times.notes, times.date_order)


def parse_numbers(column: Coded) -> np.ndarray:
    """A column as float64, with a decimal point or a decimal comma. NaN where a cell is no number."""
    # "1,234" alone may be either; a comma is decimal where some cell has other than three digits after it.
    decimal_comma = any(re.fullmatch(r"[+-]?([\d.]*,(\d\d?|\d{4,})|0,\d+)", label) for label in column.labels)

    def number(label: str) -> float:
        text = unicodedata.normalize("NFKC", label).replace("−", "-")
        text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)  # as accountants write negative numbers
        if decimal_comma and "," in text:
            text = text.replace(".", "").replace(",", ".")
        try:
            return float(text.replace(",", ""))
        except ValueError:
            return math.nan

    numbers: np.ndarray = np.array([number(label) for label in column.labels])[column.codes]
    return numbers

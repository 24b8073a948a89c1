"""A log's events as compact arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from usagecheck.logs.account import Account
from usagecheck.parallel import in_threads

NO_TIME = np.iinfo(np.int64).min  # what NumPy's datetime64 shows as NaT
SECOND = 10**9
DAY = 86_400 * SECOND
_PIECE = 1 << 18


@dataclass(frozen=True)
class Coded:
    """A column of text: row i holds `labels[codes[i]]`. Labels are sorted, and a blank cell is ""."""

    codes: np.ndarray  # (rows,) int16, or int32 where there are many labels
    labels: tuple[str, ...]

    @classmethod
    def of(cls, codes: np.ndarray, labels: Sequence[str]) -> "Coded":
        """From labels in any order, which may repeat."""
        distinct = tuple(sorted(dict.fromkeys(labels)))
        if distinct == tuple(labels):
            return cls(codes.astype(_code_type(labels), copy=False), distinct)
        index = {label: code for code, label in enumerate(distinct)}
        return cls(np.array([index[label] for label in labels], _code_type(distinct))[codes], distinct)

    @classmethod
    def blanks(cls, rows: int) -> "Coded":
        return cls(np.zeros(rows, np.int16), ("",))

    @classmethod
    def join(cls, columns: Sequence["Coded"]) -> "Coded":
        """The columns one below the other."""
        if len(columns) == 1:
            return columns[0]
        starts = np.cumsum([0, *(len(column.labels) for column in columns[:-1])], dtype=np.int32)
        codes = np.concatenate([column.codes + start for column, start in zip(columns, starts, strict=True)])
        return cls.of(codes, [label for column in columns for label in column.labels])

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.labels)

    def replacing(self, rows: np.ndarray, other: "Coded") -> "Coded":
        """With the other column's texts in the rows of this mask."""
        if not rows.any():
            return self
        codes = np.where(rows, other.codes + np.int32(len(self.labels)), self.codes)
        return Coded.of(codes, self.labels + other.labels).in_use()

    def without(self, rows: np.ndarray) -> "Coded":
        """Blank in the rows of this mask."""
        return self.replacing(rows, Coded.blanks(len(rows)))

    def beside(self, other: "Coded", mark: str) -> "Coded":
        """Each row's two texts, with the mark between them unless the second is blank."""
        size = len(other.labels)
        pairs, codes = np.unique(self.codes.astype(np.int64) * size + other.codes, return_inverse=True)
        texts = ((self.labels[pair // size], other.labels[pair % size]) for pair in pairs.tolist())
        return Coded.of(codes, [first + mark + second if second else first for first, second in texts])

    def matching(self, test: Callable[[str], object]) -> np.ndarray:
        """Whether each row's text passes the test, (rows,) bool."""
        passed = np.array([bool(test(label)) for label in self.labels], bool)
        return passed[self.codes] if passed.any() else np.zeros(len(self.codes), bool)

    def blank(self) -> np.ndarray:
        """Whether each row is blank, (rows,) bool."""
        return self.codes == 0 if self.labels[:1] == ("",) else np.zeros(len(self.codes), bool)

    def tally(self) -> np.ndarray:
        """The rows that hold each label, (labels,) int64."""
        totals = np.zeros(len(self.labels), np.int64)
        step = max(_PIECE, 2 * len(totals))
        for start in range(0, len(self.codes), step):  # bincount widens what it is given to int64
            totals += np.bincount(self.codes[start : start + step], minlength=len(totals))
        return totals

    def in_use(self) -> "Coded":
        """Without the labels that no row holds."""
        used = self.tally() > 0
        if used.all():
            return self
        labels = tuple(label for label, kept in zip(self.labels, used, strict=True) if kept)
        return Coded((np.cumsum(used) - 1).astype(_code_type(labels))[self.codes], labels)

    def text(self, row: int) -> str:
        return self.labels[int(self.codes[row])]

    def texts(self) -> np.ndarray:
        """Each row's text, (rows,) object."""
        texts: np.ndarray = np.array(self.labels, object)[self.codes]
        return texts


@dataclass(frozen=True)
class Events:
    """Arrays of one length, an item an event. None where the log lacks the column."""

    user: Coded
    view: Coded
    time: np.ndarray | None = None  # int64 nanoseconds since 1970 in UTC
    session: np.ndarray | None = None  # uint64 digest of the log's own session id; 0 for none
    first_seen: np.ndarray | None = None  # like `time`, NO_TIME where blank
    utc_offset: np.ndarray | None = None  # int16 minutes that local time is ahead of UTC, if asked for
    target: Coded | None = None  # in ready-made counts, a row is `count` steps from `view` to `target`
    count: np.ndarray | None = None
    columns: dict[str, Coded] = field(default_factory=dict)  # extra columns, by the names asked for

    def __len__(self) -> int:
        return len(self.user.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Events":
        """The events at these positions, or where this mask is true."""
        arrays = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "columns"}
        names = [name for name, array in arrays.items() if array is not None]
        taken = dict(zip(names, in_threads(lambda name: arrays[name][rows], names), strict=True))
        return replace(self, **taken, columns={name: column[rows] for name, column in self.columns.items()})


@dataclass(frozen=True)
class Log:
    """The events that were kept, in the order that settles ties, and the account of the rest.

    An event with a blank view, such as a click, only shows that its user was there. The account has it as skipped.
    """

    events: Events
    account: Account


def rows_by_user(user: np.ndarray) -> np.ndarray:
    """A stable argsort of non-negative codes. Sorting (code, row) as one integer is far quicker."""
    keys = user.astype(np.int64)
    keys <<= 32
    keys |= (rows := np.arange(len(user), dtype=np.uint32))
    keys.sort()
    np.copyto(rows, keys, casting="unsafe")
    return rows


def _code_type(labels: Sequence[str]) -> type:
    return np.int16 if len(labels) < 1 << 15 else np.int32

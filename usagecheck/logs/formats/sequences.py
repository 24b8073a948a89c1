"""Untimed sequences: one trace a line, with or without a leading id."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from usagecheck.logs.account import Flaw
from usagecheck.logs.columns.header import ARROW
from usagecheck.logs.formats.layouts.steps import (
    NO_STEP,
    given_separator,
    has_arrows,
    mix,
    plain_separator,
    split_path,
)
from usagecheck.logs.formats.table import SAMPLE_ROWS, FileTable, Row
from usagecheck.logs.formats.text import TextFile
from usagecheck.logs.spec import NONE, LogSpec
from usagecheck.results.notes import info

_Split = Callable[[str], list[str]]


def has_rows_of_views(head: str) -> bool:
    """Whether a file that could be a table has sequences instead, from its first line on."""
    lines = [line.strip() for line in head.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]
    split = _by_arrows(lines) or _by_cells(lines)
    if split is None:
        return False
    first, *rest = rows = list(map(split, lines))
    if not {cell for row in rest for cell in row} & set(first):  # that is a header
        return False
    if has_arrows(lines):
        return True
    # Gaps are a table's.
    if 10 * sum(bool(re.search(r"[,;\t]{2}[^,;\t]", line)) for line in lines) > len(lines):
        return False
    if 5 * sum(len(row) != len(first) for row in rest) > len(rest):
        return True
    return any(not cell.isdecimal() for row in rows for cell in row[1:]) and mix(rows)


class SequenceTable(FileTable):
    format = "sequences"

    def __init__(self, text: TextFile, origin: str, spec: LogSpec) -> None:
        super().__init__(text.name)
        self._text, self._origin = text, origin
        self.columns = ["user", "view", "line"]
        self.roles = {"user": "user", "view": "view", "session": "line", "time": "none"}
        # The MSNBC file lists its categories above such a line.
        head = text.head(1 << 14).split("\n")
        self._skip = next((i for i, line in enumerate(head) if line.startswith("% Sequences")), 0)
        self._titles = [(i, line) for i, line in enumerate(head[: self._skip], 1) if line.strip()]
        self._split = self._splitter([line for _, line in itertools.islice(self._texts(), SAMPLE_ROWS)], spec)
        self._leading_id = self._has_ids() if spec.leading_id is None else spec.leading_id
        if spec.leading_id is None:
            wording = (
                "Each line is one user, and its first word is a view (--leading-id if it is the user's id)."
            )
            if self._leading_id:
                wording = "The first word of a line is the user's id (--no-leading-id if it is a view)."
            self.notes.append(info("leading-id", wording))
        self.take_sample()

    def rows(self) -> Iterator[Row]:
        yield from ((line, Flaw.ABOVE_HEADER, [text]) for line, text in self._titles)
        for position, (line, words) in enumerate(self._lines(), 1):
            session = f"{self._origin} {position}".strip()
            user = words.pop(0).removesuffix(":") if self._leading_id else session
            for view in words or [""]:
                yield line, 0, (user, view, session)

    def _texts(self) -> Iterator[tuple[int, str]]:
        with self._text.path.open(encoding="utf-8") as stream:
            for number, line in itertools.islice(enumerate(stream, 1), self._skip, None):
                if not re.match(r"\s*(#\s|%|#?$)", line):
                    yield number, line.strip()

    def _lines(self) -> Iterator[tuple[int, list[str]]]:
        return ((number, words) for number, line in self._texts() if (words := self._split(line)))

    def _splitter(self, lines: Sequence[str], spec: LogSpec) -> _Split:
        if (spec.path_separator or "").casefold() == NONE:
            return _words
        if spec.path_separator:
            return _after_ids(_by_mark(given_separator(spec.path_separator)), lines)
        if split := _by_arrows(lines) or _by_cells(lines):
            return _after_ids(split, lines)
        if all(len(_words(line)) == 1 for line in lines) and (mark := plain_separator(lines)):
            self.notes.append(
                info("path-separator", "Dashes or bars part the views (--path-separator none if not).")
            )
            return _by_mark(mark)
        return _words

    def _has_ids(self) -> bool:
        """Ids differ from line to line, and most of them never come up as views."""
        lines = [words for _, words in itertools.islice(self._lines(), 5000)]
        first = {words[0] for words in lines}
        later = {word for words in lines for word in words[1:]}
        if all(word.endswith(":") for word in first):
            return True
        if len(lines) < 2 or not later:
            return False
        unseen = len(first - later)
        return unseen > len(later) + 10 or (len(first) == len(lines) and 2 * unseen > len(first))


def _words(line: str) -> list[str]:
    words = line.split()
    if len(words) < 2 or re.search("[,;]", words[0]) or words[1][-1] in ",;":
        return line.replace(",", " ").replace(";", " ").split()
    return words


def _by_mark(mark: re.Pattern[str]) -> _Split:
    return lambda line: split_path(line, mark)


def _by_arrows(lines: Sequence[str]) -> _Split | None:
    return _by_mark(ARROW) if has_arrows(lines) else None


def _after_ids(split: _Split, lines: Sequence[str]) -> _Split:
    """A space may set off each line's id, although something else parts its views."""
    firsts = [first.split() for line in lines for first in split(line)[:1]]
    ids = [words[0] for words in firsts if len(words) > 1]
    if len(ids) < len(firsts) or not (1 < len(ids) == len(set(ids)) or all(word[-1] == ":" for word in ids)):
        return split
    return lambda line: [*line.split(None, 1)[:1], *split("".join(line.split(None, 1)[1:]))]


def _by_cells(lines: Sequence[str]) -> _Split | None:
    """Views between commas may hold spaces. One comma a line, though, only sets off an id from its words."""
    mark = max(",;\t", key=lambda mark: sum(mark in line for line in lines))
    marks = [line.count(mark) for line in lines]
    if 3 * sum(map(bool, marks)) < len(lines) or max(marks, default=0) < 2:
        return None

    def split(line: str) -> list[str]:
        cells = map(
            str.strip, next(csv.reader([line.replace("\r", " ")], delimiter=mark, skipinitialspace=True))
        )
        return [cell for position, cell in enumerate(cells) if cell not in NO_STEP or (cell and not position)]

    return split

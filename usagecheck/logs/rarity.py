"""Which names too few users share. Such a name may be about one person: a search term, a token, an address."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from usagecheck.logs.conditions import Condition
from usagecheck.logs.events import Coded

FEWEST_SHARING = 3
_PIECE = 1 << 18  # rows

_WILDCARD = re.compile(r"[*?\[\]]")
_REGEX_SYNTAX = re.compile(r"\\.|\(\?(?:P<\w+>|[:=!a-z]+)|\{[\d,]*\}|\[\^?(?:\w-\w)+\]|[][(){}.*+?^$|]")


class Sharing:
    """Who has each text of a column, as far as it takes to tell whether enough users do."""

    def __init__(self, column: Coded, user: np.ndarray) -> None:
        self._labels = column.labels
        self._users = np.full((FEWEST_SHARING, len(column.labels)), -1)
        self.add(column, user)

    def add(self, column: Coded, user: np.ndarray) -> None:
        """More rows of the column."""
        step = max(_PIECE, len(self._labels))
        for start in range(0, len(user), step):
            codes, users = column.codes[start : start + step], user[start : start + step]
            known, unsettled = np.nonzero(self._users >= 0), (self._users[-1] < 0).take(codes)
            codes, users = (
                np.append(known[1], codes[unsettled]),
                np.append(self._users[known], users[unsettled]),
            )
            for found in self._users:
                found[codes] = users
                others = users != found[codes]
                codes, users = codes[others], users[others]

    def rare(self) -> set[str]:
        """The texts that some users have, but too few."""
        return set(itertools.compress(self._labels, (self._users[0] >= 0) & (self._users[-1] < 0)))

    def is_shared(self, codes: Sequence[int]) -> bool:
        """Whether enough users have any of these texts."""
        users = self._users[:, codes]
        return len(np.unique(users[users >= 0])) >= FEWEST_SHARING

    def meets_commonly(self, condition: Condition) -> bool:
        """Whether the values in a condition on this column are common. A number, as in `age>=30`, names nobody."""
        if condition.relation not in ("=", "!="):
            return not re.search(r"[^\W\d]{2}", condition.value) or self.is_common(condition.value)
        patterns = [condition.value] if condition.value.startswith("re:") else condition.value.split(",")
        return all(map(self.is_common, patterns))

    def is_common(self, pattern: str) -> bool:
        """Whether each piece of plain text in a name, glob or `re:` pattern is in the texts of enough users."""
        pieces = _REGEX_SYNTAX.split(pattern[3:]) if pattern.startswith("re:") else _WILDCARD.split(pattern)
        folded = [label.casefold() for label in self._labels]
        return all(
            self.is_shared([code for code, label in enumerate(folded) if piece in label])
            for piece in filter(None, (piece.strip().casefold() for piece in pieces))
        )

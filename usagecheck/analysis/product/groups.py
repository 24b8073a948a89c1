"""The sessions that a question is about, and the groups that they fall into."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from usagecheck.traces.sessions import Sessions

EVERYONE = "Everyone"


@dataclass(frozen=True)
class Group:
    """Masks are over all sessions, (S,)."""

    name: str  # a column's value, a pattern's id, or Everyone
    cut: str
    sessions: np.ndarray  # those that count when sessions are counted
    # Those that count when users are: the same, or all sessions of the users who began in it.
    traces: np.ndarray
    title: str = ""  # for readers, if the name will not do
    pattern: int | None = None

    @classmethod
    def of(cls, name: str, cut: str, chosen: np.ndarray) -> "Group":
        return cls(name, cut, chosen, chosen)

    @classmethod
    def everyone(cls, sessions: Sessions, cut: str = "0:") -> "Group":
        return cls.of(EVERYONE, cut, np.ones(len(sessions), bool))

    @property
    def label(self) -> str:
        return self.title or self.name


def first_sessions(sessions: Sessions, chosen: np.ndarray) -> np.ndarray:
    """Each user's first among the sessions of a mask, as a mask."""
    user, first = sessions.user[chosen], np.zeros(len(sessions), bool)
    first[chosen] = np.append(True, user[1:] != user[:-1])[: len(user)]
    return first


def by_pattern(
    sessions: Sessions, within: Group, pattern: np.ndarray, ids: Sequence[str], names: Sequence[str]
) -> list[Group]:
    """Sessions go by their own pattern (S,), and users by that of their first session in the group."""
    first, groups = first_sessions(sessions, within.sessions), []
    for k, name in enumerate(ids):
        own = within.sessions & (pattern == k)
        began = sessions.by_user(own & first) > 0
        groups.append(
            Group(name, within.cut, own, within.sessions & began[sessions.user], f"{name} {names[k]}", k)
        )
    return groups


def in_several(sessions: Sessions, groups: Sequence[Group]) -> int:
    """How many users count in more than one of these groups."""
    return int(np.count_nonzero(sum(sessions.by_user(group.traces) > 0 for group in groups) > np.array(1)))

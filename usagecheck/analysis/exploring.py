"""What comes before and after some views, and the real sessions behind a count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from usagecheck.analysis.patterns.flows import Link, summed_links
from usagecheck.analysis.product.funnels import Funnel, attempts
from usagecheck.analysis.product.rates import Rate, rate_of
from usagecheck.markers import START, USE_START, USE_STOP
from usagecheck.results.table import Table, moments
from usagecheck.traces.sessions import Sessions

_OFFSETS = -2, -1, 1, 2, 3  # steps before and after
_CONTEXT = 12  # screens on either side of what was found, in an example


class Example(NamedTuple):
    user: str
    start: str
    # Each view, and whether it is part of what was looked for; "…" where it is cut short.
    views: list[tuple[str, bool]]


@dataclass(frozen=True)
class Found:
    """Some places in some sessions."""

    sessions: Sessions
    steps: np.ndarray  # where each begins, in order
    length: int = 1  # of each

    @cached_property
    def session(self) -> np.ndarray:
        return self.sessions.session_of(self.steps)

    @cached_property
    def _firsts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.session, prepend=-1))

    @cached_property
    def _by_user(self) -> np.ndarray:
        return self.sessions.by_user(self.session[self._firsts])

    @property
    def rate(self) -> Rate:
        """The part of all sessions that have one."""
        return rate_of(self._by_user, self.sessions.by_user())

    @property
    def users(self) -> int:
        return int(np.count_nonzero(self._by_user))

    def user_table(self) -> Table:
        held = np.flatnonzero(self._by_user)
        return Table(
            {"user": [self.sessions.users[user] for user in held.tolist()], "sessions": self._by_user[held]}
        )

    def examples(self, skip: int, most: int) -> list[Example]:
        """In an order that is random but always the same, so that they are not all one user's."""
        sessions, found = self.sessions, []
        drawn = np.random.default_rng(0).permutation(len(self._firsts))[skip : skip + most]
        for step, session in zip(
            self.steps[self._firsts[drawn]].tolist(), self.session[self._firsts[drawn]].tolist(), strict=True
        ):
            begin, end = sessions.offsets[session], sessions.offsets[session + 1] - 1
            first, last = max(begin, step - _CONTEXT), min(end, step + self.length + _CONTEXT)
            views = [
                (sessions.views[sessions.states[i]], step <= i < step + self.length)
                for i in range(first, last)
            ]
            start = "" if sessions.start is None else str(moments(sessions.start[[session]])[0])[:19]
            gaps = [[("…", False)] * int(more) for more in (first > begin, last < end)]
            found.append(Example(sessions.users[sessions.user[session]], start, [*gaps[0], *views, *gaps[1]]))
        return found

    def around(self) -> dict[int, list[tuple[str, int]]]:
        """For each of a few steps before (−1, −2) and after, the views there and how often, the commonest first."""
        sessions, found = self.sessions, {}
        begin, end = sessions.offsets[self.session], sessions.offsets[self.session + 1]
        for offset in _OFFSETS:
            place = self.steps + offset + (self.length - 1) * (offset > 0)
            counts = np.bincount(sessions.states[place[(place >= begin) & (place < end)]], minlength=1)
            counts[0] = np.count_nonzero(place == begin - 1)
            ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
            found[offset] = [(sessions.views[state], int(counts[state])) for state in ranked]
        return found


@dataclass(frozen=True, eq=False)
class Explored:
    """Some sessions to look around in."""

    sessions: Sessions

    @classmethod
    def of(cls, sessions: Sessions, chosen: np.ndarray) -> "Explored":
        own = sessions if chosen.all() else sessions.only(chosen)
        return cls(own.keeping(~own.at([own.views.index(USE_START)])) if USE_START in own.views else own)

    @cached_property
    def moves(self) -> dict[Link, float]:
        """Along each link, in the average session."""
        sessions = self.sessions
        source, target, steps = sessions.edge_counts().T
        return summed_links(sessions.views, source, target, steps / max(len(sessions), 1))

    def path(self, views: Sequence[str]) -> Found:
        """Views that follow each other at once. START and USE_STOP stand for a session's two ends."""
        sessions, opens = self.sessions, list(views[:1]) == [START]
        states = [sessions.views.index(view) for view in views[opens:]]
        steps = sessions.offsets[:-1] if opens or not states else np.flatnonzero(sessions.states == states[0])
        for i, state in enumerate(states if USE_STOP not in views[:-1] else [-1]):
            steps = steps[sessions.states[steps + i] == state]
        return Found(sessions, steps, len(states))

    def stopped(self, funnel: Funnel, stage: int) -> Found:
        """The attempts that got to this stage of a funnel, from 0, and no further."""
        reached = attempts(self.sessions, funnel)[0]
        return Found(self.sessions, np.sort(reached[stage, (reached >= 0).sum(axis=0) == stage + 1]))

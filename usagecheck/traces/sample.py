"""The part of a log that one fit is made from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np

from usagecheck.markers import USE_STOP
from usagecheck.traces.counting import count_transitions
from usagecheck.traces.counts import Counts, find_edges, of_users, on_edges
from usagecheck.traces.cuts import WHOLE_LOG, Slice
from usagecheck.traces.sampling import USER_STEPS, thinned
from usagecheck.traces.sessions import Sessions
from usagecheck.traces.vocabulary import translation

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Sample:
    """The traces of the users who have a session in one slice of a log."""

    slice: Slice
    views: tuple[str, ...]  # the whole log's vocabulary in the order of `x`, `(start)` first
    users: tuple[str, ...]  # (M,)
    counts: Counts
    sessions: Sessions | None = None  # None for ready-made counts

    _derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, sessions: Sessions, slice: Slice = WHOLE_LOG) -> "Sample":
        return cls(slice, sessions.views, sessions.users, count_transitions(sessions), sessions)

    @property
    def steps(self) -> int:
        return int(self.counts.edge_totals().sum())

    def derived(self, work: Callable[["Sample", str], _Result], option: str) -> _Result:
        """`work(self, option)`, which is done once."""
        if (work, option) not in self._derived:
            self._derived[work, option] = work(self, option)
        return cast(_Result, self._derived[work, option])

    def arriving(self, views: np.ndarray) -> np.ndarray:
        """Each user's steps into the views of a mask, (M,)."""
        return self.counts.user_totals(views[self.counts.target]).astype(float)

    def session_counts(self) -> np.ndarray:
        """Each user's sessions, (M,). Ready-made counts may not mark any."""
        return self.arriving(np.array(self.views) == USE_STOP)

    def of_users(self, users: np.ndarray) -> "Sample":
        """These users in this order, without times, and with only the edges that they take."""
        if self.sessions is not None:
            return Sample.of(replace(self.sessions, seconds=None).of_users(users), self.slice)
        counts = of_users(self.counts, users)
        taken = counts.edge_totals() > 0
        counts = on_edges(counts, counts.source[taken], counts.target[taken])
        return Sample(self.slice, self.views, tuple(self.users[user] for user in users.tolist()), counts)

    def along(
        self, views: tuple[str, ...], source: np.ndarray, target: np.ndarray, in_order: bool = False
    ) -> Counts:
        """The counts, or the steps in order, along the edges of a fit, which may be of another log."""
        state, counts = translation(self.views, views), self.in_order() if in_order else self.counts
        renamed = replace(
            counts, n_views=len(views), source=state[counts.source], target=state[counts.target]
        )
        return on_edges(renamed, source, target)

    def in_order(self) -> Counts:
        """Counts with a cell for each step, in the order taken. Ready-made counts are put in a random one."""
        counts, sessions = self.counts, self.sessions
        if sessions is None:
            counts = thinned(counts, USER_STEPS, generator := np.random.default_rng(0))
            user, edge = np.repeat(counts.cell_users(), counts.count), np.repeat(counts.edge, counts.count)
            edge = edge[np.argsort(user + generator.random(len(user)))]
            offsets = np.append(0, np.cumsum(counts.user_totals()))
        else:
            edge = find_edges(counts.source, counts.target, sessions.previous(), sessions.states).astype(
                np.int32
            )
            offsets = sessions.trace_offsets
        return replace(counts, offsets=offsets, edge=edge, count=np.ones(len(edge), np.int64))

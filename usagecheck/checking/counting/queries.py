"""One query's answers, from its tally: the mean over the visits to a view, and the same in each draw."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from usagecheck.checking.counting.kernels import renewal
from usagecheck.checking.counting.runs import OPENINGS, STEPS, NotCountable
from usagecheck.checking.counting.tallies import UNCOUNTABLE, Tally, affirmed
from usagecheck.checking.results import Flag
from usagecheck.pctl.queries import is_simple
from usagecheck.pctl.terms import Term


class Answer(NamedTuple):
    values: np.ndarray  # (1 + D,)
    n: int
    flags: int = 0
    arrived: float = math.nan


Totals = Mapping[int, np.ndarray]  # for each start, (1 + D,) or (1 + D, bins)


def weighted(sums: np.ndarray, starts: Sequence[int], weights: np.ndarray) -> Totals:
    return dict(zip(starts, sums @ weights.T if sums.ndim == 2 else weights @ sums, strict=False))


class Answers:
    """`visits` counts the places of each start, and `endless` is as in `Runs`."""

    def __init__(
        self,
        query: Term,
        starts: Sequence[int],
        tally: Tally,
        weights: np.ndarray,
        visits: Totals,
        endless: bool,
    ) -> None:
        self._query, self._visits, self._endless = query, visits, endless
        self._sums = {name: weighted(sums, starts, weights) for name, sums in tally.items() if sums.ndim > 1}
        self._countable = UNCOUNTABLE not in tally

    def at(self, view: int) -> Answer:
        """It may raise NotCountable."""
        query = self._query
        if not self._countable:
            raise NotCountable
        if query.op in ("probability", "possible"):
            found = self._probability(path := affirmed(query.parts[0]), view)
            return found if path is query.parts[0] else found._replace(values=np.maximum(1 - found.values, 0))
        if query.op == "long_run":
            return self._mean(STEPS)
        if query.op == "reward_until":
            return self._in_the_end(view) if self._endless else self._among_those_who_arrive(view)
        if query.op == "reward_total":
            return self._total(view)
        if self._is_pending(view):
            raise NotCountable
        return self._mean(view)

    def _mean(self, view: int) -> Answer:
        return Answer(self._sums["value"][view] / self._visits[view], round(self._visits[view][0]))

    def _is_pending(self, view: int) -> bool:
        return "pending" in self._sums and self._sums["pending"][view][0] > 0

    def _probability(self, path: Term, view: int) -> Answer:
        if not self._is_pending(view):
            return self._mean(view)
        if not is_simple(path) or path.data[0]:
            raise NotCountable
        if path.data[1] is not None:
            return self._carried_on(view, self._in_later_sessions(view))
        pending = self._sums["pending"]
        decided = np.maximum(self._visits[OPENINGS] - pending[OPENINGS], 0)
        return self._carried_on(view, pending[view] * self._sums["value"][OPENINGS] / (decided + 1e-300))

    def _total(self, view: int) -> Answer:
        if self._endless and self._query.data is None and self._sums["value"][OPENINGS][0]:
            return Answer(np.full_like(self._visits[view], np.inf), self._mean(OPENINGS).n, Flag.ENDLESS)
        return (
            self._carried_on(view, self._in_later_sessions(view))
            if self._is_pending(view)
            else self._mean(view)
        )

    def _in_later_sessions(self, view: int) -> np.ndarray:
        """What the visits to a view gain there, if they are pending at the end of their own."""
        by_left = self._sums["by_left"][view]
        return np.asarray((by_left * self._renewed[:, ::-1][:, : by_left.shape[1]]).sum(axis=1))

    @cached_property
    def _renewed(self) -> np.ndarray:
        """What is gained by t steps after a session opens, in it and those after it, (1 + D, the step bound)."""
        query, sessions, (within,) = (
            self._query,
            self._visits[OPENINGS][:, None],
            self._sums["within"].values(),
        )
        steps = query.data if query.op == "reward_total" else affirmed(query.parts[0]).data[1]
        lengths = np.pad(self._sums["by_left"][OPENINGS], ((0, 0), (1, 0)))
        return renewal(within.cumsum(axis=1) / sessions, lengths / sessions, steps)

    def _carried_on(self, view: int, later: np.ndarray) -> Answer:
        """An answer that goes on into later sessions rests on all of them."""
        return Answer(self._mean(view).values + later / self._visits[view], self._mean(view or OPENINGS).n)

    def _among_those_who_arrive(self, view: int) -> Answer:
        arrivals, n = self._sums["arrives"][view], round(self._visits[view][0])
        if not arrivals[0]:
            return Answer(np.full_like(arrivals, np.inf), n, Flag.NEVER, 0.0)
        return Answer(self._sums["value"][view] / arrivals, round(arrivals[0]), 0, arrivals[0] / n)

    def _in_the_end(self, view: int) -> Answer:
        arrives, visits = self._sums["arrives"], self._visits[view]
        if arrives[view][0] == visits[0]:
            return self._mean(view)
        later = self._sums["value"][OPENINGS] / arrives[OPENINGS]
        found = self._carried_on(view, later * np.maximum(visits - arrives[view], 0))
        if np.isfinite(found.values[0]):
            return found
        return Answer(
            np.full_like(visits, np.inf), found.n, Flag.MAY_MISS if arrives[view][0] else Flag.NEVER
        )

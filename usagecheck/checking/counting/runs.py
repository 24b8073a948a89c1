"""Real sessions laid out as runs of places, and what holds at each place."""

import functools
from functools import cached_property

import numpy as np

from usagecheck.checking.counting.kernels import NEVER, distances, looked_up
from usagecheck.markers import USE_STOP
from usagecheck.pctl import operators
from usagecheck.pctl.terms import Term
from usagecheck.traces.sessions import Sessions

# What a query may start from beside a view: the first step of every session, and every step.
OPENINGS, STEPS = -1, -2
_KEPT_TERMS = 64  # many queries speak of the same views


class NotCountable(Exception):
    """What follows the end of a session bears on the answer."""


class Runs:
    """A run is `(start)` and then a user's whole trace or, if `endless`, one session.

    After a trace no view is seen, as before it. After a session of an `endless` user comes any other session.
    """

    def __init__(self, sessions: Sessions, group: np.ndarray, first: np.ndarray | None) -> None:
        """`group` (M,) is that of each user. `first` (S,) marks the sessions that endless users begin with."""
        self.endless, self.stop = first is not None, sessions.views.index(USE_STOP)
        bounds = sessions.offsets if self.endless else sessions.trace_offsets
        sizes, self._heads = np.diff(bounds) + 1, bounds[:-1] + np.arange(len(bounds) - 1)
        self.states = np.insert(sessions.states, bounds[:-1], 0)
        self.left = np.repeat((self._heads + sizes - 1).astype(np.int32), sizes)
        self.left -= np.arange(len(self.left), dtype=np.int32)
        self.group = np.repeat((group[sessions.user] if self.endless else group).astype(np.uint16), sizes)
        self.everywhere, self.nowhere = np.ones(len(self.states), bool), np.zeros(len(self.states), bool)
        self._sessions, self._bounds, self._first = sessions, bounds, first
        self._fixed = functools.lru_cache(_KEPT_TERMS)(functools.partial(_at_places, self.states))

    def places(self, start: int) -> np.ndarray:
        """Of the visits to a view, or those that OPENINGS or STEPS stand for."""
        if start == 0:
            return np.asarray(self._heads if self._first is None else self._heads[self._first])
        if start == OPENINGS:
            sessions = self._sessions
            earlier_runs = np.arange(len(sessions)) if self.endless else sessions.user
            return np.asarray(sessions.offsets[:-1] + earlier_runs + 1)
        return np.flatnonzero(self.states if start == STEPS else self.states == start)

    @cached_property
    def since(self) -> np.ndarray:
        """The steps since each place's run began."""
        return np.asarray(np.repeat(self.left[self._heads], self.left[self._heads] + 1) - self.left)

    @cached_property
    def seconds(self) -> np.ndarray:
        assert self._sessions.seconds is not None
        return np.asarray(
            np.fmax(np.insert(self._sessions.seconds, self._bounds[:-1], 0), 0, dtype=np.float64)
        )

    def shifted(self, values: np.ndarray, steps: int, beyond: object) -> np.ndarray:
        """The value so many steps on from each place."""
        if not steps:
            return values
        later, within = np.concatenate([values[steps:], values[:steps]]), self.left >= steps
        if values.dtype == bool:  # which is many times quicker than choosing
            return np.asarray(later | ~within if beyond else later & within)
        return np.where(within, later, values.dtype.type(beyond))

    def holds(self, path: Term, hopeful: bool = False) -> tuple[np.ndarray, bool]:
        """Whether a path formula holds at each place, and past the end of a run.

        For endless users that may depend on later sessions. It is then taken to hold only if `hopeful`.
        """
        if path.type == "bool":
            beyond = hopeful if self.endless else bool(path.data.flat[0])
            return self.amounts(path), beyond
        parts = [self.holds(part, hopeful != (path.op == "!")) for part in path.parts]
        (values, beyond), join = parts[0], np.logical_and if path.op == "&" else np.logical_or
        if path.op == "!":
            return ~values, not beyond
        if path.op == "next":
            return self.shifted(values, 1, beyond), beyond
        if path.op != "until":
            return functools.reduce(join, (each for each, _ in parts)), bool(
                join.reduce([end for _, end in parts])
            )
        (goal, goal_beyond), (first, last) = parts[1], path.data
        near = distances(values, goal, self.left, goal_beyond) <= (
            NEVER - 1 if last is None else last - first
        )
        if not first:
            return near, goal_beyond
        stays = distances(self.everywhere, ~values, self.left, not beyond) >= first
        return stays & self.shifted(near, first, goal_beyond), beyond and goal_beyond

    def amounts(self, term: Term) -> np.ndarray:
        """A state formula or a reward at each place. A probability within it is 0 or 1 there."""
        if term.op == "fixed":
            return self._fixed(term)
        if term.op == "seconds":
            return self.seconds
        if term.op == "probability":
            return self._settled(term.parts[0], self.everywhere)
        if term.op == "?":
            condition, branches = self.amounts(term.parts[0]), []
            for part, where in zip(term.parts[1:], (condition, ~condition), strict=True):
                branches.append(
                    self._settled(part.parts[0], where) if part.op == "probability" else self.amounts(part)
                )
            return np.where(condition, *branches)
        return operators.compute(term.op, [self.amounts(part) for part in term.parts])

    def _settled(self, path: Term, where: np.ndarray) -> np.ndarray:
        sure = self.holds(path)[0]
        if self.endless and (where & (sure != self.holds(path, hopeful=True)[0])).any():
            raise NotCountable
        return sure.astype(float)


def _at_places(states: np.ndarray, fixed: Term) -> np.ndarray:
    return looked_up(np.array(fixed.data), states) if fixed.varies else np.full(len(states), fixed.data)

"""The solver of a batch of draws."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.chains.edges import exits
from usagecheck.checking.draws.kernels import TILE, earn, eliminate, iterate
from usagecheck.checking.storm.solver import Solver
from usagecheck.checking.values import Values
from usagecheck.pctl.queries import is_simple
from usagecheck.pctl.terms import Term

_FEW_ENDS = 8  # states


class DrawSolver(Solver):
    """For pieces with the same edges. Only nested path formulas are left to Storm."""

    def __init__(self, pieces: Sequence[Chains], terms: Sequence[Term]) -> None:
        """The `terms` are those that it will be asked."""
        super().__init__(pieces, drawn=True)
        self._source, self._target = pieces[0].source, pieces[0].target
        self._probability = np.vstack([piece.probability for piece in pieces], dtype=np.float64)
        self._edges = exits(self._source, self.shape[1]).astype(np.uint64), self._target.astype(np.uint64)
        self._core = _usual_ends(terms, self.shape[1])
        self._latest: tuple[bytes, np.ndarray, np.ndarray] | None = None

    def after(self, numbers: np.ndarray, steps: int, held: np.ndarray | None = None) -> np.ndarray:
        if held is None:
            return self._iterated(numbers, 1.0, 0.0, steps)
        return self._iterated(numbers, ~held, numbers * held, steps)

    def within(self, stay: np.ndarray, goal: np.ndarray, steps: int) -> np.ndarray:
        return self._iterated(goal, stay & ~goal, goal, steps)

    def accumulated(self, reward: np.ndarray, steps: int) -> np.ndarray:
        return self._iterated(0.0, 1.0, reward, steps)

    def can_reach(self, stay: np.ndarray, goal: np.ndarray) -> np.ndarray:
        return self.until(stay, goal).numbers > 0

    def until(self, stay: np.ndarray, goal: np.ndarray) -> Values:
        arriving = self.after(goal, 1)
        return Values(np.where(goal, 1.0, self._earned(arriving, goal | ~stay, 0.0)))

    def reward_until(self, reward: np.ndarray, goal: np.ndarray) -> Values:
        return Values(self._earned(reward, goal, np.inf))

    @cached_property
    def _tiled_probability(self) -> np.ndarray:
        return self._tiled(self._probability)

    def _tiled(self, values: np.ndarray | float) -> np.ndarray:
        """(tiles, columns, TILE), from a number, a row or a row for each chain."""
        count, columns = self.shape[0], np.shape(values)[-1] if np.size(values) > 1 else 1
        tiles = np.zeros((-(-count // TILE), columns if columns > 1 else self.shape[1], TILE))
        if np.ndim(values) < 2:
            tiles.mT[:] = values
        else:
            rows = np.broadcast_to(values, (count, tiles.shape[1]))
            for tile, first in zip(tiles, range(0, count, TILE), strict=True):
                tile.T[: count - first] = rows[first : first + TILE]
        return tiles

    def _iterated(
        self, start: np.ndarray | float, moving: np.ndarray | float, added: np.ndarray | float, steps: int
    ) -> np.ndarray:
        values = self._tiled(start)
        iterate(*self._edges, self._tiled_probability, values, self._tiled(moving), self._tiled(added), steps)
        return values.mT.reshape(-1, self.shape[1])[: self.shape[0]]

    def _earned(self, reward: np.ndarray, ends: np.ndarray, trapped: float) -> np.ndarray:
        """The reward until one of the `ends`. That of a path which never gets there is `trapped`."""
        ends = np.broadcast_to(ends, self.shape)
        core = np.asarray(ends.any(axis=0))
        if (core <= self._core).all():
            core, (states, tables) = self._core, self._shared
        else:
            free = ~ends.all(axis=0)
            core, key = core & free, core.tobytes() + free.tobytes()
            if self._latest is None or self._latest[0] != key:
                self._latest = key, *self._reduced(free & ~core, core)
            _, states, tables = self._latest
        earned = np.ascontiguousarray(np.broadcast_to(reward, self.shape)[:, states], np.float64)
        earn(tables, np.ascontiguousarray(ends[:, core]), earned, trapped)
        values = np.zeros(self.shape)
        values[:, states] = earned
        return values

    @cached_property
    def _shared(self) -> tuple[np.ndarray, np.ndarray]:
        """Most questions end in a few of the same states, so the others are eliminated once for all."""
        return self._reduced(~self._core, self._core)

    def _reduced(self, passed: np.ndarray, core: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states of two masks in order, and the chains' tables over them with the `passed` ones eliminated."""
        n, first = self.shape[1], np.flatnonzero(passed)
        links = (np.bincount(self._source, minlength=n) * np.bincount(self._target, minlength=n))[first]
        # States with few links go first, which keeps the tables sparse.
        states = np.append(first[np.argsort(links, kind="stable")], np.flatnonzero(core))
        m, place = len(states), np.full(n, len(states))
        place[states] = range(m)
        used = np.flatnonzero(place[self._source] < m)
        cells = place[self._source[used]] * (m + 1) + place[self._target[used]]
        tables = np.empty((self.shape[0], m, m + 1))
        for table, row in zip(tables, self._probability, strict=True):
            table[:] = np.bincount(cells, row[used], table.size).reshape(table.shape)
        eliminate(tables, len(first))
        return states, tables


def _usual_ends(terms: Sequence[Term], n: int) -> np.ndarray:
    """The states that decide those questions without a step bound which only a few states decide."""
    found, pending, seen = np.zeros(n, bool), list(terms), set(terms)
    while pending:
        term, ends = pending.pop(), None
        if term.op == "reward_until" and term.parts[1].op == "fixed":
            ends = term.parts[1].data
        elif term.op == "until" and is_simple(term) and term.data[1] is None:
            stay, goal = term.parts
            ends = goal.data | ~stay.data if stay.op == goal.op == "fixed" else None
        if ends is not None and ends.ndim and np.count_nonzero(ends) <= _FEW_ENDS:
            found |= ends
        pending += (fresh := set(term.parts) - seen)
        seen |= fresh
    return found

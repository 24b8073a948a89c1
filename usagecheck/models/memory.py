"""The contexts of the per-session model: runs of two or three views after which people go on unlike elsewhere.

A Back button makes such contexts. It belongs to the app, so all patterns share them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from usagecheck.chains.edges import exits
from usagecheck.traces.counts import find_edges, spans
from usagecheck.traces.sessions import Sessions

_FEWEST_STEPS = 10  # after a context
_MOST_CELLS = 8_000


@dataclass(frozen=True)
class Contexts:
    """Context i is view i by itself. After the views come the runs, each known by the last edges that led to it."""

    n_views: int
    source: np.ndarray  # (E,)
    target: np.ndarray  # (E,)
    # Sorted keys: the last edge, plus E times one more than the edge before it for a run of three.
    runs: np.ndarray

    @classmethod
    def found_in(
        cls, sessions: Sessions, source: np.ndarray, target: np.ndarray, threes: bool = True
    ) -> "Contexts":
        """The runs that say more of the next view than their shorter ends do, by Akaike's rule; the best first."""
        plain = cls(len(sessions.views), source, target, np.zeros(0, np.int64))
        edge, short, long = plain.steps(sessions)
        kinds = [(short, source[edge]), (long, short)] if threes else [(short, source[edge])]
        runs, gains = zip(*(_gains(edge, *kind) for kind in kinds), strict=True)
        keys, gain = np.concatenate(runs), np.concatenate(gains)
        keys = keys[np.argsort(-gain, kind="stable")[: np.count_nonzero(gain > 0)]]
        cells = np.cumsum(np.diff(exits(source, plain.n_views))[target[keys % len(source)]])
        return replace(plain, runs=np.sort(keys[cells <= _MOST_CELLS]))

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each context's cells begin, and the edge of each cell."""
        views = np.append(np.arange(self.n_views), self.target[self.runs % len(self.source)])
        return spans(exits(self.source, self.n_views), views)

    def going_back(self) -> np.ndarray:
        """The cells that lead to the view before the present one, as a mask."""
        offsets, edge = self.cells
        before = np.append(np.full(self.n_views, -1), self.source[self.runs % len(self.source)])
        return np.asarray(self.target[edge] == np.repeat(before, np.diff(offsets)))

    def steps(self, sessions: Sessions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each step its edge, and the keys of the runs of two and three views before it; -1 for none."""
        edge = find_edges(self.source, self.target, sessions.previous(), sessions.states)
        short = np.roll(edge, 1)
        short[sessions.offsets[:-1]] = -1
        before = np.roll(short, 1)
        return edge, short, np.where((short < 0) | (before < 0), -1, short + len(self.source) * (before + 1))

    def cell_of(self, sessions: Sessions) -> np.ndarray:
        """The cell of each step, in the longest context that it has; -1 along an edge that is not known."""
        edge, *keys = self.steps(sessions)
        view, offsets, runs = self.source[edge], self.cells[0], np.append(self.runs, np.iinfo(np.int64).max)
        context = view
        for key in keys if len(self.runs) else ():
            at = np.searchsorted(runs, key)
            context = np.where(runs[at] == key, self.n_views + at, context)
        return np.where(edge < 0, -1, offsets[context] + edge - offsets[view])


def _gains(edge: np.ndarray, run: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run, and the log-likelihood that it gains over its shorter `end`, less its parameters."""
    width, some = int(edge.max()) + 1, run >= 0
    ends, end_steps = np.unique(end.astype(np.int64) * width + edge, return_counts=True)
    cells, first, steps = np.unique(run[some] * width + edge[some], return_index=True, return_counts=True)
    runs, of_cell = np.unique(cells // width, return_inverse=True)
    parent, totals = end[some][first].astype(np.int64), np.bincount(of_cell, steps)
    usual = (
        end_steps[np.searchsorted(ends, parent * width + cells % width)] / np.bincount(end + 1)[parent + 1]
    )
    gain = np.bincount(of_cell, steps * np.log(steps / totals[of_cell] / usual) - 1)
    return runs, np.where(totals >= _FEWEST_STEPS, gain - 1, 0)

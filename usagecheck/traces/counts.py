"""Sparse per-user transition-occurrence matrices: the paper's x_mij."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from usagecheck.traces.ordering import user_blocks


@dataclass(frozen=True)
class Counts:
    """How often each of M users took each of the E transitions (edges) that occur in a cut.

    Compressed rows: user m owns the cells `offsets[m]:offsets[m + 1]`. They are in edge order, except
    in what `Sample.in_order` gives.
    """

    n_views: int
    source: np.ndarray  # (E,) int32; edges are sorted by source, then target
    target: np.ndarray  # (E,) int32
    offsets: np.ndarray  # (M + 1,) int64
    edge: np.ndarray  # (cells,) int32
    count: np.ndarray  # (cells,) positive: int32 if counted on sessions, and else int64

    @property
    def n_users(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_edges(self) -> int:
        return len(self.source)

    def cell_users(self) -> np.ndarray:
        """The user of each cell, (cells,)."""
        return np.repeat(np.arange(self.n_users), np.diff(self.offsets))

    def blocks(self) -> Iterator[tuple["Counts", slice]]:
        """A few users at a time, whose arrays stay in the cache, and which users they are."""
        for first, last in zip(*user_blocks(self.offsets), strict=True):
            offsets = self.offsets[first : last + 1]
            cells = slice(offsets[0], offsets[-1])
            part = replace(self, offsets=offsets - offsets[0], edge=self.edge[cells], count=self.count[cells])
            yield part, slice(first, last)

    def edge_totals(self) -> np.ndarray:
        """Steps along each edge by all users, (E,) float64."""
        return self._edge_totals.copy()

    @cached_property
    def _edge_totals(self) -> np.ndarray:
        totals = np.zeros(self.n_edges)
        for block, _ in self.blocks():
            totals += np.bincount(block.edge, block.count, self.n_edges)
        return totals

    def user_totals(self, edges: np.ndarray | None = None) -> np.ndarray:
        """Steps of each user, in all or along the edges of a mask, (M,) int64. A user may have none."""
        steps = np.zeros(self.n_users, np.int64)
        for block, users in self.blocks():
            count = block.count if edges is None else block.count * edges.take(block.edge)
            some = block.offsets[1:] > block.offsets[:-1]
            steps[users][some] = np.add.reduceat(count, block.offsets[:-1][some], dtype=np.int64)
        return steps


def spans(offsets: np.ndarray, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of these users' rows when they stand alone, and the positions that they come from."""
    lengths = offsets[users + 1] - offsets[users]
    chosen = np.concatenate([[0], np.cumsum(lengths)])
    return chosen, np.repeat(offsets[users] - chosen[:-1], lengths) + np.arange(chosen[-1])


def ranks(counts: Counts) -> np.ndarray:
    """The place of each cell among its user's, from 0."""
    return np.asarray(np.arange(len(counts.edge)) - counts.offsets[counts.cell_users()])


def first_cells(counts: Counts, limit: int) -> Counts:
    """At most `limit` cells of each user."""
    return with_count(counts, counts.count * (ranks(counts) < limit))


def merged(counts: Counts) -> Counts:
    """One cell for each user and edge."""
    keys, cell = np.unique(counts.cell_users() * counts.n_edges + counts.edge, return_inverse=True)
    offsets = np.searchsorted(keys, np.arange(counts.n_users + 1) * counts.n_edges)
    count = np.bincount(cell, counts.count, len(keys)).astype(np.int64)
    return replace(counts, offsets=offsets, edge=(keys % counts.n_edges).astype(np.int32), count=count)


def of_users(counts: Counts, users: np.ndarray) -> Counts:
    """These users' counts over the same edges, some of which they may never take."""
    offsets, cells = spans(counts.offsets, users)
    return replace(counts, offsets=offsets, edge=counts.edge[cells], count=counts.count[cells])


def with_count(counts: Counts, count: np.ndarray) -> Counts:
    """Other numbers in the same cells. Cells that fall to 0 go, which may leave a user with none."""
    kept = count > 0
    offsets = np.concatenate([[0], np.cumsum(kept)])[counts.offsets]
    return replace(counts, offsets=offsets, edge=counts.edge[kept], count=count[kept])


def on_edges(counts: Counts, source: np.ndarray, target: np.ndarray) -> Counts:
    """The counts over another sorted list of edges. Steps along any other edge are left out."""
    position = find_edges(source, target, counts.source, counts.target)[counts.edge]
    moved = replace(counts, source=source, target=target, edge=position.astype(np.int32))
    return with_count(moved, np.where(position < 0, 0, counts.count))


def find_edges(source: np.ndarray, target: np.ndarray, origins: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Where each step from `origins` to `ends` is in the sorted edges, or -1."""
    size = 1 + int(
        max(source.max(initial=0), target.max(initial=0), origins.max(initial=0), ends.max(initial=0))
    )
    if size**2 <= 4 * len(ends):  # a table of all pairs is quicker than a search.
        table = np.full((size, size), -1)
        table[source, target] = np.arange(len(source))
        return np.asarray(table[origins, ends])
    known, wanted = (source.astype(np.int64) << 16) + target, (origins.astype(np.int64) << 16) + ends
    position = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[position] == wanted, position, -1)

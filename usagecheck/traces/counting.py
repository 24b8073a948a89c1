"""From traces to sparse per-user counts."""

from dataclasses import replace

import numpy as np

from usagecheck.parallel import spread
from usagecheck.traces.counts import Counts
from usagecheck.traces.sessions import Sessions


def counts_from_cells(sizes: np.ndarray, pair: np.ndarray, count: np.ndarray, n_views: int) -> Counts:
    """User m has `sizes[m]` cells. Each is a `pair`, `source * n_views + target`, ascending within a user."""
    if n_views**2 <= 8 * len(pair) + (1 << 20):  # a table of all pairs is quicker than a sort
        occurs = np.zeros(n_views**2, bool)
        occurs[pair] = True
        pairs, edge = np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[pair]
    else:
        pairs, edge = np.unique(pair, return_inverse=True)
    source, target = np.divmod(pairs.astype(np.int32), np.int32(n_views))
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    return Counts(n_views, source, target, offsets, edge.astype(np.int32, copy=False), count)


def count_transitions(sessions: Sessions) -> Counts:
    """A large log is counted on the cluster, if one is in use."""
    # There are no more cells than steps, and memory that is never written to costs nothing.
    pair, count = (np.empty(len(sessions.states), np.int32) for _ in range(2))
    sizes, filled = [np.zeros(0, np.int64)], 0
    pieces = (replace(part.own, seconds=None, start=None) for part in sessions.pieces())
    for blocks in (spread if sessions.is_large else map)(_count_piece, pieces):
        for size, pairs, counts in blocks:
            cells = slice(filled, filled := filled + len(pairs))
            pair[cells], count[cells] = pairs, counts
            sizes.append(size)
    return counts_from_cells(np.concatenate(sizes), pair[:filled], count[:filled], len(sessions.views))


def cell_seconds(sessions: Sessions) -> np.ndarray:
    """For each cell of `count_transitions`, the logged time that its steps spent on their source view."""

    def of_block(block: Sessions, _: slice) -> np.ndarray:
        assert block.seconds is not None
        spent = np.where(block.previous() == 0, 0, np.nan_to_num(np.roll(block.seconds, 1)))
        return np.bincount(np.unique(_keys(block), return_inverse=True)[1], spent)

    return np.concatenate(list(sessions.in_blocks(of_block)))


def _keys(sessions: Sessions) -> np.ndarray:
    """Of each step: its user, and in the low half its pair."""
    pairs = sessions.previous().astype(np.int32) * len(sessions.views) + sessions.states
    return np.asarray(np.repeat(sessions.user.astype(np.int64) << 32, sessions.lengths) | pairs)


def _count_piece(sessions: Sessions) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each block of users, what `counts_from_cells` takes."""
    found = []
    for block in sessions.blocks():
        cells, counts = np.unique(_keys(block.own), return_counts=True)
        sizes = np.bincount(cells >> 32, minlength=len(block.own.users))
        found.append((sizes, cells.astype(np.int32), counts.astype(np.int32)))
    return found

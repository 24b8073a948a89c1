"""Steps and state elimination on many chains with the same edges.

Elimination follows Grassmann, Taksar and Heyman. It never subtracts, so it stays accurate however small a
probability is. It works on a table (m, m + 1) for each chain: the moves between m states, and in the last column
the chance of leaving them all.
"""

import numpy as np

from usagecheck.jit import fast_kernel, inner_kernel

TILE = 32  # chains that take a step together


@fast_kernel
def iterate(
    exits: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
    values: np.ndarray,
    moving: np.ndarray,
    added: np.ndarray,
    steps: int,
) -> None:
    """Repeat values ← added + moving · P values, in place.

    State i has the edges `exits[i]:exits[i + 1]`. The other arrays are (tiles, edges or states, TILE).
    """
    tiles, n, width = values.shape
    later, total = np.empty((n, width)), np.empty(width)
    for tile in range(tiles):
        for _ in range(steps):
            for i in range(n):
                for b in range(width):
                    later[i, b] = values[tile, i, b]
            for i in range(n):
                for b in range(width):
                    total[b] = 0.0
                for edge in range(exits[i], exits[i + 1]):
                    for b in range(width):
                        total[b] += probability[tile, edge, b] * later[target[edge], b]
                for b in range(width):
                    values[tile, i, b] = added[tile, i, b] + moving[tile, i, b] * total[b]


@inner_kernel
def _eliminate(table: np.ndarray, count: int) -> None:
    """Take out the first `count` states, so that the rest of the table is the chain as seen on the others.

    Row k keeps the chances of the later states to which k leads, and on the diagonal that of going to any.
    """
    one, width = np.uint64(1), np.uint64(table.shape[1])  # unsigned indices need no check for a sign
    for state in range(count):
        k, leaving = np.uint64(state), 0.0
        for j in range(k + one, width):
            leaving += table[k, j]
        table[k, k] = leaving
        if leaving == 0:  # a trap, which the others lose their paths to
            table[k, width - one] = leaving = 1.0
        for j in range(k + one, width):
            table[k, j] /= leaving
        for i in range(k + one, width - one):
            entering = table[i, k]
            if entering > 0:
                for j in range(k + one, width):
                    table[i, j] += entering * table[k, j]


@inner_kernel
def _expected(table: np.ndarray, row: int, values: np.ndarray, first: int, last: int) -> float:
    """A value may be infinite, and then counts only if it can be reached."""
    total = 0.0
    for j in range(np.uint64(first), np.uint64(last)):
        total += table[row, j] * values[j] if table[row, j] > 0 else 0.0
    return total


@inner_kernel
def _gather(table: np.ndarray, count: int, values: np.ndarray, trapped: float) -> None:
    """Add to what each state earns what is then earned in the eliminated states before it."""
    for i in range(len(table)):
        values[i] += _expected(table, i, values, 0, min(i, count))
        if i < count:
            values[i] = values[i] / table[i, i] if table[i, i] > 0 else trapped


@inner_kernel
def _fill_in(table: np.ndarray, count: int, values: np.ndarray) -> None:
    """The values of the eliminated states, from those of the later ones."""
    for i in range(count - 1, -1, -1):
        values[i] += _expected(table, i, values, i + 1, len(table))


@fast_kernel
def eliminate(tables: np.ndarray, count: int) -> None:
    for chain in range(len(tables)):
        _eliminate(tables[chain], count)


@fast_kernel
def earn(tables: np.ndarray, stopped: np.ndarray, earned: np.ndarray, trapped: float) -> None:
    """Turn what is `earned` at a visit to each state (B, m) into all that is earned from there on.

    All but the last c states are eliminated already. Earning ends in those of them that are `stopped` (B, c).
    """
    core = stopped.shape[1]
    count, own = earned.shape[1] - core, np.empty((core, core + 1))
    for chain in range(len(tables)):
        table, values = tables[chain], earned[chain]
        _gather(table, count, values, trapped)
        for i in range(core):
            for j in range(np.uint64(core + 1)):
                own[i, j] = 0.0 if stopped[chain, i] else table[count + i, np.uint64(count) + j]
            if stopped[chain, i]:
                own[i, core], values[count + i] = 1.0, 0.0
        _eliminate(own, core)
        _gather(own, core, values[count:], trapped)
        _fill_in(own, core, values[count:])
        _fill_in(table, count, values)

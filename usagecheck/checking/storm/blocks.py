"""The matrix that Storm is given: chains as the blocks on its diagonal, so that one call checks them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.chains.traffic import visits


@dataclass(frozen=True)
class BlockMatrix:
    """B chains of n states. State s of block b is state b·n + s."""

    count: int
    n: int
    source: np.ndarray  # (edges,) int64, sorted by source, then target
    target: np.ndarray  # (edges,) int64
    probability: np.ndarray  # (edges,) positive

    @classmethod
    def of(cls, pieces: Sequence[Chains]) -> "BlockMatrix":
        """The chains one after the other."""
        n, count, parts = pieces[0].n_states, 0, []
        for chains in pieces:
            block, edge = np.nonzero(chains.probability > 0)
            offset = (block + count) * n
            parts.append(
                (offset + chains.source[edge], offset + chains.target[edge], chains.probability[block, edge])
            )
            count += len(chains)
        source, target, probability = map(np.concatenate, zip(*parts, strict=True))
        # The solver's guard against singular systems needs rows that sum to 1 as well as floats can.
        sums = np.bincount(source, probability)[source]
        return cls(count, n, source, target, np.where(abs(sums - 1) > 1e-14, probability / sums, probability))

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, self.n

    def select(self, chosen: np.ndarray) -> "BlockMatrix":
        """The blocks of a (B,) mask."""
        block = self.source // self.n
        kept = chosen[block]
        shift = (np.cumsum(~chosen) * self.n)[block[kept]]
        source, target = self.source[kept] - shift, self.target[kept] - shift
        return BlockMatrix(int(chosen.sum()), self.n, source, target, self.probability[kept])

    def absorbing(self, states: np.ndarray) -> "BlockMatrix":
        """The same, but that nothing leaves these states."""
        stopped = np.broadcast_to(states, self.shape).ravel()
        kept, loops = ~stopped[self.source], np.flatnonzero(stopped)
        at = np.searchsorted(self.source[kept], loops)
        source, target = (np.insert(ends[kept], at, loops) for ends in (self.source, self.target))
        return BlockMatrix(self.count, self.n, source, target, np.insert(self.probability[kept], at, 1.0))

    def row_starts(self) -> np.ndarray:
        """Where each state's edges begin, (B·n,). Every state has an edge."""
        return np.searchsorted(self.source, np.arange(self.count * self.n))

    def visits(self, initial: np.ndarray) -> np.ndarray:
        """How often a very long trace is in each state, (B, n)."""
        n = self.n
        edges, column = np.unique(self.source % n * n + self.target % n, return_inverse=True)
        probability = np.zeros((self.count, len(edges)))
        probability[self.source // n, column] = self.probability
        return visits(edges // n, edges % n, probability, initial)

    def anchors(self) -> np.ndarray:
        """One much-visited state of each closed class (bottom strongly connected component), (B, n) bool."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        size = self.count * self.n
        backward = csr_array((self.probability, (self.target, self.source)), shape=(size, size))
        _, component = connected_components(backward, connection="strong")
        leaving = component[self.source] != component[self.target]
        mass = np.ones(size)
        for _ in range(50):
            mass = (mass + backward @ mass) / 2
        order = np.lexsort((-mass, component))
        heaviest = order[np.unique(component[order], return_index=True)[1]]
        anchors = np.zeros(size, bool)
        anchors[heaviest] = ~np.isin(component[heaviest], component[self.source[leaving]])
        return anchors.reshape(self.shape)

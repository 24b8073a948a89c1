"""The likelihood of K patterns on some counts, as the restart loop climbs it."""

import numpy as np

from usagecheck.chains.edges import normalised, proportions
from usagecheck.models.kernels import em as em_kernel
from usagecheck.models.kernels.em import FLOOR, CountArrays, Workspace
from usagecheck.models.kernels.lanes import LANES, lane_array
from usagecheck.traces.counts import Counts

_LARGE_CELLS = 1_000_000


class Likelihood:
    """The `Objective` of the admixture. A model that shares its kernels overrides what concerns the mixing.

    A point is a vector of φ (K, E) and then the mixing, which here is the weights θ (M, K).
    """

    in_sequence = False  # whether the kernels are to read each user's cells as steps in order

    def __init__(self, counts: Counts, K: int) -> None:
        self.counts, self.K = counts, K
        self.layout = CountArrays.of(counts, K, self.in_sequence)
        self.size = int(counts.count.sum())
        # On a large log the last gains all come from weights that creep towards 0, and take most of the time.
        self.stride, self.tolerance = (9, 1e-7) if len(counts.edge) > _LARGE_CELLS else (30, 3e-9)

    def pack(self, phi: np.ndarray, mixing: np.ndarray) -> np.ndarray:
        return np.concatenate([phi.ravel(), mixing.ravel()])

    def unpack(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of φ and the mixing, behind any leading axes."""
        phi, mixing = np.split(point, [self.K * self.counts.n_edges], axis=-1)
        return phi.reshape(*point.shape[:-1], self.K, -1), mixing.reshape(*point.shape[:-1], -1, self.K)

    def even_mixing(self) -> np.ndarray:
        """The mixing that favours no pattern."""
        return np.full((self.counts.n_users, self.K), 1 / self.K)

    def mixing_under(self, phi: np.ndarray, found: np.ndarray, steps: int = 10) -> np.ndarray:
        """The best mixing for these users under given patterns, where another sample of users `found` theirs."""
        point = self.pack(phi + FLOOR, self.even_mixing())
        theta = self.unpack(point)[1]
        for _ in range(steps):
            theta[:] = proportions(self.expected_steps(point)[1] + FLOOR)
        return theta

    def settled(self, mixing: np.ndarray) -> np.ndarray:
        """The mixing as it is reported."""
        return proportions(mixing)

    def starts(self, generator: np.random.Generator) -> np.ndarray:
        """LANES random points, (LANES, parameters)."""
        phi = generator.standard_exponential((LANES, self.K, self.counts.n_edges), np.float32) + 1e-3
        mixing = self.even_mixing().astype(np.float32).ravel()
        return np.hstack(
            [normalised(phi, self.counts.source).reshape(LANES, -1), np.tile(mixing, (LANES, 1))]
        )

    def climb_together(self, points: np.ndarray, steps: int) -> np.ndarray:
        """Advance up to LANES float32 points in place; their log-likelihoods."""
        lanes, work = lane_array(points.shape[1]), Workspace.of(self.layout, lane_array)
        lanes[:] = np.resize(points, (LANES, points.shape[1])).T
        em_kernel.climb(self.layout, lanes, work, self.layout.switching, steps)
        points[:] = lanes.T[: len(points)]
        return np.asarray(work.scores.sum(axis=0, dtype=np.float64)[: len(points)])

    def climb(self, point: np.ndarray, steps: int) -> float:
        """Advance one float64 point in place; its log-likelihood."""
        return float(self._worked(self.layout, point, steps).scores.sum())

    def scores(self, point: np.ndarray) -> np.ndarray:
        """Each user's log-likelihood, (M,)."""
        return self._worked(self.layout, point, 0).scores

    def expected_steps(
        self, point: np.ndarray, amounts: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The E step: how the steps divide among the patterns, by edge (K, E) and by user (M, K).

        The admixture can divide other `amounts`, one for each cell, in the same way.
        """
        layout = (
            self.layout if amounts is None else self.layout._replace(steps=np.asarray(amounts, np.float64))
        )
        work = self._worked(layout, point, 0)
        by_edge, by_mixing = self.unpack(point * work.gradient)
        return by_edge, work.by_user.reshape(-1, self.K) if self.in_sequence else by_mixing

    @staticmethod
    def _worked(layout: CountArrays, point: np.ndarray, steps: int) -> Workspace:
        work = Workspace.of(layout, np.empty)
        em_kernel.climb(layout, point, work, layout.switching, steps)
        return work

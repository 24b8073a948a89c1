"""Sixteen Gibbs chains on some counts, with arrays in the shapes that the rest of the package uses."""

import numpy as np

from usagecheck.chains.edges import normalised, row_totals
from usagecheck.models.estimation.em import Optimum
from usagecheck.models.kernels import gibbs as gibbs_kernel
from usagecheck.models.kernels.gibbs import CONCENTRATIONS, STRENGTH, UNASSIGNED, Data, State
from usagecheck.models.kernels.lanes import LANES, lane_array, random_state, to_lanes
from usagecheck.traces.counts import Counts

_SETTLING_SWEEPS = 12
_USERS_INTERLEAVED = 32


def edge_prior(counts: Counts) -> np.ndarray:
    """β, (E,): 1 on average over a view's exits.

    It leans towards the exits that are common overall. Otherwise a pattern with few visits to a view would
    leave it by a route seen once as readily as by the main one.
    """
    leaning = normalised(np.cbrt(counts.edge_totals() + 1), counts.source)
    return np.asarray(leaning * row_totals(np.ones(counts.n_edges), counts.source))


class Gibbs:
    """Chains that start from `phi` (LANES or 1, K, E) and `alpha` (LANES or 1, K), and may learn either."""

    first_gap = 16

    def __init__(
        self,
        counts: Counts,
        phi: np.ndarray,
        alpha: np.ndarray,
        generator: np.random.Generator,
        *,
        learn_phi: bool,
        learn_alpha: bool,
    ) -> None:
        K, beta = alpha.shape[1], edge_prior(counts).astype(np.float32)
        user, edge = _steps(counts, generator)
        exits = np.bincount(counts.source, beta, counts.n_views).astype(np.float32)
        exits[exits == 0] = 1  # a view without exits has no steps, and any prior will do
        numbers = to_lanes(np.arange(K)[None])
        self._data = Data(K, user, edge, counts.source.astype(np.uint32), beta, exits, numbers)
        # Under a small α a user would stick to whichever pattern their first steps drew.
        settling = alpha + 1
        self._state = State(
            pattern=lane_array(len(user), np.uint8),
            by_user=to_lanes(np.tile(settling, counts.n_users)),
            by_edge=to_lanes(np.repeat(STRENGTH * beta, K)[None]),
            by_source=to_lanes(np.repeat(STRENGTH * exits, K)[None]),
            phi=to_lanes(phi.mT + 1e-12),
            alpha=to_lanes(alpha),
            strength=to_lanes(np.array([STRENGTH])),
            scratch=lane_array(2 * K),
            random=random_state(generator),
        )
        self._state.pattern[:] = UNASSIGNED
        self._generator = generator
        self._level = np.resize(np.searchsorted(CONCENTRATIONS[:-1], alpha.sum(axis=1)), LANES)
        self._learn_phi, self._evidence = False, np.empty(0)
        self.advance(_SETTLING_SWEEPS)
        by_user = self._state.by_user.reshape(-1, K, LANES)
        by_user[:] = np.rint(by_user - to_lanes(settling)) + self._state.alpha
        self._learn_phi = learn_phi
        if learn_alpha:
            lengths, users = np.unique(counts.user_totals(), return_counts=True)
            self._evidence = gibbs_kernel.concentration_evidence(lengths, users)

    @classmethod
    def start(cls, counts: Counts, optimum: Optimum, generator: np.random.Generator) -> "Gibbs":
        """Chains that learn everything."""
        alpha = np.full((1, len(optimum.phi)), 0.5)
        return cls(counts, optimum.phi[None], alpha, generator, learn_phi=True, learn_alpha=True)

    @property
    def switches(self) -> np.ndarray:
        """The admixture has none, (LANES, 0, K)."""
        return np.zeros((LANES, 0, self._data.K), np.float32)

    def advance(self, sweeps: int) -> None:
        learning = self._learn_phi, self._evidence, self._level
        gibbs_kernel.sweep(self._data, self._state, sweeps, *learning, self._generator)

    @property
    def by_edge(self) -> np.ndarray:
        """Steps in each pattern, (LANES, K, E)."""
        tallies = self._state.by_edge.reshape(-1, self._data.K, LANES).T
        steps = np.rint(tallies - self.strength * self._data.edge_prior)
        return np.asarray(np.abs(steps, order="C"))  # rounding may leave -0

    @property
    def alpha(self) -> np.ndarray:
        """(LANES, K)"""
        return self._state.alpha.T.copy()

    @property
    def strength(self) -> np.ndarray:
        """s, repeated for each pattern, (LANES, K, 1)."""
        return np.repeat(self._state.strength.T, self._data.K, axis=1)[..., None]

    @property
    def weight_parameters(self) -> np.ndarray:
        """n_mk + α_k, the parameters of the Dirichlet of each user's weights, (LANES, M, K)."""
        return self._state.by_user.reshape(-1, self._data.K, LANES).copy().transpose(2, 0, 1)


def _steps(counts: Counts, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The user and edge of every step, shuffled among nearby users.

    The processor then overlaps neighbouring steps, which seldom share a tally, and the tallies stay in cache.
    """
    user, edge = np.repeat(counts.cell_users(), counts.count), np.repeat(counts.edge, counts.count)
    order = np.argsort(user // _USERS_INTERLEAVED + generator.random(len(user)))
    return user[order].astype(np.uint32), edge[order].astype(np.uint32)

"""The sampler against exact enumeration of a log of eight steps, and its series against SciPy."""

import numba
import numpy as np
import pytest
from scipy.special import gammaln

from tests.models import naive
from usagecheck.models.estimation.gibbs import Gibbs, edge_prior
from usagecheck.models.kernels.gibbs import STRENGTH, STRENGTH_SPREAD, _rise
from usagecheck.models.kernels.lanes import LANES, load, store, to_lanes

COUNTS = naive.counts_of(
    np.array(
        [
            [[0, 3, 0], [0, 0, 1], [0, 0, 0]],
            [[0, 0, 2], [0, 1, 0], [0, 0, 0]],
            [[0, 1, 0], [0, 0, 0], [0, 0, 0]],
        ]
    )
)
PHI = np.array([[0.8, 0.2, 0.3, 0.7], [0.1, 0.9, 0.6, 0.4]])
ALPHA = np.array([[0.7, 0.3]])


def statistics(by_user, by_edge):
    """First and second moments, which pin down how steps go together."""
    tallies = np.concatenate([by_user.reshape(len(by_user), -1), by_edge.reshape(len(by_edge), -1)], axis=1)
    return np.concatenate([tallies, tallies * tallies[:, :1]], axis=1)


@pytest.mark.parametrize(
    ("learn_phi", "learn_alpha"), [(False, False), (True, False), (False, True), (True, True)]
)
def test_the_chains_draw_from_the_exact_posterior(learn_phi, learn_alpha):
    alphas, weights = ALPHA, np.ones(1)
    if learn_alpha:  # each α_k ~ Exponential(1), by quadrature in log α
        grid = np.geomspace(1e-3, 20, 40)
        alphas = np.stack(np.meshgrid(grid, grid), axis=-1).reshape(-1, 2)
        weights = (alphas * np.exp(-alphas)).prod(axis=1)
    scores = np.linspace(-4, 4, 25)
    priors = STRENGTH * np.exp(STRENGTH_SPREAD * scores)[:, None] * edge_prior(COUNTS)
    by_user, by_edge, chance = naive.enumerate_posterior(
        COUNTS, 2, alphas, weights, priors, np.exp(-(scores**2) / 2), None if learn_phi else PHI
    )

    chains = Gibbs(
        COUNTS, PHI[None], ALPHA, np.random.default_rng(0), learn_phi=learn_phi, learn_alpha=learn_alpha
    )
    drawn = []
    for _ in range(10_000):
        chains.advance(4)
        tallies = chains.weight_parameters - chains.alpha[:, None]
        drawn.append(np.hstack([statistics(tallies, chains.by_edge), chains.alpha]))
    by_chain = np.mean(drawn, axis=0, dtype=float)
    exact = np.concatenate([chance.sum(axis=1) @ statistics(by_user, by_edge), chance.sum(axis=0) @ alphas])
    error = by_chain.std(axis=0, ddof=1) / 4
    assert error.max() < 0.06
    assert (np.abs(by_chain.mean(axis=0) - exact) < 4.5 * error + 1e-3).all()


def test_the_rise_of_log_gamma_is_accurate_up_to_the_largest_tallies():
    @numba.njit
    def in_place(tallies, changes):
        for row in range(len(tallies)):
            store(tallies, row, _rise(load(tallies, row), load(changes, row)))

    generator = np.random.default_rng(0)
    prior = np.exp(generator.uniform(-5, 4, (LANES, 7)))
    tallies = to_lanes(prior + np.array([0, 1, 2, 10, 1000, 50_000, 400_000]))
    changes = to_lanes(prior * np.expm1(generator.uniform(-1, 1, prior.shape)))
    exact = gammaln(tallies.astype(float) + changes) - gammaln(tallies.astype(float))
    in_place(tallies, changes)
    np.testing.assert_allclose(tallies, exact, rtol=1e-5, atol=1e-4)

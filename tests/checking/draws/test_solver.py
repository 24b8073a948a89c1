"""The draws' own solver, against Storm on each draw by itself and against a closed form."""

from dataclasses import replace

import numpy as np
import pytest

from tests.checking.chains import chain_of, draws_on, posterior_draws, random_matrix
from tests.checking.test_random_formulas import Formulas
from usagecheck.checking.subjects import Subject


def values(chains, text):
    return draws_on(Subject("AP1", chains), text).draws.values


def by_storm(chains, text):
    return np.hstack([values(chains.take([row]), text) for row in range(len(chains))])


@pytest.mark.parametrize("batch", range(2))
def test_random_formulas_on_draws_that_differ_in_their_edges(batch):
    for seed in range(60 * batch, 60 * batch + 60):
        formulas = Formulas(seed, n := 3 + seed % 6)
        others = [random_matrix(formulas.rng, n, 2, connected) for connected in (False, True)]
        draws = [*posterior_draws(formulas.rng, formulas.P, 2, weight=3), *others[: seed % 3]]
        chains = chain_of(formulas.P, draws=draws)
        text = f"filter(state, {formulas.query()[0]}, x=i) for i in 0:{n - 1}"
        assert values(chains, text) == pytest.approx(by_storm(chains, text), rel=1e-8, abs=1e-12), (
            seed,
            text,
        )


def test_questions_that_share_their_elimination():
    rng = np.random.default_rng(0)
    matrix = random_matrix(rng, 30)
    matrix[28] = np.eye(30)[28]  # a trap among the states that are eliminated for all
    text = """
        inSession(b) without (a) for a in {"v1", "v2"} for b in {"v3", "v4"};
        filter(state, R{"v9"}=? [ F "v3" | "v28" ], a) for a in {"v1", "v20"};
        steps("v4"); entry("v5"); reach("v6"); visits("v7");
    """.replace(" for b", ", b")
    chains = chain_of(matrix, draws=posterior_draws(rng, matrix, 35))
    found, rows = values(chains, text), [1, 32, 33, 35]
    assert found[:, rows] == pytest.approx(by_storm(chains.take(rows), text), rel=1e-9)
    assert np.isinf(found[6]).all()
    assert np.isfinite(found[:6]).all()


@pytest.mark.parametrize("chance", [1e-9, 1e-17, 1e-100])
def test_a_tiny_probability_costs_no_digits(chance):
    """Each round trip takes two steps, and ends the wait with that chance."""
    matrix = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0.5, 0, 0.5], [0, 1, 0, 0]])
    chains = chain_of(matrix, draws=[matrix])
    tiny = replace(chains, probability=np.array([chains.probability[0], [1, 1, 1 - chance, chance, 1]]))
    assert values(tiny, 'steps("UseStop")')[0] == pytest.approx([5, 1 + 2 / chance], rel=1e-14)

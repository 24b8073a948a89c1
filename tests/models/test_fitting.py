from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.planted import drawn_visits, error, pairing, planted, visits
from tests.models.logs import sample_from
from usagecheck.analysis.diagnosis import diagnose
from usagecheck.models.estimation import posterior
from usagecheck.models.estimation.gibbs import Gibbs
from usagecheck.models.fitting import fit_patterns
from usagecheck.models.spec import FitSpec
from usagecheck.results.intervals import interval
from usagecheck.results.notes import texts
from usagecheck.traces.sample import Sample
from usagecheck.traces.sampling import Budget

traces = st.lists(st.from_regex(r"([abcd]{1,6}\.){1,3}", fullmatch=True), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def truth():
    return planted(489, 3)


@pytest.fixture(scope="module")
def fit(truth):
    return fit_patterns(truth.sample, 4, FitSpec())


def test_the_posterior_recovers_planted_patterns_better_than_em(truth, fit):
    paper = fit_patterns(truth.sample, 4, FitSpec(method="em"))
    assert error(truth.patterns, fit.patterns()) < min(4, 0.5 * error(truth.patterns, paper.patterns()))
    assert fit.converged
    assert diagnose(fit, truth.sample).notes == ()
    assert fit.search.log_likelihood == paper.search.log_likelihood


def test_intervals_cover_most_of_the_truth_without_being_idle(truth, fit):
    order = pairing(truth.patterns, fit.patterns())[0]
    low, high = np.moveaxis(interval(drawn_visits(fit)[:, order]), -1, 0)
    true = visits(truth.patterns)
    assert ((low - 1e-9 <= true) & (true <= high + 1e-9)).mean() > 0.75
    assert (high - low).mean() < 1.2


def test_weights_follow_the_planted_ones_and_add_up_to_the_shares(truth, fit):
    order = pairing(truth.patterns, fit.patterns())[0]
    assert np.corrcoef(fit.weights[:, order].ravel(), truth.weights.ravel())[0, 1] > 0.8
    steps = truth.sample.counts.user_totals()
    np.testing.assert_allclose(steps @ fit.weights / steps.sum(), fit.shares, atol=0.015)
    assert (np.diff(fit.shares) <= 0).all()


def test_names_say_what_was_planted(truth, fit):
    glance, stats, periods, loop = (fit.names[k] for k in pairing(truth.patterns, fit.patterns())[0])
    assert glance == "Short visits to TopApps"
    assert "Stats" in stats
    assert "Period" in periods
    assert loop == "Back and forth between TopApps and UsageBarChartTopApps"


@pytest.mark.parametrize(("concentration", "verdict"), [(0.1, "camps"), (4, "mix")])
def test_camps_are_told_from_a_mix(concentration, verdict):
    truth = planted(400, 4, K=3, concentration=concentration)
    mixing = diagnose(fit_patterns(truth.sample, 3, FitSpec()), truth.sample).mixing
    assert mixing.verdict == verdict
    assert mixing.loyal == pytest.approx((truth.weights.max(axis=1) >= 0.8).mean(), abs=0.12)


@given(traces, st.integers(1, 4), st.sampled_from(["em", "posterior"]))
def test_any_tiny_log_gives_valid_chains_on_its_own_transitions(traces, K, method):
    sample = sample_from(traces)
    fit = fit_patterns(sample, K, FitSpec(method=method, restarts=4))
    for patterns in (fit.patterns(), *fit.chains()):
        np.testing.assert_allclose(patterns.dense().sum(axis=-1), 1, atol=1e-12)
    np.testing.assert_allclose(fit.weights.sum(axis=1), 1, atol=1e-9)
    assert len(set(fit.names)) == K
    seen = {pair for trace in traces for pair in zip("^" + trace, trace, strict=False)}
    letters = ["^", *sample.views[1:-1], "."]
    made = {(letters[i], letters[j]) for i, j in np.argwhere(fit.patterns().dense().sum(axis=0))}
    returns = any(before == "." for before, _ in seen)
    assert made == (seen if returns else seen | {(".", trace[0]) for trace in traces})


def test_a_view_outside_the_cut_loops_and_has_no_data():
    sample = sample_from(["a.a."])
    sample = Sample.of(replace(sample.sessions, views=(*sample.views, "z")))
    patterns = fit_patterns(sample, 1, FitSpec()).patterns()
    assert patterns.no_data.tolist() == [False, False, False, True]
    assert patterns.dense()[0, 3].tolist() == [0, 0, 0, 1]


def test_users_who_all_keep_to_the_same_pattern_are_no_camps(truth, fit):
    loyal = np.zeros_like(fit.posterior.loyal)
    loyal[:, 0] = 0.95
    alike = replace(fit, posterior=replace(fit.posterior, loyal=loyal))
    assert diagnose(alike, truth.sample).mixing.verdict == "one"


def test_one_user_is_fitted_with_a_warning():
    sample = sample_from(["ab.b."])
    notes = diagnose(fit_patterns(sample, 2, FitSpec()), sample).notes
    assert "1 user is too few to tell 2 patterns apart" in texts(notes)[0]


def test_each_pattern_has_its_own_dwell():
    sample = sample_from(["ab." * 50] * 6 + ["ac." * 50] * 6)
    sessions = sample.sessions
    seconds = np.where(sessions.user[sessions.session] < 6, 2.0, 20.0)
    fit = fit_patterns(Sample.of(replace(sessions, seconds=seconds)), 2, FitSpec(method="em"))
    np.testing.assert_allclose(np.sort(fit.seconds[:, 1]), [2, 20], rtol=0.02)
    assert (fit.seconds[:, [0, 4]] == 0).all()


def test_threads_do_not_change_the_result(monkeypatch):
    sample, fits = planted(120, 0).sample, []
    for threads in (1, 3):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        fits.append(fit_patterns(sample, 3, FitSpec()))
    np.testing.assert_array_equal(fits[0].posterior.phi, fits[1].posterior.phi)
    np.testing.assert_array_equal(fits[0].weights, fits[1].weights)


def test_a_sample_of_users_carries_a_large_log_and_everyone_is_weighed(monkeypatch):
    monkeypatch.setattr(Budget, "POSTERIOR", 30_000)
    truth = planted(1500, 5)
    fit = fit_patterns(truth.sample, 4, FitSpec(restarts=32))
    assert 300 < fit.posterior.users < 600
    order, distances = pairing(truth.patterns, fit.patterns())
    assert distances.mean() < 4.5
    assert np.corrcoef(fit.weights[:, order].ravel(), truth.weights.ravel())[0, 1] > 0.8


def test_disagreeing_chains_are_reported(monkeypatch, truth):
    monkeypatch.setattr(Gibbs, "first_gap", 1)
    monkeypatch.setattr(posterior, "_MAX_WORK", 1)
    fit = fit_patterns(truth.sample, 4, FitSpec())
    assert not fit.converged
    assert "chains still disagree" in texts(diagnose(fit, truth.sample).notes)[0]


def test_switched_labels_are_put_back():
    generator = np.random.default_rng(0)
    by_edge = generator.poisson([[90, 5, 5], [5, 90, 5], [5, 5, 90]], (12, 32, 3, 3)).astype(float)
    alpha = np.broadcast_to([1.0, 2.0, 3.0], (12, 32, 3))
    switched = [
        np.concatenate([a[:, :24], a[:, 24:, [1, 2, 0]]], axis=1) for a in (by_edge, alpha, alpha, by_edge)
    ]
    restored = posterior._relabelled(posterior._Snapshots(*switched, by_edge[..., :0]))
    np.testing.assert_array_equal(restored.by_edge, by_edge)
    np.testing.assert_array_equal(restored.alpha, alpha)

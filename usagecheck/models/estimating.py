"""From a model's likelihood and sampler to its estimate, by either method."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from usagecheck.chains.edges import proportions
from usagecheck.models.estimation.em import Optimum, maximise
from usagecheck.models.estimation.likelihood import Likelihood
from usagecheck.models.estimation.posterior import Patience, Posterior, Sampled, one_pattern
from usagecheck.models.model import Estimate
from usagecheck.models.spec import FitSpec
from usagecheck.progress import Progress
from usagecheck.traces.counts import find_edges
from usagecheck.traces.sample import Sample

SMALLEST = 1e-6  # EM's probabilities are raised to this for scoring, or one step could score -inf
_QUICK_RESTARTS, _QUICK_STEPS = 32, 150


def estimate_patterns(
    views: tuple[str, ...],
    likelihood: Likelihood,
    sample: Callable[[Optimum, np.random.Generator], Sampled],
    spec: FitSpec,
    progress: Progress,
    patience: Patience,
) -> tuple[Estimate, np.ndarray]:
    """The estimate, and with it EM's mixing or else the sampler's switches."""
    restarts, max_iter, counts, K = spec.restarts, spec.max_iter, likelihood.counts, likelihood.K
    if quick := patience is Patience.QUICK:
        restarts, max_iter = min(restarts, _QUICK_RESTARTS), min(max_iter or _QUICK_STEPS, _QUICK_STEPS)
    optimum = maximise(likelihood, restarts, spec.seed, max_iter, progress)
    if spec.method == "em":
        steps = likelihood.expected_steps(likelihood.pack(optimum.phi, optimum.mixing))[0]
        found = Sampled(optimum.phi, steps, optimum.mixing, Posterior.without_draws(counts, K))
    else:
        generator = np.random.default_rng([spec.seed, K])
        found = one_pattern(counts, generator, quick) if K == 1 else sample(optimum, generator)
    patterns = found.phi, found.steps, proportions(found.steps.sum(axis=1))
    return Estimate(
        views, counts.source, counts.target, *patterns, {}, optimum.search, found.posterior
    ), found.switch


def floored(estimate: Estimate) -> Estimate:
    """The estimate without the zeros that EM leaves."""
    return estimate if estimate.posterior else replace(estimate, phi=np.maximum(estimate.phi, SMALLEST))


def by_most_steps(sample: Sample, estimate: Estimate, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a model that may change pattern at any step: the one with most of each session's steps, and its part."""
    if (sessions := sample.sessions) is None:
        return weights.argmax(axis=1), weights.max(axis=1)
    edge = find_edges(estimate.source, estimate.target, sessions.previous(), sessions.states)
    chances = (
        weights[sessions.user[sessions.session]] * np.where(edge < 0, 1, estimate.phi[:, edge]).T + 1e-300
    )
    parts = np.add.reduceat(proportions(chances), sessions.offsets[:-1]) / sessions.lengths[:, None]
    return parts.argmax(axis=1), parts.max(axis=1)

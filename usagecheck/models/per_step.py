"""The paper's model: a user has a weight for each pattern, and draws a pattern by them at every step."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.models.estimating import by_most_steps, estimate_patterns, floored
from usagecheck.models.estimation.em import Optimum, best_weights
from usagecheck.models.estimation.gibbs import Gibbs
from usagecheck.models.estimation.likelihood import Likelihood
from usagecheck.models.estimation.posterior import Patience, Sampled, sample_posterior
from usagecheck.models.estimation.weights import posterior_weights
from usagecheck.models.kernels.predicting import predict_in_turn
from usagecheck.models.model import Estimate, Forecast, Parameters
from usagecheck.models.spec import FitSpec
from usagecheck.progress import Progress, silent
from usagecheck.traces.sample import Sample
from usagecheck.traces.sampling import Budget, some_steps

_ALPHA = 0.5  # the usual prior of a weight, for `--method em`, which learns none


class PerStep:
    """An admixture of Markov chains. See `Model` for what each method gives."""

    name = "step"
    title = "an admixture of Markov chains"
    unit: Literal["steps", "sessions"] = "steps"
    rival: str | None = None
    needs_sessions, variants = False, 1
    plain_variant: int | None = None

    def fit(
        self,
        whole: Sample,
        sample: Sample,
        K: int,
        spec: FitSpec,
        variant: int,
        patience: Patience,
        progress: Progress,
    ) -> tuple[Estimate, np.ndarray]:
        estimate, theta = _estimate(sample, K, spec, progress, patience)
        if estimate.posterior:
            return estimate, posterior_weights(sample.counts, estimate.posterior, spec.seed, progress)
        return estimate, theta

    def forecast(self, training: Sample, sample: Sample, K: int, spec: FitSpec, variant: int) -> Forecast:
        estimate = floored(_estimate(training, K, spec, silent, Patience.QUICK)[0])
        steps = estimate.known_steps(sample, in_order=True)
        alpha = (
            estimate.posterior.alpha.mean(axis=0, dtype=float)
            if estimate.posterior
            else K * _ALPHA * estimate.shares
        )
        scores, _, weights = predict_in_turn(
            steps.offsets, np.log(estimate.phi.T)[steps.edge], alpha + 1e-9, 1
        )
        return Forecast(scores, by_most_steps(sample, estimate, weights)[0])

    def weights(self, sample: Sample, estimate: Estimate, seed: int) -> np.ndarray:
        if estimate.posterior:
            return posterior_weights(estimate.known_steps(sample), estimate.posterior, seed)
        return best_weights(estimate.known_steps(sample), estimate.phi)

    def sorting(
        self, sample: Sample, estimate: Estimate, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return by_most_steps(sample, estimate, weights)

    def reordered(self, own: Parameters, order: np.ndarray) -> Parameters:
        return own

    def joint(self, patterns: Sequence[Chains], own: Parameters) -> Chains | None:
        return None


def _estimate(
    users: Sample, K: int, spec: FitSpec, progress: Progress, patience: Patience
) -> tuple[Estimate, np.ndarray]:
    def sample(optimum: Optimum, generator: np.random.Generator) -> Sampled:
        carrying = some_steps(users.counts, Budget.POSTERIOR, generator)
        return sample_posterior(
            carrying, partial(Gibbs.start, carrying, optimum), K, generator, patience, progress
        )

    return estimate_patterns(users.views, Likelihood(users.counts, K), sample, spec, progress, patience)

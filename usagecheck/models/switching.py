"""The switching model, in which the pattern is a hidden state that lasts.

A step from (pattern k, view i) to (l, j) has probability switch[k, l] · φ[l, i, j]. Row K of `switch` is for a
user's first step.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.chains.edges import normalised, proportions
from usagecheck.chains.product import product
from usagecheck.models.estimating import SMALLEST, by_most_steps, estimate_patterns, floored
from usagecheck.models.estimation.em import Optimum
from usagecheck.models.estimation.gibbs import edge_prior
from usagecheck.models.estimation.likelihood import Likelihood
from usagecheck.models.estimation.posterior import SWITCH_PRIOR, Patience, Sampled, sample_posterior
from usagecheck.models.kernels import em as em_kernel
from usagecheck.models.kernels.em import FLOOR, Workspace
from usagecheck.models.kernels.gibbs import STRENGTH
from usagecheck.models.kernels.lanes import LANES, lane_array, random_state, to_lanes
from usagecheck.models.model import Estimate, Forecast, Parameters
from usagecheck.models.spec import FitSpec
from usagecheck.progress import Progress, silent
from usagecheck.traces.counts import Counts
from usagecheck.traces.sample import Sample
from usagecheck.traces.sampling import Budget, some_cells

_FIRST_STAY = 0.8  # restarts of the switching model begin with patterns that last


class Switching:
    """See `Model` for what each method gives. Its own parameter is `switch`: the reported matrix, then its draws."""

    name = "switching"
    title = "switching between Markov chains"
    unit: Literal["steps", "sessions"] = "steps"
    rival: str | None = "step"
    needs_sessions, variants = True, 1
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
        estimate = _estimate(sample, K, spec, progress, patience)
        return estimate, self.weights(sample, estimate, spec.seed)

    def forecast(self, training: Sample, sample: Sample, K: int, spec: FitSpec, variant: int) -> Forecast:
        estimate = floored(_estimate(training, K, spec, silent, Patience.QUICK))
        likelihood = SwitchingLikelihood(estimate.known_steps(sample, in_order=True), K)
        scores = likelihood.scores(
            likelihood.pack(estimate.phi, proportions(estimate.own["switch"][0] + SMALLEST))
        )
        return Forecast(scores, by_most_steps(sample, estimate, self.weights(sample, estimate, spec.seed))[0])

    def weights(self, sample: Sample, estimate: Estimate, seed: int) -> np.ndarray:
        """The expected part of each user's steps in each pattern."""
        steps, switch = estimate.known_steps(sample, in_order=True), estimate.own["switch"][0]
        likelihood = SwitchingLikelihood(steps, len(estimate.phi))
        by_user = likelihood.expected_steps(likelihood.pack(estimate.phi, switch) + FLOOR)[1]
        return proportions(by_user + FLOOR * switch[-1])

    def sorting(
        self, sample: Sample, estimate: Estimate, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return by_most_steps(sample, estimate, weights)

    def reordered(self, own: Parameters, order: np.ndarray) -> Parameters:
        return {"switch": own["switch"][:, np.append(order, len(order))][..., order]}

    def joint(self, patterns: Sequence[Chains], own: Parameters) -> Chains | None:
        return product(patterns, own["switch"][: len(patterns[0])])


def _estimate(users: Sample, K: int, spec: FitSpec, progress: Progress, patience: Patience) -> Estimate:
    steps = users.in_order()

    def sample(optimum: Optimum, generator: np.random.Generator) -> Sampled:
        carrying = some_cells(steps, Budget.POSTERIOR, generator)
        begin = partial(SwitchingGibbs, carrying, optimum)
        return sample_posterior(carrying, begin, K * K, generator, patience, progress)

    estimate, switch = estimate_patterns(
        users.views, SwitchingLikelihood(steps, K), sample, spec, progress, patience
    )
    return replace(estimate, own={"switch": switch.reshape(-1, K + 1, K)})


class SwitchingLikelihood(Likelihood):
    """On counts `in_order`. The mixing is `switch` (K + 1, K)."""

    in_sequence = True

    def even_mixing(self) -> np.ndarray:
        stay = _FIRST_STAY * np.eye(self.K + 1, self.K)
        return np.asarray(stay + (1 - stay.sum(axis=1, keepdims=True)) / self.K)

    def mixing_under(self, phi: np.ndarray, found: np.ndarray, steps: int = 10) -> np.ndarray:
        return found

    def settled(self, mixing: np.ndarray) -> np.ndarray:
        mixing = np.where(mixing < 1e3 * FLOOR, 0, mixing)
        return proportions(np.where(mixing.any(axis=1, keepdims=True), mixing, self.even_mixing()))


class SwitchingGibbs:
    """Sixteen chains that in turn draw all steps' patterns, and the probabilities."""

    first_gap = 4  # a whole trace is drawn at once, so it mixes faster than `Gibbs`

    def __init__(self, steps: Counts, start: Optimum, generator: np.random.Generator) -> None:
        K = len(start.phi)
        self._model = model = SwitchingLikelihood(steps, K)
        self._point = to_lanes(model.pack(start.phi, start.mixing)[None] + 1e-6)
        self._work = Workspace.of(model.layout, lane_array)
        self._prior = model.pack(np.tile(STRENGTH * edge_prior(steps), K), np.full((K + 1, K), SWITCH_PRIOR))
        self._generator, self._random = generator, random_state(generator)
        self.alpha = np.ones((LANES, K), np.float32)
        self.strength = np.full((LANES, K, 1), STRENGTH, np.float32)

    def advance(self, sweeps: int) -> None:
        model = self._model
        for _ in range(sweeps):
            em_kernel.draw_path(model.layout, self._point, self._work, self._random)
            phi, switch = model.unpack(self._generator.standard_gamma(self._work.gradient.T + self._prior))
            parts = normalised(phi, model.counts.source), proportions(switch)
            self._point[:] = np.hstack([part.reshape(LANES, -1) for part in parts]).T + FLOOR

    @property
    def by_edge(self) -> np.ndarray:
        """Steps in each pattern, (LANES, K, E)."""
        return self._model.unpack(self._work.gradient.T)[0].copy()

    @property
    def switches(self) -> np.ndarray:
        """How often each entry of `switch` was used, (LANES, K + 1, K)."""
        return self._model.unpack(self._work.gradient.T)[1].copy()

    @property
    def weight_parameters(self) -> np.ndarray:
        """Each user's steps in each pattern, (LANES, M, K)."""
        return np.asarray(self._work.by_user.T.reshape(LANES, -1, self._model.K) + 1e-3)

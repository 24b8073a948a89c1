"""What a model of activity patterns must supply. Restarts, choosing K, stability and all else are shared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.models.estimation.posterior import Patience, Posterior
from usagecheck.models.estimation.restarts import Search
from usagecheck.models.spec import FitSpec
from usagecheck.progress import Progress
from usagecheck.traces.counts import Counts
from usagecheck.traces.sample import Sample

Parameters = dict[str, np.ndarray]


@dataclass(frozen=True)
class Estimate:
    """K patterns as a model finds them. Arrays by edge cover the E transitions that it was fitted to."""

    views: tuple[str, ...]
    source: np.ndarray  # (E,)
    target: np.ndarray  # (E,)
    phi: np.ndarray  # (K, E) the reported patterns
    steps: np.ndarray  # (K, E) the steps behind them that fall to each pattern
    shares: np.ndarray  # (K,) each pattern's part of the model's `unit`
    own: Parameters  # whatever else the model has, by name
    search: Search
    posterior: Posterior

    def known_steps(self, sample: Sample, in_order: bool = False) -> Counts:
        """A sample's steps along these edges."""
        return sample.along(self.views, self.source, self.target, in_order)


class Forecast(NamedTuple):
    """How patterns that were fitted to some users do on a sample.

    Each step is predicted from the same user's steps before it, so every model learns of a user as it goes. Steps
    along edges that the patterns lack are left out.
    """

    scores: np.ndarray  # (M,) each user's log-likelihood
    sorting: np.ndarray  # the likeliest pattern of each session; for ready-made counts, of each user


class Model(Protocol):
    """How users' steps fall to patterns. A model has no state, and is listed in `registry.py`.

    Tell models apart by `name`: a fit that comes back from a cluster holds a copy.
    """

    name: str  # in the study and in tables
    title: str  # for readers
    unit: Literal["steps", "sessions"]  # what shares and weights are parts of
    rival: str | None  # the model that each of its fits is set against on held-out users
    needs_sessions: bool  # which ready-made counts lack
    variants: int  # a later one is tried only where the earlier ones are unstable
    # One more variant, too plain to explain real patterns away. It is preferred where it is beyond doubt stable,
    # and is asked for K where the first finds no patterns.
    plain_variant: int | None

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
        """The patterns of `sample`, which is `whole` with very heavy users capped, and the weights (M, K)."""

    def forecast(self, training: Sample, sample: Sample, K: int, spec: FitSpec, variant: int) -> Forecast:
        """Fit the patterns quickly to `training`, and try them on `sample`."""

    def weights(self, sample: Sample, estimate: Estimate, seed: int) -> np.ndarray:
        """The weights (M, K) of other users."""

    def sorting(
        self, sample: Sample, estimate: Estimate, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest pattern of each session of users with these weights, and how likely that is."""

    def reordered(self, own: Parameters, order: np.ndarray) -> Parameters:
        """Its own parameters when pattern k becomes the former pattern `order[k]`."""

    def joint(self, patterns: Sequence[Chains], own: Parameters) -> Chains | None:
        """The one chain that all users follow; None if they have weights of their own."""

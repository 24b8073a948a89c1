"""The posterior of the patterns: Gibbs chains from the best EM restart, run until they agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from usagecheck.chains.edges import normalised, proportions
from usagecheck.models.estimation.agreement import effective_draws, split_r_hat
from usagecheck.models.estimation.gibbs import edge_prior
from usagecheck.models.kernels.gibbs import STRENGTH
from usagecheck.models.kernels.lanes import LANES
from usagecheck.models.pairing import best_pairs
from usagecheck.parallel import in_threads
from usagecheck.progress import Progress, silent
from usagecheck.traces.counts import Counts
from usagecheck.traces.sampling import some_users

# The largest split R-hat at which the chains agree. It is large because each of the 64 half chains is short: it
# leaves about 100 independent draws of the slowest quantity, and several times as many of most.
AGREEMENT = 1.35
SWITCH_PRIOR = 0.5  # the Dirichlet parameter of each row of `switch`
LOYAL = 0.8  # a user with this weight on one pattern keeps to it

# Snapshots of every chain in a stage. Results come from the last two stages, and draws from every second one.
_SNAPSHOTS = 6
_GROWTH = 1.4  # of a stage over the one before
_FAIR_TRY = 700  # sweeps
_MAX_WORK = 4e9  # sweeps × K × steps
_LOYALTY_USERS = 500


class Patience(IntEnum):
    """The sweeps that the chains get to agree."""

    QUICK = 0  # enough to predict with: half the chains, which stop at the first chance
    UNSTABLE = 800  # more would not rescue patterns that two halves of the users do not share
    FULL = 5000


class Sampler(Protocol):
    """LANES chains of one model. Every array is (LANES, K, ...), but for `switches`."""

    first_gap: int  # sweeps between snapshots, at first

    def advance(self, sweeps: int) -> None: ...

    @property
    def by_edge(self) -> np.ndarray: ...

    @property
    def strength(self) -> np.ndarray: ...

    @property
    def alpha(self) -> np.ndarray: ...

    @property
    def weight_parameters(self) -> np.ndarray: ...

    @property
    def switches(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Posterior:
    """D draws, with patterns in the same order in each, and how far to trust them. `--method em` has none."""

    phi: np.ndarray  # (D, K, E) float32
    alpha: np.ndarray  # (D, K) the Dirichlet parameter of the weights
    shares: np.ndarray  # (D, K)
    loyal: np.ndarray  # (D, K) the part of the users who keep to each pattern
    users: int  # who carried the patterns
    r_hat: float = (
        1.0  # the worst split R-hat over the shares, α and the well-used edges; 1 when the draws are exact
    )
    sweeps: int = 0
    effective_draws: float = math.nan  # of the slowest of those; NaN where no chain was run

    @classmethod
    def without_draws(cls, counts: Counts, K: int) -> "Posterior":
        none = np.zeros((0, K))
        return cls(np.zeros((0, K, counts.n_edges), np.float32), none, none, none, counts.n_users)

    def __len__(self) -> int:
        return len(self.phi)

    @property
    def converged(self) -> bool:
        return self.r_hat <= AGREEMENT

    @property
    def agreement(self) -> str:
        """In words. A fit from a study of format 1 has only the plain R-hat."""
        if math.isnan(self.effective_draws):
            return f"R-hat {self.r_hat:.2f}"
        return f"split R-hat {self.r_hat:.2f}, about {self.effective_draws:.0f} independent draws"

    def reordered(self, order: np.ndarray) -> "Posterior":
        return replace(
            self, **{name: getattr(self, name)[:, order] for name in ("phi", "alpha", "shares", "loyal")}
        )


class Sampled(NamedTuple):
    """The draws, and means taken over more of them than are kept."""

    phi: np.ndarray  # (K, E)
    steps: np.ndarray  # (K, E) of the carrying users
    # (1 + D, K + 1, K): the mean, then the draws. It is empty for a model without switches.
    switch: np.ndarray
    posterior: Posterior


class _Snapshots(NamedTuple):
    """Every array is (chains, K, ...), behind an axis of snapshots once they are stacked."""

    by_edge: np.ndarray
    strength: np.ndarray
    alpha: np.ndarray
    weight_parameters: np.ndarray  # of some users
    switches: np.ndarray  # to each pattern, from each and at first; no columns for the admixture


def sample_posterior(
    counts: Counts,
    begin: Callable[[np.random.Generator], Sampler],
    cost: int,
    generator: np.random.Generator,
    patience: Patience = Patience.FULL,
    progress: Progress = silent,
) -> Sampled:
    """Sample in ever longer stages until the chains agree. `cost` is the work of a sweep for each step."""
    watched = some_users(np.ones(counts.n_users), _LOYALTY_USERS, generator)
    max_sweeps = min(patience, _MAX_WORK / (cost * counts.count.sum()))
    if patience is Patience.QUICK:
        groups, watched = [begin(*generator.spawn(1))], watched[:1]
    else:
        groups = list(in_threads(begin, generator.spawn(2)))
    gap = groups[0].first_gap
    sweeps = 2 * gap * _SNAPSHOTS
    taken = [_snapshot(groups, gap, watched) for _ in range(2 * _SNAPSHOTS)]
    while True:
        gap = round(gap * _GROWTH)
        for _ in range(_SNAPSHOTS):
            progress("Sampling until the chains agree", sweeps, 0)
            taken = [*taken[1:], _snapshot(groups, gap, watched)]
            sweeps += gap
        snapshots = _relabelled(_Snapshots(*map(np.array, zip(*taken, strict=True))))
        r_hat, effective = _agreement(snapshots)
        # The variance between chains falls at best in proportion to the sweeps.
        needed = sweeps * (r_hat**2 - 1) / (AGREEMENT**2 - 1)
        hopeless = sweeps >= _FAIR_TRY and needed > 2 * max_sweeps
        nearly = patience is Patience.FULL and needed <= _GROWTH * max_sweeps  # that earns one more stage
        if r_hat <= AGREEMENT or sweeps * (1 if nearly else _GROWTH) > max_sweeps or hopeless:
            break
    found = _summary(snapshots, counts, generator)
    return found._replace(
        posterior=replace(found.posterior, r_hat=r_hat, sweeps=sweeps, effective_draws=effective)
    )


def _summary(snapshots: _Snapshots, counts: Counts, generator: np.random.Generator) -> Sampled:
    kept = _Snapshots(*(np.concatenate(array[1::2]) for array in snapshots))
    beta = edge_prior(counts).astype(np.float32)
    steps = kept.by_edge.sum(axis=2, dtype=np.float64)
    posterior = Posterior(
        phi=_draw_phi(kept.by_edge + kept.strength * beta, counts, generator),
        alpha=kept.alpha,
        shares=proportions(steps),
        loyal=_loyal(kept.weight_parameters, generator),
        users=counts.n_users,
    )
    phi = np.zeros(snapshots.by_edge.shape[2:])
    for by_edge, strength in zip(snapshots.by_edge, snapshots.strength, strict=True):
        phi += normalised(by_edge + strength * beta, counts.source).sum(axis=0)
    mean = proportions(snapshots.switches.mT.astype(np.float64) + SWITCH_PRIOR).sum(axis=(0, 1))
    switch = proportions(
        np.concatenate([mean[None], generator.standard_gamma(kept.switches.mT + SWITCH_PRIOR)])
    )
    mean_steps = snapshots.by_edge.mean(axis=(0, 1), dtype=np.float64)
    return Sampled(normalised(phi, counts.source), mean_steps, switch, posterior)


def one_pattern(counts: Counts, generator: np.random.Generator, quick: bool) -> Sampled:
    """With one pattern the posterior is a Dirichlet for each view. The prior keeps its usual strength."""
    steps, draws = counts.edge_totals()[None], (1 if quick else 2) * LANES * _SNAPSHOTS
    parameters, ones = steps + STRENGTH * edge_prior(counts), np.ones((draws, 1))
    phi = _draw_phi(np.broadcast_to(parameters, (draws, *steps.shape)), counts, generator)
    posterior = Posterior(phi, ones, ones, ones, counts.n_users)
    return Sampled(normalised(parameters, counts.source), steps, np.ones((1 + draws, 2, 1)), posterior)


def _draw_phi(parameters: np.ndarray, counts: Counts, generator: np.random.Generator) -> np.ndarray:
    return normalised(generator.standard_gamma(parameters) + 1e-12, counts.source).astype(np.float32)


def _snapshot(groups: Sequence[Sampler], sweeps: int, watched: np.ndarray) -> _Snapshots:
    def advance(chains: Sampler) -> _Snapshots:
        chains.advance(sweeps)
        weights = chains.weight_parameters[:, watched].mT
        return _Snapshots(chains.by_edge, chains.strength, chains.alpha, weights, chains.switches.mT)

    if len(groups) == 1:
        return advance(groups[0])
    return _Snapshots(*map(np.concatenate, zip(*in_threads(advance, groups), strict=True)))


def _relabelled(snapshots: _Snapshots) -> _Snapshots:
    """Undo label switching: order each draw's patterns to be nearest, in Hellinger distance, to the mean."""
    roots = np.sqrt(snapshots.by_edge)
    K = roots.shape[2]
    order = np.broadcast_to(np.arange(K), roots.shape[:3]).copy()
    for _ in range(3):
        centre = np.take_along_axis(roots, order[..., None], axis=2).mean(axis=(0, 1))
        # Minus half the squared distance, less a term that no pairing changes.
        closeness = centre @ roots.mT - 0.5 * np.square(roots).sum(axis=3)[:, :, None, :]
        previous, order = order, closeness.argmax(axis=3)
        for draw in np.argwhere((np.sort(order) != np.arange(K)).any(axis=2)):
            order[*draw] = best_pairs(closeness[*draw])[1]
        if (order == previous).all():
            break
    snapshot, chain = np.indices(order.shape[:2])[..., None]
    moved = _Snapshots(*(array[snapshot, chain, order] for array in snapshots))
    if moved.switches.size:
        moved.switches[..., :K] = np.take_along_axis(moved.switches, order[:, :, None, :], axis=3)
    return moved


def _agreement(snapshots: _Snapshots) -> tuple[float, float]:
    """The worst split R-hat, and the fewest effective draws."""
    by_edge = snapshots.by_edge
    used = by_edge.mean(axis=(0, 1)) >= 5
    switches = snapshots.switches.reshape(*by_edge.shape[:2], -1)
    watched = by_edge.sum(axis=3), np.log(snapshots.alpha), by_edge[:, :, used], switches
    draws = np.dstack(watched)
    return max(1.0, float(split_r_hat(draws).max())), float(effective_draws(draws).min())


def _loyal(parameters: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Draw the users' weights from their parameters (D, K, users), and count who keeps to each pattern."""
    weights = generator.standard_gamma(parameters)
    return np.asarray((weights >= LOYAL * weights.sum(axis=1, keepdims=True)).mean(axis=2))

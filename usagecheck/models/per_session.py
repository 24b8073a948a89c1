"""Patterns of sessions: a user has a weight for each pattern, and a pattern holds for a whole session.

The model only finds the patterns. Each session then belongs to its likeliest one, and everything that is reported
of a pattern is counted on its sessions.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.chains.edges import normalised, proportions, row_totals
from usagecheck.models.estimation.posterior import LOYAL, Patience, Posterior
from usagecheck.models.estimation.restarts import MAX_STEPS, Search, best_of
from usagecheck.models.estimation.session_likelihood import SessionLikelihood
from usagecheck.models.kernels.predicting import predict_in_turn
from usagecheck.models.memory import Contexts
from usagecheck.models.model import Estimate, Forecast, Parameters
from usagecheck.models.spec import FitSpec
from usagecheck.parallel import spread
from usagecheck.progress import Progress
from usagecheck.traces.counts import Counts, find_edges
from usagecheck.traces.outliers import heavy_limit
from usagecheck.traces.resampling import Resampling
from usagecheck.traces.sample import Sample
from usagecheck.traces.sampling import FEWEST_USERS, Budget, some_users
from usagecheck.traces.sessions import Sessions
from usagecheck.traces.vocabulary import translation

_MEMORIES: tuple[Literal["all", "none", "back"], ...] = "all", "none", "back"
_PASSES = 4  # over a user's sessions, each of which is sorted in the light of the others
FEWEST_SESSIONS = 3  # of a user, to tell whether they keep to one pattern


class _Sorted(NamedTuple):
    scores: np.ndarray  # (M,) each user's log-likelihood
    pattern: np.ndarray  # (S,) int8, each session's likeliest
    probability: np.ndarray  # (S,) of that


class PerSession:
    """See `Model` for what each method gives. Its variants differ in their memory.

    Its own parameters are `chain` (K, E), `runs`, `memory` (cells,) and `alpha` (K,), which are over the edges
    `source` and `target`, and each session's `pattern` with its `probability`.
    """

    name = "session"
    title = "a Markov chain for each session"
    unit: Literal["steps", "sessions"] = "sessions"
    rival: str | None = None
    needs_sessions, variants = True, 2
    plain_variant: int | None = 2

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
        generator = np.random.default_rng(spec.seed)
        racing = sample.of_users(some_users(sample.counts.user_totals(), Budget.RACE, generator))
        likelihood, limit = SessionLikelihood(racing, K, _MEMORIES[variant]), spec.max_iter or MAX_STEPS
        point, search = best_of(likelihood, spec.restarts if K > 1 else 1, limit, spec.seed, progress)
        own = likelihood.parameters(point)
        scores, pattern, probability = _sorted(whole, whole.views, own)
        own |= {"pattern": pattern, "probability": probability.astype(np.float32)}
        search = replace(search, log_likelihood=float(scores.sum()))
        counting = whole.session_counts()
        if sample is not whole:
            counting = np.minimum(counting, heavy_limit(counting))
        return _counted(whole, counting, K, own, search, spec)

    def forecast(self, training: Sample, sample: Sample, K: int, spec: FitSpec, variant: int) -> Forecast:
        likelihood = SessionLikelihood(training, K, _MEMORIES[variant])
        own = likelihood.parameters(likelihood.quick_best(np.random.default_rng(spec.seed)))
        scores, pattern, _ = _sorted(sample, sample.views, own, locally=True)
        return Forecast(scores, pattern.astype(np.int64))

    def weights(self, sample: Sample, estimate: Estimate, seed: int) -> np.ndarray:
        pattern = _sorted(sample, estimate.views, estimate.own).pattern
        return proportions(_by_user(_sessions(sample), pattern, len(estimate.phi)))

    def sorting(
        self, sample: Sample, estimate: Estimate, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        _, pattern, probability = _sorted(sample, estimate.views, estimate.own)
        return pattern.astype(np.int64), probability

    def reordered(self, own: Parameters, order: np.ndarray) -> Parameters:
        pattern = np.argsort(order).astype(np.int8)[own["pattern"]]
        return own | {"chain": own["chain"][order], "alpha": own["alpha"][order], "pattern": pattern}

    def joint(self, patterns: Sequence[Chains], own: Parameters) -> Chains | None:
        return None


def _sessions(sample: Sample) -> Sessions:
    assert sample.sessions is not None
    return sample.sessions


def _sorted(sample: Sample, views: tuple[str, ...], own: Parameters, locally: bool = False) -> _Sorted:
    """Given the parameters users are independent, so a large log is sorted in pieces, which a cluster can share."""
    contexts = Contexts(len(views), own["source"], own["target"], own["runs"])
    offsets, edge = contexts.cells
    chances = normalised(
        own["chain"][:, edge] * own["memory"], np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    )
    logs = np.pad(np.log(chances), ((0, 0), (0, 1)))  # the last is for steps that are not known
    sort = partial(_sorted_piece, contexts, translation(sample.views, views), logs, own["alpha"])
    pieces = (replace(part.own, seconds=None, start=None) for part in _sessions(sample).pieces())
    return _Sorted(
        *map(
            np.concatenate,
            zip(*(spread if _sessions(sample).is_large and not locally else map)(sort, pieces), strict=True),
        )
    )


def _sorted_piece(
    contexts: Contexts, state: np.ndarray, logs: np.ndarray, alpha: np.ndarray, piece: Sessions
) -> _Sorted:
    by_session = np.empty((len(piece), len(logs)))
    for block in piece.blocks():
        cell = contexts.cell_of(replace(block.own, states=state[block.own.states]))
        for k, row in enumerate(logs):
            by_session[block.sessions, k] = np.add.reduceat(row[cell], block.own.offsets[:-1])
    scores, chances, _ = predict_in_turn(piece.firsts, by_session, alpha, _PASSES)
    return _Sorted(scores, chances.argmax(axis=1).astype(np.int8), chances.max(axis=1))


def _by_user(sessions: Sessions, pattern: np.ndarray, K: int) -> np.ndarray:
    """Each user's sessions in each pattern, (M, K)."""
    return np.column_stack([sessions.by_user(pattern == k) for k in range(K)])


def _counted(
    whole: Sample, counting: np.ndarray, K: int, own: Parameters, search: Search, spec: FitSpec
) -> tuple[Estimate, np.ndarray]:
    """What is reported. In the shares, each user's weights count for so many sessions (M,)."""
    sessions, counts = _sessions(whole), whole.counts
    users = Resampling.of(len(whole.users), spec.seed, 0 if spec.method == "em" else None)
    size = K * counts.n_edges
    table = np.zeros(users.weights.shape[1] * size)

    def cells_of(block: Sessions, which: slice) -> np.ndarray:
        edge = find_edges(counts.source, counts.target, block.previous(), block.states)
        first = (users.group[block.user].astype(np.int64) * K + own["pattern"][which]) * counts.n_edges
        return np.asarray(np.repeat(first, block.lengths) + edge)

    for cells in sessions.in_blocks(cells_of):
        np.add.at(table, cells, 1.0)
    steps = (users.weights @ table.reshape(-1, size)).reshape(len(users.weights), K, -1)
    phi = completed(steps, counts)
    held = _by_user(sessions, own["pattern"], K)
    weights, regular = proportions(held), held.sum(axis=1) >= FEWEST_SESSIONS
    shares = proportions(users.sums(each * counting for each in weights.T))
    loyal = users.sums((each >= LOYAL) & regular for each in weights.T)
    loyal /= users.sums([regular]) if regular.sum() >= FEWEST_USERS else np.nan
    alpha = np.tile(own["alpha"], (len(phi) - 1, 1))
    posterior = Posterior(phi[1:].astype(np.float32), alpha, shares[1:], loyal[1:], len(whole.users))
    patterns = phi[0], steps[0], shares[0]
    return Estimate(whole.views, counts.source, counts.target, *patterns, own, search, posterior), weights


def completed(steps: np.ndarray, counts: Counts) -> np.ndarray:
    """Probabilities from steps (..., E). A view that a pattern never leaves gets everyone's exits."""
    left = row_totals(steps, counts.source) > 0
    return normalised(np.where(left, steps, counts.edge_totals()), counts.source)

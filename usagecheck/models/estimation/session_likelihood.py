"""The likelihood of the per-session model, as the restart loop climbs it."""

from functools import cached_property
from typing import Literal

import numpy as np

from usagecheck.chains.edges import by_view, normalised, proportions
from usagecheck.models.kernels.lanes import LANES, to_lanes
from usagecheck.models.kernels.predicting import predict_in_turn
from usagecheck.models.kernels.sessions import SessionData, SessionWork, climb_sessions, draw_seeds
from usagecheck.models.memory import Contexts
from usagecheck.models.model import Parameters
from usagecheck.traces.counts import spans
from usagecheck.traces.sample import Sample

_FIRST_PRIOR, _PRIORS = 3.0, (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)  # steps, for each view of a pattern
_CONCENTRATIONS = np.geomspace(256, 0.25, 11)
_NOISE = 3.0  # random steps, beside those of its session, that each view of a starting pattern gets
_WARM_LANES, _WARM_STEPS, _LAST_STEPS = 10, 10, 12
_QUICK_STRIDE, _QUICK_STRIDES, _QUICK_TOLERANCE = 8, 20, 2e-5


class SessionLikelihood:
    """The `Objective` that the restarts climb. Sessions that are alike are weighed once."""

    tolerance, stride = 1e-6, 15

    def __init__(self, sample: Sample, K: int, memory: Literal["none", "back", "all"]) -> None:
        """With the memory `back`, a context bears only on whether people return to the view before."""
        self.K, self.size = K, sample.steps
        self._plain = SessionLikelihood(sample, K, "none") if memory != "none" and K > 1 else self
        self._contexts, data = sample.derived(_laid_out, memory)  # choosing K tries each sample many times
        self._data = data._replace(K=K)

    def starts(self, generator: np.random.Generator) -> np.ndarray:
        """Memory can stand in for patterns, and EM may then never find them. So most starts first climb without it."""
        points, plain, chains = self._seeded(generator), self._plain, self.K * len(self._data.pooled)
        if self.K > 1:
            warm = [plain._seeded(generator) for _ in range(2)]
            scores = np.concatenate([plain.climb_together(each, _WARM_STEPS) for each in warm])
            best = np.vstack(warm)[np.argsort(-scores)[: LANES if plain is self else _WARM_LANES]]
            rest = self.K * (1 + len(self._data.kind))
            points[: len(best), :chains], points[: len(best), -rest:] = best[:, :chains], best[:, -rest:]
        return points

    def quick_best(self, generator: np.random.Generator) -> np.ndarray:
        """The best of one batch of restarts, which is enough to predict with."""
        points, last = self.starts(generator), -np.inf
        for _ in range(_QUICK_STRIDES):
            scores = self.climb_together(points, _QUICK_STRIDE)
            if scores.max() - last < _QUICK_TOLERANCE * _QUICK_STRIDE * self.size:
                break
            last = scores.max()
        return np.asarray(points[scores.argmax()])

    def _seeded(self, generator: np.random.Generator) -> np.ndarray:
        """Each pattern leans towards a real session, and those of one start are unlike each other (k-means++)."""
        data, K, (steps, profiles) = self._data, self.K, self._examples
        chains = (
            _NOISE * data.pooled[:, None] * generator.standard_exponential((LANES, len(data.pooled), K))
            + 1e-6
        )
        distance, copies = np.ones((LANES, len(profiles)), np.float32), np.bincount(data.kind) * 1.0
        for k in range(K):
            seeds = draw_seeds(copies, distance, generator.random(LANES))
            if k < K - 1:
                np.minimum(distance, np.maximum(1 - profiles[seeds] @ profiles.T, 0) ** 2, out=distance)
            for lane, seed in enumerate(seeds):
                entries = slice(data.kinds[seed], data.kinds[seed + 1])
                chains[lane, :, k] += np.bincount(steps[entries], data.times[entries], len(data.pooled))
        rest = np.concatenate([np.ones(len(data.edge) + K), np.full(len(data.kind) * K, 1 / K)])
        return np.hstack([chains.reshape(LANES, -1), np.tile(rest, (LANES, 1))], dtype=np.float32)

    @cached_property
    def _examples(self) -> tuple[np.ndarray, np.ndarray]:
        """The edge of each entry, and for each distinct session a unit vector over the views."""
        data, contexts = self._data, self._contexts
        edge, kinds = data.edge[data.cell], len(data.kinds) - 1
        cell = np.repeat(np.arange(kinds), np.diff(data.kinds)) * contexts.n_views + contexts.target[edge]
        visits = np.bincount(cell, data.times, kinds * contexts.n_views).reshape(kinds, -1)
        return edge, np.sqrt(proportions(visits), dtype=np.float32)

    def climb_together(self, points: np.ndarray, steps: int) -> np.ndarray:
        lanes, work = to_lanes(np.resize(points, (LANES, points.shape[1]))), SessionWork.of(self._data)
        climb_sessions(self._data, lanes, work, steps)
        points[:] = lanes.T[: len(points)]
        return np.asarray(
            work.scores[len(self._data.kinds) - 1 :].sum(axis=0, dtype=np.float64)[: len(points)]
        )

    def climb(self, point: np.ndarray, steps: int) -> float:
        return float(self.climb_together(point[None], steps)[0])

    def parameters(self, point: np.ndarray) -> Parameters:
        """After some last steps with the prior that suits the point.

        EM moves the sum of α only slowly, so that is chosen here too, by how well it predicts each user's sessions.
        """
        data, contexts, work, lanes = (
            self._data,
            self._contexts,
            SessionWork.of(self._data),
            to_lanes(point[None]),
        )
        climb_sessions(data, lanes, work, 1)
        steps = np.maximum(work.steps[:, 0].reshape(-1, self.K).T - data.prior * data.pooled, 0)
        climb_sessions(
            data._replace(prior=_best_prior(steps, data.pooled, contexts.source)), lanes, work, _LAST_STEPS
        )
        point = lanes[:, 0]
        logs = np.log(work.likelihood[:, 0].astype(np.float64)).reshape(-1, self.K)[data.kind]
        sizes = np.cumsum([self.K * len(data.pooled), len(data.edge), self.K])
        chain, memory, _, chances = np.split(point.astype(np.float64), sizes)
        shares = proportions(chances.reshape(-1, self.K).sum(axis=0) + 1e-6)
        alpha = max(
            _CONCENTRATIONS[:, None] * shares,
            key=lambda each: predict_in_turn(data.users, logs, each, 1)[0].sum().round(6),
        )
        edges = {"source": contexts.source, "target": contexts.target, "runs": contexts.runs}
        return edges | {"chain": chain.reshape(-1, self.K).T, "memory": memory, "alpha": alpha}


def _laid_out(sample: Sample, memory: str) -> tuple[Contexts, SessionData]:
    """For one pattern."""
    sessions, counts = sample.sessions, sample.counts
    assert sessions is not None
    contexts = Contexts(counts.n_views, counts.source, counts.target, np.zeros(0, np.int64))
    if memory != "none":
        contexts = Contexts.found_in(sessions, counts.source, counts.target, memory == "all")
    offsets, edge = contexts.cells
    cell = contexts.cell_of(sessions)
    digests = np.add.reduceat(
        np.random.default_rng(0).integers(1 << 62, size=len(edge))[cell], sessions.offsets[:-1]
    )
    _, examples, kind = np.unique(digests, return_index=True, return_inverse=True)
    bounds, steps = spans(sessions.offsets, examples)
    owner = np.repeat(np.arange(len(examples)), np.diff(bounds))
    entries, count = np.unique(owner * len(edge) + cell[steps], return_counts=True)
    kinds = np.searchsorted(entries // len(edge), np.arange(len(examples) + 1))
    pooled, plain = normalised(counts.edge_totals(), counts.source), offsets[: counts.n_views + 1]
    return contexts, SessionData(
        1,
        _FIRST_PRIOR,
        pooled,
        plain,
        offsets,
        edge,
        contexts.going_back() | (memory == "all"),
        kinds,
        entries % len(edge),
        count * 1.0,
        sessions.firsts,
        kind,
    )


def _best_prior(steps: np.ndarray, pooled: np.ndarray, source: np.ndarray) -> float:
    """How strongly to pull the patterns towards everyone's exits: the Dirichlet that makes `steps` (K, E) likeliest."""
    from scipy.special import gammaln

    totals = by_view(steps, source, source[-1] + 1)

    def evidence(prior: float) -> float:
        edges = gammaln(steps + prior * pooled) - gammaln(prior * pooled)
        return float(edges.sum() + (gammaln(prior) - gammaln(prior + totals)).sum())

    return max(_PRIORS, key=evidence)

"""EM for the per-session model, on sixteen float32 restarts at once.

    P(next view | context c, pattern k) = A[k, e] · B[c, e] / Z[c, k], where e is the edge to it

A *cell* is a context with one of its view's exits. A point has these rows, with the lanes behind them: A at
e·K + k; B for each cell; α for each pattern; and each session's chance of each pattern, at s·K + k.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from usagecheck.jit import inner_kernel, kernel
from usagecheck.models.kernels.lanes import fill, lane_array, load, store

_TO_ONE = 2.0  # the shape and rate of the gamma prior that pulls B to 1
_FLOOR = 1e-9


class SessionData(NamedTuple):
    K: int
    prior: float  # steps at everyone's exits that each view of a pattern starts with
    pooled: np.ndarray  # (E,) everyone's probabilities
    # (views + 1,) the edges of each view; also the cells of the contexts that are only a view.
    exits: np.ndarray
    contexts: np.ndarray  # (contexts + 1,) the cells of each
    edge: np.ndarray  # (cells,)
    learnt: np.ndarray  # (cells,) bool: B stays 1 at the others
    kinds: np.ndarray  # (distinct sessions + 1,) the entries of each
    cell: np.ndarray  # (entries,)
    times: np.ndarray  # (entries,) float64
    users: np.ndarray  # (M + 1,) the sessions of each
    kind: np.ndarray  # (S,) which of the distinct sessions each is


class SessionWork(NamedTuple):
    """Lane arrays. All but the last have K rows for each item that the comment names."""

    by_cell: np.ndarray  # cell: the logarithm of its probability, and then its expected steps
    load: np.ndarray  # context: its expected steps
    likelihood: np.ndarray  # distinct session, relative to its likeliest pattern
    by_kind: np.ndarray  # distinct session: how many of it each pattern has
    steps: np.ndarray  # edge
    offered: np.ndarray  # edge: the steps that it would get for each unit of A
    scratch: np.ndarray  # two
    scores: np.ndarray  # a row for each distinct session, and then for each user

    @classmethod
    def of(cls, data: SessionData) -> "SessionWork":
        kinds, edges = len(data.kinds) - 1, len(data.pooled)
        items = len(data.edge), len(data.contexts), kinds, kinds, edges, edges, 2
        return cls._make(map(lane_array, [*(data.K * each for each in items), kinds + len(data.users) - 1]))


@inner_kernel
def _normaliser(data: SessionData, point: np.ndarray, context: int, k: int) -> Any:
    """1 / Z"""
    K, memory, total = data.K, data.K * len(data.pooled), fill(point, 1e-30)
    for c in range(data.contexts[context], data.contexts[context + 1]):
        total += load(point, data.edge[c] * K + k) * load(point, memory + c)
    return 1.0 / total


@inner_kernel
def _weigh_sessions(data: SessionData, point: np.ndarray, work: SessionWork) -> None:
    """Each distinct session's likelihood under each pattern."""
    K, memory = data.K, data.K * len(data.pooled)
    for context in range(len(data.contexts) - 1):
        for k in range(K):
            scale = _normaliser(data, point, context, k)
            for c in range(data.contexts[context], data.contexts[context + 1]):
                chance = load(point, data.edge[c] * K + k) * load(point, memory + c) * scale
                store(work.by_cell, c * K + k, math.log(chance + 1e-30))
    for d in range(len(data.kinds) - 1):
        best = fill(point, -1e30)
        for k in range(K):
            total = fill(point, 0.0)
            for entry in range(data.kinds[d], data.kinds[d + 1]):
                total += data.times[entry] * load(work.by_cell, data.cell[entry] * K + k)
            store(work.likelihood, d * K + k, total)
            best = max(best, total)
        store(work.scores, d, best)
        for k in range(K):
            store(work.likelihood, d * K + k, math.exp(load(work.likelihood, d * K + k) - best))
            store(work.by_kind, d * K + k, fill(point, 0.0))


@inner_kernel
def _sort_sessions(data: SessionData, point: np.ndarray, work: SessionWork) -> None:
    """The E step. A session's prior is α plus the user's other sessions, and α follows by Minka's fixed point."""
    K, zero, scratch = data.K, fill(point, 0.0), work.scratch
    alpha = K * len(data.pooled) + len(data.edge)
    concentration, exposure = zero, zero
    for k in range(K):
        concentration += load(point, alpha + k)
        store(scratch, K + k, zero)
    for m in range(len(data.users) - 1):
        first, last, score = data.users[m], data.users[m + 1], zero
        for k in range(K):
            held = load(point, alpha + k)
            for s in range(first, last):
                held += load(point, alpha + K + s * K + k)
            store(scratch, k, held)
        scale = 1.0 / (concentration + (last - first - 1))
        for s in range(first, last):
            own, d, total = alpha + K + s * K, data.kind[s], zero
            for k in range(K):
                prior = max(load(scratch, k) - load(point, own + k), load(point, alpha + k))
                store(scratch, k, prior)
                total += prior * load(work.likelihood, d * K + k)
            score += load(work.scores, d) + math.log(total * scale)
            exposure, total = exposure + scale, 1.0 / total
            for k in range(K):
                pull = load(work.likelihood, d * K + k) * total
                chance = load(scratch, k) * pull
                store(point, own + k, chance)
                store(scratch, k, load(scratch, k) + chance)
                store(scratch, K + k, load(scratch, K + k) + pull)
                store(work.by_kind, d * K + k, load(work.by_kind, d * K + k) + chance)
        store(work.scores, len(data.kinds) - 1 + m, score)
    for k in range(K):
        store(point, alpha + k, load(point, alpha + k) * load(scratch, K + k) / exposure + 1e-6)


@inner_kernel
def _update(data: SessionData, point: np.ndarray, work: SessionWork) -> None:
    """The M step: one step of iterative scaling for A, and then one for B."""
    K, zero, memory = data.K, fill(point, 0.0), data.K * len(data.pooled)
    for row in range(len(work.by_cell)):
        store(work.by_cell, row, zero)
    for row in range(memory):
        store(work.steps, row, fill(point, data.prior * data.pooled[row // K]))
        store(work.offered, row, fill(point, data.prior))
    for d in range(len(data.kinds) - 1):
        for entry in range(data.kinds[d], data.kinds[d + 1]):
            for k in range(K):
                row = data.cell[entry] * K + k
                store(
                    work.by_cell,
                    row,
                    load(work.by_cell, row) + data.times[entry] * load(work.by_kind, d * K + k),
                )
    for context in range(len(data.contexts) - 1):
        first, last = data.contexts[context], data.contexts[context + 1]
        for k in range(K):
            steps = zero
            for c in range(first, last):
                steps += load(work.by_cell, c * K + k)
            store(work.load, context * K + k, steps)
            steps = steps * _normaliser(data, point, context, k)
            for c in range(first, last):
                row = data.edge[c] * K + k
                store(work.steps, row, load(work.steps, row) + load(work.by_cell, c * K + k))
                store(work.offered, row, load(work.offered, row) + steps * load(point, memory + c))
    for row in range(memory):
        store(point, row, load(work.steps, row) / load(work.offered, row) + _FLOOR)
    for context in range(len(data.exits) - 1, len(data.contexts) - 1):
        for k in range(K):
            store(work.scratch, k, load(work.load, context * K + k) * _normaliser(data, point, context, k))
        for c in range(data.contexts[context], data.contexts[context + 1]):
            seen, expected = fill(point, _TO_ONE), fill(point, _TO_ONE)
            for k in range(K):
                seen += load(work.by_cell, c * K + k)
                expected += load(work.scratch, k) * load(point, data.edge[c] * K + k)
            if data.learnt[c]:
                store(point, memory + c, seen / expected)


@kernel
def climb_sessions(data: SessionData, point: np.ndarray, work: SessionWork, steps: int) -> None:
    """Take `steps` EM steps in place, and leave each user's score in `work`."""
    for step in range(steps + 1):
        _weigh_sessions(data, point, work)
        _sort_sessions(data, point, work)
        if step < steps:
            _update(data, point, work)


@kernel
def draw_seeds(copies: np.ndarray, distance: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each row of `distance`, a distinct session, with a chance that grows with its copies and its distance."""
    seeds = np.zeros(len(draws), np.int64)
    for lane in range(len(draws)):
        total = 0.0
        for d in range(len(copies)):
            total += copies[d] * (distance[lane, d] + 1e-6)
        seed, left = 0, draws[lane] * total
        while seed < len(copies) - 1 and (left := left - copies[seed] * (distance[lane, seed] + 1e-6)) > 0:
            seed += 1
        seeds[lane] = seed
    return seeds

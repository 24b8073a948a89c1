"""EM for the admixture and the switching model, on sixteen float32 restarts at once or on one in float64.

In both, an EM step multiplies each probability by the log-likelihood's derivative in it, and normalises.

A point holds φ in the rows k·E + e and then a matrix of K columns, row by row, with any lanes behind them.
The matrix is θ for the admixture. For the switching model it is `switch`, with a last row for the first step.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from usagecheck.jit import inner_kernel, kernel
from usagecheck.models.kernels.lanes import fill, load, store, uniform
from usagecheck.traces.counts import Counts

# Added to every parameter. It keeps float32 clear of slow subnormal numbers and lets a parameter grow back.
FLOOR = 1e-12

# None and not False for the admixture, since numba then leaves out the code of the other model.
Switch = Literal[True] | None


class CountArrays(NamedTuple):
    """`Counts` as the kernels read them."""

    K: int
    E: int
    switching: Switch  # if so, the cells are each user's steps in order
    offsets: np.ndarray  # (M + 1,) each user's cells
    edge: np.ndarray  # (cells,)
    steps: np.ndarray  # (cells,) float64
    distributions: np.ndarray  # the first row of each run of a point's rows that sums to 1, and the end

    @classmethod
    def of(cls, counts: Counts, K: int, switching: bool) -> "CountArrays":
        E = counts.n_edges
        exits = np.flatnonzero(np.diff(counts.source, prepend=-1)) + E * np.arange(K)[:, None]
        matrix = K * E + K * np.arange(1 + (K + 1 if switching else counts.n_users))
        distributions = np.concatenate([exits.ravel(), matrix]).astype(np.uint64)
        offsets, edge = (
            counts.offsets.astype(np.uint64),
            np.ascontiguousarray(counts.edge, np.int32).view(np.uint32),
        )
        return cls(
            K, E, True if switching else None, offsets, edge, counts.count.astype(np.float64), distributions
        )


class Workspace(NamedTuple):
    """Arrays of a point's kind for the kernels to write in."""

    gradient: np.ndarray  # a row for each of the point's
    before: np.ndarray  # likewise
    once: np.ndarray  # likewise
    scratch: np.ndarray  # for the cells of one user
    scores: np.ndarray  # a row for each user: the log-likelihood at the point last scored
    earlier: np.ndarray  # likewise
    by_user: np.ndarray  # m·K + k: steps in each pattern, for the switching model only

    @classmethod
    def of(cls, layout: CountArrays, allocate: Callable[[int], np.ndarray]) -> "Workspace":
        K, size, users = layout.K, int(layout.distributions[-1]), len(layout.offsets) - 1
        longest = int(np.diff(layout.offsets).max())
        scratch, by_user = ((longest + 1) * (2 * K + 1), users * K) if layout.switching else (longest, 0)
        return cls(*map(allocate, (size, size, size, scratch, users, users, by_user)))


@inner_kernel
def _admixture_gradient(layout: CountArrays, point: np.ndarray, work: Workspace, scoring: bool) -> None:
    """With r_me = x_me / Σ_k θ_mk φ_ke, it is Σ_e r_me φ_ke for θ_mk and Σ_m r_me θ_mk for φ_ke."""
    K, E, _, offsets, edge, count, _ = layout
    gradient, ratios, scores = work.gradient, work.scratch, work.scores
    zero = fill(point, 0.0)
    for row in range(K * E):
        store(gradient, row, zero)
    for m in range(len(offsets) - 1):
        first, last, theta = offsets[m], offsets[m + 1], K * (E + m)
        score = zero
        for c in range(first, last):
            p = zero
            for k in range(K):
                p += load(point, theta + k) * load(point, k * E + edge[c])
            store(ratios, c - first, count[c] / p)
            if scoring:
                score += count[c] * math.log(p)
        if scoring:
            store(scores, m, score)
        for k in range(K):
            weight, pull = load(point, theta + k), zero
            for c in range(first, last):
                ratio, row = load(ratios, c - first), k * E + edge[c]
                pull += ratio * load(point, row)
                store(gradient, row, load(gradient, row) + ratio * weight)
            store(gradient, theta + k, pull)


@inner_kernel
def _forward(layout: CountArrays, point: np.ndarray, work: Workspace, m: int) -> None:
    """Filter and score user m's trace.

    Step t gets 2K + 1 rows of `work.scratch`: the chance of each pattern given the steps before it, the chance
    given this step too, and 1 / the chance of the step. Scaling at every step prevents underflow.
    """
    K, E, _, offsets, edge, _, _ = layout
    scratch, zero = work.scratch, fill(point, 0.0)
    score = zero
    for t in range(int(offsets[m + 1] - offsets[m])):
        here, e, total = t * (2 * K + 1), edge[int(offsets[m]) + t], zero
        for j in range(K):
            expected = zero if t else load(point, K * (E + K) + j)
            for k in range(K if t else 0):
                expected += load(scratch, here - K - 1 + k) * load(point, K * (E + k) + j)
            store(scratch, here + j, expected)
            total += expected * load(point, j * E + e)
        scale = 1.0 / total
        for j in range(K):
            store(scratch, here + K + j, load(scratch, here + j) * load(point, j * E + e) * scale)
        store(scratch, here + 2 * K, scale)
        score += math.log(total)
    store(work.scores, m, score)


@inner_kernel
def _clear(array: np.ndarray) -> None:
    for row in range(len(array)):
        store(array, row, fill(array, 0.0))


@inner_kernel
def _add(array: np.ndarray, row: int, value: Any) -> None:
    store(array, row, load(array, row) + value)


@inner_kernel
def _switching_gradient(layout: CountArrays, point: np.ndarray, work: Workspace) -> None:
    """Baum and Welch's forward and backward passes."""
    K, E, _, offsets, edge, _, _ = layout
    gradient, scratch, zero = work.gradient, work.scratch, fill(point, 0.0)
    backward = len(scratch) - 2 * K  # K rows of the scaled chance of the later steps; then K more of scratch
    _clear(gradient)
    _clear(work.by_user)
    for m in range(len(offsets) - 1):
        _forward(layout, point, work, m)
        for j in range(K):
            store(scratch, backward + j, zero + 1.0)
        for t in range(int(offsets[m + 1] - offsets[m]) - 1, -1, -1):
            here, e = t * (2 * K + 1), edge[int(offsets[m]) + t]
            for j in range(K):
                later = load(scratch, backward + j)
                _add(work.by_user, m * K + j, load(scratch, here + K + j) * later)
                later = later * load(scratch, here + 2 * K)
                _add(gradient, j * E + e, load(scratch, here + j) * later)
                store(scratch, backward + K + j, load(point, j * E + e) * later)
            for k in range(K):
                if t == 0:
                    _add(gradient, K * (E + K) + k, load(scratch, backward + K + k))
                    continue
                was, later = load(scratch, here - K - 1 + k), zero
                for j in range(K):
                    _add(gradient, K * (E + k) + j, was * load(scratch, backward + K + j))
                    later += load(point, K * (E + k) + j) * load(scratch, backward + K + j)
                store(scratch, backward + k, later)


@kernel
def draw_path(layout: CountArrays, point: np.ndarray, work: Workspace, random: np.ndarray) -> None:
    """Draw every step's pattern under the switching model, last step first.

    `work.gradient` gets how often each of the point's probabilities was used, and `work.by_user` its tallies.
    """
    K, E, _, offsets, edge, _, _ = layout
    used, scratch, zero = work.gradient, work.scratch, fill(point, 0.0)
    following = len(scratch) - 2 * K  # K rows that are 1 for the next step's pattern
    _clear(used)
    _clear(work.by_user)
    for m in range(len(offsets) - 1):
        _forward(layout, point, work, m)
        length = int(offsets[m + 1] - offsets[m])
        for j in range(K):
            store(scratch, following + j, zero)
        for t in range(length - 1, -1, -1):
            here, total = t * (2 * K + 1), zero
            for k in range(K):
                onward = zero + (t == length - 1)
                for j in range(K):
                    onward += load(point, K * (E + k) + j) * load(scratch, following + j)
                total += load(scratch, here + K + k) * onward
                store(scratch, here + k, total)
            threshold, reached = uniform(random) * total, zero
            for k in range(K):
                reaches = threshold < load(scratch, here + k)
                chosen, reached = reaches - reached, reaches
                store(scratch, here + k, chosen)
                _add(used, k * E + edge[int(offsets[m]) + t], chosen)
                _add(work.by_user, m * K + k, chosen)
                for j in range(K):
                    _add(used, K * (E + k) + j, chosen * load(scratch, following + j))
            for k in range(K):
                store(scratch, following + k, load(scratch, here + k))
        for k in range(K):
            _add(used, K * (E + K) + k, load(scratch, following + k))


@inner_kernel
def _normalise(distributions: np.ndarray, point: np.ndarray) -> None:
    for index in range(len(distributions) - 1):
        total = fill(point, 1e-30)  # a sample of users may never leave a view
        for row in range(distributions[index], distributions[index + 1]):
            total += load(point, row)
        scale = 1.0 / total
        for row in range(distributions[index], distributions[index + 1]):
            store(point, row, load(point, row) * scale + FLOOR)


@inner_kernel
def _step(
    layout: CountArrays,
    point: np.ndarray,
    work: Workspace,
    switching: Switch,
    scoring: bool,
    copy: np.ndarray,
) -> None:
    """Fill `work.gradient` with that of the log-likelihood and, if `scoring`, `work.scores` too.

    Then, unless `copy` is empty, take one EM step in place, and leave the point before it there.
    """
    if switching is None:
        _admixture_gradient(layout, point, work, scoring)
    if switching is not None:
        _switching_gradient(layout, point, work)
    for row in range(len(copy)):
        store(copy, row, load(point, row))
        store(point, row, load(point, row) * load(work.gradient, row))
    if len(copy):
        _normalise(layout.distributions, point)


@inner_kernel
def _larger(a: Any, b: Any) -> Any:
    return (a < b) * b + (1.0 - (a < b)) * a


@kernel
def climb(layout: CountArrays, point: np.ndarray, work: Workspace, switching: Switch, steps: int) -> None:
    """Take `steps` EM steps in place, then leave the point's scores and gradient in `work`.

    After every two steps the point leaps along the curve that they trace (Varadhan and Roland's SQUAREM) and
    takes a third. A leap that lowers the likelihood is taken back, so the likelihood never falls.
    """
    zero = fill(point, 0.0)
    before, once = work.before, work.once
    limit = zero + 4.0
    yes, no = steps >= 0, steps < 0  # not literals, for each of which numba would compile `_step` again
    for _ in range(steps // 3):
        _step(layout, point, work, switching, no, before)
        _step(layout, point, work, switching, yes, once)
        speed, bend = zero, zero + 1e-30
        for row in range(len(point)):
            first = load(once, row) - load(before, row)
            change = load(point, row) - load(once, row) - first
            speed += first * first
            bend += change * change
        length = _larger(zero - _larger(zero - math.sqrt(speed / bend), zero - limit), zero + 1.0)
        for row in range(len(point)):
            start, twice = load(before, row), load(point, row)
            first = load(once, row) - start
            leap = start + length * (2.0 * first + length * (twice - load(once, row) - first))
            store(before, row, twice)
            store(point, row, _larger(leap, 0.1 * twice))
        _normalise(layout.distributions, point)
        for m in range(len(work.scores)):
            store(work.earlier, m, load(work.scores, m))
        _step(layout, point, work, switching, yes, once)
        gain = zero
        for m in range(len(work.scores)):
            gain += load(work.scores, m) - load(work.earlier, m)
        worse = (gain < zero) * 1.0
        for row in range(len(point)):
            store(point, row, worse * load(before, row) + (1.0 - worse) * load(point, row))
        limit = _larger(length * (4.0 - 3.5 * worse), zero + 2.0)
    for _ in range(steps % 3):
        _step(layout, point, work, switching, no, before)
    _step(layout, point, work, switching, yes, before[:0])

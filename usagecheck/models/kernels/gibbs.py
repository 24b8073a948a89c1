"""Gibbs sampling of the admixture, sixteen chains at once.

    θ_m ~ Dirichlet(α)                α_k ~ Exponential(1)
    φ_k(i → ·) ~ Dirichlet(s · β)     log s ~ Normal(log STRENGTH, STRENGTH_SPREAD²)

Each step of the log has a hidden pattern. With θ integrated out, a step of user m along edge e has pattern k
with probability ∝ (n_mk + α_k) φ_ke, where n counts the other steps in pattern k. While φ is being learnt it
is integrated out too, φ_ke ∝ n_ke + s β_e, so that it need only be drawn for the sweeps that are kept.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from usagecheck.jit import inner_kernel, kernel
from usagecheck.models.kernels.lanes import LANES, fill, largest, load, store, uniform

STRENGTH, STRENGTH_SPREAD = 0.5, 0.7
UNASSIGNED = 255
# The values that Σα may take. The prior and the data weigh them through one table, made once.
CONCENTRATIONS = np.geomspace(0.01, 1000, 2048)
_LOG_CONCENTRATIONS = np.log(CONCENTRATIONS)


class Data(NamedTuple):
    """What the chains share."""

    K: int
    user: np.ndarray  # (steps,) of each step
    edge: np.ndarray  # (steps,)
    source: np.ndarray  # (E,)
    edge_prior: np.ndarray  # (E,) β
    exit_prior: np.ndarray  # (views,) the sum of β over each one's exits
    numbers: np.ndarray  # a lane array whose row k is k


class State(NamedTuple):
    """Lane arrays, with the rows that the comments give. Tallies include their priors, as every step needs them."""

    pattern: np.ndarray  # step: uint8
    by_user: np.ndarray  # m·K + k: n_mk + α_k
    by_edge: np.ndarray  # e·K + k: n_ke + s β_e
    by_source: np.ndarray  # i·K + k: the sum of that over the view's exits
    phi: np.ndarray  # e·K + k: used while φ is not being learnt
    alpha: np.ndarray  # k
    strength: np.ndarray  # one row: s
    scratch: np.ndarray  # 2K rows
    random: np.ndarray  # for `uniform`


@inner_kernel
def _draw_patterns(data: Data, state: State, learn_phi: bool) -> None:
    """Draw every step's pattern afresh."""
    K, user, edge, source, _, _, numbers = data
    pattern, by_user, by_edge, by_source, phi, _, _, scratch, random = state
    zero = fill(phi, 0.0)
    for step in range(len(user)):
        m, e, i = user[step] * K, edge[step] * K, source[edge[step]] * K
        old, drawn, total = load(pattern, step), uniform(random), zero
        for k in range(K):
            own = old == load(numbers, k)
            if learn_phi:
                chance = (load(by_edge, e + k) - own) / (load(by_source, i + k) - own)
                total += (load(by_user, m + k) - own) * chance
            else:
                total += (load(by_user, m + k) - own) * load(phi, e + k)
            store(scratch, 2 * k, own)
            store(scratch, 2 * k + 1, total)
        threshold, new, reached = drawn * total, fill(phi, K), zero
        for k in range(K):
            reaches = threshold < load(scratch, 2 * k + 1)
            change = reaches - (reached + load(scratch, 2 * k))
            store(by_user, m + k, load(by_user, m + k) + change)
            store(by_edge, e + k, load(by_edge, e + k) + change)
            store(by_source, i + k, load(by_source, i + k) + change)
            new, reached = new - reaches, reaches
        store(pattern, step, new)


@inner_kernel
def _whole(number: Any) -> Any:
    """Rounded: single precision has no fractions from 2²³ on."""
    return number + 2.0**23 - 2.0**23


@inner_kernel
def _draw_alpha(
    state: State, evidence: np.ndarray, level: np.ndarray, generator: np.random.Generator
) -> None:
    """Draw α given how many tables T_k the steps open in a Chinese restaurant for each user.

    Then α / Σα ~ Dirichlet(1 + T), and Σα has the log density `evidence` + (K + ΣT) log Σα on
    CONCENTRATIONS, which a few Metropolis moves sample. `level` holds each chain's place there.
    """
    K, by_user, alpha, tables = len(state.alpha), state.by_user, state.alpha, state.scratch
    for k in range(K):
        weight, opened = load(alpha, k), fill(alpha, 0.0)
        for row in range(k, len(by_user), K):
            steps, seated = _whole(load(by_user, row) - weight), fill(alpha, 1.0)
            store(by_user, row, steps)
            opened += 1.0 - (steps == 0.0)
            for _ in range(int(largest(steps)) - 1):
                opened += (uniform(state.random) * (weight + seated) < weight) * (seated < steps)
                seated += 1.0
        store(tables, k, opened)
    for lane in range(LANES):
        power, total = float(K), 0.0
        for k in range(K):
            power += tables[k, lane]
            alpha[k, lane] = generator.standard_gamma(1.0 + tables[k, lane])
            total += alpha[k, lane]
        for move in range(12):
            here, reach = level[lane], 2 << 2 * (move % 4)
            there = here + int(generator.random() * (2 * reach + 1)) - reach
            if 0 <= there < len(evidence):
                gain = evidence[there] - evidence[here]
                gain += power * (_LOG_CONCENTRATIONS[there] - _LOG_CONCENTRATIONS[here])
                if math.log(generator.random()) < gain:
                    level[lane] = there
        for k in range(K):
            alpha[k, lane] *= CONCENTRATIONS[level[lane]] / total
    for row in range(0, len(by_user), K):
        for k in range(K):
            store(by_user, row + k, load(by_user, row + k) + load(alpha, k))


@inner_kernel
def _rise(a: Any, d: Any) -> Any:
    """log Γ(a + d) − log Γ(a), by Stirling's series at a + 4. It subtracts no two large numbers."""
    x, y = a + 4.0, a + 4.0 + d
    ratio = 1.0 + d / x
    log_ratio = math.log(ratio) + (d / x - (ratio - 1.0)) / ratio  # with what rounding took from the ratio
    shift = (1.0 + d / a) * (1.0 + d / (a + 1.0)) * (1.0 + d / (a + 2.0)) * (1.0 + d / (a + 3.0))
    return (x - 0.5) * log_ratio + d * (math.log(y) - 1.0) - d / (12.0 * x * y) - math.log(shift)


@inner_kernel
def _gain(tallies: np.ndarray, prior: np.ndarray, K: int, here: Any, there: Any) -> Any:
    """The change in Σ log Γ(n + s·prior) / Γ(s·prior) when s moves."""
    gain = fill(tallies, 0.0)
    for j in range(len(prior)):
        change = (there - here) * prior[j]
        unused = _rise(here * prior[j], change)
        for row in range(j * K, j * K + K):
            gain += _rise(_whole(load(tallies, row) - here * prior[j]) + here * prior[j], change) - unused
    return gain


@inner_kernel
def _move(tallies: np.ndarray, prior: np.ndarray, K: int, here: Any, there: Any) -> None:
    for j in range(len(prior)):
        for row in range(j * K, j * K + K):
            store(tallies, row, _whole(load(tallies, row) - here * prior[j]) + there * prior[j])


@inner_kernel
def _draw_strength(data: Data, state: State) -> None:
    """One Metropolis move of log s, given the steps' patterns."""
    K, by_edge, by_source, random = data.K, state.by_edge, state.by_source, state.random
    here, factor = load(state.strength, 0), math.exp(uniform(random) * (-5 / math.sqrt(len(by_edge))))
    down = uniform(random) < 0.5
    there = here * (down * factor + (1.0 - down) / factor)
    gain = math.log(here / there) * math.log(here * there / STRENGTH**2) * (0.5 / STRENGTH_SPREAD**2)
    gain += _gain(by_edge, data.edge_prior, K, here, there) - _gain(
        by_source, data.exit_prior, K, here, there
    )
    taken = math.log(uniform(random)) < gain
    there = taken * there + (1.0 - taken) * here
    _move(by_edge, data.edge_prior, K, here, there)
    _move(by_source, data.exit_prior, K, here, there)
    store(state.strength, 0, there)


@kernel
def sweep(
    data: Data,
    state: State,
    sweeps: int,
    learn_phi: bool,
    evidence: np.ndarray,
    level: np.ndarray,
    generator: np.random.Generator,
) -> None:
    """Advance the chains. With no `evidence`, α stays as it is."""
    for index in range(sweeps):
        _draw_patterns(data, state, learn_phi)
        if learn_phi and index % 6 == 0:
            _draw_strength(data, state)
        if len(evidence) and index % 2 == 0:
            _draw_alpha(state, evidence, level, generator)


@kernel
def concentration_evidence(lengths: np.ndarray, users: np.ndarray) -> np.ndarray:
    """-c + Σ_m log Γ(c) / Γ(c + N_m) for each c in CONCENTRATIONS, where `users[i]` have N = `lengths[i]`."""
    evidence = np.empty(len(CONCENTRATIONS))
    for index in range(len(CONCENTRATIONS)):
        c = CONCENTRATIONS[index]
        total, gamma = -c, math.lgamma(c)
        for i in range(len(lengths)):
            total += users[i] * (gamma - math.lgamma(c + lengths[i]))
        evidence[index] = total
    return evidence

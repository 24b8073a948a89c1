"""Gibbs sampling of the admixture, sixteen chains at once.

    θ_m ~ Dirichlet(α)                α_k ~ Exponential(1)
    φ_k(i → ·) ~ Dirichlet(s · β)     log s ~ Normal(log STRENGTH, STRENGTH_SPREAD²)

Each step of the log has a hidden pattern. With θ integrated out, a step of user m along edge e has pattern k
with probability ∝ (n_mk + α_k) φ_ke, where n counts the other steps in pattern k. While φ is being learnt it
is integrated out too, φ_ke ∝ n_ke + s β_e, so that it need only be drawn for the sweeps that are kept.
"""

import math
from typing import NamedTuple

import numpy as np

from usagecheck.jit import inner_kernel, kernel
from usagecheck.models.kernels.lanes import LANES, fill, load, store, uniform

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
    exit_prior: np.ndarray  # (E,) the sum of β over the edges with the same source


class State(NamedTuple):
    """Lane arrays, with the rows that the comments give."""

    pattern: np.ndarray  # step: uint8
    by_user: np.ndarray  # m·K + k: steps in each pattern
    by_edge: np.ndarray  # e·K + k: likewise
    by_source: np.ndarray  # i·K + k: likewise
    phi: np.ndarray  # e·K + k: used while φ is not being learnt
    alpha: np.ndarray  # k
    strength: np.ndarray  # one row: s
    scratch: np.ndarray  # k
    random: np.ndarray  # for `uniform`


@inner_kernel
def _draw_patterns(data: Data, state: State, learn_phi: bool) -> None:
    """Draw every step's pattern afresh."""
    K, user, edge, source, edge_prior, exit_prior = data
    pattern, by_user, by_edge, by_source, phi, alpha, strength, cumulative, random = state
    zero, s = fill(phi, 0.0), load(strength, 0)
    for step in range(len(user)):
        m, e, i = user[step] * K, edge[step] * K, source[edge[step]] * K
        on_edge, on_exits = s * edge_prior[edge[step]], s * exit_prior[edge[step]]
        old, k_value, total = load(pattern, step), zero, zero
        for k in range(K):
            own = old == k_value
            if learn_phi:
                chance = (load(by_edge, e + k) - own + on_edge) / (load(by_source, i + k) - own + on_exits)
            else:
                chance = load(phi, e + k)
            total += (load(by_user, m + k) - own + load(alpha, k)) * chance
            store(cumulative, k, total)
            k_value += 1.0
        threshold = uniform(random) * total
        new, k_value, reached = zero, zero, zero
        for k in range(K):
            reaches = threshold < load(cumulative, k)
            change = reaches - reached - (old == k_value)
            store(by_user, m + k, load(by_user, m + k) + change)
            store(by_edge, e + k, load(by_edge, e + k) + change)
            store(by_source, i + k, load(by_source, i + k) + change)
            new += 1.0 - reaches
            k_value += 1.0
            reached = reaches
        store(pattern, step, new)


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
            most = by_user[row, 0]
            for lane in range(LANES):
                most = max(most, by_user[row, lane])
            steps, seated = load(by_user, row), fill(alpha, 0.0)
            for _ in range(int(most)):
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


@inner_kernel
def _strength_density(data: Data, state: State, lane: int, s: float) -> float:
    """Of log s given the steps' patterns, up to a constant."""
    K, source = data.K, data.source
    total = -0.5 * (math.log(s / STRENGTH) / STRENGTH_SPREAD) ** 2
    for e in range(len(source)):
        prior = s * data.edge_prior[e]
        unused = math.lgamma(prior)
        for k in range(K):
            if state.by_edge[e * K + k, lane] > 0:
                total += math.lgamma(prior + state.by_edge[e * K + k, lane]) - unused
        if e == 0 or source[e] != source[e - 1]:
            prior = s * data.exit_prior[e]
            for k in range(K):
                total += math.lgamma(prior) - math.lgamma(prior + state.by_source[source[e] * K + k, lane])
    return total


@inner_kernel
def _draw_strength(data: Data, state: State, generator: np.random.Generator) -> None:
    """One Metropolis move."""
    for lane in range(LANES):
        here = state.strength[0, lane] + 0.0
        there = here * math.exp((generator.random() - 0.5) * 10 / math.sqrt(len(state.by_edge)))
        gain = _strength_density(data, state, lane, there) - _strength_density(data, state, lane, here)
        if math.log(generator.random()) < gain:
            state.strength[0, lane] = there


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
            _draw_strength(data, state, generator)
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

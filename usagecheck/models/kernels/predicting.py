"""Predicting a user's steps or sessions one after another, and learning the user's weights on the way."""

import math

import numpy as np

from usagecheck.jit import inner_kernel, kernel


@kernel
def predict_in_turn(
    offsets: np.ndarray, logs: np.ndarray, alpha: np.ndarray, passes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """User m has the items `offsets[m]:offsets[m + 1]`, whose log-likelihoods under each pattern are `logs` (N, K).

    The first pass predicts each item from the earlier ones, which gives each user's log-likelihood (M,) and weights
    (M, K). Any further pass sorts each item in the light of all the user's others, except the first, whose pattern
    must not give away what the user did later. The second array has the chance of each pattern for each item, (N, K).
    """
    users, K = len(offsets) - 1, len(alpha)
    scores, chances, weights = np.zeros(users), np.zeros(logs.shape), np.empty((users, K))
    belief, held = np.empty(K), np.empty(K)
    for m in range(users):
        for k in range(K):
            belief[k] = held[k] = alpha[k]
        for item in range(offsets[m], offsets[m + 1]):
            scores[m] += _weigh(logs, item, belief, chances) - math.log(belief.sum())
            _learn(belief, chances, item)
            for k in range(K):
                held[k] += chances[item, k]
        for k in range(K):
            weights[m, k] = belief[k] / belief.sum()
        for _ in range(passes - 1):
            for item in range(offsets[m] + 1, offsets[m + 1]):
                for k in range(K):
                    held[k] = max(held[k] - chances[item, k], alpha[k])
                _weigh(logs, item, held, chances)
                for k in range(K):
                    held[k] += chances[item, k]
    return scores, chances, weights


@inner_kernel
def _weigh(logs: np.ndarray, item: int, prior: np.ndarray, chances: np.ndarray) -> float:
    """Set an item's chances by Bayes' rule, and return the logarithm of what they were divided by."""
    best, total = logs[item, 0], 0.0
    for k in range(len(prior)):
        best = max(best, logs[item, k])
    for k in range(len(prior)):
        chances[item, k] = prior[k] * math.exp(logs[item, k] - best)
        total += chances[item, k]
    for k in range(len(prior)):
        chances[item, k] /= total
    return float(best) + math.log(total)


@inner_kernel
def _learn(belief: np.ndarray, chances: np.ndarray, item: int) -> None:
    """Make `belief` the Dirichlet that matches the weights θ after an item: their mean, and the variance of θ·u.

    u is the item's likelihood under each pattern, relative to its mean and less 1. Merely adding the item's chances
    would grow sure of the weights on steps that all patterns take alike.
    """
    size, before, mean, square = belief.sum(), 0.0, 0.0, 0.0
    for k in range(len(belief)):
        u = chances[item, k] * size / belief[k] - 1
        before += belief[k] * u * u
        mean += chances[item, k] * u / (size + 1)
        square += chances[item, k] * u * u
    after = size
    if before > 1e-12 * size:
        variance = (before + 2 * square) / ((size + 1) * (size + 2)) - mean**2
        after = ((before + square) / (size + 1) - mean**2) / variance - 1
    for k in range(len(belief)):
        belief[k] = max((belief[k] + chances[item, k]) * after / (size + 1), 1e-12)

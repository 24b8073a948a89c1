"""Intervals of counts. Users are the independent units, so a draw gives each user a random weight."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

DRAWS = 192
_MOST_GROUPS = 256  # more users than this share their weights, which changes little and saves much


@dataclass(frozen=True)
class Resampling:
    group: np.ndarray  # (M,) of each user
    weights: np.ndarray  # (1 + D, groups): all 1 for the count itself, and then a row for each draw

    @classmethod
    def of(cls, users: int, seed: int, draws: int | None = None, most: int = _MOST_GROUPS) -> "Resampling":
        """Rubin's Bayesian bootstrap, widened for a few users as Student's t would. One user gives no draws."""
        groups, generator = min(users, most), np.random.default_rng(seed)
        group = (generator.permutation(users) % groups).astype(np.int32)
        if groups == 1:
            return cls(group, np.ones((1, 1)))
        shape = (groups - 1) / (groups + 1) / (1 + 0.93 / (groups - 1)) ** 2
        drawn = generator.standard_gamma(shape, (DRAWS, groups))[:draws] / shape + 1e-9
        return cls(group, np.vstack([np.ones(groups), drawn]))

    def totals(
        self, user: np.ndarray, kind: np.ndarray, kinds: int, amounts: np.ndarray | None = None
    ) -> np.ndarray:
        """For items that each have a user and a kind, the weighted sum of each kind's amounts, (1 + D, kinds)."""
        return np.asarray(self.weights @ self.by_group(user, kind, kinds, amounts))

    def sums(self, columns: Iterable[np.ndarray]) -> np.ndarray:
        """The weighted sum of each column, which has a value for each user, (1 + D, columns)."""
        by_group = [np.bincount(self.group, column, self.weights.shape[1]) for column in columns]
        return np.asarray(self.weights @ np.transpose(by_group))

    def by_group(
        self, user: np.ndarray, kind: np.ndarray, kinds: int, amounts: np.ndarray | None = None
    ) -> np.ndarray:
        """The same sums for each group, before they are weighted, (groups, kinds)."""
        groups = self.weights.shape[1]
        cell = self.group[user].astype(np.int64) * kinds + kind
        return np.bincount(cell, amounts, groups * kinds).reshape(groups, kinds)

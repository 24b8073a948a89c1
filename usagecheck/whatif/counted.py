"""Counted values after a scenario: the count as it is, plus what the scenario changes in copies of the log.

Splicing is random, so each user is copied many times. The copies come in sets, each of which borrows from a half of
the users, so that the draws cover both whom the scenario affects and whom they borrow from.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from usagecheck.checking.counting.counter import RealSessions
from usagecheck.checking.evaluation import targets
from usagecheck.checking.results import Flag
from usagecheck.checking.subjects import Counting
from usagecheck.checking.values import Counted, Draws, tidy
from usagecheck.parallel import in_threads
from usagecheck.pctl.terms import QUERIES, Term
from usagecheck.traces.counts import spans
from usagecheck.traces.resampling import Resampling
from usagecheck.traces.sampling import Budget, some_users
from usagecheck.traces.sessions import Sessions
from usagecheck.whatif.scenario import Change
from usagecheck.whatif.splicing import splicer

_SETS = 16
_SET_STEPS = 50_000  # at least, in all copies of one set
_GROUPS = 64


@dataclass(frozen=True)
class Copies:
    """Some users' sessions, and their copies after a scenario."""

    users: Resampling
    before: Sessions
    pattern: np.ndarray  # of each session before
    after: Sessions
    origin: np.ndarray  # for each session after, the one before
    _sides: dict[int | None, tuple[RealSessions, RealSessions]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, sessions: Sessions, pattern: np.ndarray, changes: Sequence[Change], seed: int, draws: int | None
    ) -> "Copies":
        """`pattern` (S,) says whose steps each session may borrow."""
        generator = np.random.default_rng(seed)
        users = some_users(np.diff(sessions.trace_offsets), Budget.SCENARIO, generator)
        before, pattern = (
            replace(sessions, start=None).of_users(users),
            pattern[spans(sessions.firsts, users)[1]],
        )
        everyone = np.tile(np.arange(len(users)), math.ceil(_SET_STEPS / len(before.states)))
        copied, copy_of = before.of_users(everyone), spans(before.firsts, everyone)[1]
        halves = [generator.permutation(len(users)) % 2 == 0 for _ in range(_SETS // 2)]
        splice = splicer(copied, pattern[copy_of], changes)

        def changed(lending: np.ndarray, stream: np.random.Generator) -> tuple[Sessions, np.ndarray]:
            after, kept = splice(lending[before.user[copy_of]], stream)
            return after, copy_of[kept]

        sets = in_threads(
            changed, [each for half in halves for each in (half, ~half)], generator.spawn(_SETS)
        )
        parts, origins = zip(*sets, strict=True)
        return cls(
            Resampling.of(len(users), seed, draws, _GROUPS),
            before,
            pattern,
            Sessions.joined(parts),
            np.concatenate(origins),
        )

    def sides(self, k: int | None) -> tuple[RealSessions, RealSessions]:
        """Of pattern k, or else of everyone: before and after."""
        if k not in self._sides:
            self._sides[k] = self._sides_of(k)
        return self._sides[k]

    def _sides_of(self, k: int | None) -> tuple[RealSessions, RealSessions]:
        group, weights = self.users.group, self.users.weights
        sets = np.vstack([np.ones(_SETS), np.eye(_SETS)[np.arange(len(weights) - 1) % _SETS]])
        groups = np.tile(group, len(self.after.users) // len(group))
        groups += np.repeat(np.arange(_SETS, dtype=groups.dtype) * weights.shape[1], len(groups) // _SETS)
        copies = Resampling(groups, (sets[:, :, None] * weights[:, None]).reshape(len(weights), -1))
        if k is None:
            return RealSessions(self.before, self.users), RealSessions(self.after, copies)
        own = self.pattern == k
        return (
            RealSessions.of_pattern(self.before, self.users, own),
            RealSessions.of_pattern(self.after, copies, own[self.origin]),
        )


@dataclass(frozen=True)
class Afterwards:
    """A subject's real sessions as they would be."""

    log: Counting
    copies: Copies
    k: int | None
    gone: np.ndarray  # (views,) bool

    @property
    def n_users(self) -> int:
        return self.log.n_users

    def count(self, terms: Sequence[Term]) -> Counted:
        now, (before, after) = (
            self.log.count(terms),
            (side.count(terms) for side in self.copies.sides(self.k)),
        )
        width = min(now.draws.values.shape[1], after.draws.values.shape[1])
        base, old, new = (each.draws.values[:, :width] for each in (now, before, after))
        with np.errstate(invalid="ignore"):
            values = np.where(np.isclose(old, new, rtol=1e-9, atol=0), base, base + new - old)
        bounded = np.array([term.unit == "probability" or term.type == "bool" for term in terms])
        values[bounded] = np.clip(values[bounded], 0, 1)
        unlike = ~np.isfinite(old) | ~np.isfinite(new)
        flags = np.where(unlike, after.draws.flags[:, :width], now.draws.flags[:, :width])
        flags[[self._is_about_gone(term) for term in terms]] = Flag.NO_DATA
        draws = Draws(np.where(unlike, new, values), flags)
        tidy(*draws)
        return Counted(draws, now.n, np.clip(now.arrived + after.arrived - before.arrived, 0, 1))

    def _is_about_gone(self, term: Term) -> bool:
        if term.op in QUERIES:
            return any(views.ndim and views.any() and self.gone[views].all() for views in targets(term))
        return any(map(self._is_about_gone, term.parts))

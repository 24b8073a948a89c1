"""The pattern that a session has followed so far, by the model that `infer --per session` fits."""

from dataclasses import dataclass

import numpy as np

from usagecheck.markers import START, USE_STOP
from usagecheck.predictors.next_view.history import session_views
from usagecheck.predictors.records import PREVIOUS, UNKNOWN, USER, Situations, UseRecords, position
from usagecheck.traces.sample import Sample
from usagecheck.traces.sampling import some_users
from usagecheck.traces.sessions import Sessions

_K, _MOST_STEPS, _FEWEST_SESSIONS = 4, 40_000, 50


@dataclass(frozen=True)
class Patterns:
    """Steps are numbered `before * (V + 2) + view`, with `before` as in PREVIOUS."""

    steps: np.ndarray  # (E,) sorted
    # (E + 1, K): each step's log-probability in each pattern; zeros last, for any other step.
    logs: np.ndarray
    prior: np.ndarray  # (K,) logarithms

    @classmethod
    def of(cls, records: UseRecords, random: np.random.Generator) -> "Patterns":
        """A log of few sessions has one pattern."""
        from usagecheck.models.estimation.session_likelihood import SessionLikelihood  # it imports numba

        V = records.n_views
        sessions = _sessions(records)
        if len(sessions) < _FEWEST_SESSIONS:
            return cls(np.zeros(0, np.int64), np.zeros((1, 1), np.float32), np.zeros(1))
        sessions = sessions.of_users(some_users(np.diff(sessions.trace_offsets), _MOST_STEPS, random, 10))
        likelihood = SessionLikelihood(Sample.of(sessions), _K, "none")
        own = likelihood.parameters(likelihood.quick_best(random))
        code = np.array([V, *range(V), V + 1])
        steps = code[own["source"]] * (V + 2) + code[own["target"]]
        order = np.argsort(steps)
        logs = np.pad(np.log(own["chain"].T[order] + 1e-9), ((0, 1), (0, 0))).astype(np.float32)
        return cls(steps[order], logs, np.log(own["alpha"]))

    def of_steps(self, before: np.ndarray, view: np.ndarray, n_views: int) -> np.ndarray:
        """The log-probability of each step in each pattern, (rows, K)."""
        known = (before != UNKNOWN) & (view != UNKNOWN) & (view < n_views)
        step = np.where(known, before.astype(np.int64) * (n_views + 2) + view, UNKNOWN)
        return np.asarray(self.logs[position(self.steps, step)])

    def so_far(self, situations: Situations, n_views: int) -> np.ndarray:
        """The likeliest pattern of the session's latest steps; UNKNOWN without any."""
        views, opening = session_views(situations, n_views)
        before = np.where(views[1:] == UNKNOWN, opening, views[1:])
        logs = sum(self.of_steps(*step, n_views) for step in zip(before, views, strict=False))
        return np.where(np.any(logs, axis=1), (logs + self.prior).argmax(axis=1), UNKNOWN)


def _sessions(records: UseRecords) -> Sessions:
    V, user = records.n_views, np.unique(records[USER], return_inverse=True)[1]
    opens = np.isin(records[PREVIOUS], (V, V + 1)) | (np.diff(user, prepend=-1) != 0)
    starts = np.flatnonzero(opens)
    states = np.insert(records.view + 1, np.append(starts[1:], len(records)), V + 1).astype(np.int16)
    offsets = np.append(starts, len(records)) + np.arange(len(starts) + 1)
    views, users = (START, *map(str, range(V)), USE_STOP), tuple(map(str, range(user[-1] + 1)))
    return Sessions(views, users, user[starts], offsets, states)

"""Ready-made counts (user, from, to, count), where a warehouse has done the ordering."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from usagecheck.errors import LogError
from usagecheck.logs.account import Account
from usagecheck.logs.events import Coded, Log
from usagecheck.markers import START, USE_STOP
from usagecheck.results.notes import warning
from usagecheck.traces.counting import counts_from_cells
from usagecheck.traces.cuts import WHOLE_LOG, Slice
from usagecheck.traces.log_traces import LogTraces, Size
from usagecheck.traces.sample import Sample
from usagecheck.traces.spec import TraceSpec
from usagecheck.traces.vocabulary import state_codes, vocabulary


@dataclass(frozen=True)
class CountedTraces:
    """The `LogTraces` of ready-made counts: a row for each user and edge."""

    views: tuple[str, ...]
    owners: Coded
    source: np.ndarray  # (rows,)
    target: np.ndarray
    count: np.ndarray
    columns: dict[str, Coded] = field(default_factory=dict)
    times: None = None

    def step_users(self) -> np.ndarray:
        return self.owners.codes

    def visits(self) -> Iterator[tuple[Coded, np.ndarray]]:
        yield Coded(np.append(self.source, self.target), self.views), np.tile(self.owners.codes, 2)

    def view_events(self) -> np.ndarray:
        return np.bincount(self.target, self.count, len(self.views)).astype(np.int64)

    def of_sessions(self, column: Coded) -> Coded:
        return column

    def meeting(self, steps: np.ndarray) -> tuple[LogTraces, np.ndarray, int]:
        return self, steps, 0

    def size(self, chosen: np.ndarray) -> Size:
        users = int(np.count_nonzero(self.owners[chosen].tally()))
        stops = self.count[chosen & (self.target == self.views.index(USE_STOP))]
        return Size(users, max(users, int(stops.sum())), int(chosen.sum()))

    def by_user(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sample = self.sample(WHOLE_LOG, chosen)
        return sample.counts.user_totals(), sample.session_counts()

    def transitions(self, chosen: np.ndarray) -> np.ndarray:
        counts = self.sample(WHOLE_LOG, chosen).counts
        return np.column_stack([counts.source, counts.target, counts.edge_totals().astype(np.int64)])

    def sample(self, part: Slice, chosen: np.ndarray) -> Sample:
        size = len(self.views)
        present, user = np.unique(self.owners.codes[chosen], return_inverse=True)
        source, target, count = self.source[chosen], self.target[chosen], self.count[chosen]
        leaving, entering = user * size + source, user * size + target
        begun = np.zeros(len(present), bool)
        begun[user[source == 0]] = True
        # A trace leaves its first view once more than it enters it.
        visits, inverse = np.unique(np.concatenate([leaving, entering]), return_inverse=True)
        exits = np.bincount(inverse[: len(user)], count, len(visits))
        surplus = exits - np.bincount(inverse[len(user) :], count, len(visits))
        ranked = visits[np.lexsort((-exits, -surplus, visits // size))]
        opening = ranked[np.unique(ranked // size, return_index=True)[1]][~begun]
        keys = np.concatenate([leaving * size + target, opening // size * size**2 + opening % size])
        cells, inverse = np.unique(keys, return_inverse=True)
        totals = np.bincount(inverse, np.concatenate([count, np.ones(len(opening))]))
        users = tuple(self.owners.labels[i] for i in present)
        counts = counts_from_cells(
            np.bincount(cells // size**2), cells % size**2, totals.astype(np.int64), size
        )
        return Sample(part, self.views, users, counts)


def build_counted(log: Log, spec: TraceSpec) -> tuple[CountedTraces, Account]:
    events, account = log.events, log.account
    assert events.target is not None
    assert events.count is not None
    if events.target.matching(START.__eq__).any():
        raise LogError(
            f'The counts hold a step into "{START}", where traces only begin. Use --rename on that view.'
        )
    zero = events.count == 0
    repeat = (events.view.codes == events.target.codes) & ~zero & spec.collapse_repeats
    account = account.skipping("a count of 0", int(zero.sum())).skipping(
        "a collapsed repeat", int(repeat.sum())
    )
    events = events[~zero & ~repeat]
    assert events.target is not None
    assert events.count is not None
    if not len(events):
        raise LogError("The counts hold no transition.")
    views = vocabulary([*events.view.in_use().labels, *events.target.in_use().labels], spec.views)
    user = events.user.in_use()
    source, target = state_codes(events.view, views), state_codes(events.target, views)
    unstarted = len(user.labels) - len(np.unique(user.codes[source == 0]))
    if unstarted:
        account = account.noting(
            warning(
                "no-start",
                f'The counts have no step from "{START}" for {unstarted:,} users. Each begins at the view that they '
                "leave more often than they enter it, or else at their commonest.",
            )
        )
    traces = CountedTraces(views, user, source, target, events.count, events.columns)
    return traces, account

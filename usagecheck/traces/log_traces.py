"""A whole log as traces: all that any slice of it needs, and what a study keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from usagecheck.logs.events import SECOND, Coded
from usagecheck.markers import USE_STOP
from usagecheck.parallel import in_threads
from usagecheck.traces.cuts import Slice
from usagecheck.traces.ordering import OrderedEvents, user_blocks
from usagecheck.traces.sample import Sample
from usagecheck.traces.sessions import Sessions
from usagecheck.traces.vocabulary import translation, vocabulary


class Size(NamedTuple):
    users: int
    sessions: int
    events: int  # the log's own; for ready-made counts, their rows


@dataclass(frozen=True)
class UseTimes:
    """Each is int64 nanoseconds since 1970."""

    start: np.ndarray  # (S,) of each session
    first_use: np.ndarray  # (M,) of each user
    last_use: np.ndarray


class LogTraces(Protocol):
    """A log of events, or ready-made counts, in which a row stands for a session. Masks are over the sessions."""

    @property
    def views(self) -> tuple[str, ...]: ...

    @property
    def owners(self) -> Coded:
        """The user of each session."""

    @property
    def columns(self) -> dict[str, Coded]:
        """The extra columns, with a value for each step."""

    @property
    def times(self) -> UseTimes | None: ...

    def step_users(self) -> np.ndarray:
        """The user of each step."""

    def visits(self) -> Iterator[tuple[Coded, np.ndarray]]:
        """The view and the user of each visit, some users at a time. Repeats may be listed just once."""

    def view_events(self) -> np.ndarray:
        """The log's own events on each view."""

    def of_sessions(self, column: Coded) -> Coded:
        """A column's value for each session."""

    def meeting(self, steps: np.ndarray) -> tuple["LogTraces", np.ndarray, int]:
        """The traces with only the steps of a mask; the sessions that have any; and how many lost some."""

    def size(self, chosen: np.ndarray) -> Size: ...

    def by_user(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The steps and the sessions of each user who has any."""

    def sample(self, part: Slice, chosen: np.ndarray) -> Sample:
        """The mask holds at least one session."""

    def transitions(self, chosen: np.ndarray) -> np.ndarray:
        """A row for each edge: its source, its target and the steps along it by all users."""


@dataclass(frozen=True)
class EventTraces:
    """The `LogTraces` of a log of events."""

    sessions: Sessions
    added_stop: np.ndarray  # (S,) bool: its UseStop is not the log's own
    times: UseTimes | None = None
    columns: dict[str, Coded] = field(default_factory=dict)

    @property
    def views(self) -> tuple[str, ...]:
        return self.sessions.views

    @property
    def owners(self) -> Coded:
        return Coded(self.sessions.user, self.sessions.users)

    def step_users(self) -> np.ndarray:
        return np.repeat(self.sessions.user, self.sessions.lengths)

    def visits(self) -> Iterator[tuple[Coded, np.ndarray]]:
        for own, users, _ in self.sessions.pieces():
            yield Coded(own.states, self.views), np.repeat(own.user + users.start, own.lengths)

    def view_events(self) -> np.ndarray:
        totals = Coded(self.sessions.states, self.views).tally()
        totals[self.views.index(USE_STOP)] -= self.added_stop.sum()
        return totals

    def of_sessions(self, column: Coded) -> Coded:
        """A session's value is the first that is not blank."""
        offsets, blank = self.sessions.offsets, column.blank()
        if not blank[offsets[:-1]].any():
            return column[offsets[:-1]]
        filled = np.append(np.flatnonzero(~blank), len(blank))
        first = filled[np.searchsorted(filled, offsets[:-1])]
        return column[np.where(first < offsets[1:], first, offsets[:-1])]

    def meeting(self, steps: np.ndarray) -> tuple[LogTraces, np.ndarray, int]:
        """Sessions stay as the whole log has them. One that has events on both sides loses those that fail."""
        sessions, lengths, stops = self.sessions, self.sessions.lengths, self.sessions.offsets[1:] - 1
        steps[stops] &= lengths == 1  # a UseStop follows its session
        met = np.add.reduceat(steps, sessions.offsets[:-1], dtype=np.int64)
        split = (met > 0) & (met < lengths - 1)
        if not split.any():
            return self, met > 0, 0
        steps[stops] = True
        steps |= np.repeat(~split, lengths)
        thinned = sessions.keeping(steps)
        if sessions.seconds is not None:  # a view lasts until the next event that is kept
            kept = np.flatnonzero(steps)
            start = None if sessions.times is None else sessions.times[kept[thinned.offsets[:-1]]]
            thinned = replace(thinned, seconds=np.add.reduceat(sessions.seconds, kept), start=start)
        columns = {name: column[steps] for name, column in self.columns.items()}
        return replace(self, sessions=thinned, columns=columns), met > 0, int(split.sum())

    def size(self, chosen: np.ndarray) -> Size:
        events = self.sessions.lengths[chosen].sum() - self.added_stop[chosen].sum()
        return Size(int(np.count_nonzero(self.sessions.by_user(chosen))), int(chosen.sum()), int(events))

    def by_user(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sessions = self.sessions.by_user(chosen)
        steps = np.bincount(self.sessions.user[chosen], self.sessions.lengths[chosen], len(sessions))
        return steps[sessions > 0].astype(np.int64), sessions[sessions > 0]

    def sample(self, part: Slice, chosen: np.ndarray) -> Sample:
        return Sample.of(self.sessions.take(chosen), part)

    def transitions(self, chosen: np.ndarray) -> np.ndarray:
        return self.sessions.take(chosen).edge_counts()


def build_traces(ordered: OrderedEvents, listed_views: tuple[str, ...] = ()) -> EventTraces:
    """Every session gets a `UseStop` at its end, unless the log has one there."""
    events = ordered.events
    views = vocabulary(events.view.labels, listed_views)
    state_of, stop = translation(events.view.labels, views).astype(np.int16), views.index(USE_STOP)
    bounds = np.flatnonzero(np.append(ordered.opens, True))  # of each session's events
    added = state_of[events.view.codes[bounds[1:] - 1]] != stop
    offsets = np.append(0, np.cumsum(added))
    offsets += bounds
    states, seconds = np.empty(offsets[-1], np.int16), None if events.time is None else np.empty(offsets[-1])
    codes = {name: np.empty(offsets[-1], column.codes.dtype) for name, column in events.columns.items()}

    def fill(first: int, last: int) -> None:
        """The steps of some sessions. An added stop begins as a copy of the event before it."""
        own, steps = slice(bounds[first], bounds[last]), slice(offsets[first], offsets[last])
        ends = offsets[first + 1 : last + 1] - 1 - steps.start
        stops, event = ends[added[first:last]], np.ones(steps.stop - steps.start, np.int64)
        event[stops], event[0] = 0, 0
        np.cumsum(event, out=event)
        states[steps] = state_of.take(events.view.codes[own]).take(event)
        states[steps][stops] = stop
        for name, column in events.columns.items():
            codes[name][steps] = column.codes[own][event]
        if seconds is not None and events.time is not None:
            seconds[steps][:-1] = np.diff(events.time[own].take(event)) / SECOND
            seconds[steps][ends] = seconds[steps][stops - 1] = np.nan

    list(in_threads(fill, *user_blocks(offsets)))
    firsts = bounds[:-1]
    start = None if events.time is None else events.time[firsts]
    sessions = Sessions(views, events.user.labels, events.user.codes[firsts], offsets, states, seconds, start)
    columns = {name: Coded(codes[name], column.labels) for name, column in events.columns.items()}
    if start is None or ordered.first_use is None or ordered.last_use is None:
        return EventTraces(sessions, added, None, columns)
    return EventTraces(sessions, added, UseTimes(start, ordered.first_use, ordered.last_use), columns)

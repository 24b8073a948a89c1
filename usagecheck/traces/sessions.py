"""Users' sessions: the one place that knows where they begin and end."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from usagecheck.logs.events import SECOND, Coded
from usagecheck.markers import USE_STOP
from usagecheck.parallel import in_threads
from usagecheck.traces.counts import spans
from usagecheck.traces.ordering import user_blocks
from usagecheck.traces.vocabulary import is_screen

_Result = TypeVar("_Result")

_SHARED_STEPS, _PIECE_BLOCKS = 100_000, 16
_TABLED_VIEWS = 2000  # up to here a table of all pairs is small, and far quicker than counting by user


@dataclass(frozen=True)
class Sessions:
    """S sessions of M users, user by user and in order. Session s owns the steps `offsets[s]:offsets[s + 1]`.

    A user's trace is their sessions joined, after an implied `(start)`. Every session ends in `UseStop`, except
    in what `without_markers` gives.
    """

    views: tuple[str, ...]  # the whole log's, in the order of `x`, `(start)` first
    users: tuple[str, ...]  # (M,) ids, in an order that the order of the log's rows does not affect
    user: np.ndarray  # (S,) an index into `users`
    offsets: np.ndarray  # (S + 1,) int64
    states: np.ndarray  # (steps,) int16 indices into `views`
    # None for a log without times:
    seconds: np.ndarray | None = None  # (steps,) until the session's next event; else NaN
    start: np.ndarray | None = None  # (S,) int64 nanoseconds

    @classmethod
    def of_traces(
        cls, views: Sequence[str], users: Sequence[str], offsets: np.ndarray, states: np.ndarray
    ) -> "Sessions":
        """From whole traces, of which user m's is `states[offsets[m]:offsets[m + 1]]` and ends in `UseStop`."""
        ends = np.flatnonzero(states == views.index(USE_STOP))
        user = np.searchsorted(offsets, ends, side="right") - 1
        return cls(tuple(views), tuple(users), user, np.append(0, ends + 1), states)

    @classmethod
    def joined(cls, parts: Sequence["Sessions"]) -> "Sessions":
        """The users of one part after those of another. Start times are not kept."""
        firsts = np.cumsum([0, *(len(part.users) for part in parts)])
        seconds = [part.seconds for part in parts if part.seconds is not None]
        return cls(
            parts[0].views,
            tuple(user for part in parts for user in part.users),
            np.concatenate([part.user + first for part, first in zip(parts, firsts, strict=False)]),
            np.append(0, np.cumsum(np.concatenate([part.lengths for part in parts]))),
            np.concatenate([part.states for part in parts]),
            np.concatenate(seconds) if seconds else None,
        )

    def __len__(self) -> int:
        return len(self.user)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The steps of each session, (S,)."""
        return np.diff(self.offsets)

    @property
    def is_large(self) -> bool:
        """On fewer steps, threads or workers would only wait for each other."""
        return len(self.states) > _SHARED_STEPS

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=1))

    @cached_property
    def firsts(self) -> np.ndarray:
        """User m has the sessions `firsts[m]:firsts[m + 1]`."""
        return np.append(0, np.cumsum(self.by_user()))

    @cached_property
    def trace_offsets(self) -> np.ndarray:
        """User m has the steps `trace_offsets[m]:trace_offsets[m + 1]`."""
        return np.asarray(self.offsets[self.firsts])

    @property
    def numbers(self) -> np.ndarray:
        """The place of each session among its user's, from 0, (S,)."""
        return np.asarray(np.arange(len(self), dtype=np.int32) - self.firsts.astype(np.int32)[self.user])

    @cached_property
    def session(self) -> np.ndarray:
        """Of each step, (steps,)."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def arrivals(self) -> np.ndarray:
        """The steps that are their session's first to a view, in order."""

        def of_block(block: Sessions, sessions: slice) -> np.ndarray:
            order, is_first = np.argsort(block.states, kind="stable"), np.empty(len(block.states), bool)
            is_first[order] = np.diff((block.session[order] << 16) + block.states[order], prepend=-1) != 0
            return np.asarray(np.flatnonzero(is_first) + self.offsets[sessions.start])

        return np.concatenate([np.zeros(0, np.int64), *self.in_blocks(of_block)])

    @cached_property
    def times(self) -> np.ndarray | None:
        """Of each step in nanoseconds, (steps,). An added `UseStop` has the time of the screen before it."""
        if self.start is None or self.seconds is None:
            return None
        passed = np.zeros(len(self.states), np.int64)
        later = np.nan_to_num(self.seconds[:-1].astype(np.float64), copy=False)
        later *= SECOND
        np.rint(later, out=passed[1:], casting="unsafe")
        del later
        times = np.cumsum(passed, out=passed)
        times += np.repeat(self.start - times[self.offsets[:-1]], self.lengths)
        return times

    def in_blocks(self, work: Callable[["Sessions", slice], _Result]) -> Iterator[_Result]:
        """Work on a few users' sessions at a time, whose arrays stay in the cache. It is told which they are."""

        def on_users(first: int, last: int) -> _Result:
            return work(*self._of_range(first, last))

        if not self.is_large:
            return map(work, [self], [slice(0, len(self))] if len(self) else [])
        return in_threads(on_users, *user_blocks(self.trace_offsets))

    def blocks(self) -> Iterator["Part"]:
        """A few users at a time, whose arrays stay in the cache."""
        return self._split(1)

    def pieces(self) -> Iterator["Part"]:
        """As many users at a time as are worth giving to a thread, or sending to a worker."""
        return self._split(_PIECE_BLOCKS)

    def _split(self, most: int) -> Iterator["Part"]:
        for first, last in zip(*user_blocks(self.trace_offsets, most), strict=True):
            part, sessions = self._of_range(first, last)
            own = replace(part, users=self.users[first:last], user=part.user - first)
            yield Part(own, slice(first, last), sessions)

    def _of_range(self, first: int, last: int) -> tuple["Sessions", slice]:
        sessions = slice(self.firsts[first], self.firsts[last])
        offsets = self.offsets[sessions.start : sessions.stop + 1]
        return self._part(sessions, offsets - offsets[0], slice(offsets[0], offsets[-1])), sessions

    def session_of(self, steps: np.ndarray) -> np.ndarray:
        """`session[steps]`, without an array as long as the log."""
        return np.searchsorted(self.offsets, steps, "right") - 1

    def reaching(self, states: Sequence[int]) -> np.ndarray:
        """Whether each session includes any of these views, (S,)."""
        reached = np.zeros(len(self), bool)
        reached[self.session_of(np.flatnonzero(self.at(states)))] = True
        return reached

    def at(self, states: Sequence[int]) -> np.ndarray:
        """Whether each step is to any of these views, (steps,)."""
        return np.asarray(np.isin(np.arange(len(self.views)), states)[self.states])

    def previous(self) -> np.ndarray:
        """The state that each step leaves, (steps,)."""
        before = np.roll(self.states, 1)
        before[self.offsets[:-1][np.diff(self.user, prepend=-1) > 0]] = 0
        return before

    def edge_counts(self) -> np.ndarray:
        """A row for each edge: its source, its target and the steps along it."""
        n = len(self.views)
        pairs = self.previous().astype(np.int64)
        pairs *= n
        pairs += self.states
        if n > _TABLED_VIEWS:
            found, steps = np.unique(pairs, return_counts=True)
        else:
            found = np.flatnonzero(totals := np.bincount(pairs))
            steps = totals[found]
        return np.column_stack([found // n, found % n, steps])

    def screens(self) -> np.ndarray:
        """How many screens each session has, (S,)."""
        screen = is_screen(self.views)

        def of_block(block: Sessions, _: slice) -> np.ndarray:
            return np.add.reduceat(screen.take(block.states), block.offsets[:-1], dtype=np.int32)

        return np.concatenate([np.zeros(0), *self.in_blocks(of_block)])

    def seconds_by_view(self) -> np.ndarray:
        """All logged time on each view, (views,)."""

        def of_block(block: Sessions, _: slice) -> np.ndarray:
            assert block.seconds is not None
            return np.bincount(block.states, np.fmax(block.seconds, 0), len(self.views))

        return np.asarray(sum(self.in_blocks(of_block), np.zeros(len(self.views))))

    def including(self) -> np.ndarray:
        """How many sessions include each view, (views,)."""
        return np.bincount(self.states[self.arrivals], minlength=len(self.views))

    def by_user(self, sessions: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How many of these sessions each user has, (M,). A session may be listed more than once."""
        return Coded(self.user[sessions], self.users).tally()

    def runs(self, size: int) -> np.ndarray:
        """The steps that begin a run of `size` steps within one session."""
        return np.flatnonzero(self.offsets[1:][self.session] - np.arange(len(self.states)) >= size)

    def only(self, chosen: np.ndarray) -> "Sessions":
        """The sessions of a mask (S,). All users stay listed."""
        if chosen.all():
            return self
        offsets = np.append(0, np.cumsum(self.lengths[chosen]))
        return self._part(chosen, offsets, np.repeat(chosen, self.lengths))

    def take(self, chosen: np.ndarray) -> "Sessions":
        """The sessions of a mask (S,), and only the users who have one."""
        present = self.by_user(chosen) > 0
        if chosen.all() and present.all():
            return self
        users = tuple(itertools.compress(self.users, present.tolist()))
        part = self.only(chosen)
        return replace(part, users=users, user=(np.cumsum(present) - 1)[part.user])

    def of_users(self, users: np.ndarray) -> "Sessions":
        """All sessions of these users, in this order."""
        firsts, sessions = spans(self.firsts, users)
        return replace(
            self._part(sessions, *spans(self.offsets, sessions)),
            users=tuple(self.users[user] for user in users.tolist()),
            user=np.repeat(np.arange(len(users)), np.diff(firsts)),
        )

    def keeping(self, steps: np.ndarray) -> "Sessions":
        """With only the steps of a mask. A session that is left with none goes, but its user stays listed."""
        ends = np.append(0, np.cumsum(steps))[self.offsets]
        left = np.diff(ends) > 0
        return self._part(left, np.append(0, ends[1:][left]), steps)

    def without_markers(self) -> "Sessions":
        """The sessions as runs of screens."""
        return self.keeping(is_screen(self.views)[self.states])

    def _part(
        self, sessions: np.ndarray | slice, offsets: np.ndarray, steps: np.ndarray | slice
    ) -> "Sessions":
        seconds = None if self.seconds is None else self.seconds[steps]
        start = None if self.start is None else self.start[sessions]
        return Sessions(
            self.views, self.users, self.user[sessions], offsets, self.states[steps], seconds, start
        )


class Part(NamedTuple):
    """Some users' sessions, in which those users are counted from 0, and where they lie in the whole."""

    own: Sessions
    users: slice
    sessions: slice

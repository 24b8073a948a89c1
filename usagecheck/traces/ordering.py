"""Events in order, and where their sessions begin."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from usagecheck.logs.account import Account
from usagecheck.logs.events import NO_TIME, SECOND, Coded, Events, Log, rows_by_user
from usagecheck.markers import USE_STOP
from usagecheck.parallel import in_threads
from usagecheck.results.notes import info, warning
from usagecheck.traces.spec import DEFAULT_GAP, TraceSpec

UNSUITED_GAP = "unsuited-gap"  # the code of a note that rules out fitting
_BLOCK = 1 << 16  # rows that are worked on together, so that their arrays stay in the cache
_RANGES = 8


@dataclass(frozen=True)
class OrderedEvents:
    """The log's own events by user, then session, then time. No marker has been added."""

    events: Events  # every label of `user` and `view` is in use
    opens: np.ndarray  # (events,) bool: the first of its session
    first_use: np.ndarray | None  # (users,) int64 nanoseconds; None for a log without times
    last_use: np.ndarray | None
    account: Account

    @property
    def gap_problem(self) -> str:
        """Why the default gap does not suit this log, if it does not."""
        return "".join(note.text for note in self.account.notes if note.code == UNSUITED_GAP)

    def session_numbers(self) -> np.ndarray:
        """Each event's session, counted from 0 over the whole log, (events,)."""
        numbers: np.ndarray = np.cumsum(self.opens) - 1
        return numbers


def sessionise(log: Log, spec: TraceSpec) -> OrderedEvents:
    events, account = log.events, log.account
    events = replace(events, user=events.user.in_use(), view=events.view.in_use())
    stops = events.view.matching(USE_STOP.__eq__)
    gap = int(min(spec.gap_seconds() * SECOND, 2**62 - 1))
    order = rows_by_user(events.user.codes)
    offsets = np.concatenate([[0], np.cumsum(events.user.tally())])
    opens = np.empty(len(order), bool)
    own_sessions, timed = events.session is not None, events.time is not None
    first_seen = None if events.first_seen is None else _earliest(events.first_seen[order], offsets)

    def arrange(first: int, last: int) -> int:
        block = slice(offsets[first], offsets[last])
        order[block], opens[block], idle = _order_block(log.events, stops, order[block], gap)
        return idle

    cut = sum(in_threads(arrange, *user_blocks(offsets)))
    # The users follow from the offsets. They are made last, once `order` is freed, to save memory.
    user, events = events.user, replace(events, user=cast(Coded, None), session=None, first_seen=None)
    events, order = events[order], order[:0].copy()
    codes = np.repeat(np.arange(len(user.labels), dtype=user.codes.dtype), np.diff(offsets))
    events = replace(events, user=Coded(codes, user.labels))
    first_use = last_use = None
    if events.time is not None:
        first_use, last_use = (
            extreme.reduceat(events.time, offsets[:-1]) for extreme in (np.minimum, np.maximum)
        )
        if first_seen is not None:
            first_use = np.where(first_seen == NO_TIME, first_use, first_seen)
    if spec.session_gap is not None and (not timed or (own_sessions and not cut)):
        cause = "gives its own sessions (--session none ignores them)" if timed else "has no times"
        account = account.noting(warning("idle-gap", f"--session-gap has no effect, since the log {cause}."))
    elif timed and not own_sessions:
        account = account.noting(
            info(
                "gap", "A session ends after {gap} idle (--session-gap).", gap=spec.session_gap or DEFAULT_GAP
            )
        )
    if (dropped := events.view.blank()).any():
        present = np.logical_or.reduceat(~dropped, offsets[:-1])
        first_use, last_use = (None if use is None else use[present] for use in (first_use, last_use))
        events, opens = events[~dropped], _changes(np.cumsum(opens)[~dropped])
        events = replace(events, user=events.user.in_use(), view=events.view.in_use())
        cut = min(cut, int(opens.sum() - present.sum()))  # a session without views cuts nothing
    if spec.session_gap is None and cut > (within := int((~opens).sum())):
        wording = (
            "The default session gap of {gap} would cut {part:.0%} of all transitions, so this log is no stream of "
            "screens. Give a longer --session-gap (such as 1d, or none), or name a --session column."
        )
        account = account.noting(warning(UNSUITED_GAP, wording, gap=DEFAULT_GAP, part=cut / (cut + within)))
    if spec.collapse_repeats:
        kept = opens | _changes(events.view.codes)
        events = events[kept]
        opens = opens[kept]
        account = account.skipping("a collapsed repeat", int((~kept).sum()))
    return OrderedEvents(events, opens, first_use, last_use, account)


def user_blocks(offsets: np.ndarray, most: int = 1) -> tuple[list[int], list[int]]:
    """The starts and ends of ranges of users who together own about a block of rows.

    Each has up to `most` blocks instead, as far as that leaves enough ranges to share out.
    """
    size = _BLOCK * int(np.clip(offsets[-1] // (_BLOCK * _RANGES), 1, most))
    starts = np.searchsorted(offsets, np.arange(0, offsets[-1], size))
    bounds = list(dict.fromkeys([*starts.tolist(), len(offsets) - 1]))
    return bounds[:-1], bounds[1:]


def _order_block(
    events: Events, stops: np.ndarray, rows: np.ndarray, gap: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The rows of some users in order, which of them open a session, and how many do so by the gap alone."""
    user = events.user.codes[rows]
    new_user = _changes(user)
    idle = np.zeros(len(rows), bool)
    if events.time is not None:
        time = events.time[rows]
        if ((time[1:] < time[:-1]) & ~new_user[1:]).any():
            order = _by_user_and_time(user, time)
            rows, time = rows[order], time[order]
        # However late it comes, a UseStop ends the session before it.
        idle[1:] = (np.diff(time) > gap) & ~stops[rows[1:]]
    opens = new_user
    if events.session is not None:
        ids = events.session[rows]
        idle &= ids == 0
        order, opens = _by_session(user, ids, new_user | idle)
        rows, idle = rows[order], idle[order]
    ended = np.concatenate([[False], stops[rows[:-1]]])
    return rows, opens | idle | ended, int((idle & ~new_user & ~ended).sum())


def _by_user_and_time(user: np.ndarray, time: np.ndarray) -> np.ndarray:
    """A stable order. NumPy's unstable sorts are several times quicker, so ties are put back afterwards."""
    by_time = np.argsort(time)
    order: np.ndarray = by_time[rows_by_user(user[by_time])]
    later = _changes(time[order]) | _changes(user)
    tied = np.flatnonzero(~(later & np.append(later[1:], True)))
    order[tied] = np.sort(np.cumsum(later[tied]) << 32 | order[tied]) & 0xFFFFFFFF
    return order


def _by_session(user: np.ndarray, ids: np.ndarray, breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that keeps each session together, placed by its first event, and where sessions open.

    An event without an id continues the session before it, unless there is a break.
    """
    runs = np.flatnonzero(breaks | ((ids != 0) & _changes(ids)))
    run_ids = np.where(ids[runs] == 0, 2 * runs.astype(np.uint64), ids[runs])  # real ids are odd
    alike = np.lexsort((run_ids, user[runs]))
    leads = _changes(run_ids[alike]) | _changes(user[runs][alike])
    place = np.empty(len(runs), np.int64)
    place[alike] = alike[leads][np.cumsum(leads) - 1]
    places = np.repeat(place, np.diff(runs, append=len(ids)))
    order = rows_by_user(places)
    return order, _changes(places[order])


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before; true of the first."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def _earliest(times: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each user's earliest time, or NO_TIME."""
    # NO_TIME - 1 wraps round to the latest time, so blanks lose to anything.
    earliest: np.ndarray = np.minimum.reduceat(times - 1, offsets[:-1]) + 1
    return earliest

"""What a scenario does to real sessions.

Whoever is sent elsewhere goes on as a real session of their own pattern did from there. Their session is spliced
to the rest of that one, and their later sessions stay their own. Every step, their own or borrowed, passes through
all the changes in order, so a change can send people to a view that an earlier one has cut off.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from usagecheck.jit import inner_kernel, kernel
from usagecheck.markers import USE_STOP
from usagecheck.traces.sessions import Sessions
from usagecheck.traces.vocabulary import translation
from usagecheck.whatif.changes import affected
from usagecheck.whatif.scenario import Change

_LONGER = 10  # times the longest session, after which a spliced one is ended
_MOST_TRIES = 1000  # to find a step that the changes allow, after which the session ends
_JUMP, _SPREAD, _SKIP = range(3)


class _Rules(NamedTuple):
    """R changes, over the views as they were before any merge."""

    affected: np.ndarray  # (R, views, views) bool
    action: np.ndarray  # (R,)
    share: np.ndarray  # (R,) of the affected moves; for a skip, of those who left on the view and now go on
    # Under rule r, a session of pattern k at view v may go on with any of `steps[first[r, k, v]:last[r, k, v]]`.
    # Only a spread depends on the view, and the other actions have all their steps at view 0.
    first: np.ndarray
    last: np.ndarray
    steps: np.ndarray


class _Planned(NamedTuple):
    """One of the rules, before it is known who lends steps."""

    affected: np.ndarray
    action: int
    share: float
    steps: np.ndarray  # that people may go on with
    session: np.ndarray  # of each of those
    kind: np.ndarray  # likewise: the view at which it belongs, times K, plus its pattern
    K: int


# From a mask of the sessions whose steps others may borrow, to the sessions after the changes and a mask of those
# before that still take place.
Splice = Callable[[np.ndarray, np.random.Generator], tuple[Sessions, np.ndarray]]


def splicer(sessions: Sessions, pattern: np.ndarray, changes: Sequence[Change]) -> Splice:
    """What makes the changes to these sessions, as often as it is called. `pattern` (S,) is that of each."""
    before, had_screens = sessions.previous(), sessions.screens() > 0
    seconds = np.zeros(len(before)) if sessions.seconds is None else np.nan_to_num(sessions.seconds)
    given = sessions.states, seconds.astype(float), sessions.offsets, before, pattern.astype(np.int64)
    planned = list(_planned(sessions, before, pattern, changes))

    def splice(lending: np.ndarray, generator: np.random.Generator) -> tuple[Sessions, np.ndarray]:
        after = sessions
        if planned:
            rules, stop = _rules(planned, lending), sessions.views.index(USE_STOP)
            offsets, states, spent = _walk(*given, rules, stop, _LONGER * sessions.longest, generator)
            after = replace(
                sessions, offsets=offsets, states=states, seconds=None if sessions.seconds is None else spent
            )
        for change in changes:
            if change.kind == "merge views":
                after = _merged(after, change)
        kept = (after.screens() > 0) | ~had_screens
        return after.only(kept), kept

    return splice


def _planned(
    sessions: Sessions, before: np.ndarray, pattern: np.ndarray, changes: Sequence[Change]
) -> Iterator[_Planned]:
    """A change that merges views has no rule."""
    views, K = sessions.views, int(pattern.max(initial=0)) + 1
    name = np.arange(len(views))  # of each view, after the merges so far
    open_steps = np.ones(len(before), bool)  # those that no spread has closed
    for change in changes:
        if change.kind == "merge views":
            name = _merging(views, change)[name]
            continue
        moves, action, usable = _rule(sessions, before, name, change)
        if action == _SPREAD:
            usable = open_steps = usable & open_steps
        session = sessions.session[steps := np.flatnonzero(usable)]
        place = before[steps].astype(np.int64) if action == _SPREAD else 0
        share = change.go_on if action == _SKIP else change.share
        yield _Planned(moves, action, float(share), steps, session, place * K + pattern[session], K)


def _rules(planned: Sequence[_Planned], lending: np.ndarray) -> _Rules:
    rows, lent = [], list[np.ndarray]()
    for each in planned:
        (first, last, steps), used = _lenders(each, lending), sum(map(len, lent))
        rows.append((each.affected, each.action, each.share, first + used, last + used))
        lent.append(steps)
    return _Rules._make([*map(np.array, zip(*rows, strict=True)), np.concatenate(lent)])


def _rule(
    sessions: Sessions, before: np.ndarray, name: np.ndarray, change: Change
) -> tuple[np.ndarray, int, np.ndarray]:
    """The moves that a change affects, its action, and a mask of the steps that people may go on with."""
    views, states = sessions.views, sessions.states
    within = (name[:, None] == name) & ~np.eye(len(views), dtype=bool)  # a merged view
    moves = affected(views, change, name[:, None], name[None]) & ~within
    destination = name == views.index(
        USE_STOP if change.reroute == "leave" else change.reroute_to or change.view
    )
    if change.reroute == "spread":
        return moves, _SPREAD, ~moves[before, states]
    if change.reroute != "skip":
        return moves & ~destination, _JUMP, destination[states] & ~within[before, states]
    # Those who now go on do so like those who left the view behind for good.
    leaving, usable = np.flatnonzero(destination[before]), np.zeros(len(states), bool)
    usable[leaving[np.diff(sessions.session[leaving], append=-1) != 0]] = True
    return moves | destination, _SKIP, usable & (states != views.index(USE_STOP))


def _lenders(rule: _Planned, lending: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`first`, `last` and `steps` of one rule.

    Failing a lending session of the same pattern, any of that pattern will do, and failing that any at all.
    """
    n, K = len(rule.affected), rule.K
    keys = (2 * rule.kind.astype(np.int64) + ~lending[rule.session]).astype(np.min_scalar_type(2 * n * K))
    bounds = np.append(0, np.cumsum(np.bincount(keys, minlength=2 * n * K)))
    first, lent, last = (bounds[start:][::2][: n * K].reshape(n, K).T for start in range(3))
    ends = (
        np.where(last > first, first, first[0]),
        np.where(lent > first, lent, np.where(last > first, last, last[-1])),
    )
    return *ends, rule.steps[np.argsort(keys, kind="stable")]


def _merging(views: tuple[str, ...], change: Change) -> np.ndarray:
    """What each view becomes."""
    return translation(tuple(change.view if view in change.absorbed else view for view in views), views)


def _merged(sessions: Sessions, change: Change) -> Sessions:
    """A move between two of the parts is no step, and the times of both visits add up."""
    state, before = _merging(sessions.views, change).astype(np.int16), sessions.previous()
    steps = (state[before] != state[sessions.states]) | (before == sessions.states)
    merged = replace(sessions, states=state[sessions.states]).keeping(steps)
    if sessions.seconds is None:
        return merged
    return replace(merged, seconds=np.add.reduceat(np.nan_to_num(sessions.seconds), np.flatnonzero(steps)))


@inner_kernel
def _longer(array: np.ndarray, more: int) -> np.ndarray:
    found = np.empty(len(array) + more, array.dtype)
    for index in range(len(array)):
        found[index] = array[index]
    return found


@kernel
def _walk(
    states: np.ndarray,
    seconds: np.ndarray,
    offsets: np.ndarray,
    before: np.ndarray,
    pattern: np.ndarray,
    rules: _Rules,
    stop: int,
    longest: int,
    generator: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bounds, filled = np.zeros(len(offsets), np.int64), 0
    views, times = np.empty(0, states.dtype), np.empty(0)
    affected, action, share, first, last, steps = rules
    origin = np.empty(len(action), np.int64)  # where each rule takes the move to come from
    for s in range(len(pattern)):
        if filled + longest >= len(views):
            more = len(states) + len(states) // 4 + longest
            views, times = _longer(views, more), _longer(times, more)
        step, here, end = offsets[s], before[offsets[s]], offsets[s + 1] - 1
        for taken in range(longest + 1):
            for r in range(len(origin)):
                origin[r] = here
            own, r, tries = step, 0, 0
            while r < len(action) and tries < _MOST_TRIES:
                if not affected[r, origin[r], states[step]]:
                    r += 1
                    continue
                view, borrows = origin[r] if action[r] == _SPREAD else 0, generator.random() < share[r]
                if action[r] != _JUMP:
                    origin[:r] = states[step] if action[r] == _SKIP else view
                if action[r] == _SKIP:
                    step += 1
                    borrows &= states[step] == stop
                choices = last[r, pattern[s], view] - first[r, pattern[s], view]
                if borrows and choices:
                    step = steps[first[r, pattern[s], view] + int(generator.random() * choices)]
                elif action[r] == _SPREAD:
                    tries = _MOST_TRIES
                # A jump is a new move, which only later changes know. Any other step is one of the log's.
                r, tries = r + 1 if action[r] == _JUMP else 0, tries + 1
            if taken == longest or tries >= _MOST_TRIES:
                step = end
            # A move that ends where it began is no step.
            if step != own and states[step] == here and here != stop:
                times[filled - 1] += seconds[step]
            else:
                views[filled], times[filled] = states[step], seconds[step]
                filled += 1
            if states[step] == stop:
                break
            here, step = states[step], step + 1
        bounds[s + 1] = filled
    return bounds, views[:filled], times[:filled]

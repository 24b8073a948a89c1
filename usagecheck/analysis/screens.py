"""What a designer asks about one screen, counted in the log."""

from typing import NamedTuple

import numpy as np

from usagecheck.markers import MARKERS, START, USE_STOP
from usagecheck.parallel import Mapper, in_threads
from usagecheck.traces.sessions import Part, Sessions


class Screen(NamedTuple):
    view: str
    state: int
    users: int
    sessions: int
    visits: int
    seconds: float  # the median time until the next event; NaN if unknown
    before: list[tuple[str, int]]  # the visits that come from each view, or from START; the commonest first
    after: list[tuple[str, int]]  # and those that go on to each, or to USE_STOP


def screen(sessions: Sessions, state: int) -> Screen:
    views = sessions.views

    def of_piece(part: Part) -> tuple[np.ndarray, np.ndarray]:
        """Its users, sessions, and visits by the state before and after; and their known seconds."""
        own = part.own
        steps = np.flatnonzero(own.states == state)
        session = own.session_of(steps)
        seconds = np.empty(0) if own.seconds is None else own.seconds[steps]
        sizes = [np.count_nonzero(np.diff(each, prepend=-1)) for each in (own.user[session], session)]
        neighbours = np.where(steps == own.offsets[session], 0, own.states[steps - 1]), own.states[steps + 1]
        moves = (np.bincount(each, minlength=len(views)) for each in neighbours)
        return np.concatenate([sizes, *moves]), seconds[~np.isnan(seconds)]

    def commonest(visits: np.ndarray, marker: str) -> list[tuple[str, int]]:
        counts: dict[str, int] = {}
        for view, count in zip(views, visits.tolist(), strict=True):
            if count:
                name = marker if view in MARKERS else view
                counts[name] = counts.get(name, 0) + count
        return sorted(counts.items(), key=lambda pair: -pair[1])

    mapper: Mapper = in_threads if sessions.is_large else map
    totals, seconds = np.zeros(2 + 2 * len(views), np.int64), np.empty(len(sessions.states))
    known = 0
    for sums, spent in mapper(of_piece, sessions.pieces()):
        totals += sums
        seconds[known : (known := known + len(spent))] = spent
    (users, including), before, after = np.split(totals, [2, 2 + len(views)])
    median = float(np.median(seconds[:known], overwrite_input=True)) if known else np.nan
    sizes = int(users), int(including), int(after.sum())
    return Screen(views[state], state, *sizes, median, commonest(before, START), commonest(after, USE_STOP))

"""The sums that a query's answers are made of.

They are taken over a few users at a time, and kept by the group that each user has in the draws. So they add up
over the pieces of a log, wherever those are counted. A query has some of these, each with a row for every start:

    value     the query's value at the start's places, as far as their own runs decide it
    pending   the places for which later sessions may change that
    arrives   the places from which the target of a reward is reached
    by_left   the pending places, by the steps that their session has left
    within    what sessions gain, by the steps since they opened; it has one row
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from usagecheck.checking.counting.kernels import NEVER, add_up, add_up_by_bin, cut_short, distances, earnings
from usagecheck.checking.counting.runs import OPENINGS, STEPS, NotCountable, Runs
from usagecheck.pctl.queries import is_simple
from usagecheck.pctl.terms import Term
from usagecheck.traces.sessions import Sessions

# Each (starts, groups), or (starts, groups, bins). One that is all 0 may be absent.
Tally = dict[str, np.ndarray]
UNCOUNTABLE = "uncountable"  # a tally has this key if Storm must answer instead


class Piece(NamedTuple):
    """Some users of a log, as in `RealSessions`."""

    sessions: Sessions
    group: np.ndarray
    chosen: np.ndarray | None
    first: np.ndarray | None


@dataclass(frozen=True)
class Order:
    """What to count on each piece of a log."""

    queries: Mapping[Term, Sequence[int]]  # with the starts of each
    starts: Sequence[int]  # of any of them, and OPENINGS and STEPS where they need those
    groups: int
    longest: int  # session

    def tallies(self, piece: Piece) -> list[Tally]:
        """That of each query, and last one whose `value` counts the places of all the starts."""
        sessions, first = piece.sessions, piece.first
        if piece.chosen is not None and first is not None:
            sessions, first = sessions.only(piece.chosen), first[piece.chosen]
        slots = [np.searchsorted(self.starts, starts) for starts in (*self.queries.values(), self.starts)]
        found: list[Tally] = [{} for _ in slots]
        for block in sessions.blocks():
            runs = Runs(block.own, piece.group[block.users], None if first is None else first[block.sessions])
            places = [runs.places(start) for start in self.starts]
            bounds, joined = np.cumsum([0, *map(len, places)], dtype=np.uint64), np.concatenate(places)
            layout = bounds, joined.astype(np.uint32), runs.group[joined]
            adders = [_Adder(self, runs, layout, *each) for each in zip(slots, found, strict=True)]
            adders.pop().add("value", runs.everywhere)
            for query, adder in zip(self.queries, adders, strict=True):
                try:
                    adder.query(query)
                except NotCountable:
                    adder.tally[UNCOUNTABLE] = np.ones(1)
        return found

    def summed(self, pieces: Iterable[list[Tally]]) -> list[Tally]:
        totals: list[Tally] = [defaultdict(int) for _ in range(len(self.queries) + 1)]  # type: ignore[arg-type]
        for tallies in pieces:
            for total, tally in zip(totals, tallies, strict=True):
                for name, sums in tally.items():
                    total[name] += sums
        return list(map(dict, totals))


class _Adder(NamedTuple):
    """Adds one block to one query's tally."""

    order: Order
    runs: Runs
    layout: tuple[np.ndarray, np.ndarray, np.ndarray]  # the places of all starts, as `add_up` takes them
    slots: np.ndarray  # the query's own starts among those
    tally: Tally

    def add(self, name: str, values: np.ndarray) -> None:
        add_up(self._sums(name, len(self.slots)), values, self.slots, *self.layout)

    def _add_by_bin(
        self, name: str, values: np.ndarray, bins: np.ndarray, steps: int, start: int | None = None
    ) -> None:
        """Bins from `steps` on are left out."""
        slots = self.slots if start is None else np.array([self.order.starts.index(start)])
        sums = self._sums(name, len(slots), max(1, min(steps, self.order.longest + 1)))
        if steps:
            add_up_by_bin(sums, values.astype(np.float64, copy=False), bins, slots, *self.layout)

    def _sums(self, name: str, rows: int, *bins: int) -> np.ndarray:
        if name not in self.tally:
            self.tally[name] = np.zeros((rows, self.order.groups, *bins))
        return self.tally[name]

    def query(self, query: Term) -> None:
        runs = self.runs
        if query.op in ("probability", "possible"):
            return self._probability(affirmed(query.parts[0]))
        reward = runs.amounts(query if query.op in ("seconds", "fixed") else query.parts[0])
        reward = reward.astype(np.float64, copy=False)
        if query.op == "reward_until":
            return self._until(reward, runs.amounts(query.parts[1]))
        if query.op == "reward_total":
            if query.unit == "steps" and not runs.endless:
                reward = reward * (runs.left > 0)  # no step leaves the end of a trace
            return self._total(reward, query.data)
        step = query.data if query.op == "reward_at" else 0
        if runs.endless and step:
            self.add("pending", runs.left < step)
        return self.add("value", runs.shifted(reward, step, 0))

    def _probability(self, path: Term) -> None:
        runs = self.runs
        self.add("value", sure := runs.holds(path)[0])
        if not runs.endless or (is_simple(path) and not path.data[0] and _ends_at(path, runs.stop)):
            return
        self.add("pending", pending := runs.holds(path, hopeful=True)[0] & ~sure)
        if is_simple(path) and not path.data[0] and (steps := path.data[1]) is not None:
            stay, goal = map(runs.amounts, path.parts)
            self._add_by_bin("within", sure, distances(stay, goal, runs.left, False), steps, OPENINGS)
            self._add_by_bin("by_left", pending, runs.left, steps)

    def _total(self, reward: np.ndarray, steps: int | None) -> None:
        runs = self.runs
        earned = earnings(reward, runs.nowhere, runs.left)
        if steps is not None and steps <= runs.left.max():
            cut_short(earned, runs.left, steps)
        self.add("value", earned)
        if runs.endless and steps is not None:
            self.add("pending", pending := runs.left < steps)
            self._add_by_bin("within", reward, runs.since, steps, STEPS)
            self._add_by_bin("by_left", pending, runs.left, steps)

    def _until(self, reward: np.ndarray, goal: np.ndarray) -> None:
        runs = self.runs
        earned, arrives = (
            earnings(reward, goal, runs.left),
            distances(runs.everywhere, goal, runs.left, False) < NEVER,
        )
        if not runs.endless:
            earned *= arrives
        self.add("value", earned)
        self.add("arrives", arrives)


def affirmed(path: Term) -> Term:
    """A path formula without its leading `!`, of which it has at most one."""
    return path.parts[0] if path.op == "!" else path


def _ends_at(until: Term, view: int) -> bool:
    """Whether a visit to the view decides a simple until."""
    stay, goal = (part.data[view] if part.varies else part.data for part in until.parts)
    return bool(goal or not stay)

"""Questions that need a linear system solved, with a check that the answer can be trusted.

A solve in floats loses about as many digits as the expected number of steps until the question is decided
has. So that number is found first, on a copy of the chain that leaks a little at every step: no system of
that copy is singular, and a singular one would crash Storm. Where the number is large, the block is solved
again in rationals. Where that would take too long, the leaky copy gives a lower bound.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.checking.results import Flag
from usagecheck.checking.storm.blocks import BlockMatrix
from usagecheck.checking.storm.dtmc import LARGEST, Dtmc, Query
from usagecheck.checking.values import NO_FLAGS, Values, flag

_LEAK = 1e-11
# Each pair is for a reported value, and for a draw, which only has to find its place among the draws.
_MOST_STEPS = 1e8, 3e10
_MOST_WORK = 8e10, 3e8  # in rationals: about 60 and 18 states with no tiny probability
_SPREAD = 1e-7  # LU is accurate relative to the largest value, so values below this part of it are redone


class Solver:
    """Solves for all chains at once: reported ones, or else `drawn` ones. Masks and numbers broadcast to (B, n)."""

    def __init__(self, pieces: Sequence[Chains], drawn: bool = False) -> None:
        self.shape = sum(map(len, pieces)), pieces[0].n_states
        self._pieces, self._drawn = pieces, drawn

    @cached_property
    def blocks(self) -> BlockMatrix:
        return BlockMatrix.of(self._pieces)

    @cached_property
    def _dtmc(self) -> Dtmc:
        return Dtmc(self.blocks)

    @cached_property
    def _leaky(self) -> Dtmc:
        return Dtmc(replace(self.blocks, probability=self.blocks.probability * (1 - _LEAK)))

    @cached_property
    def round_trips(self) -> tuple[np.ndarray, Values]:
        """A state of each closed class, and the expected steps from every state to one of these."""
        anchors = self.blocks.anchors()
        return anchors, self.reward_until(np.asarray(1.0), anchors)

    def after(self, numbers: np.ndarray, steps: int, held: np.ndarray | None = None) -> np.ndarray:
        """The expectation of `numbers` so many steps on, if nothing leaves the states that are `held`."""
        dtmc = self._dtmc if held is None or not held.any() else Dtmc(self.blocks.absorbing(held))
        return dtmc.check(Query(f"R=? [ I={steps} ]", reward=numbers))

    def moved_on(self, chances: np.ndarray) -> np.ndarray:
        """The chance of each state one step after these, (B, n) both."""
        later, first = np.zeros(self.shape), 0
        for piece in self._pieces:
            rows = slice(first, first := first + len(piece))
            edges = np.flatnonzero(np.take(chances[rows].any(axis=0), piece.source))
            flows = chances[rows, piece.source[edges]] * piece.probability[:, edges]
            np.add.at(later[rows].T, piece.target[edges], flows.T)
        return later

    def within(self, stay: np.ndarray, goal: np.ndarray, steps: int) -> np.ndarray:
        return self._dtmc.check(Query(f'P=? [ "a" U<={steps} "b" ]', {"a": stay, "b": goal}))

    def accumulated(self, reward: np.ndarray, steps: int) -> np.ndarray:
        return self._dtmc.check(Query(f"R=? [ C<={steps} ]", reward=reward))

    def can_reach(self, stay: np.ndarray, goal: np.ndarray) -> np.ndarray:
        return self._dtmc.holds('P>0 [ "a" U "b" ]', {"a": stay, "b": goal})

    def until(self, stay: np.ndarray, goal: np.ndarray) -> Values:
        labels = {"a": stay, "b": goal}
        decided = 'P<=0 [ "a" U "b" ] | P>=1 [ "a" U "b" ]'
        steps = self._leaky.check(Query(f"R=? [ F ({decided}) ]", labels, 1.0))
        return self._solved(Query('P=? [ "a" U "b" ]', labels), steps)

    def reward_until(self, reward: np.ndarray, goal: np.ndarray) -> Values:
        query = Query('R=? [ F "b" ]', {"b": goal}, reward)
        return self._solved(query, self._leaky.check(replace(query, reward=1.0)))

    def ltl(self, formula: str, labels: Mapping[str, np.ndarray]) -> Values:
        """What leaks away belongs to neither a formula nor its negation, and so counts the steps."""
        query = Query(f"P=? [ {formula} ]", labels, ltl=True)
        kept = self._leaky.check(query) + self._leaky.check(replace(query, formula=f"P=? [ !({formula}) ]"))
        return self._solved(query, np.maximum(1 - kept, 0) / _LEAK)

    def _solved(self, query: Query, steps: np.ndarray) -> Values:
        """`steps` is 0 or infinite in the states whose value the graph alone gives."""
        unknown = (steps > 0) & np.isfinite(steps)
        slow = unknown & (steps > _MOST_STEPS[self._drawn])
        if not slow.any():
            return Values(self._in_floats(query, unknown), NO_FLAGS)
        unsure = np.broadcast_to(slow.any(axis=1, keepdims=True), slow.shape)
        if not query.ltl:
            unsure = self.can_reach(unknown, slow)
        # A state with every label is decided at once, and no state that is kept depends on it.
        settled = replace(query, labels={name: states | unsure for name, states in query.labels.items()})
        numbers = self._in_floats(settled, unknown & ~unsure)
        copies = 1 + query.formula.count("X") + query.formula.count("U") if query.ltl else 1  # in the product
        exact = unsure.any(axis=1) & self._affordable(unknown | query.ltl, copies)
        if exact.any():
            numbers[exact] = Dtmc(self.blocks.select(exact), exact=True).check(
                query.select(exact, slow.shape)
            )
        unsure = unsure & ~exact[:, None]
        if unsure.any():
            least = self._leaky.check(query)
            numbers[unsure] = least[unsure]
            if query.reward is None:  # a probability is short by no more than what leaked
                unsure &= steps * _LEAK > least * 1e-7
            numbers[unsure] *= 0.99
        return Values(numbers, flag(unsure | (np.isfinite(numbers) & (numbers >= LARGEST)), Flag.OVER))

    def _in_floats(self, query: Query, unknown: np.ndarray) -> np.ndarray:
        numbers = self._dtmc.check(query)
        largest = numbers.max(axis=1, where=unknown, initial=0, keepdims=True)
        # LTL's product hides states, so the values that we see may not include the largest.
        small = (numbers < _SPREAD * (1 if query.ltl else largest)) & (numbers != 0 if query.ltl else unknown)
        if not self._drawn and (delicate := small.any(axis=1)).any():
            again = query.select(delicate, numbers.shape)
            numbers[delicate] = Dtmc(self.blocks.select(delicate)).check(again, eliminate=True)
        return np.asarray(np.clip(numbers, 0, 1 if query.reward is None else None))

    def _affordable(self, unknown: np.ndarray, copies: int) -> np.ndarray:
        """Elimination takes about states³ operations, on numbers with the digits of all the rows."""
        smallest = np.minimum.reduceat(self.blocks.probability, self.blocks.row_starts())
        digits = (53 - np.log2(smallest)).reshape(unknown.shape).sum(axis=1, where=unknown)
        work = unknown.sum(axis=1) ** 3.0 * digits**1.5 * copies**2
        return np.asarray(work <= _MOST_WORK[self._drawn])

"""Terms to values, on all the blocks of a batch at once."""

import functools
from collections.abc import Iterator

import numpy as np

from usagecheck.checking import paths, rewards
from usagecheck.checking.results import Flag
from usagecheck.checking.storm.solver import Solver
from usagecheck.checking.support import Evidence
from usagecheck.checking.values import Values, applied, flag, gathered, reduced, unless_bound, without
from usagecheck.errors import PropertyError
from usagecheck.pctl.queries import MAX_REWARD
from usagecheck.pctl.terms import QUERIES, Term

_KEPT_QUERIES = 128


class Evaluator:
    """Evaluates terms on one batch. Terms that share a query should follow each other."""

    def __init__(self, solver: Solver, evidence: Evidence, seconds: np.ndarray, initial: np.ndarray) -> None:
        self._solver = solver
        self._evidence, self._seconds = evidence, seconds
        # Every value rests a little on the first step, so the initial state makes none thin.
        leaving = evidence.leaving()
        self._leaving = np.where(initial, without(leaving, Flag.THIN), leaving)
        self._initial = initial
        self._about = functools.cache(lambda views: evidence.about(np.frombuffer(views, bool)))
        self._solved: dict[Term, Values] = {}
        self._openings: dict[Term, tuple[np.ndarray, ...]] = {}

    def evaluate(self, term: Term) -> Values:
        if term.op == "fixed":
            undefined = np.isnan(term.data) if term.type != "bool" else np.asarray(False)
            return Values(term.data, flag(undefined, Flag.UNDEFINED))
        if term.op == "seconds":
            return Values(self._seconds, self._leaving)
        if term.op == "filter":
            return self._filter(term)
        if term.op not in QUERIES:
            return applied(term.op, [self.evaluate(part) for part in term.parts])
        if term not in self._solved:
            if len(self._solved) >= _KEPT_QUERIES:
                del self._solved[next(iter(self._solved))]
            self._solved[term] = self._query(term)
        return self._solved[term]

    def _query(self, term: Term) -> Values:
        found = [self._leaving, *(self._about(views.tobytes()) for views in targets(term) if views.ndim)]

        def operand(part: Term) -> np.ndarray:
            numbers, flags = self.evaluate(part)
            if not flags.any():
                return numbers
            # That some state of an operand is itself thin or absent matters only as far as `targets` says.
            flags = without(flags, Flag.INFINITE) & ~(self._leaving & Flag.THIN)
            found.append(gathered(unless_bound(flags), self._evidence.reachable & ~self._evidence.no_exit))
            return numbers if part.type == "bool" else np.where(flags & Flag.MISSING, 0, numbers)

        numbers, flags = self._solve(term, functools.cache(operand))
        if term.unit == "probability":
            numbers = np.minimum(numbers, 1)
        shape = self._solver.shape
        return Values(np.broadcast_to(numbers, shape), functools.reduce(np.bitwise_or, found, flags))

    def _solve(self, term: Term, operand: paths.States) -> Values:
        solver, first = self._solver, term.parts[0]
        if term.op == "probability":
            return paths.probability(solver, operand, first)
        if term.op == "possible":
            return paths.possible(solver, operand, first)
        reward = operand(first) * 1.0
        if not ((reward >= 0) & (reward < MAX_REWARD)).all():
            raise PropertyError(
                "A reward that a query computes is negative or infinite. Bound it with min and max."
            )
        if term.op == "reward_until":
            return rewards.until(solver, reward, operand(term.parts[1]))
        if term.op == "long_run":
            return rewards.long_run(solver, reward)
        if term.op == "reward_at":
            return Values(solver.after(reward, term.data))
        return rewards.total(solver, reward, term.data)

    def _filter(self, term: Term) -> Values:
        operation, (inner, where) = term.data, term.parts
        operand, evidence = self.evaluate(inner), self._evidence
        if operation.startswith("print"):
            return operand
        if operation == "sessions":
            return self._at_openings(operand, where)
        if operation == "state" and where.op == "fixed" and where.varies:
            if np.count_nonzero(where.data) > 1:
                return self._at_view(operand, where.data)
            state = int(where.data.argmax())
            return Values(*(_column(array, state) for array in operand))
        named, flags = self.evaluate(where)
        # As in PRISM, only reachable states count. A pattern that reaches none of them still has their rows.
        known = named & ~evidence.no_exit
        states = known & evidence.reachable
        if operation not in ("count", "sum", "forall", "exists"):
            states = np.where(states.any(axis=1, keepdims=True), states, known)
        numbers, result_flags = reduced(operation, operand, states)
        flags = gathered(without(flags, Flag.THIN), evidence.reachable & ~evidence.no_exit)
        if where.op == "fixed" and where.data.any():
            flags = flags | flag(~known.any(axis=1, keepdims=True), Flag.NO_DATA)
        return Values(numbers, result_flags | flags)

    def _at_openings(self, operand: Values, ends: Term) -> Values:
        """The mean over the first steps of all sessions: of first ones from state 0, and of the others from `ends`."""
        if ends not in self._openings:
            self._openings[ends] = self._opening(ends.data)
        opening, opened, bearing = self._openings[ends]
        with np.errstate(invalid="ignore"):
            total = np.where(opened, operand.numbers * opening, 0).sum(axis=1, keepdims=True)
        flags = gathered(operand.flags & bearing, np.asarray(True))
        if not (never := flags & Flag.NEVER > 0).any():
            return Values(total, flags)
        missable = never & (opened & (operand.flags & Flag.NEVER == 0)).any(axis=1, keepdims=True)
        return Values(total, np.where(missable, without(flags, Flag.NEVER) | np.uint8(Flag.MAY_MISS), flags))

    def _opening(self, ends: np.ndarray) -> tuple[np.ndarray, ...]:
        """The chance that a session opens on each state, whether it can, and which of its flags bear on a mean."""
        first = self._evidence.first_sessions
        later = np.broadcast_to(ends * (self._visits if ends.sum() > 1 else 1.0), self._solver.shape)
        before = (1 - first) * later / np.maximum(later.sum(axis=1, keepdims=True), 1e-300)
        before[:, :1] += first
        opening, busier = self._solver.moved_on(before), before == before.max(axis=1, keepdims=True)
        # The value is thin if the busier of the two ways to open is, and not if a rare first screen is.
        about = Flag.THIN | Flag.NO_DATA
        return opening, opening > 0, flag(busier, about) | flag(opening > 0, 255 - about)

    def _at_view(self, operand: Values, states: np.ndarray) -> Values:
        """In a product chain a view is a state in each pattern, and each counts by how often it is visited."""
        evidence, numbers = self._evidence, np.broadcast_to(operand.numbers, self._visits.shape)
        known = states & ~evidence.no_exit
        counted = known & evidence.reachable
        counted = np.where(counted.any(axis=1, keepdims=True), counted, known)
        flags = gathered(without(operand.flags, Flag.THIN), counted)
        flags |= flag(~known.any(axis=1, keepdims=True), Flag.NO_DATA)
        flags |= flag(((operand.flags & Flag.THIN > 0) | ~counted).all(axis=1, keepdims=True), Flag.THIN)
        if numbers.dtype == bool:
            return Values(np.asarray(numbers.all(axis=1, where=counted, keepdims=True)), flags)
        with np.errstate(invalid="ignore"):
            total = (numbers * self._visits).sum(axis=1, where=counted, keepdims=True)
            return Values(total / self._visits.sum(axis=1, where=counted, keepdims=True), flags)

    @functools.cached_property
    def _visits(self) -> np.ndarray:
        return self._solver.blocks.visits(self._initial)


def _column(array: np.ndarray, state: int) -> np.ndarray:
    return array[..., state : state + 1] if array.ndim and array.shape[-1] > 1 else array


def targets(term: Term) -> Iterator[np.ndarray]:
    """The fixed sets of states that a query aims for or counts. What a path merely stays in is none."""
    for part in term.parts[1:] if term.op == "until" else term.parts:
        if part.type == "path":
            yield from targets(part)
        else:
            yield _support(part)


def _support(term: Term) -> np.ndarray:
    """The states outside which a term is false or 0 on every chain."""
    if term.op == "fixed":
        return np.asarray(term.data != 0)
    if term.op not in ("?", "&", "*", "|", "+"):
        return np.asarray(True)
    parts = [_support(part) for part in term.parts]
    if term.op == "?":
        return np.asarray(parts[0] & parts[1] | parts[2])
    return functools.reduce(np.logical_and if term.op in ("&", "*") else np.logical_or, parts)

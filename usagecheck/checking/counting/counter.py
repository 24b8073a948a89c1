"""Terms to values, counted on real sessions."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.chains.replay import replay_chain
from usagecheck.checking.batches import in_every_state
from usagecheck.checking.counting.queries import Answer, Answers, weighted
from usagecheck.checking.counting.runs import OPENINGS, STEPS, NotCountable, Runs
from usagecheck.checking.counting.tallies import Order, Piece, Tally
from usagecheck.checking.results import THIN_STEPS, Flag
from usagecheck.checking.values import Counted, Draws, Values, applied, flag, tidy
from usagecheck.parallel import spread
from usagecheck.pctl.terms import QUERIES, Term
from usagecheck.traces.resampling import Resampling
from usagecheck.traces.sessions import Part, Sessions

_MOST_SUMS = 2_000_000  # terms × groups of users that are counted at once
_KEPT_QUERIES = 16
_STORM_DRAWS = 19
_STORM_STATES = 1_000_000  # over all the draws of a replay chain; a larger one has no interval


def is_countable(term: Term) -> bool:
    """Otherwise it is about the chain itself: it bounds a nested P, R or S, or filters over states."""
    if term.op == "filter":
        where = term.parts[1]
        one_view = term.data == "state" and where.op == "fixed" and np.count_nonzero(where.data) == 1
        return (one_view or term.data == "sessions") and is_countable(term.parts[0])
    if term.op in ("probability", "possible"):
        return _is_plain(term.parts[0])
    if term.op in QUERIES:
        return _is_linear(term.parts[0]) and all(map(_is_plain, term.parts[1:]))
    return all(map(is_countable, term.parts))


def _is_plain(term: Term) -> bool:
    """Whether a state or path formula speaks of views alone."""
    return term.op == "fixed" or (term.type == "path" and all(map(_is_plain, term.parts)))


def _is_linear(reward: Term) -> bool:
    """Whether the mean of a reward is the same with times and probabilities taken visit by visit."""
    if reward.op in ("fixed", "seconds", "probability"):
        return all(map(_is_plain, reward.parts))
    varying = [index for index, part in enumerate(reward.parts) if part.op != "fixed"]
    allowed = {"+": True, "-": True, "*": len(varying) == 1, "/": varying == [0], "?": 0 not in varying}
    return allowed.get(reward.op, False) and all(map(_is_linear, reward.parts))


@dataclass(frozen=True)
class RealSessions:
    """Some sessions, as a source of answers."""

    sessions: Sessions
    users: Resampling
    # For a pattern, whose user keeps coming back: its own sessions, and those of them that its user may begin with.
    # Each is (S,) bool, or None for real users.
    chosen: np.ndarray | None = None
    first: np.ndarray | None = None
    _latest: dict[tuple[Term, ...], Counted] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of_pattern(cls, sessions: Sessions, users: Resampling, chosen: np.ndarray) -> "RealSessions":
        """The sessions of a mask. If none is anybody's first, its user begins with any."""
        first = (sessions.numbers == 0) & chosen
        return cls(sessions, users, chosen, first if first.any() else chosen)

    @cached_property
    def n_users(self) -> int:
        return int(
            np.count_nonzero(self.sessions.by_user(slice(None) if self.chosen is None else self.chosen))
        )

    def count(self, terms: Sequence[Term]) -> Counted:
        """Each term must be countable. The latest result is remembered, since a scenario asks for it again."""
        if (found := self._latest.get(tuple(terms))) is not None:
            return found
        shape, groups = (len(terms), len(self.users.weights)), self.users.weights.shape[1]
        found = Counted.none(Draws(np.empty(shape), np.empty(shape, np.uint8)))
        order, step = np.argsort([term.query for term in terms], kind="stable"), max(1, _MOST_SUMS // groups)
        for cases in np.split(order, range(step, len(order), step)):
            counter = _Counter(self, [terms[case] for case in cases])
            with np.errstate(all="ignore"):
                for case in cases:
                    values, n, found.arrived[case] = counter.value(terms[case], 0)
                    found.draws.values[case], found.draws.flags[case] = values
                    found.n[case] = counter.visits[0][0] if math.isnan(n) else n
        tidy(*found.draws)
        self._latest.clear()
        return self._latest.setdefault(tuple(terms), found)

    def tallies(self, order: Order) -> list[Tally]:
        """A large log is counted on the cluster, if one is in use."""
        timed = any(map(_has_seconds, order.queries))

        def piece(part: Part) -> Piece:
            masks = (None if mask is None else mask[part.sessions] for mask in (self.chosen, self.first))
            own = replace(part.own, start=None, seconds=part.own.seconds if timed else None)
            return Piece(own, self.users.group[part.users], *masks)

        mapper = spread if self.sessions.is_large else map
        return order.summed(mapper(order.tallies, map(piece, self.sessions.pieces())))

    @cached_property
    def replay(self) -> tuple[Runs, Chains, np.ndarray]:
        """A pattern's runs, its replay chain with a few draws, and the chain's state at each place."""
        assert self.chosen is not None
        assert self.first is not None
        sessions, first = self.sessions.only(self.chosen), self.first[self.chosen]
        draws = _STORM_DRAWS if (1 + _STORM_DRAWS) * len(sessions.states) <= _STORM_STATES else 0
        weights = self.users.weights[: 1 + draws, self.users.group[sessions.user]]
        chains, state = replay_chain(sessions, first, weights)
        return Runs(sessions, self.users.group, first), chains, np.insert(state, sessions.offsets[:-1], 0)


def _has_seconds(term: Term) -> bool:
    return term.op == "seconds" or any(map(_has_seconds, term.parts))


def _start(filtered: Term) -> int:
    return OPENINGS if filtered.data == "sessions" else int(filtered.parts[1].data.argmax())


def _is_counted(term: Term, view: int) -> bool:
    """Whether its value at the visits to a view is a mean over those."""
    return term.op in (*QUERIES, "seconds") or (term.op == "fixed" and term.varies and view == OPENINGS)


def _counted_parts(term: Term, view: int) -> Iterator[tuple[Term, int]]:
    if _is_counted(term, view):
        yield term, view
    elif term.op == "filter":
        yield from _counted_parts(term.parts[0], _start(term))
    else:
        for part in term.parts:
            yield from _counted_parts(part, view)


class _Counter:
    """Counts what some terms need, and then gives their values."""

    def __init__(self, log: RealSessions, terms: Sequence[Term]) -> None:
        endless, weights, wanted = log.first is not None, log.users.weights, dict[Term, set[int]]()
        for query, view in (each for term in terms for each in _counted_parts(term, 0)):
            wanted.setdefault(query, {OPENINGS} if endless else set()).add(view)
            if query.op == "long_run":
                wanted[query].add(STEPS)
        queries = {query: sorted(views) for query, views in wanted.items()}
        starts = sorted(set.union({0, STEPS} if endless else {0}, *wanted.values()))
        *tallies, places = log.tallies(Order(queries, starts, weights.shape[1], log.sessions.longest))
        self.visits = visits = weighted(
            places.get("value", np.zeros((len(starts), weights.shape[1]))), starts, weights
        )
        of_query = dict(zip(queries, tallies, strict=True))
        # With `self` in it, this would be a cycle, and keep the sessions in memory until a collection.
        self._answers = lru_cache(_KEPT_QUERIES)(
            lambda query: Answers(query, queries[query], of_query[query], weights, visits, endless)
        )
        self._by_storm = lru_cache(_KEPT_QUERIES)(partial(_solved, log))

    def value(self, term: Term, view: int) -> tuple[Values, float, float]:
        """At the visits to a view; with `n` and `arrived` as in `Counted`. A ratio is that of the two means."""
        if term.op == "filter":
            return self.value(term.parts[0], _start(term))
        if _is_counted(term, view):
            return self._query(term, view)
        if term.op == "fixed":
            data = np.asarray(term.data[view] if term.varies else term.data)
            return Values(data, flag(data != data, Flag.UNDEFINED)), math.nan, math.nan
        parts, sizes, arrivals = zip(*(self.value(part, view) for part in term.parts), strict=True)
        arrived = np.fmin.reduce(arrivals)
        return applied(term.op, list(parts)), np.fmin.reduce(sizes), math.nan if arrived == 1 else arrived

    def _query(self, query: Term, view: int) -> tuple[Values, float, float]:
        if not self.visits[view][0]:
            return (
                Values(
                    np.asarray(0.0 if query.type != "bool" else False), np.asarray(Flag.NO_DATA, np.uint8)
                ),
                0,
                math.nan,
            )
        try:
            found = self._answers(query).at(view)
        except NotCountable:
            found = self._by_storm(query)(view)
        flags = np.asarray(found.flags | (Flag.THIN if found.n < THIN_STEPS else 0), np.uint8)
        values = np.minimum(found.values, 1) if query.unit == "probability" else found.values
        # That everyone reaches the end of their session goes without saying.
        arrived = math.nan if view == OPENINGS and found.arrived == 1 else found.arrived
        return Values(values > 0 if query.op == "possible" else values, flags), found.n, arrived


def _solved(log: RealSessions, query: Term) -> Callable[[int], Answer]:
    """By Storm on the replay chain, with a few draws that stand for all."""
    runs, chains, state = log.replay
    numbers, flags = in_every_state(chains, on_states(query, chains.view))

    def mean(view: int) -> Answer:
        places = runs.places(view)
        weights = log.users.weights[: len(chains), runs.group[places]]
        value, *draws = (numbers[:, state[places]] * weights).sum(axis=1) / weights.sum(axis=1)
        values = np.append(value, np.resize(draws or [np.nan], len(log.users.weights) - 1))
        return Answer(
            values,
            len(runs.places(view or OPENINGS)),
            int(np.bitwise_or.reduce(flags[0, state[places]])),
        )

    return mean


def on_states(term: Term, view: np.ndarray) -> Term:
    """A term over views as one over the states that show them."""
    if term.op == "fixed":
        return replace(term, data=term.data[view]) if term.varies else term
    return replace(term, parts=tuple(on_states(part, view) for part in term.parts))

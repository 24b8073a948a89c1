"""The transitions on which a value depends most.

One transition's probability p is varied. The other exits of its view keep their proportions, so each is scaled
by (1 − p′) / (1 − p). The slope is the central difference of the value, which works for any property.
For a counted value it is what a shortcut along the transition does to real sessions.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.checking.batches import evaluate, in_every_state
from usagecheck.checking.counting.counter import is_countable
from usagecheck.checking.intervals import estimates
from usagecheck.checking.results import POINT, THIN_STEPS, Flag
from usagecheck.checking.subjects import Counting, Subject
from usagecheck.checking.values import Counted, Draws
from usagecheck.errors import PropertyError
from usagecheck.markers import USE_START
from usagecheck.pctl.queries import is_simple
from usagecheck.pctl.terms import QUERIES, Term
from usagecheck.whatif.scenario import Change

_STEP = 1e-4  # of the distance from p to 0 or 1
_LEAST_STEP = 1e-7  # a smaller one drowns in rounding, unless the value hangs on a tiny p
_COARSE = 1e-3  # the relative change of a value that shows that it does
_NOISE = 1e-12  # the relative difference between two values that rounding explains
_MOST_ENTRIES = 4_000_000  # held at once
_COUNTED_STEP = 0.05  # large enough to stand out from the noise of splicing
_LARGE_CHAIN = 100  # states
_FEW_DRAWS = 39  # for such a chain: from the second lowest of them to the second highest is a 90% interval
_MOST_WORK = 100_000_000  # transitions, squared

Step = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from p and 1 − p to what is added to p


@dataclass(frozen=True)
class Sensitivity:
    """Of one value to one transition."""

    origin: str
    destination: str
    probability: float  # of the transition
    slope: float  # the derivative of the value in that probability
    low: float
    high: float
    one_point: float  # the exact change of the value when the probability rises by POINT, or as far as 1
    thin: bool


def ranked(
    subject: Subject, term: Term, most: int, after: Callable[[Change], Counting]
) -> tuple[float, list[Sensitivity]]:
    """The value and, if it is finite, the `most` transitions with the steepest slope, steepest first.

    `after` gives the subject's real sessions with one more change.
    """
    chains, links, plain = subject.chains, _links(subject.chains), subject.chains.take(slice(1))
    if len(links) * len(chains.source) > _MOST_WORK:
        raise PropertyError(
            f"Ranking {len(links):,} transitions would take hours. Fit fewer views, with --top-views."
        )
    log = subject.log if is_countable(term) else None
    base = log.count([term]).draws if log else _values(plain, term)
    value = np.nan if base.flags[0, 0] & Flag.OVER else float(base.values[0, 0])
    if not (len(links) and np.isfinite(value)):
        return value, []
    # All transitions are tried on the reported chain, and the best of them then in earnest.
    rough = np.abs(np.nan_to_num(_rough_slopes(plain, links, term)))
    steps, chances = _traffic(plain, links)
    if log:  # a chain can be blind to what counts show, and the busiest transitions are then tried
        usable = np.flatnonzero(
            (steps > 0) & ~np.isin(links[:, 1], np.flatnonzero(chains.showing(USE_START)))
        )
        chosen = usable[np.lexsort((-(steps * chances)[usable], -rough[usable].round(9)))][: 2 * most]
    else:
        chosen = np.argsort(-rough, kind="stable")[: min(most, np.count_nonzero(rough))]
    if not len(chosen):
        return value, []
    if log:
        slopes = np.array(
            [_counted_slope(base, after, chains.views, links[i], chances[i], term) for i in chosen]
        )
        raised = slopes[:, 0] * np.minimum(POINT, 1 - chances[chosen])
    else:
        slopes = _slopes(
            chains.take(slice(1 + _FEW_DRAWS if chains.n_states > _LARGE_CHAIN else None)),
            links[chosen],
            term,
        )
        raised = _varied(plain, links[chosen], term, lambda _, rest: np.minimum(POINT, rest))[0][:, 0] - value
    found = estimates(
        Counted.none(Draws(slopes, np.zeros(slopes.shape, np.uint8))), np.full(len(chosen), "number")
    )
    size, thin = (
        np.abs(np.nan_to_num(found.value)),
        (steps[chosen] < THIN_STEPS) | (base.flags[0, 0] & Flag.THIN > 0),
    )
    figures = np.column_stack([chances[chosen], found.value, found.low, found.high, raised]).tolist()
    rows = [
        Sensitivity(chains.views[origin], chains.views[end], chance, slope, low, high, gain, is_thin)
        for (origin, end), (chance, slope, low, high, gain), is_thin in zip(
            links[chosen], figures, thin.tolist(), strict=True
        )
    ]
    return value, [rows[row] for row in np.argsort(-size, kind="stable")[: min(most, np.count_nonzero(size))]]


def _traffic(chains: Chains, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log's steps out of each transition's view, and the transition's probability; (L,) each."""
    n, weights = len(chains.views), np.minimum(chains.support, 1e18) + 1e-300
    parts = weights / np.bincount(chains.view, weights)[chains.view]  # that each state has of its view
    pairs = chains.view[chains.source].astype(np.int64) * n + chains.view[chains.target]
    chances = np.bincount(pairs, parts[chains.source] * chains.probability[0], n * n).reshape(n, n)
    return np.bincount(chains.view, chains.support)[links[:, 0]], chances[*links.T]


def _counted_slope(
    base: Draws,
    after: Callable[[Change], Counting],
    views: Sequence[str],
    link: np.ndarray,
    chance: float,
    term: Term,
) -> np.ndarray:
    step = min(_COUNTED_STEP, 1 - chance)
    values = (
        after(Change("add shortcut", views[link[0]], views[link[1]], step / (1 - chance)))
        .count([term])
        .draws.values[0]
    )
    return np.asarray(np.resize(values - base.values[0, : len(values)], base.values.shape[1]) / step)


def _links(chains: Chains) -> np.ndarray:
    """The pairs of views that have a transition, where it is not the only exit, (L, 2)."""
    used = (chains.probability[0] > 0) & ~chains.no_data[chains.source]
    links = np.unique(np.column_stack([chains.view[chains.source], chains.view[chains.target]])[used], axis=0)
    return np.asarray(links[np.bincount(links[:, 0])[links[:, 0]] > 1])


def _values(chains: Chains, term: Term) -> Draws:
    return next(evaluate([chains], [term], np.arange(chains.n_states) == chains.initial))


def _rough_slopes(chains: Chains, links: np.ndarray, term: Term) -> np.ndarray:
    """Of one chain, (L,).

    For a term with one query that has no step bound, a slope is the weight of the transition's view times what
    its destination is worth over the view's other exits. One difference for each view then gives all its slopes.
    """
    queries = set(_queries(term))
    if (
        len(queries) != 1
        or not _is_open_ended(query := queries.pop())
        or chains.n_states != len(chains.views)
    ):
        return _slopes(chains, links, term)[:, 0]
    worth = in_every_state(chains, query)
    if not np.isfinite(worth.numbers).all() or (worth.flags & (Flag.OVER | Flag.UNSOLVED)).any():
        return _slopes(chains, links, term)[:, 0]
    matrix, (origin, end) = chains.dense()[0], links.T
    others = matrix[origin] * (np.arange(chains.n_states) != end[:, None])
    gap = worth.numbers[0, end] - others @ worth.numbers[0] / others.sum(axis=1)
    # The transition that is varied should matter, and have room to move.
    order = np.lexsort((-np.abs(gap) * np.minimum(matrix[origin, end], others.sum(axis=1)), origin))
    _, firsts, view = np.unique(origin[order], return_index=True, return_inverse=True)
    tried, slopes = order[firsts], np.empty(len(links))
    with np.errstate(invalid="ignore", divide="ignore"):
        slopes[order] = (_slopes(chains, links[tried], term)[:, 0] / gap[tried])[view] * gap[order]
    return np.where(np.abs(gap) > _NOISE * np.abs(worth.numbers).max(), slopes, 0)


def _queries(term: Term) -> Iterator[Term]:
    if term.op in QUERIES:
        yield term
    for part in term.parts:
        yield from _queries(part)


def _is_open_ended(query: Term) -> bool:
    path = query.parts[0]
    return query.op == "reward_until" or (
        query.op == "probability" and is_simple(path) and path.data == (0, None)
    )


def _slopes(chains: Chains, links: np.ndarray, term: Term, least: float = _LEAST_STEP) -> np.ndarray:
    """(L, B); 0 in a chain in which the transition is impossible or certain."""

    def step(p: np.ndarray, rest: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(_STEP * np.minimum(p, rest), least))

    high, up = _varied(chains, links, term, lambda p, rest: np.minimum(step(p, rest), rest / 2))
    low, down = _varied(chains, links, term, lambda p, rest: -np.minimum(step(p, rest), p / 2))
    with np.errstate(invalid="ignore", divide="ignore"):
        same = np.isclose(high, low, rtol=_NOISE, atol=0) & np.isfinite(high)
        slopes = np.where(same, 0, (high - low) / (up - down))
        coarse = np.abs(high - low) > _COARSE * np.abs(low)
    if least and (again := coarse.any(axis=1)).any():
        slopes[again] = np.where(coarse[again], _slopes(chains, links[again], term, 0), slopes[again])
    return slopes


def _varied(chains: Chains, links: np.ndarray, term: Term, step: Step) -> tuple[np.ndarray, np.ndarray]:
    """The value in each chain with each transition varied in turn, and by how much it was: both (L, B)."""
    values, steps = [], list[np.ndarray]()
    together = max(1, _MOST_ENTRIES // chains.probability.size)
    for start in range(0, len(links), together):
        rows, sizes = zip(
            *(_nudged(chains, a, b, step) for a, b in links[start : start + together]), strict=True
        )
        whole = chains.take(np.r_[0, np.tile(np.arange(len(chains)), len(rows))])
        found = _values(replace(whole, probability=np.vstack([chains.probability[0], *rows])), term)
        values.append(np.where(found.flags & Flag.OVER, np.nan, found.values)[0, 1:].reshape(len(rows), -1))
        steps += sizes
    return np.vstack(values), np.array(steps)


def _masses(chains: Chains, origin: int, destination: int) -> Sequence[np.ndarray]:
    """The probability of the transition, and that of all other exits, in each state of its view: (B, states)."""
    edges = np.flatnonzero(chains.view[chains.source] == origin)
    along = chains.view[chains.target[edges]] == destination
    firsts = np.flatnonzero(np.diff(chains.source[edges], prepend=-1))
    return [np.add.reduceat(chains.probability[:, edges] * part, firsts, axis=1) for part in (along, ~along)]


def _nudged(chains: Chains, origin: int, destination: int, step: Step) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities (B, E) with the same step (B,) added to the transition in every state of its view."""
    p, rest = _masses(chains, origin, destination)
    movable = (p > 0) & (rest > 0)
    nearest = (np.min(each, axis=1, where=movable, initial=1.0) for each in (p, rest))
    size = step(*nearest)
    edges = np.flatnonzero(chains.view[chains.source] == origin)
    state = np.unique(chains.source[edges], return_inverse=True)[1]
    along = chains.view[chains.target[edges]] == destination
    # The part that each edge has of its side comes first, so that a tiny probability cannot overflow.
    side = np.where(along, p[:, state], rest[:, state])
    part = np.divide(chains.probability[:, edges], side, out=np.zeros(side.shape), where=movable[:, state])
    probability = chains.probability.copy()
    probability[:, edges] = np.maximum(
        probability[:, edges] + part * np.where(along, 1, -1) * size[:, None], 0
    )
    return probability, size

"""Places in the app that are worth a designer's look. They are counted in the log, so they hold for any K."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Literal

import numpy as np

from usagecheck.analysis.evidence import critical, rate
from usagecheck.analysis.product.routes import usual_routes
from usagecheck.markers import USE_STOP
from usagecheck.traces.sample import Sample
from usagecheck.traces.sampling import FEWEST_USERS
from usagecheck.traces.sessions import Sessions
from usagecheck.traces.views import OTHER
from usagecheck.traces.vocabulary import Stage, any_of, is_screen

GLANCE = 3  # screens at most
DEEP = 3  # different screens at least come before a buried view
_SHOWN = 3  # of each kind
_CANDIDATES = 30  # the busiest of each kind are examined
# The least that the low end of a lead's interval must be.
_GLANCES, _BOUNCES, _POPULAR, _LOOPING = 0.04, 0.08, 0.05, 0.015
_HABIT = 0.5  # of the glances at a view are by users who have several
_ANSWERS = 0.4  # of the sessions that include it end there, which those that pass a menu do not
_GO_BACK = 0.25  # of the sessions that reach a buried view return at once to the one before
_FINAL = 0.98  # of the visits to an outcome end a session
_ENDINGS = 0.05  # of all sessions must end on a view for it to be a lead
_OFTENER = 1.25  # times as often as at other views
_HEAVIEST = 5  # times the median user
_WITNESSES = 5  # users at least show a lead
_RARE = 0.05  # the most that the high end may be, of the users who reach a view
_INTERVAL = 0.1  # the risk of the interval that is shown

Kind = Literal["glance", "bounce", "buried", "loop", "exit", "unreached"]


@dataclass(frozen=True)
class Lead:
    """`value`, with its 90% interval, and `beside` are for each kind:

    glance, bounce: the part of all sessions that are short and end on the view; their part of its sessions.
    buried: the part of all sessions that include it; the median of the different screens that come first.
    loop: the part of all moves that are within A, B, A, B; the part of all sessions that hold such a loop.
    exit: the part of all sessions that end on it; how many times likelier a visit to it is to be the last.
    unreached: the part of the users who ever reach it; its visits.
    """

    kind: Kind
    views: tuple[str, ...]
    value: float
    low: float
    high: float
    beside: float
    users: int  # who did so
    route: tuple[str, ...] = ()  # the commonest way to a buried view
    final: bool = False  # hardly anyone goes on from the view

    @property
    def key(self) -> str:
        """What `--hide-leads` calls it."""
        return f"{self.kind}:{'|'.join(self.views)}"


def find_leads(
    sample: Sample, sessions: Sessions | None, predicted: bool = False, way: Sequence[Stage] = ()
) -> list[Lead]:
    """The strongest first within each kind. The `sessions` are without markers, and the `way` ends in the goal."""
    if sample.counts.n_users < FEWEST_USERS:
        return []
    found = list(_exits(sample))
    if sessions is not None and len(sessions):
        found += [
            lead for find in (_short_sessions, _buried, _loops) for lead in find(sample.views, sessions)
        ]
    goal, required = ({sample.views[state] for state in any_of(stages)} for stages in (way[-1:], way))
    # The views that were folded into one are no screen to redesign, and to end on the goal is no fault.
    barred = {"buried": required, "loop": set[str]()}
    found = [lead for lead in found if not {OTHER, *barred.get(lead.kind, goal)} & set(lead.views)]
    # A scenario may keep the lengths of the log's sessions, and where they end then says nothing of it.
    kinds = ("buried", "loop") if predicted else ("glance", "bounce", "buried", "loop", "exit")
    strongest = (islice((lead for lead in found if lead.kind == kind), _SHOWN) for kind in kinds)
    return [*chain.from_iterable(strongest), *_unreached(sample)]


def _busiest(values: np.ndarray) -> list[int]:
    found, counts = np.unique(values, return_counts=True)
    return list(found[np.argsort(-counts, kind="stable")[:_CANDIDATES]].tolist())


def _bounds(hits: np.ndarray, chances: np.ndarray, examined: int) -> tuple[float, float]:
    """What the rate is at least and at most, when no user may count for many and a few prove nothing."""
    weight = np.minimum(1, _HEAVIEST * np.median(chances[chances > 0]) / np.maximum(chances, 1))
    _, low, high = rate(hits * weight, chances * weight, critical(examined, int(np.count_nonzero(chances))))
    return low * (np.count_nonzero(hits) >= _WITNESSES), high


def _lead(
    kind: Kind,
    views: tuple[str, ...],
    hits: np.ndarray,
    chances: np.ndarray,
    beside: float,
    route: tuple[str, ...] = (),
) -> Lead:
    shown = rate(hits, chances, critical(1, int(np.count_nonzero(chances)), _INTERVAL))
    return Lead(kind, views, *shown, float(beside), int(np.count_nonzero(hits)), route)


def _short_sessions(views: tuple[str, ...], sessions: Sessions) -> Iterator[Lead]:
    """A glance is a habit, at a view that is an answer in itself. Any other short session is a bounce."""
    short = np.flatnonzero(sessions.lengths <= GLANCE)
    last, everyone = sessions.states[sessions.offsets[short + 1] - 1], sessions.by_user()
    including = sessions.including()
    ending = np.bincount(sessions.states[sessions.offsets[1:] - 1], minlength=len(views))
    for view in (candidates := _busiest(last)):
        hits = sessions.by_user(short[last == view])
        is_glance = hits[hits > 1].sum() >= _HABIT * hits.sum() and ending[view] >= _ANSWERS * including[view]
        if _bounds(hits, everyone, len(candidates))[0] >= (_GLANCES if is_glance else _BOUNCES):
            yield _lead(
                "glance" if is_glance else "bounce",
                (views[view],),
                hits,
                everyone,
                hits.sum() / including[view],
            )


def _buried(views: tuple[str, ...], sessions: Sessions) -> Iterator[Lead]:
    """Deep in most sessions that reach it, and seldom near the surface: being visited late is not enough.

    People must also go back from it. They go forwards through the steps of a checkout, which no shortcut can skip.
    """
    arrivals = sessions.arrivals
    session, arrived = sessions.session[arrivals], sessions.states[arrivals]
    depth, everyone = np.arange(len(session)) - np.searchsorted(session, session), sessions.by_user()
    for view in (candidates := _busiest(arrived)):
        here = np.flatnonzero(arrived == view)
        hits = sessions.by_user(session[here])
        near, median = np.quantile(depth[here], (0.25, 0.5), method="lower")
        inner = arrivals[here][(depth[here] > 0) & (arrivals[here] + 1 < sessions.offsets[session[here] + 1])]
        if (
            median >= DEEP
            and near >= DEEP - 1
            and (sessions.states[inner - 1] == sessions.states[inner + 1]).sum() >= _GO_BACK * len(here)
            and _bounds(hits, everyone, len(candidates))[0] >= _POPULAR
        ):
            routes = usual_routes(sessions, (view,), 1)
            if routes and routes[0].whole and len(set(routes[0].views)) > DEEP:
                yield _lead("buried", (views[view],), hits, everyone, median, routes[0].views)


def _loops(views: tuple[str, ...], sessions: Sessions) -> Iterator[Lead]:
    """There and back is how menus work, so a loop takes going there again."""
    screens, starts = sessions.states.astype(np.int64), sessions.runs(4)
    a, b, c, d = (screens[starts + i] for i in range(4))
    looping = (a == c) & (b == d) & (a != b)
    starts, pair = starts[looping], ((np.minimum(a, b) << 16) + np.maximum(a, b))[looping]
    moves = sessions.by_user(sessions.session[sessions.runs(2)])
    for key in (candidates := _busiest(pair)):
        here = starts[pair == key]
        hits = sessions.by_user(sessions.session[np.unique(here[:, None] + np.arange(3))])
        if _bounds(hits, moves, len(candidates))[0] >= _LOOPING:
            holding = len(np.unique(sessions.session[here])) / len(sessions)
            yield _lead("loop", (views[key >> 16], views[key & 0xFFFF]), hits, moves, holding)


def _exits(sample: Sample) -> Iterator[Lead]:
    counts, views = sample.counts, sample.views
    visits = is_screen(views)[counts.source]  # a mask of edges, as is the next
    endings = visits & (counts.target == views.index(USE_STOP))
    totals = np.bincount(counts.source, counts.edge_totals() * endings, len(views))
    candidates = [
        v for v in np.argsort(-totals, kind="stable") if totals[v] >= max(_ENDINGS * totals.sum(), 1)
    ]
    all_endings, all_visits = counts.user_totals(endings), counts.user_totals(visits)
    for view in candidates:
        hits, chances = (counts.user_totals(edges & (counts.source == view)) for edges in (endings, visits))
        other_hits, other_chances = all_endings - hits, all_visits - chances
        if np.count_nonzero(chances) < FEWEST_USERS or not other_chances.any():
            continue
        if _bounds(hits, chances, len(candidates))[0] > _bounds(other_hits, other_chances, 1)[1]:
            with np.errstate(divide="ignore"):
                times = (hits.sum() / chances.sum()) / (other_hits.sum() / other_chances.sum())
            if times >= _OFTENER:
                lead = _lead("exit", (views[view],), hits, all_endings, times)
                yield replace(lead, final=bool(hits.sum() >= _FINAL * chances.sum()))


def _unreached(sample: Sample) -> Iterator[Lead]:
    """The least reached first. A view without any visit is a plain fact, however few the users."""
    counts, views = sample.counts, sample.views
    reaching = np.zeros(len(views), np.int64)
    for block, _ in counts.blocks():
        # Sorting is many times quicker than `np.unique`, which hashes.
        pairs = np.sort((block.cell_users() << 16) + block.target[block.edge])
        reaching += np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] & 0xFFFF, minlength=len(views))
    visits, everyone = np.bincount(counts.target, counts.edge_totals(), len(views)), np.ones(counts.n_users)
    for view in np.argsort(reaching, kind="stable"):
        is_named = not views[view].startswith("(withheld ")  # nobody can act on one that is not
        if is_named and is_screen(views)[view] and reaching[view] <= _RARE * counts.n_users:
            lead = _lead(
                "unreached",
                (views[view],),
                np.arange(counts.n_users) < reaching[view],
                everyone,
                visits[view],
            )
            if lead.high <= _RARE or not lead.users:
                yield lead

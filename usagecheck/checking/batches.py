"""The value of every term on every subject and each of its draws, computed in batches on threads."""

import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.checking.evaluation import Evaluator
from usagecheck.checking.storm.solver import Solver
from usagecheck.checking.support import Evidence
from usagecheck.checking.values import Draws, Values, tidy
from usagecheck.parallel import in_threads
from usagecheck.pctl.terms import Term
from usagecheck.progress import Progress, reported, silent

_BATCH_ENTRIES = 100_000  # transitions and states in one of Storm's models
_BATCH_CHAINS = 400  # draws, so that they keep all threads busy
_BATCH_CELLS = 8_000_000  # in the tables of a batch of draws, which have a cell for each pair of states
_MOST_STATES = 2000  # of a chain that gets such a table. Storm solves the draws of a larger one.
_MOST_VALUES = 5_000_000  # terms × chains that are held at once


class _Batch(NamedTuple):
    """Some terms on the reported chains of some subjects, or else on some of their draws."""

    rows: dict[int, range]  # by the subject's place
    terms: slice


def evaluate(
    subjects: Sequence[Chains], terms: Sequence[Term], initial: np.ndarray, progress: Progress = silent
) -> Iterator[Draws]:
    """Each subject's values, in order. The subjects share the vocabulary that `terms` were made for."""
    order = np.argsort([term.query for term in terms], kind="stable")
    evidence = [Evidence.of(subject, initial) for subject in subjects]
    abandoned = threading.Event()  # by Ctrl-C or an error, which Storm does not notice

    def run(batch: _Batch) -> Draws:
        asked = [terms[case] for case in order[batch.terms]]
        evaluator = _evaluator(subjects, evidence, batch.rows, asked, initial)
        values = np.empty((len(asked), sum(map(len, batch.rows.values()))))
        flags = np.empty(values.shape, np.uint8)
        for case, term in enumerate(itertools.takewhile(lambda _: not abandoned.is_set(), asked)):
            values[case, :, None], flags[case, :, None] = evaluator.evaluate(term)
        tidy(values, flags)
        return Draws(values, flags)

    plan = [(group, _batches(subjects, group, len(terms))) for group in _groups(subjects, len(terms))]
    everything = [batch for _, batches in plan for batch in batches]
    found = reported(in_threads(run, everything), "Checking properties", len(everything), progress)
    try:
        for group, batches in plan:
            shapes = {place: (len(terms), len(subjects[place])) for place in group}
            draws = {
                place: Draws(np.empty(shape), np.empty(shape, np.uint8)) for place, shape in shapes.items()
            }
            for batch in batches:
                part, first = next(found), 0
                for place, rows in batch.rows.items():
                    for whole, array in zip(draws[place], part, strict=True):
                        whole[order[batch.terms], rows.start : rows.stop] = array[
                            :, first : first + len(rows)
                        ]
                    first += len(rows)
            yield from draws.values()
    finally:
        abandoned.set()


def _entries(subject: Chains) -> int:
    return len(subject.source) + subject.n_states


def _groups(subjects: Sequence[Chains], cases: int) -> list[list[int]]:
    """Runs of subjects whose reported chains fill a batch. One that is too large for that stands alone."""
    groups: list[list[int]] = []
    load = np.inf
    for place, subject in enumerate(subjects):
        share = max(_entries(subject) / _BATCH_ENTRIES, len(subject) * cases / _MOST_VALUES)
        if load + share > 1:
            groups.append([])
            load = 0
        groups[-1].append(place)
        load += share
    return groups


def _batches(subjects: Sequence[Chains], group: list[int], cases: int) -> list[_Batch]:
    """Draws go together as far as they have the same edges, as those of one fit's patterns do."""
    parts = [dict.fromkeys(group, range(1))]
    for _, alike in itertools.groupby(
        group, lambda place: subjects[place].source.tobytes() + subjects[place].target.tobytes()
    ):
        draws = [(place, row) for place in alike for row in range(1, len(subjects[place]))]
        if not draws:
            continue
        chains = subjects[draws[0][0]]
        n = chains.n_states
        room = _BATCH_CELLS // n**2 if n <= _MOST_STATES else _BATCH_ENTRIES // _entries(chains)
        for some in np.array_split(draws, -(-len(draws) // np.clip(room, 1, _BATCH_CHAINS))):
            places, firsts, sizes = np.unique(some[:, 0], return_index=True, return_counts=True)
            rows = (range(row, row + size) for row, size in zip(some[firsts, 1], sizes, strict=True))
            parts.append(dict(zip(places.tolist(), rows, strict=True)))
    step = max(1, _MOST_VALUES // max(sum(map(len, rows.values())) for rows in parts))
    return [_Batch(rows, slice(first, first + step)) for first in range(0, cases, step) for rows in parts]


def _evaluator(
    subjects: Sequence[Chains],
    evidence: Sequence[Evidence],
    rows: dict[int, range],
    terms: Sequence[Term],
    initial: np.ndarray,
) -> Evaluator:
    pieces = [subjects[place].take(slice(some.start, some.stop)) for place, some in rows.items()]
    drawn = all(some.start for some in rows.values())
    solver = Solver(pieces, drawn)
    if drawn and pieces[0].n_states <= _MOST_STATES:
        from usagecheck.checking.draws.solver import DrawSolver  # numba is slow to import

        solver = DrawSolver(pieces, terms)
    seconds = [
        np.zeros((len(piece), piece.n_states)) if piece.seconds is None else piece.seconds for piece in pieces
    ]
    stacked = Evidence.stack([evidence[place] for place in rows], list(map(len, pieces)))
    return Evaluator(solver, stacked, np.vstack(seconds), initial)


def in_every_state(chains: Chains, term: Term) -> Values:
    """A term's values and flags, (B, n) each."""
    initial = np.arange(chains.n_states) == chains.initial
    evidence, parts = [Evidence.of(chains, initial)], []
    for batch in _batches([chains], [0], 1):
        found = _evaluator([chains], evidence, batch.rows, [term], initial).evaluate(term)
        parts.append([np.broadcast_to(each, (len(batch.rows[0]), chains.n_states)) for each in found])
    return Values(*map(np.vstack, zip(*parts, strict=True)))

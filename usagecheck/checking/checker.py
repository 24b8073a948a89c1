"""The one path from properties and chains to values and intervals."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.checking.batches import evaluate
from usagecheck.checking.counting.counter import is_countable
from usagecheck.checking.results import Flag, Parameter, PropertyResult, Results
from usagecheck.checking.subjects import Subject
from usagecheck.checking.values import Counted, Draws
from usagecheck.checking.vocabulary import vocabulary_of
from usagecheck.errors import PropertyError
from usagecheck.pctl.expansion import Expansion, Question
from usagecheck.pctl.program import Program
from usagecheck.pctl.terms import Term
from usagecheck.pctl.vocabulary import Vocabulary
from usagecheck.progress import Progress, silent
from usagecheck.results.notes import Note, warning

MAX_VALUES = 10_000_000


@dataclass(frozen=True, eq=False)
class Questions:
    """A program's properties, expanded for one vocabulary."""

    vocabulary: Vocabulary
    each: tuple[Question | None, ...]  # None for a property that is not asked

    @cached_property
    def terms(self) -> list[Term]:
        return [term for question in filter(None, self.each) for term in question.terms]

    @cached_property
    def countable(self) -> np.ndarray:
        """Of each term."""
        return np.array(list(map(is_countable, self.terms)), bool)

    @cached_property
    def units(self) -> np.ndarray:
        """Of each term."""
        return np.array([question.unit for question in filter(None, self.each) for _ in question.terms])


Task = tuple[Subject, Questions]


def check_tasks(fits: Sequence[Sequence[Task]], progress: Progress = silent) -> Iterator[Results]:
    """The results of each fit's tasks. All go through Storm together."""
    found = draws_of([task for tasks in fits for task in tasks], progress)
    return (results_of(tasks, found) for tasks in fits)


def check_chains(
    subjects: Mapping[str, Chains],
    program: Program,
    vocabulary: Vocabulary | None = None,
    focus: Sequence[str] | None = None,
) -> Results:
    """Every property on each of the named chains, which have the same states.

    A `vocabulary` replaces the usual label and reward for each view. `for` ranges over the views in `focus`.
    """
    vocabulary = vocabulary or vocabulary_of(next(iter(subjects.values())))
    expanded = list(map(Expansion(program, vocabulary, focus).question, program.properties))
    questions = Questions(vocabulary, tuple(each if each.terms else None for each in expanded))
    results = next(check_tasks([[(Subject(*subject), questions) for subject in subjects.items()]]))
    return results.noting(*(covers_nothing(each) for each in expanded if not each.terms))


def covers_nothing(question: Question) -> Note:
    return warning("empty-for", "{name} is not checked: its `for` covers no views.", name=question.name)


def draws_of(tasks: Sequence[Task], progress: Progress = silent) -> Iterator[Counted]:
    """For each task, the value of each of its terms and their values in each draw."""
    if (values := sum(len(questions.terms) for _, questions in tasks)) > MAX_VALUES:
        raise PropertyError(
            f"These properties have {values:,} values on {len(tasks)} patterns, and the limit is {MAX_VALUES:,}. "
            "Choose views with --focus, or sweep in larger steps."
        )
    counted: dict[tuple[int, Questions], Counted] = {}  # the fits of one cut share its users
    for (questions, counts), alike in itertools.groupby(
        tasks, lambda task: (task[1], task[0].log is not None)
    ):
        subjects, terms = [subject for subject, _ in alike], questions.terms
        asked = questions.countable if counts else np.zeros(len(terms), bool)
        others, initial = list(itertools.compress(terms, ~asked)), questions.vocabulary.labels["init"]
        solved = (
            evaluate([subject.chains for subject in subjects], others, initial, progress) if others else None
        )
        for subject in subjects:
            if subject.log and asked.any() and (key := (id(subject.log), questions)) not in counted:
                progress("Counting sessions", 0, 0)
                counted[key] = subject.log.count(list(itertools.compress(terms, asked)))
            yield _merged(counted.get((id(subject.log), questions)), next(solved) if solved else None, asked)


def _merged(counted: Counted | None, solved: Draws | None, is_counted: np.ndarray) -> Counted:
    if counted is None or solved is None:
        return counted or Counted.none(cast(Draws, solved))
    shape = len(is_counted), max(counted.draws.values.shape[1], solved.values.shape[1])
    found = Counted.none(Draws(np.full(shape, np.nan), np.zeros(shape, np.uint8)))
    for rows, part in ((is_counted, counted.draws), (~is_counted, solved)):
        for whole, array in zip(found.draws, part, strict=True):
            whole[rows, : array.shape[1]] = array
    found.n[is_counted], found.arrived[is_counted] = counted.n, counted.arrived
    return found


def results_of(tasks: Sequence[Task], found: Iterator[Counted]) -> Results:
    """Takes the tasks' draws from `found`. Each property has a column for each subject that it was asked of."""
    columns: dict[int, dict[str, list[np.ndarray]]] = {}
    asked: dict[int, Question] = {}
    for subject, questions in tasks:
        estimates, end = subject.estimates(next(found), questions.units), 0
        for index, question in enumerate(questions.each):
            if question:
                asked.setdefault(index, question)
                start, end = end, end + len(question.terms)
                columns.setdefault(index, {})[subject.name] = [array[start:end] for array in estimates]
    properties = tuple(_result(asked[index], columns[index]) for index in sorted(asked))
    return Results(
        tuple(dict.fromkeys(subject.name for subject, _ in tasks)), properties, tuple(_doubts(properties))
    )


def _result(question: Question, columns: dict[str, list[np.ndarray]]) -> PropertyResult:
    value, low, high, probability, flags, n = map(np.column_stack, zip(*columns.values(), strict=True))
    words, doubted = (
        (question.name, question.wording, question.formula, question.unit),
        np.zeros(value.shape, bool),
    )
    tables = value, low, high, probability, flags, n, doubted
    return PropertyResult(*words, parameters_of(question), *tables, tuple(columns))


def _doubts(properties: Sequence[PropertyResult]) -> Iterator[Note]:
    wording = (
        "Some values of {name} are lower bounds or unsolved: a chain has probabilities too small for its size to be "
        "solved exactly. A step bound, as in F<=1000, always gives a value."
    )
    for each in properties:
        if (each.flags & (Flag.OVER | Flag.UNSOLVED)).any():
            yield warning("unsolved", wording, name=each.name)


def parameters_of(question: Question) -> tuple[Parameter, ...]:
    return tuple(
        Parameter(name, "view" if isinstance(values[0], str) else "number", values)
        for name, values in question.parameters.items()
    )

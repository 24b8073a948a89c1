"""Holding the values from chains against the log, to mark those that it contradicts."""

import itertools
from dataclasses import replace

import numpy as np

from usagecheck.analysis.contradictions import marked
from usagecheck.analysis.fit_checks import SIMULATED_STEPS, beside_simulation
from usagecheck.checking.checker import check_tasks
from usagecheck.checking.counting.counter import RealSessions, is_countable
from usagecheck.checking.results import POPULATION, Results
from usagecheck.checking.subjects import Subject
from usagecheck.study.plans import Plan
from usagecheck.study.subjects import Subjects
from usagecheck.traces.resampling import Resampling
from usagecheck.traces.sessions import Sessions

_QUICK_STEPS = 60_000  # are simulated from a fit that passed its own checks
_ALWAYS_HELD = 1000  # cases. More are held against the log only if the fit's own checks fail.


def with_marks(results: Results, counted: Subjects, plan: Plan) -> Results:
    """A chain of sessions is held against those sessions, and patterns of steps by simulating the log from them."""
    stored, fit, questions = plan.stored, plan.stored.fit, plan.questions
    sessions = counted.catalog.sample(stored).sessions if questions.countable.any() else None
    if sessions is None:
        return results
    countable = (each if each and all(map(is_countable, each.terms)) else None for each in questions.each)
    asked = replace(questions, each=tuple(countable))
    formulas = {each.formula for each in asked.each if each}
    from_chains = {
        name
        for each in results.properties
        if each.formula in formulas
        for name in itertools.compress(each.patterns, np.isnan(each.n).all(axis=0))
    }
    if from_chains and (fit.members is not None or POPULATION in from_chains):
        subjects = (subject for subject, _ in counted.tasks(plan, everyone=True) if subject.log)
        if tasks := [(subject, asked) for subject in subjects if subject.name in from_chains]:
            (counts,) = check_tasks([tasks])
            results = marked(results, results.of(counts.patterns), counts)
    patterns = from_chains - {POPULATION}
    if fit.members is not None or not patterns:
        return results
    agrees = counted.catalog.diagnosis(stored).agrees
    if agrees and len(asked.terms) > _ALWAYS_HELD:
        return results
    pooled = counted.population(stored).chains

    def count(sessions: Sessions) -> Results:
        everyone = Subject(POPULATION, pooled, RealSessions(sessions, Resampling.of(len(sessions.users), 0)))
        return next(check_tasks([[(everyone, asked)]]))

    # A fit that failed gets the very sessions that it failed on, so that what its checks name is marked.
    real, simulated = map(
        count, beside_simulation(sessions, fit, _QUICK_STEPS if agrees else SIMULATED_STEPS)
    )
    return marked(results, simulated, real, patterns, in_doubt=not agrees)

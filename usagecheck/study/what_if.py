"""A scenario on the fits of a study."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from usagecheck.checking.checker import Task, check_tasks
from usagecheck.checking.subjects import Counting, Subject
from usagecheck.errors import ModelError
from usagecheck.markers import MARKERS, USE_START, USE_STOP
from usagecheck.models.fit import Fit
from usagecheck.progress import Progress
from usagecheck.results.notes import Note, warning
from usagecheck.study.catalog import Catalog
from usagecheck.study.plans import Plan
from usagecheck.study.stored import StoredFit
from usagecheck.study.subjects import Subjects
from usagecheck.whatif.changes import Changed, changed
from usagecheck.whatif.comparison import WhatIf, compare
from usagecheck.whatif.counted import Afterwards
from usagecheck.whatif.scenario import Change, Scenario

_BORROWED = 1e-6


def impossible(catalog: Catalog, plans: Sequence[Plan], scenario: Scenario | None) -> dict[str, Note]:
    """Why the scenario is impossible on some fits, by their keys. If it is on all, that is an error.

    So is a change that acts on nothing in any fit, while one that only some cuts have traffic for is not.
    """
    if scenario is None:
        return {}
    problems, idle, tried = {}, set(range(len(scenario.changes))), False
    for plan in plans:
        # What is possible on every pattern is possible on any mix of them.
        tasks = Subjects(catalog, draws=0, counting=False).tasks(plan, everyone=False)
        tried |= bool(tasks)
        try:
            idle.intersection_update(*(made.idle for made in _changed(scenario, plan.stored.fit, tasks)))
        except ModelError as problem:
            problems[plan.stored.key] = plan.stored, problem
    if len(problems) == len(plans):
        raise next(iter(problems.values()))[1]
    if idle and tried:
        raise scenario.error(min(idle), _no_traffic(scenario.changes[min(idle)]))
    wording = "The scenario is not tried on {log}, cut {fit}. {why}"
    return {
        key: warning(
            "impossible-scenario", wording, log=stored.log.name, fit=stored.fit.label, why=str(problem)
        )
        for key, (stored, problem) in problems.items()
    }


def afterwards(
    scenario: Scenario, subjects: Subjects, stored: StoredFit, before: Sequence[Task]
) -> tuple[list[Task], list[Note]]:
    """The same subjects with their chains and their sessions changed."""
    fit = stored.fit
    made, notes, initial = _changed(scenario, fit, before), [], fit.spec.initial
    if made and (cut_off := made[-1].cut_off):
        notes.append(
            warning(
                "cut-off", "After the scenario no route leads to {views}.", views=", ".join(sorted(cut_off))
            )
        )
    if initial and initial not in MARKERS and any(change.kind == "open on" for change in scenario.changes):
        wording = "Properties start at {view} (--initial), so only later sessions open elsewhere."
        notes.append(warning("initial-view", wording, view=initial))
    changes = scenario.spelt_as(fit.views).changes
    wording = (
        "No session ends on {view}, so there is nobody who could now go on. If people give up through a view such as "
        '"lost", leave that view out of the log, or remove {view} with reroute = "spread".'
    )
    notes += [
        warning("nobody-leaves", wording, view=each.view) for each in changes if nobody_leaves(fit, each)
    ]
    sessions = partial(spliced_sessions, subjects, stored, changes)
    after = [
        (Subject(subject.name, each.chains, subject.log and sessions(subject)), questions)
        for (subject, questions), each in zip(before, made, strict=True)
    ]
    return after, notes


def nobody_leaves(fit: Fit, change: Change) -> bool:
    """Whether a change has a guess about those who leave on its view, and there are none."""
    if not change.go_on or change.reroute != "skip" or change.view not in fit.views:
        return False
    ends = (fit.source == fit.views.index(change.view)) & (fit.target == fit.views.index(USE_STOP))
    return not fit.steps[:, ends].sum() > 0.5


def spliced_sessions(
    subjects: Subjects, stored: StoredFit, changes: Sequence[Change], subject: Subject
) -> Counting:
    """A counted subject of a fit after the changes."""
    assert subject.log is not None
    fit = stored.fit
    gone = np.isin(fit.views, [view for change in changes for view in change.gone])
    k = fit.ids.index(subject.name) if subject.name in fit.ids else None
    return Afterwards(subject.log, subjects.copies(stored, changes), k, gone)


def compared(
    scenario: Scenario, subjects: Subjects, plan: Plan, progress: Progress, vary: bool = True
) -> tuple[WhatIf, list[Task], list[Note]]:
    """Every property before and after, and the tasks after. With `vary`, the guesses are also halved and doubled."""
    stored, before = plan.stored, subjects.tasks(plan, everyone=True)
    after, notes = afterwards(scenario, subjects, stored, before)
    found = compare(scenario.spelt_as(stored.fit.views), before, after, progress)
    if vary and scenario.scaled(0.5) != scenario:
        plain = subjects.without_draws
        with suppress(ModelError):  # a share of 1 may leave a view without a way out
            varied = [
                afterwards(scenario.scaled(by), plain, stored, plain.tasks(plan, True))[0] for by in (0.5, 2)
            ]
            halved, doubled = check_tasks(varied, progress)
            found = replace(found, halved=halved, doubled=doubled)
    return found, after, [*notes, *found.after.notes]


def _changed(scenario: Scenario, fit: Fit, tasks: Sequence[Task]) -> list[Changed]:
    """A pattern of sessions may lack a way on that others have. Its chain then borrows one, as its sessions do."""
    scenario, made = scenario.spelt_as(fit.views), []
    for subject, _ in tasks:
        chains, whose = subject.chains, f"{subject.name} of cut {fit.label}"
        try:
            made.append(changed(chains, scenario, whose))
        except ModelError:
            if fit.members is None:
                raise
            blend = (1 - _BORROWED) * chains.probability + _BORROWED * fit.patterns().probability.mean(axis=0)
            made.append(changed(replace(chains, probability=blend), scenario, whose))
    return made


def _no_traffic(change: Change) -> str:
    if change.kind == "remove view":
        return f'nobody goes to "{change.view}" in these fits, so there is nothing to remove.'
    end = change.view if change.kind == "remove link" else change.instead_of
    end = f'"{end}"' if end else "a screen"
    hint = f" If the log has {USE_START}, sessions open from there." if change.origin in MARKERS else ""
    return (
        f'nobody goes from "{change.origin}" to {end} in these fits, so there is no '
        f"traffic to change. `usagecheck inspect --format json` lists the transitions.{hint}"
    )

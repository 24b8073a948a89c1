"""`check --sensitivity`: the transitions on which a property depends most, in each pattern."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import partial

import numpy as np

from usagecheck.checking.checker import Task, parameters_of
from usagecheck.checking.results import cases_of
from usagecheck.checking.spec import CheckSpec
from usagecheck.checking.subjects import Counting, Subject
from usagecheck.errors import OptionError
from usagecheck.parallel import in_threads
from usagecheck.pctl.expansion import Question
from usagecheck.results.notes import Note, distinct, warning
from usagecheck.results.place import Place, qualifiers
from usagecheck.results.table import Table
from usagecheck.study.job import Job
from usagecheck.study.options import RunSpec
from usagecheck.study.plans import planned
from usagecheck.study.properties import Properties
from usagecheck.study.stored import StoredFit
from usagecheck.study.subjects import Subjects, subjects_for
from usagecheck.study.what_if import afterwards, impossible, spliced_sessions
from usagecheck.whatif.scenario import Change
from usagecheck.whatif.sensitivity import Sensitivity, ranked

MOST_CASES = 20
_EXAMPLE = """as in check --sensitivity -e 'inSession("Stats")'"""
_FIELDS = (
    *("property", "parameters", "cut", "K", "pattern", "value", "rank", "from", "to", "transition"),
    *("sensitivity", "low", "high", "one_point", "note", "log"),
)


@dataclass(frozen=True)
class Ranking:
    """Of one case of a property, on one pattern or other subject."""

    property: str
    parameters: str
    unit: str
    place: Place
    pattern: str
    value: float
    links: tuple[Sensitivity, ...]


@dataclass(frozen=True)
class Rankings:
    rankings: tuple[Ranking, ...]
    notes: tuple[Note, ...]

    def table(self) -> Table:
        rows, several = [], "model" in qualifiers([each.place for each in self.rankings])
        for each in self.rankings:
            head = each.property, each.parameters, each.place.cut, each.place.K, each.pattern, each.value
            for rank, link in enumerate(each.links, 1):
                *figures, thin = astuple(link)
                row = dict(
                    zip(_FIELDS, (*head, rank, *figures, "thin" if thin else "", each.place.log), strict=True)
                )
                rows.append(row | {"model": each.place.model} if several else row)
        return Table.of(rows, _FIELDS)


def sensitivity(job: Job, for_people: bool = False) -> Rankings:
    """With a scenario, the app is taken as it would be afterwards. Nothing is kept."""
    spec, run = job.spec(CheckSpec), job.spec(RunSpec)
    if spec.model is not None or not (spec.query or spec.properties):
        raise OptionError(f"--sensitivity takes a property of the study's patterns, {_EXAMPLE}.")
    asked = Properties.of(spec)
    plans = planned(job.fits(), asked, asked.whole_program())
    subjects = subjects_for(job.catalog, asked, run.for_user, changing=True)
    told = subjects.notes(plans)
    left_out = impossible(job.catalog, plans, asked.scenario)
    notes, rankings = [*(note for plan in plans for note in plan.notes), *left_out.values()], list[Ranking]()
    for done, plan in enumerate(plan for plan in plans if plan.stored.key not in left_out):
        job.progress("Varying transitions", done, len(plans) - len(left_out))
        stored, changes, more = plan.stored, tuple[Change, ...](), list[Note]()
        tasks = now = subjects.tasks(plan, asked.of_population or for_people)
        if asked.scenario:
            tasks, more = afterwards(asked.scenario, subjects, stored, now)
            changes = asked.scenario.spelt_as(stored.fit.views).changes
        afters = [partial(_further, subjects, stored, changes, subject) for subject, _ in now]
        rankings += _rankings(tasks, afters, stored.place, run.links)
        notes += [*told[plan.stored.key], *more]
    if asked.scenario:
        wording = 'The ranking is for the app after the scenario "{name}".'
        notes.append(warning("after-scenario", wording, name=asked.scenario.name))
    return Rankings(
        tuple(rankings), distinct([*notes, *(_unranked(each) for each in rankings if not each.links)])
    )


def _further(
    subjects: Subjects, stored: StoredFit, changes: Sequence[Change], subject: Subject, change: Change
) -> Counting:
    return spliced_sessions(subjects, stored, [*changes, change], subject)


def _rankings(
    tasks: Sequence[Task], afters: Sequence[Callable[[Change], Counting]], place: Place, most: int
) -> Iterator[Ranking]:
    for _, questions in tasks:
        _check(list(filter(None, questions.each)))
    for of_each in zip(*(questions.each for _, questions in tasks), strict=True):
        asked = [
            (task[0], question, after)
            for task, question, after in zip(tasks, of_each, afters, strict=True)
            if question
        ]
        for row, case in enumerate(cases_of(parameters_of(asked[0][1])) if asked else ()):
            work = [(subject, question.terms[row], most, after) for subject, question, after in asked]
            found = in_threads(ranked, *zip(*reversed(work), strict=True))  # Everyone takes longest
            for (subject, question, _), (value, links) in zip(asked, reversed(list(found)), strict=True):
                yield Ranking(question.name, case, question.unit, place, subject.name, value, tuple(links))


def _check(questions: Sequence[Question]) -> None:
    if truth := next((each for each in questions if each.unit == "truth"), None):
        raise OptionError(f"--sensitivity needs a number, and {truth.name} is true or false. Ask with =?.")
    if (cases := sum(len(each.terms) for each in questions)) > MOST_CASES:
        raise OptionError(
            f"--sensitivity ranks for up to {MOST_CASES} values, and these properties have {cases:,}. "
            f"Choose views with --focus, or one property, {_EXAMPLE}."
        )


def _unranked(each: Ranking) -> Note:
    reason = (
        "depends on no transition that can be varied" if np.isfinite(each.value) else "has no finite value"
    )
    wording = f"{{name}} {reason} for {{pattern}} of cut {{fit}}, so nothing is ranked."
    name = f"{each.property} {each.parameters}".rstrip()
    return warning("unranked", wording, name=name, pattern=each.pattern, fit=each.place.label)

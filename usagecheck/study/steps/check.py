"""The `check` step: properties on every pattern of the study, and on what else is asked for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from usagecheck.analysis.values import Checked, FitResults
from usagecheck.checking.checker import check_tasks
from usagecheck.checking.spec import CheckSpec
from usagecheck.errors import OptionError, UsageCheckError
from usagecheck.parallel import on_cluster
from usagecheck.results.notes import distinct, warning
from usagecheck.study.catalog import RESULTS_FILE
from usagecheck.study.job import Job
from usagecheck.study.marks import with_marks
from usagecheck.study.options import FitChoice, RunSpec, StudySpec
from usagecheck.study.plans import Plan, busiest_views, gist, planned
from usagecheck.study.properties import LAST_CHECKED, Properties
from usagecheck.study.steps.check_model import check_model
from usagecheck.study.storage.schema import properties_record, read_properties_record
from usagecheck.study.stored import StoredFit
from usagecheck.study.subjects import Subjects, subjects_for
from usagecheck.study.what_if import compared, impossible
from usagecheck.whatif.scenario import read_scenario


def check(job: Job, for_people: bool = False) -> tuple[Checked, Path | None]:
    """The values, and the file that now holds them. Those of -e, --model, chosen users or chosen fits are not kept.

    Everyone is counted if that is asked for, kept for the report, or `for_people` to read.
    """
    spec, users = job.spec(CheckSpec), job.spec(RunSpec).for_user
    asked = Properties.of(spec)
    if spec.model is not None:
        if asked.of_population or users:
            raise OptionError(
                "--what-if, --population and --for-user are about a study's fits, not a --model."
            )
        results = check_model(Path(spec.model), asked, job.progress)
        return Checked((FitResults(results),), results.notes), None
    program, fits = asked.whole_program(), job.fits()
    keep = not (spec.query or users or job.spec(FitChoice).given())
    if keep and job.store.writable:
        job.store.claim(RESULTS_FILE)
    everyone = bool(keep or for_people or asked.of_population)
    with on_cluster(job.spec(StudySpec).scheduler):
        found = _check(job, planned(fits, asked, program), asked, users, None, everyone)
    checked = _gathered(fits, asked, found)
    if keep and not job.store.writable:
        note = warning("read-only", "The study is read-only, so these results are not kept in it.")
        return replace(checked, notes=(*checked.notes, note)), None
    return checked, _keep(job, asked, found, checked) if keep else None


def results_for_report(job: Job, fits: Sequence[StoredFit]) -> list[FitResults]:
    """Each fit's results for the properties that were last checked, with the job's scenario if it names one."""
    last = asked = last_checked(job)
    if file := job.spec(CheckSpec).what_if:
        asked = replace(last, scenario=read_scenario(Path(file)))
    basis = properties_record(asked)
    found = {s.key: each for s in fits if (each := job.store.cached(f"{s.key}/results", FitResults, basis))}
    if lacking := [stored.key for stored in fits if stored.key not in found]:
        try:
            found |= _check(job, planned(fits, asked, asked.program()), asked, (), lacking)
        except UsageCheckError as problem:
            if asked != last:
                raise
            wording = "The last properties do not suit the new fits, so the paper's are shown. {why}"
            note, usual = warning("unsuited-properties", wording, why=gist(problem)), Properties()
            for key, each in _check(job, planned(fits, usual, usual.program()), usual, (), lacking).items():
                found[key] = replace(each, results=each.results.noting(note))
        for key in lacking:
            job.store.cache(f"{key}/results", found[key], basis)
    if asked != last and job.store.writable:
        _keep(job, asked, found, _gathered(fits, asked, found))
    return [found[stored.key] for stored in fits]


def files_read(job: Job) -> list[Path]:
    """What `check` reads beside the study."""
    spec = job.spec(CheckSpec)
    return [Path(file) for file in (*spec.properties, spec.model, spec.what_if) if file]


def last_checked(job: Job) -> Properties:
    record = job.store.get(LAST_CHECKED)
    return read_properties_record(record) if record else Properties()


def _check(
    job: Job,
    plans: list[Plan],
    asked: Properties,
    users: Sequence[str] = (),
    wanted: Collection[str] | None = None,
    everyone: bool = True,
) -> dict[str, FitResults]:
    """The results of the fits whose keys are `wanted`, or else of all."""
    subjects, counted = subjects_for(job.catalog, asked, users), Subjects(job.catalog, None)
    notes, left_out = subjects.notes(plans), impossible(job.catalog, plans, asked.scenario)
    plans = [plan for plan in plans if wanted is None or plan.stored.key in wanted]
    plain = [plan for plan in plans if not asked.scenario or plan.stored.key in left_out]
    checked = check_tasks([subjects.tasks(plan, everyone) for plan in plain], job.progress)
    found = {}
    for plan in plans:
        key, what_if = plan.stored.key, None
        told = [*plan.notes, *notes[key], *filter(None, [left_out.get(key)])]
        if plan.stored.log.predicted:
            told.append(
                warning("predicted", "Values of a predicted log are about its traces, not what anyone did.")
            )
        if asked.scenario and users and plan.stored.fit.members is not None:
            told.append(
                warning(
                    "user-chain",
                    "With a scenario, a user's values are from their own chain, and not counted.",
                )
            )
        if asked.scenario and key not in left_out:
            what_if, _, more = compared(asked.scenario, subjects, plan, job.progress)
            told += more
        results = with_marks(what_if.before if what_if else next(checked), counted, plan).noting(*told)
        found[key] = FitResults(results, what_if and replace(what_if, before=results), plan.stored.place)
    return found


def _gathered(fits: Sequence[StoredFit], asked: Properties, found: Mapping[str, FitResults]) -> Checked:
    everything = [found[stored.key] for stored in fits]
    notes = distinct(note for each in everything for note in each.results.notes)
    shown = tuple(each for each in everything if each.what_if or not asked.scenario)
    return Checked(shown, notes, asked.of_population, () if asked.focus else tuple(busiest_views(fits)))


def _keep(job: Job, asked: Properties, found: Mapping[str, FitResults], checked: Checked) -> Path:
    job.store.put(LAST_CHECKED, basis := properties_record(asked))
    for key, each in found.items():
        job.store.cache(f"{key}/results", each, basis)
    return job.store.export(RESULTS_FILE, checked.csv)

"""From the study to what the findings and the report are made from, as it may be shown."""

from collections.abc import Sequence
from importlib.metadata import version

from usagecheck.analysis.evidence import users_differ
from usagecheck.analysis.inputs import Entry, Inputs, Switches
from usagecheck.analysis.masks import Masks, is_numbering
from usagecheck.analysis.privacy import Privacy, names_users
from usagecheck.analysis.switch_points import switch_points
from usagecheck.analysis.values import FitResults
from usagecheck.checking.checker import check_tasks
from usagecheck.logs.rarity import FEWEST_SHARING, Sharing
from usagecheck.pctl.program import find_source
from usagecheck.study.counted_for_report import counted_logs
from usagecheck.study.effects import effect
from usagecheck.study.job import Job
from usagecheck.study.options import ReportSpec
from usagecheck.study.per_auto import per_notes
from usagecheck.study.plans import planned
from usagecheck.study.predictor_records import rare_before_prediction, stored_evaluations
from usagecheck.study.properties import Properties
from usagecheck.study.reproducing import commands, is_shared
from usagecheck.study.steps.check import last_checked
from usagecheck.study.stored import StoredFit
from usagecheck.study.subjects import Subjects
from usagecheck.traces.outliers import outlier_notes
from usagecheck.traces.spec import TraceSpec
from usagecheck.version import __version__

_LIBRARIES = "stormpy", "numpy", "numba"
# A large product chain gets fewer draws, so that no report waits long for what nobody asked.
_PROBABILITIES, _FEWEST_DRAWS = 1_000_000, 39


def gather(job: Job, fits: Sequence[StoredFit], results: Sequence[FitResults], keep: bool = False) -> Inputs:
    """With `keep`, the study holds from now on any columns that had to be read."""
    catalog, entries = job.catalog, []
    _compare_sizes(job, fits)
    privacy = _privacy(job, fits)
    logs = {stored.log.key: stored.log for stored in fits}
    shown = {key: privacy.log(log) for key, log in logs.items()}
    counted = counted_logs(job, fits, privacy, keep)
    for stored, checked in zip(fits, results, strict=True):
        sample = catalog.sample(stored)
        notes = outlier_notes(sample, stored.capped)
        entry = Entry(
            stored.log,
            stored.fit,
            sample,
            catalog.diagnosis(stored),
            catalog.choice(stored),
            checked.results,
            checked.what_if,
            _switches(job, stored),
            (*notes, *per_notes(job, stored)),
            counted[stored.log.key],
            effect(job, stored, checked.what_if.scenario, counted[stored.log.key].aim.goal)
            if checked.what_if
            else None,
        )
        entries.append(privacy.entry(entry, shown[stored.log.key]))
    versions = ("usagecheck", __version__), *((name, version(name)) for name in _LIBRARIES)
    evaluations = tuple(map(privacy.evaluation, stored_evaluations(job.store)))
    lines = commands(job, fits, privacy)
    return Inputs(tuple(entries), lines, versions, evaluations, tuple(privacy.notes()))


def _privacy(job: Job, fits: Sequence[StoredFit]) -> Privacy:
    """A view is rare if it is so in every log that has it. A predicted log's users are no evidence."""
    logs = {stored.log.key: stored.log for stored in fits}
    rare, common, ids = set[str](), set(job.spec(TraceSpec).views), list[str]()
    for log in logs.values():
        traces = job.catalog.traces(log)
        sharing = Sharing(*next(visits := traces.visits()))
        for more in visits:
            sharing.add(*more)
        rare |= (own := sharing.rare())
        common.update(log.trace_spec.views, () if log.predicted else set(traces.views) - own)
        if log.predicted:
            rare |= rare_before_prediction(job.store, (*traces.views, log.predicted))
        if log.summary.account.format != "sequences" or not is_numbering(traces.owners.labels):
            ids += traces.owners.labels
    views = (view for stored in fits for view in stored.fit.views)
    privacy = Privacy(views, rare - common, Masks(ids), job.spec(ReportSpec).show_names)
    privacy.add_properties("\n".join(source.text for source in last_checked(job).sources))
    populous = {stored.fit.slice.segment for stored in fits if len(stored.fit.weights) >= FEWEST_SHARING}
    for stored in fits:
        segment, columns = stored.fit.slice.segment, stored.log.summary.account.columns
        conditions = all(is_shared(job, stored.log, text) for text in stored.slicing.where)
        conditions &= all(map(privacy.shows, (*stored.slicing.who_did, *stored.slicing.who_never)))
        privacy.add_segment(segment, segment in populous and conditions and not names_users(segment, columns))
    return privacy


def _compare_sizes(job: Job, fits: Sequence[StoredFit]) -> None:
    """Make the comparison of K where the findings need it and `--K auto` was not run.

    That is for a log's largest cut if it has several K, so as to open on the right one, and wherever the quick
    test finds no difference between users: it is too weak to deny the patterns by itself, and says nothing of sessions.
    """
    for stored in fits:
        fit = stored.fit
        alike = (
            each for each in fits if (each.log.key, each.place.model) == (stored.log.key, fit.model.name)
        )
        largest = max(alike, key=lambda each: each.fit.steps.sum())
        opens = stored.cut_key == largest.cut_key and stored is not largest
        if job.catalog.choice(stored) is None:
            trials = job.catalog.trials(stored.log, job.catalog.sample(stored), stored.capped, fit.spec)
            if opens or fit.members is not None or not users_differ(trials.sample, fit.spec.seed):
                choice = trials.choose(job.progress)
                job.catalog.put_choice(stored.cut_key, fit.model.name, choice, worth_keeping=False)


def _switches(job: Job, stored: StoredFit) -> Switches | None:
    """The library's answers and the switches in the log, whatever properties were checked. None without any."""
    fit, key = stored.fit, f"{stored.key}/switches"
    if "switch" not in fit.own or fit.K == 1:
        return None
    if found := job.store.cached(key, Switches):
        return found
    asked = Properties((find_source("switching"),))
    (plan,) = planned([stored], asked, asked.program())
    draws = max(_FEWEST_DRAWS, _PROBABILITIES // (fit.K**2 * len(fit.source)))
    tasks = Subjects(job.catalog, draws, counting=False).tasks(plan, everyone=False)
    return job.store.cache(
        key, Switches(next(check_tasks([tasks])), switch_points(job.catalog.sample(stored), fit))
    )

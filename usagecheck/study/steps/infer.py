"""The `infer` step: fit every K to every cut, match the patterns with the study's, and store them."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from usagecheck.analysis.diagnosis import choice_notes
from usagecheck.analysis.fit_tables import Described
from usagecheck.analysis.inputs import Entry
from usagecheck.analysis.product.scope import Aim
from usagecheck.analysis.product.spec import GoalSpec
from usagecheck.checking.results import Results
from usagecheck.errors import OptionError, did_you_mean
from usagecheck.models.fit import Fit
from usagecheck.models.fitting import fit_patterns
from usagecheck.models.matching import Reference, Traffic, match_patterns
from usagecheck.models.registry import model_for
from usagecheck.models.selection.choosing import Trials
from usagecheck.models.spec import FitSpec
from usagecheck.parallel import cluster_size, in_threads, on_cluster, spread
from usagecheck.progress import Progress, reported, silent
from usagecheck.results.notes import Note, warning
from usagecheck.study.catalog import renamed
from usagecheck.study.fit_files import export_fit
from usagecheck.study.job import Job
from usagecheck.study.last_asked import remember, without_none
from usagecheck.study.loading import open_log
from usagecheck.study.options import NameSpec, StudySpec
from usagecheck.study.per_auto import decided
from usagecheck.study.storage.schema import fit_record
from usagecheck.study.stored import StoredFit, StoredLog
from usagecheck.traces.outliers import outlier_notes
from usagecheck.traces.sample import Sample
from usagecheck.traces.spec import SliceSpec, TraceSpec
from usagecheck.version import __version__

_SMALL_STEPS = 100_000


@dataclass(frozen=True)
class Inference:
    """The fits that were asked for, cut by cut."""

    folder: Path  # of their log
    fits: tuple[Described, ...]
    notes: tuple[Note, ...]
    entries: tuple[Entry, ...]  # the same fits with their traces, to draw


class _Wanted(NamedTuple):
    whole: Sample
    K: int
    trials: Trials  # on the same sample with very heavy users capped

    @property
    def capped(self) -> bool:
        return self.trials.sample is not self.whole


def infer(job: Job) -> Inference:
    """A fit that the study already has, from the same log and settings, is not made again."""
    slicing, names, catalog = job.spec(SliceSpec), job.spec(NameSpec), job.catalog
    sizes, capping = job.spec(FitSpec).sizes(), not job.spec(TraceSpec).keep_outliers
    job.store.reserve()
    with on_cluster(job.spec(StudySpec).scheduler):
        log, samples, notes = open_log(job)
        _check_initial(samples[0].views, job.spec(FitSpec).initial)
        # A mistake should not wait for the fits.
        Aim.of(GoalSpec.of(without_none(job.given)), samples[0].views)
        remember(job, "goal")
        spec, reasons = decided(job, log)
        job, model = replace(job, given=job.given | {"per": spec.per}), model_for(spec)
        wanted, choices, notes = [], {}, [*notes, *reasons]
        for whole in samples:
            trials, label = catalog.trials(log, whole, capping, spec), whole.slice.label
            found = outlier_notes(whole, capping)
            if None in sizes:
                choice = choices[label] = trials.choose(_within(job, label))
                catalog.put_choice(log.cut_key(whole.slice), model.name, choice)
                found += choice_notes(choice)
            notes += [note.on(label) for note in found]
            wanted += [_Wanted(whole, K, trials) for K in dict.fromkeys(K or choice.K for K in sizes)]
        fits = _fit_all(job, log, slicing, wanted, notes)
    diagnoses = list(in_threads(catalog.diagnosis, fits))
    described = (
        Described(log.name, renamed(stored, names).fit, diagnosis, choices.get(stored.fit.slice.label))
        for stored, diagnosis in zip(fits, diagnoses, strict=True)
    )
    notes += [note for diagnosis in diagnoses for note in diagnosis.notes]
    entries = (
        Entry(
            log,
            renamed(stored, names).fit,
            catalog.sample(stored),
            diagnosis,
            catalog.choice(stored),
            Results((), ()),
        )
        for stored, diagnosis in zip(fits, diagnoses, strict=True)
    )
    return Inference(job.store.path / log.key, tuple(described), tuple(notes), tuple(entries))


def _fit_all(
    job: Job, log: StoredLog, slicing: SliceSpec, wanted: list[_Wanted], notes: list[Note]
) -> list[StoredFit]:
    """Small K first and, for each, the cut with most data first: later fits take their order from these."""
    known = {stored.key: stored for stored in job.catalog.fits()}
    keys = [f"{log.cut_key(each.whole.slice)}/K{each.K}" for each in wanted]
    todo = [
        (key, each)
        for key, each in zip(keys, wanted, strict=True)
        if not _reuse(job, known, key, each, notes)
    ]
    todo.sort(key=lambda item: (item[1].K, -item[1].whole.steps))
    traffic = {key: Traffic.of(stored.fit.patterns()) for key, stored in known.items()} if todo else {}
    for (key, each), fit in zip(todo, _fits(job, [each for _, each in todo]), strict=True):
        stored = StoredFit(key, log, fit, slicing, each.capped)
        references = [
            Reference(_title(other, stored), traffic[other.key], other.fit.matches)
            for other in _comparable(stored, list(known.values()))
        ]
        fit = fit.reordered(*match_patterns(Traffic.of(fit.patterns()), references))
        known[key], traffic[key] = _saved(job, replace(stored, fit=fit)), Traffic.of(fit.patterns())
    return [known[key] for key in keys]


def _reuse(job: Job, known: dict[str, StoredFit], key: str, wanted: _Wanted, notes: list[Note]) -> bool:
    """Make the folder `key` that of the job's model. Whether the study's fit by that model will do as it is."""
    spec = job.spec(FitSpec)
    model, own = model_for(spec), known.pop(key, None)
    if own and own.fit.model.name != model.name:
        job.catalog.drop(key)
        aside = _saved(job, replace(own, key=f"{key}-{own.fit.model.name}"))
        known[aside.key], own = aside, None
    own = own or known.pop(f"{key}-{model.name}", None)
    exports = job.store.exported(key)
    if own and (own.fit.version, replace(own.fit.spec, K=spec.K), own.capped) == (
        __version__,
        spec,
        wanted.capped,
    ):
        if own.key != key or not all((job.store.path / path).exists() for path in exports):
            job.store.drop(own.key)
            own = _saved(job, replace(own, key=key))
        known[key] = own
        return True
    if own:
        job.catalog.drop(own.key)
    if own and own.fit.spec.method != spec.method:
        wording = (
            "this replaces the study's fit by another method. To keep both, give one of them another --name."
        )
        notes.append(warning("fit-replaced", wording).on(own.fit.label))
    for name in ("weights.csv", "restarts.csv", *(f"AP{k + 1}.prism" for k in range(wanted.K))):
        job.store.claim(f"{key}/{name}")  # before the long work
    return False


def _saved(job: Job, stored: StoredFit) -> StoredFit:
    job.store.put(f"{stored.key}/fit", fit_record(stored))
    export_fit(job.store, renamed(stored, job.spec(NameSpec)), job.catalog.sample(stored))
    return stored


def _fits(job: Job, grid: list[_Wanted]) -> Iterator[Fit]:
    """A cluster gets whole fits if there are enough to keep it busy, and otherwise each fit's restarts.

    Without one, small fits run side by side, since each has stretches that use one core.
    """
    spec, abandoned = job.spec(FitSpec), threading.Event()

    def here(wanted: _Wanted) -> Fit:
        def progress(task: str, done: int, total: int) -> None:
            if abandoned.is_set():  # by Ctrl-C or an error, which only the main thread hears of
                raise KeyboardInterrupt
            _within(job, f"{wanted.whole.slice.label}, K={wanted.K}")(task, done, total)

        return _fit(spec, progress, wanted)

    if 0 < cluster_size() <= len(grid):
        fits = spread(partial(_fit, spec, silent), grid)
        yield from reported(fits, "Fitting on the cluster", len(grid), job.progress)
    elif cluster_size() or len(grid) < 2 or max(each.whole.steps for each in grid) > _SMALL_STEPS:
        yield from map(here, grid)
    else:
        try:
            yield from in_threads(here, grid)
        finally:
            abandoned.set()


def _fit(spec: FitSpec, progress: Progress, wanted: _Wanted) -> Fit:
    return fit_patterns(wanted.whole, wanted.K, spec, progress, wanted.trials)


def _comparable(new: StoredFit, others: list[StoredFit]) -> list[StoredFit]:
    """Fits of this log, and of logs with much the same views; the best to take an order from first."""
    views = set(new.fit.views)

    def distance(other: StoredFit) -> tuple[object, ...]:
        fit = other.fit
        size = abs(fit.K - new.fit.K), fit.K
        return other.log.key != new.log.key, *size, fit.slice != new.fit.slice, -fit.steps.sum()

    alike = (
        other for other in others if len(views & set(other.fit.views)) > 2 * len(views ^ set(other.fit.views))
    )
    return sorted(alike, key=distance)


def _title(other: StoredFit, new: StoredFit) -> str:
    log = "" if other.log.key == new.log.key else f"{other.log.name} "
    model = "" if other.place.model == new.place.model else f", {other.fit.model.name} model"
    return f"{log}{other.fit.label}{model}"


def _within(job: Job, cut: str) -> Progress:
    return lambda task, done, total: job.progress(f"Cut {cut}: {task}", done, total)


def _check_initial(views: Sequence[str], initial: str | None) -> None:
    if initial is not None and initial not in views:
        raise OptionError(f'--initial: the log has no view "{initial}".{did_you_mean(initial, views)}')

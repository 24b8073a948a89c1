"""From a log and the options to the groups that a product question is asked of."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from usagecheck.analysis.contents import recommended_size
from usagecheck.analysis.product.groups import EVERYONE, Group, first_sessions
from usagecheck.analysis.product.scope import Aim, Scope, Sorting
from usagecheck.analysis.product.spec import GoalSpec
from usagecheck.errors import LogError, OptionError
from usagecheck.models.sorting import sorted_alone, sorted_sessions
from usagecheck.options import listed
from usagecheck.results.display import Answer
from usagecheck.results.notes import Note, info, warning
from usagecheck.study.catalog import describe_fits, renamed
from usagecheck.study.counted_log import CountedLog, counted_log
from usagecheck.study.job import Job
from usagecheck.study.last_asked import goal_spec
from usagecheck.study.options import FitChoice, NameSpec
from usagecheck.study.stored import StoredFit
from usagecheck.traces.log_traces import EventTraces
from usagecheck.traces.sample import Sample
from usagecheck.traces.slicing import Selection, segments, select, slice_columns
from usagecheck.traces.spec import SliceSpec
from usagecheck.traces.summary import OLD_USERS
from usagecheck.traces.views import lookalike_pairs

PATTERN, COHORT = "pattern", "cohort"  # as values of --by, they name no column


class Asked:
    """One counting command's log and options."""

    def __init__(
        self, job: Job, special: Sequence[str] = (PATTERN,), cuts: bool = True, extra: Sequence[str] = ()
    ) -> None:
        """`extra` columns are read too. With `cuts`, the flag `--cut` splits the log; the config's is for fits."""
        self.job, self.spec, slicing = job, goal_spec(job), job.spec(SliceSpec)
        by = list(dict.fromkeys(listed(slicing.by)))
        self.special = {name.casefold() for name in by} & set(special)
        self.columns = [name for name in by if name.casefold() not in special]
        cut = slicing.cut if cuts and "cut" in job.given else SliceSpec().cut
        slicing = replace(slicing, by=(), cut=cut)
        self.log = counted_log(job, list(dict.fromkeys([*slice_columns(slicing), *self.columns, *extra])))
        self.selection = select(self.log.traces, slicing, self.log.timezone)
        by_days = not cuts or any(not part.calendar and part.cut != "0:" for part in self.selection.slices)
        told = (note for note in self.log.summary.account.notes if note.code != OLD_USERS or by_days)
        self.notes: list[Note] = [*told, *self.log.notes, *self.selection.notes]

    def scope(self, with_patterns: bool = False) -> Scope:
        """A group for each cut and each value of `--by`. `with_patterns` sorts the sessions, if the study has a fit."""
        aim = Aim.of(self.spec, self.log.traces.views)
        scope = scope_of(self.log, self.selection, self.columns, aim, self.spec)
        if empty := [part.cut for part, held in self.selection.slices.items() if not held.any()]:
            if not scope.groups:
                summary = self.log.summary
                span = f" The log runs from {summary.first} to {summary.last}." if summary.first else ""
                raise LogError(
                    f"No session is left in the cut {', '.join(empty)}.{span} Choose another --cut, or filter less."
                )
            self.notes.append(
                warning("empty-cut", "No session starts in the cut {cut}.", cut=", ".join(empty))
            )
        wording = (
            'The groups "{one}" and "{other}" differ only in letter case or the like, and are counted apart.'
        )
        names = list(dict.fromkeys(group.name for group in scope.groups))
        self.notes += [
            warning("lookalike-groups", wording, one=a, other=b) for a, b in lookalike_pairs(names)[:3]
        ]
        stored = self._fit() if with_patterns or PATTERN in self.special else None
        if stored:
            scope = replace(scope, sorting=sorting_of(self.job, stored, scope.kept))
            self.notes.append(
                info("patterns-of", "The patterns are those of the cut {fit}.", fit=stored.fit.label)
            )
            if not stored.fit.is_stable:
                wording = "Two halves of the users give different patterns at {fit}, so these may be chance."
                self.notes.append(warning("unstable", wording, fit=stored.fit.label))
        if PATTERN not in self.special:
            return scope
        if not stored:
            raise OptionError(
                "--by pattern needs a fit of this log, read with the same options. Run `usagecheck infer` first, and "
                "then leave the log's name out to take it from the study."
            )
        return scope.split_by_pattern()

    def noted(self, answer: Answer) -> Answer:
        return replace(answer, notes=(*self.notes, *answer.notes))

    def _fit(self) -> StoredFit | None:
        """The one that the report would open on, among those that the options allow."""
        job, log = self.job, self.log.stored
        fits = [each for each in job.catalog.fits() if log and each.log.key == log.key]
        choice = FitChoice.of({name: job.given[name] for name in ("K", "per") if name in job.given})
        if fits and not (allowed := [each for each in fits if choice.allows(each.place)]):
            raise OptionError(f"The study has no such fit. It has: {describe_fits(fits)}.")
        return renamed(main_fit(job, allowed), job.spec(NameSpec)) if fits else None


def main_fit(job: Job, fits: Sequence[StoredFit]) -> StoredFit:
    """Of the cut with most steps, the fit with the K that the log supports."""
    largest = max(fits, key=lambda each: (round(float(each.fit.steps.sum())), each.is_latest))
    alike = {s.fit.K: s for s in fits if (s.cut_key, s.place.model) == (largest.cut_key, largest.place.model)}
    return alike[recommended_size(list(alike), job.catalog.choice(largest))]


def scope_of(
    log: CountedLog, selection: Selection, columns: Sequence[str], aim: Aim, spec: GoalSpec
) -> Scope:
    traces = selection.traces
    assert isinstance(traces, EventTraces)
    parts = list(segments(traces, list(columns), selection.kept))
    groups = (
        Group.of(" / ".join(values) or EVERYONE, part.cut, held & chosen)
        for part, held in selection.slices.items()
        for values, chosen in parts
    )
    by = " and ".join([*columns, *(["cut"] if len(selection.slices) > 1 else [])])
    found = tuple(group for group in groups if group.sessions.any())
    return Scope(traces.sessions, found, aim, spec, by, None, traces.times, log.timezone)


def sorting_of(job: Job, stored: StoredFit, kept: np.ndarray, firsts_only: bool = False) -> Sorting:
    """Of all the log's sessions, or else only of each user's first among those `kept`, which is sorted on its own.

    Those of the fit's own cut are as `usagecheck sessions` lists them.
    """
    fit, traces, own = stored.fit, job.catalog.traces(stored.log), job.catalog.held(stored)
    assert isinstance(traces, EventTraces)
    pattern, first = np.zeros(len(kept), np.int8), first_sessions(traces.sessions, kept)
    if not firsts_only and (own is None or (kept & ~own).any()):
        pattern[:] = sorted_sessions(fit, Sample.of(replace(traces.sessions, seconds=None)), fitted=False)[0]
    if not firsts_only and own is not None:
        pattern[own] = sorted_sessions(fit, job.catalog.sample(stored))[0]
        first &= ~first_sessions(traces.sessions, own)
    if first.any():
        pattern[first] = sorted_alone(fit, replace(traces.sessions, seconds=None, start=None).take(first))[0]
    return Sorting(pattern, fit.ids, fit.names)

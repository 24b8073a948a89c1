"""What a study holds, as the steps use it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from usagecheck.analysis.diagnosis import Diagnosis, diagnose
from usagecheck.errors import OptionError, StudyError
from usagecheck.logs.side_tables import SideTable
from usagecheck.models.registry import model_for
from usagecheck.models.selection.choosing import Choice, Trials
from usagecheck.models.spec import FitSpec
from usagecheck.results.place import qualifiers
from usagecheck.study.options import FitChoice, NameSpec
from usagecheck.study.storage.schema import (
    choice_record,
    read_choice_record,
    read_fit_record,
    read_log_record,
    read_table_record,
    read_traces_record,
    traces_record,
)
from usagecheck.study.storage.store import Store
from usagecheck.study.stored import StoredFit, StoredLog
from usagecheck.traces.cuts import Slice
from usagecheck.traces.log_traces import EventTraces, LogTraces
from usagecheck.traces.outliers import capped
from usagecheck.traces.sample import Sample
from usagecheck.traces.slicing import Selection, select, slice_columns
from usagecheck.traces.spec import SliceSpec
from usagecheck.traces.user_table import with_users

DERIVED = RESULTS_FILE, REPORT_FILE = "results.csv", "report.html"  # they go when a fit goes


class Catalog:
    """Traces and samples are read or counted once."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._traces: dict[str, LogTraces] = {}
        self._selections: dict[tuple[str, SliceSpec], Selection] = {}
        self._samples: dict[tuple[str, Slice], Sample] = {}
        self._trials: dict[tuple[str, Slice, bool, FitSpec], Trials] = {}

    def logs(self) -> list[StoredLog]:
        keys = (key for key in self.store.keys("/log") if key.count("/") == 1)
        return [read_log_record(key.removesuffix("/log"), self.store.get(key)) for key in keys]

    def fits(self) -> list[StoredFit]:
        """Every fit, by log, K and cut."""
        fits = []
        for log in self.logs():
            keys = (key for key in self.store.keys("/fit") if key.startswith(f"{log.key}/"))
            found = (read_fit_record(key.removesuffix("/fit"), log, self.store.get(key)) for key in keys)
            fits += sorted(found, key=lambda each: (each.fit.K, each.fit.slice.order, each.fit.slice.segment))
        return fits

    def chosen(self, choice: FitChoice | None = None, names: NameSpec | None = None) -> list[StoredFit]:
        """The fits that `choice` allows, with the config's names for their patterns. There is at least one."""
        if not self.store.exists:
            raise StudyError(
                f"There is no study in {self.store.path}. Run `usagecheck infer` first, or name one with --study."
            )
        if not (fits := self.fits()):
            raise StudyError(f"The study in {self.store.path} has no fits. Run `usagecheck infer` first.")
        if not (chosen := [stored for stored in fits if choice is None or choice.allows(stored.place)]):
            raise OptionError(f"The study has no such fit. It has: {describe_fits(fits)}.")
        return [renamed(stored, names or NameSpec()) for stored in chosen]

    def traces(self, log: StoredLog) -> LogTraces:
        if log.key not in self._traces:
            self._traces[log.key] = read_traces_record(self.store.get(f"{log.key}/traces"))
        return self._traces[log.key]

    def user_table(self, key: str) -> SideTable | None:
        record = self.store.get(f"{key}/user-table")
        return record and read_table_record(record)

    def traces_with(self, log: StoredLog, columns: Sequence[str]) -> LogTraces:
        """With those of these columns that the log's user table has."""
        table = self.user_table(log.key) if columns else None
        return with_users(self.traces(log), log.summary, table, columns)[0]

    def put_traces(self, key: str, traces: LogTraces) -> None:
        self.store.put(f"{key}/traces", traces_record(traces))
        self._traces[key] = traces
        self._selections.clear()
        self._samples.clear()
        self._trials.clear()

    def selection(self, log: StoredLog, slicing: SliceSpec) -> Selection:
        if (log.key, slicing) not in self._selections:
            self._selections[log.key, slicing] = select(
                self.traces_with(log, slice_columns(slicing)), slicing, log.log_spec.timezone
            )
        return self._selections[log.key, slicing]

    def sample_of(self, log: StoredLog, slicing: SliceSpec, part: Slice) -> Sample:
        if (log.key, part) not in self._samples:
            if own := self.store.get(f"{log.cut_key(part)}/traces"):
                traces = read_traces_record(own)
                selection = Selection(traces, held := np.ones(len(own["user"]), bool), {part: held}, ())
            else:
                selection = self.selection(log, slicing)
            self._samples[log.key, part] = selection.traces.sample(part, selection.slices[part])
        return self._samples[log.key, part]

    def sample(self, stored: StoredFit) -> Sample:
        """All traces of a fit's cut."""
        return self.sample_of(stored.log, stored.slicing, stored.fit.slice)

    def held(self, stored: StoredFit) -> np.ndarray | None:
        """Which of the log's sessions a fit's cut has, (S,). None for a cut of format 1 that has traces of its own."""
        if self.store.keys(f"{stored.cut_key}/traces"):
            return None
        return self.selection(stored.log, stored.slicing).slices[stored.fit.slice]

    def session_numbers(self, stored: StoredFit) -> np.ndarray:
        """The place of each session of a fit's cut among all its user's sessions in the log, from 0."""
        traces, sessions = self.traces(stored.log), self.sample(stored).sessions
        assert sessions is not None
        if isinstance(traces, EventTraces) and (held := self.held(stored)) is not None:
            return np.asarray(traces.sessions.numbers[held])
        return sessions.numbers

    def fitted_sample(self, stored: StoredFit) -> Sample:
        """The traces that a fit was made from."""
        return capped(self.sample(stored)) if stored.capped else self.sample(stored)

    def trials(self, log: StoredLog, whole: Sample, capping: bool, spec: FitSpec) -> Trials:
        """Of a cut, with very heavy users capped if asked. The report may need those that `infer` has made."""
        sample = capped(whole) if capping else whole
        key = log.key, whole.slice, sample is whole, replace(spec, K=("auto",))
        return self._trials.setdefault(key, Trials(sample, model_for(spec), spec))

    def choice(self, stored: StoredFit) -> Choice | None:
        """The comparison of K for a fit's cut and model, if one was made."""
        record = self.store.get(f"{stored.cut_key}/choice-{stored.fit.model.name}")
        return record and read_choice_record(record)

    def put_choice(self, cut_key: str, model: str, choice: Choice, worth_keeping: bool = True) -> None:
        self.store.put(f"{cut_key}/choice-{model}", choice_record(choice), worth_keeping)

    def diagnosis(self, stored: StoredFit) -> Diagnosis:
        key = f"{stored.key}/diagnosis"
        return self.store.cached(key, Diagnosis) or self.store.cache(
            key, diagnose(stored.fit, self.fitted_sample(stored))
        )

    def drop(self, key: str) -> None:
        """Remove a log, a cut or a fit, and the files that told of it."""
        for each in (key, *DERIVED):
            self.store.drop(each)


def renamed(stored: StoredFit, names: NameSpec) -> StoredFit:
    """The fit with the config's names for its patterns."""
    fit = stored.fit
    chosen = tuple(
        names.name_of(pattern, fit.K, name) for pattern, name in zip(fit.ids, fit.names, strict=True)
    )
    return replace(stored, fit=replace(fit, names=chosen))


def describe_fits(fits: Sequence[StoredFit]) -> str:
    several = "model" in qualifiers([stored.place for stored in fits])
    return "; ".join(
        f"{s.log.name} {s.fit.label}" + (f" ({s.fit.model.name})" if several else "") for s in fits
    )

"""The `predict` step: fit a predictor or take the study's, then rank, evaluate, explain or draw traces."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from usagecheck.errors import OptionError, StudyError, did_you_mean
from usagecheck.logs.rarity import FEWEST_SHARING, Sharing
from usagecheck.logs.spec import LogSpec
from usagecheck.markers import MARKERS
from usagecheck.predictors.contexts import ContextScenario, read_contexts, read_scenarios
from usagecheck.predictors.dataset import Dataset, read_dataset
from usagecheck.predictors.evaluation import Evaluation
from usagecheck.predictors.kinds import KINDS
from usagecheck.predictors.records import chunks, normalised, predict, top_views
from usagecheck.predictors.scenarios.drawing import draw
from usagecheck.predictors.scenarios.trace_file import log_columns
from usagecheck.predictors.spec import PredictSpec, SourceSpec
from usagecheck.results.notes import Note, warning
from usagecheck.results.table import Row, Table
from usagecheck.results.words import spelled
from usagecheck.study.job import Job
from usagecheck.study.loading import default_name
from usagecheck.study.options import StudySpec
from usagecheck.study.predictor_records import (
    StoredPredictor,
    keep_evaluation,
    keep_predictor,
    keep_rare,
    predictor_logs,
    stored_predictor,
)
from usagecheck.study.storage.encoding import digest_of, encode
from usagecheck.study.storage.schema import settings_record
from usagecheck.traces.spec import SliceSpec, TraceSpec
from usagecheck.traces.views import OTHER
from usagecheck.version import __version__

_MOST_REPEATS = 10  # of a real session in scenario traces, on average, before a warning
# They hold for --for too.
_CLOCK_OPTIONS = (
    "time",
    "utc_offset",
    "timezone",
    "date_order",
    "time_unit",
    "time_format",
)


class Prediction:
    """One predictor for one job. The log is read and the model fitted at most once, when first needed."""

    def __init__(self, job: Job, predictor: str) -> None:
        if predictor not in KINDS:
            raise OptionError(
                f'There is no predictor "{predictor}".{did_you_mean(predictor, KINDS)} Use {", ".join(KINDS)}.'
            )
        kind = KINDS[predictor]
        spec = kind.spec_type.of(kind.implied(job.options) | job.options)
        self.job, self.kind = job, kind(spec, job.spec(PredictSpec), job.progress)
        self._warnings: list[str] = []

    @cached_property
    def data(self) -> Dataset:
        job, kind = self.job, self.kind
        specs = job.spec(LogSpec), job.spec(TraceSpec), job.spec(SourceSpec)
        data = read_dataset(
            job.logs, specs, kind.context(), kind.located, job.progress, job.spec(SliceSpec).where
        )
        self._warnings += [*data.warnings, *kind.warnings(data)]
        if scenario := data.sessions.account.predicted:
            self._warnings.append(
                f"This log was itself predicted ({scenario}), so it is no evidence of real use."
            )
        return data

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(warning("predictor", "{text}", text=text) for text in self._warnings)

    @property
    def log_name(self) -> str:
        return self.job.spec(StudySpec).name or default_name(self.job.logs)

    @cached_property
    def fitted(self) -> StoredPredictor:
        """Without a log, the study's predictor. With one, a new fit that is kept, unless the study has it."""
        if "logs" not in self.job.options:
            return self._from_study()
        kind, store = self.kind, self.job.store
        settings = settings_record(kind.spec) | {"seed": kind.asked.seed}
        digest = digest_of(encode([__version__, self.data.digest, settings]))
        if (earlier := stored_predictor(store, kind.name, self.log_name)) and earlier.digest == digest:
            return earlier
        with _one_thread():
            model = kind.fit(self.data)
        clock = settings_record(self.job.spec(LogSpec))
        found = StoredPredictor(
            kind.name, self.log_name, digest, settings, clock, self.data.vocabulary, model
        )
        keep_predictor(store, found, self.data.digest)
        return found

    def fit(self) -> str:
        """Fit to the job's log, and say what the study now keeps."""
        events, views = len(self.data.records), len(self.fitted.vocabulary.views)
        return f"the {self.kind.name} predictor of {self.log_name} ({events:,} events, {views:,} views)"

    def rank(self, contexts: Any) -> Table:
        """The best views for each row of a table: `row, rank, view, score`."""
        kept = self.fitted
        clock = {name: self.job.options.get(name, kept.log_settings.get(name)) for name in _CLOCK_OPTIONS}
        situations, warnings = read_contexts(contexts, kept.vocabulary, kept.model.columns, LogSpec.of(clock))
        self._warnings += warnings
        views = kept.vocabulary.views
        ranking: list[tuple[int, int, str, float]] = []
        for rows in chunks(situations.size, len(views)):
            shares = predict(kept.model, situations.take(rows))
            if OTHER in views:  # as in a predictor of study format 1
                shares = normalised(shares * (np.array(views) != OTHER))
            best = top_views(shares, self.kind.top)
            scores = np.take_along_axis(shares, best, axis=1).astype(float)
            row, rank = np.nonzero(scores)
            names = [views[view] for view in best[row, rank].tolist()]
            ranking += zip(
                (rows[row] + 1).tolist(), (rank + 1).tolist(), names, scores[row, rank].tolist(), strict=True
            )
        header = "row", "rank", "view", "score"
        return Table.of((dict(zip(header, row, strict=True)) for row in ranking), header)

    def evaluate(self) -> Evaluation:
        """The predictor beside its baselines. The study keeps the result for the report, and a fit to the whole log."""
        with _one_thread():
            comparisons = tuple(self.kind.compare(self.data))
        predicted = self.data.sessions.account.predicted
        notes = (f"The log was itself predicted: {predicted}.",) if predicted else ()
        evaluation = Evaluation(self.kind.name, self.log_name, comparisons, notes)
        self.fit()
        keep_evaluation(self.job.store, evaluation, self.data.digest)
        return evaluation

    def explain(self) -> dict[str, Table]:
        tables = self.kind.explain(self.data, lambda: self.fitted.model)
        return {name: Table.of(rows) for name, rows in tables.items()}

    def scenarios(self) -> list[ContextScenario]:
        """Checked before any fit, so that a typing mistake does not wait for one."""
        return read_scenarios(self.kind.asked.scenario, self.data.vocabulary, self.kind.inputs(self.data))

    def traces(self, scenario: ContextScenario) -> Table:
        """A predicted log."""
        kind = self.kind
        self._warnings += filter(None, [self.data.sessions.gap_problem])
        model = self.fitted.model
        with _one_thread():
            drawn = draw(self.data, model, scenario, kind.asked.seed, kind.progress)
        if _MOST_REPEATS * (sessions := len(np.unique(drawn.donor))) < len(drawn.donor):
            self._warnings.append(
                f"The {len(drawn.donor):,} sessions for {scenario.label} are copies of only {sessions:,} real ones, "
                "so their rates are less certain than a report's intervals will show."
            )
        label = f"{kind.name} predictor of {self.log_name}: {scenario.label}"
        self._remember_rare(scenario, label)
        return Table(dict(log_columns(self.data, drawn, label)))

    def _remember_rare(self, scenario: ContextScenario, label: str) -> None:
        events, situations = self.data.sessions.events, self.data.situations
        rare = Sharing(events.view, events.user.codes).rare() - MARKERS
        for name in scenario.values.keys() & self.data.vocabulary.labels.keys():
            if len(np.unique(events.user.codes[situations[name] == scenario.values[name]])) < FEWEST_SHARING:
                rare.add(label)
        if rare:
            keep_rare(self.job.store, rare)
            self._warnings.append(
                f"Fewer than {spelled(FEWEST_SHARING)} users have some of the views or values in the predicted "
                "traces. They may be drawn for others too, and only this study's report knows to withhold them."
            )

    def _from_study(self) -> StoredPredictor:
        job, kind, name = self.job, self.kind, self.job.spec(StudySpec).name
        if not (logs := predictor_logs(job.store, kind.name)):
            raise StudyError(
                f"No log was named, and the study in {job.store.path} has no {kind.name} predictor. Give a log."
            )
        chosen = [log for log in logs if name in (None, log)]
        if len(chosen) != 1 or not (found := stored_predictor(job.store, kind.name, chosen[0])):
            raise OptionError(
                f"Choose with --name among the study's {kind.name} predictors: {', '.join(logs)}."
            )
        for problem in self._differences(found):
            raise OptionError(f"The study's predictor was fitted {problem}. Name the log, to fit it again.")
        return found

    def _differences(self, label: StoredPredictor) -> Iterator[str]:
        """What is asked for that a kept predictor would silently ignore."""
        for name, value in asdict(self.kind.spec).items():
            if name in self.job.options and msgspec.json.encode(value) != msgspec.json.encode(
                label.settings.get(name, False)
            ):
                yield f"with another --{name.replace('_', '-')}"
        for name, value in (vars(self.job.spec(SourceSpec)) | {"where": self.job.given.get("where")}).items():
            if value is not None:
                yield f"already, so --{name.replace('_', '-')} would have no effect"


def _one_thread() -> Any:
    """Matrices this small gain nothing from more, and sums then come out alike on any number of cores."""
    return threadpool_limits(1)


def evaluation_table(evaluation: Evaluation) -> Table:
    return Table.of(_evaluation_rows(evaluation))


def _evaluation_rows(evaluation: Evaluation) -> Iterator[Row]:
    """A row for each figure. `view` is set only in the predictor's figures by view."""
    for table in evaluation.comparisons:
        head = {"experiment": table.experiment, "setting": table.setting}
        for model, values in zip(table.models, table.values, strict=True):
            for metric, value in zip(table.metrics, values, strict=True):
                yield head | {"model": model, "metric": metric, "view": None, "value": value}
        for score in table.by_view:
            figures = {
                "F-score": score.f_score,
                "Precision": score.precision,
                "Recall": score.recall,
                "ROC": score.roc,
            }
            for metric, value in figures.items():
                yield head | {
                    "model": table.models[0],
                    "metric": metric,
                    "view": score.view,
                    "value": value,
                }

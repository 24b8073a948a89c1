"""The `inspect` step: what was read, skipped and assumed. It needs no study."""

from dataclasses import asdict, astuple, dataclass
from typing import TYPE_CHECKING

import numpy as np

from usagecheck.logs.account import Example
from usagecheck.logs.files import log_files
from usagecheck.logs.side_tables import read_table
from usagecheck.logs.spec import LogSpec
from usagecheck.results.notes import Note, texts, warning
from usagecheck.results.table import Row, Table
from usagecheck.study.job import Job
from usagecheck.study.last_asked import wanted_events
from usagecheck.study.options import UserSpec
from usagecheck.traces.outliers import anyone_stands_out, outlier_notes
from usagecheck.traces.reading import read_traces
from usagecheck.traces.slicing import select, slice_columns
from usagecheck.traces.spec import SliceSpec, TraceSpec
from usagecheck.traces.summary import LogSummary
from usagecheck.traces.user_table import own_columns, with_users

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Inspection:
    """`users`, `sessions` and `events` are what `--where` and `--min-days` leave; `summary` is the whole log."""

    summary: LogSummary
    users: int
    sessions: int
    events: int
    states: tuple[str, ...]  # the views and markers in the order of `x`
    cut_sizes: Table  # cut, users, sessions, events
    edges: Table  # from, to and count, over the sessions that are in any cut
    notes: tuple[Note, ...]

    @property
    def warnings(self) -> tuple[str, ...]:
        return texts(self.notes)

    @property
    def assumptions(self) -> tuple[str, ...]:
        return texts(self.notes, "info")

    @property
    def transitions(self) -> "pd.DataFrame":
        return self.edges.frame()

    @property
    def views(self) -> "pd.DataFrame":
        """Commonest first."""
        return Table({"view": list(self.summary.views), "events": list(self.summary.views.values())}).frame()

    @property
    def left_out(self) -> "pd.DataFrame":
        """An export's events that are no views, commonest first."""
        events = self.summary.account.left_out
        return Table({"event": list(events), "rows": list(events.values())}).frame()

    @property
    def cuts(self) -> "pd.DataFrame":
        return self.cut_sizes.frame()

    @property
    def skipped(self) -> "pd.DataFrame":
        """A row for each reason, with the place and text of its first example."""
        header = "reason", "rows", "unreadable", "place", "example"
        rows = (
            (each.reason, each.count, each.unreadable, *astuple((*each.examples, Example("", ""))[0]))
            for each in self.summary.account.skipped
        )
        return Table.of((dict(zip(header, row, strict=True)) for row in rows), header).frame()

    def record(self) -> Row:
        """All of it as one nested record, as `--format json` prints it."""
        summary, account = self.summary, self.summary.account
        return {
            "users": self.users,
            "sessions": self.sessions,
            "events": self.events,
            "skipped": sum(each.count for each in account.skipped),
            "filtered": summary.size.events - self.events,
            "rows": account.rows,
            "views": self.states,
            "transitions": self.edges.rows(),
            "format": account.format,
            "columns": account.columns,
            "first": summary.first or None,
            "last": summary.last or None,
            "view_events": summary.views,
            "cuts": self.cut_sizes.rows(),
            "skipped_rows": list(map(asdict, account.skipped)),
            "left_out_events": account.left_out,
            "predicted": account.predicted or None,
            "assumptions": self.assumptions,
            "warnings": self.warnings,
        }


def inspect(job: Job) -> Inspection:
    slicing, log_spec, spec = job.spec(SliceSpec), job.spec(LogSpec), job.spec(TraceSpec)
    columns, source = slice_columns(slicing), job.spec(UserSpec).user_table
    table = None if source is None else read_table(source)
    with log_files(job.logs) as files:
        traces, summary = read_traces(
            files, log_spec, spec, own_columns(columns, table), job.progress, wanted_events(job)
        )
    traces, joining = with_users(traces, summary, table, columns)
    selection = select(traces, slicing, log_spec.timezone)
    traces, notes = selection.traces, [*summary.account.notes, *joining, *selection.notes]
    for part, held in selection.slices.items():
        if not held.any():
            notes.append(warning("empty-cut", "No session starts in the cut {cut}.", cut=part.label))
        elif anyone_stands_out(traces.by_user(held)[0]):
            found = outlier_notes(traces.sample(part, held), not spec.keep_outliers)
            notes += [note.on(part.label) for note in found]
    sizes = Table.of(
        {"cut": part.label, **traces.size(held)._asdict()} for part, held in selection.slices.items()
    )
    anywhere, views = np.logical_or.reduce(list(selection.slices.values())), np.array(traces.views, object)
    source, target, count = traces.transitions(anywhere).T if anywhere.any() else np.zeros((3, 0), int)
    edges = Table({"from": views[source], "to": views[target], "count": count})
    return Inspection(summary, *traces.size(selection.kept), traces.views, sizes, edges, tuple(notes))

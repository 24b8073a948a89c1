"""The log of a counting command: the one that is named, or else the study's. The study is not changed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from usagecheck.errors import LogError, OptionError
from usagecheck.logs.files import LogFile, fingerprint, log_files
from usagecheck.logs.spec import LogSpec
from usagecheck.results.notes import Note
from usagecheck.study.config import CONFIG_FILE
from usagecheck.study.job import Job
from usagecheck.study.last_asked import wanted_events
from usagecheck.study.loading import lacks_events, read_whole, reading_digest
from usagecheck.study.options import StudySpec
from usagecheck.study.storage.schema import log_record
from usagecheck.study.stored import StoredLog
from usagecheck.study.user_tables import user_table
from usagecheck.traces.log_traces import EventTraces, LogTraces
from usagecheck.traces.spec import TraceSpec
from usagecheck.traces.summary import LogSummary
from usagecheck.traces.user_table import own_columns, with_users

Reader = Callable[[Job, Sequence[LogFile], Sequence[str], Sequence[str]], tuple[LogTraces, LogSummary]]


@dataclass(frozen=True)
class CountedLog:
    traces: EventTraces
    summary: LogSummary
    timezone: str | None
    stored: StoredLog | None  # the study's log of the same traces
    notes: tuple[Note, ...]


def counted_log(job: Job, columns: Sequence[str], read: Reader = read_whole) -> CountedLog:
    """With these extra columns. A log that the study has is read again only for one that it lacks."""
    name, known = job.spec(StudySpec).name, job.catalog.logs()
    known, wanted = [log for log in known if name in (None, log.name)], wanted_events(job)
    if "logs" not in job.options:
        stored, rereading = (
            _only(job, known),
            {each.name for spec in (LogSpec, TraceSpec) for each in spec.options()},
        )
        if not (rereading & job.given.keys() or lacks_events(stored, wanted)):
            return of_study(job, stored, columns)
        job = _at_source(job, stored, job.given, "these options")
    with log_files(job.logs) as files:
        digest = known and reading_digest(fingerprint(files), job.spec(LogSpec), job.spec(TraceSpec))
        same = next((log for log in known if log.reading == digest and not lacks_events(log, wanted)), None)
        own = own_columns(columns, table := user_table(job, same))
        if same and set(own) <= set(same.columns):
            traces, summary = job.catalog.traces(same), same.summary
        else:
            traces, summary = read(job, files, own, same.wanted if same else wanted)
    traces, notes = with_users(traces, summary, table, columns)
    return CountedLog(_events(traces), summary, job.spec(LogSpec).timezone, same, tuple(notes))


def of_study(job: Job, log: StoredLog, columns: Sequence[str], keep: bool = False) -> CountedLog:
    """With `keep`, the study holds any columns that had to be read, from now on."""
    traces, table = _events(job.catalog.traces(log)), user_table(job, log)
    if lacking := [name for name in own_columns(columns, table) if name not in log.columns]:
        source = _at_source(job, log, {}, f'the column "{lacking[0]}"')
        with log_files(source.logs) as files:
            if fingerprint(files) != log.contents:
                raise LogError(
                    f'The log "{log.name}" has changed since the study read it. Run `usagecheck infer` again.'
                )
            fresh = _events(read_whole(source, files, lacking, log.wanted)[0])
        if not np.array_equal(fresh.sessions.states, traces.sessions.states):
            raise LogError(f'The log "{log.name}" is now read differently. Run `usagecheck infer` again.')
        traces = replace(traces, columns=traces.columns | fresh.columns)
        if keep and job.store.writable:
            job.catalog.put_traces(log.key, traces)
            job.store.put(f"{log.key}/log", log_record(replace(log, columns=(*log.columns, *lacking))))
    joined, notes = with_users(traces, log.summary, table, columns)
    return CountedLog(_events(joined), log.summary, log.log_spec.timezone, log, tuple(notes))


def _only(job: Job, known: Sequence[StoredLog]) -> StoredLog:
    observed = [log for log in known if not log.predicted] or known
    if len(observed) == 1:
        return observed[0]
    if names := ", ".join(log.name for log in job.catalog.logs()):
        raise OptionError(f"Choose one of the study's logs with --name: {names}.")
    raise OptionError(f'No log was named. Give a file, or put logs = ["FILE"] in {CONFIG_FILE}.')


def _at_source(job: Job, log: StoredLog, given: dict[str, object], purpose: str) -> Job:
    """A job that reads the log's files as the study did, but for what is given."""
    for paths in log.places:
        found = [str(job.store.path / path) for path in paths]
        with suppress(LogError), log_files(found):
            settings = log.log_spec.given() | log.trace_spec.given()
            read = {each.name for spec in (LogSpec, TraceSpec) for each in spec.options()}
            others = {name: value for name, value in job.configured.items() if name not in read}
            return replace(job, configured=others | settings, given=given | {"logs": found})
    raise LogError(
        f'For {purpose}, the log "{log.name}" must be read again, and its files are not known or gone. Name it.'
    )


def _events(traces: LogTraces) -> EventTraces:
    if not isinstance(traces, EventTraces):
        raise LogError("Ready-made counts have no sessions. Give the log that they were counted from.")
    return traces

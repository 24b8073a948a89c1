"""A log within a study: parsed once, kept as traces, and replaced when it changes."""

import itertools
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from usagecheck.errors import LogError
from usagecheck.logs.files import STDIN, LogFile, fingerprint, log_files
from usagecheck.logs.spec import LogSpec
from usagecheck.logs.times.dates import time_zone
from usagecheck.results.notes import Note, warning
from usagecheck.study.job import Job
from usagecheck.study.last_asked import wanted_events
from usagecheck.study.options import StudySpec
from usagecheck.study.storage.encoding import digest_of, encode
from usagecheck.study.storage.schema import log_record, settings_record, traces_record
from usagecheck.study.stored import StoredLog
from usagecheck.study.user_tables import keep_user_table, user_table
from usagecheck.traces.log_traces import LogTraces
from usagecheck.traces.ordering import UNSUITED_GAP
from usagecheck.traces.reading import read_traces
from usagecheck.traces.sample import Sample
from usagecheck.traces.slicing import slice_columns
from usagecheck.traces.spec import SliceSpec, TraceSpec
from usagecheck.traces.summary import OLD_USERS, LogSummary
from usagecheck.traces.user_table import own_columns
from usagecheck.traces.vocabulary import states_named

_READER = 3  # raise this when the same files and options would give other traces
_SUFFIXES = re.compile(
    r"(\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx?|ods|xes|seq|log|gz|zip|bz2|xz|zst|br))+$", re.IGNORECASE
)
_RESERVED = {"predictors", "results", "report"}


def open_log(job: Job) -> tuple[StoredLog, list[Sample], list[Note]]:
    """The job's log, which the study now holds, and a sample for each of its slices that is not empty."""
    slicing = job.spec(SliceSpec)
    log, notes = _stored(job, slice_columns(slicing))
    job.progress("Counting transitions", 0, 0)
    selection, summary = job.catalog.selection(log, slicing), log.summary
    samples = [
        job.catalog.sample_of(log, slicing, part) for part, held in selection.slices.items() if held.any()
    ]
    empty = [part.label for part, held in selection.slices.items() if not held.any()]
    if not samples:
        raise LogError(
            f"No session starts in the cut {', '.join(empty)}. The log runs from {summary.first} to {summary.last}, "
            f"{summary.days:.3g} days. Choose another --cut, or filter less."
        )
    notes += [
        warning("empty-cut", "No session starts in the cut {cut}, so it is left out.", cut=cut)
        for cut in empty
    ]
    by_days = any(not part.calendar and part.cut != "0:" for part in selection.slices)
    told = (note for note in summary.account.notes if note.code != OLD_USERS or by_days)
    return log, samples, [*told, *selection.notes, *notes]


def read_whole(
    job: Job, files: Sequence[LogFile], columns: Sequence[str], wanted: Sequence[str] = ()
) -> tuple[LogTraces, LogSummary]:
    """The job's log, which must be fit to find patterns in."""
    traces, summary = read_traces(
        files, job.spec(LogSpec), job.spec(TraceSpec), columns, job.progress, wanted
    )
    return usable(traces, summary)


def usable(traces: LogTraces, summary: LogSummary) -> tuple[LogTraces, LogSummary]:
    for note in summary.account.notes:
        if note.code == UNSUITED_GAP:
            raise LogError(note.text)
    return traces, summary


def lacks_events(log: StoredLog, wanted: Sequence[str]) -> bool:
    """Whether any of these was left out as a custom event."""
    names = (
        name for name in wanted if name not in log.wanted and not states_named(name, list(log.summary.views))
    )
    return any(states_named(name, list(log.summary.account.left_out)) for name in names)


def _stored(job: Job, columns: tuple[str, ...]) -> tuple[StoredLog, list[Note]]:
    specs, notes = (job.spec(LogSpec), job.spec(TraceSpec)), []
    with log_files(job.logs) as files:
        contents, places = fingerprint(files), _places(job.logs, job.store.path)
        reading, names = reading_digest(contents, *specs), _file_names(files)
        key, name, old = _identify(job, places, contents, reading)
        table = user_table(job, old)
        columns = own_columns(columns, table)
        wanted = wanted_events(job)
        if (
            old
            and old.reading == reading
            and set(columns) <= set(old.columns)
            and not lacks_events(old, wanted)
        ):
            log = replace(old, places=places, files=names)
        else:
            # The columns that earlier slices need stay.
            columns = tuple(
                dict.fromkeys([*columns, *(old.columns if old and old.contents == contents else ())])
            )
            wanted = tuple(dict.fromkeys([*(old.wanted if old else ()), *wanted]))
            traces, summary = read_whole(job, files, columns, wanted)
            log = StoredLog(name, names, summary, key, *specs, places, contents, reading, columns, wanted)
            if old and not (old.contents == contents and _same(old, job.catalog.traces(old), log, traces)):
                job.catalog.drop(key)
                wording = 'The log "{name}" was in the study, but its {cause} changed, '
                wording += "so its earlier fits are replaced."
                cause = "contents have" if old.contents != contents else "mapping has"
                notes.append(warning("log-changed", wording, name=name, cause=cause))
            job.catalog.put_traces(key, traces)
    if (
        old
        and old.contents == contents
        and places
        and not _overlap(old.places, places)
        and name != _asked_name(job)
    ):
        wording = 'This is the log that the study calls "{name}", so its fits are kept.'
        notes.append(warning("log-renamed", wording, name=name))
    job.store.put(f"{key}/log", log_record(log))
    return log, [*notes, *keep_user_table(job, log, table)]


def _file_names(files: Sequence[LogFile]) -> tuple[str, ...]:
    """An archive stands for its members."""
    names = (
        file.path.name if file.member and file.path and file.path.suffix else file.name for file in files
    )
    return tuple(dict.fromkeys(names))


def reading_digest(contents: str, log_spec: LogSpec, trace_spec: TraceSpec) -> str:
    export = log_spec.export
    mapping = Path(export).read_bytes() if export and Path(export).is_file() else b""
    return digest_of(encode([_READER, contents, settings_record(log_spec, trace_spec), mapping]))


def _same(old: StoredLog, old_traces: LogTraces, new: StoredLog, traces: LogTraces) -> bool:
    """Options that differ only in how they are written give the same traces, and so keep the fits."""
    records = [
        traces_record(each) | {"columns": str(time_zone(log.log_spec.timezone))}
        for log, each in ((old, old_traces), (new, traces))
    ]
    # Format 1 kept the seconds in single precision. A log without times has none, which reads as NaN.
    seconds = [np.asarray(record.pop("seconds", None), float) for record in records]
    return encode(records[0]) == encode(records[1]) and np.allclose(
        seconds[0], seconds[1], rtol=1e-5, atol=0, equal_nan=True
    )


def _identify(
    job: Job, places: Sequence[Sequence[str]], contents: str, reading: str
) -> tuple[str, str, StoredLog | None]:
    """The log's key and name, and what the study holds under them."""
    known, name = job.catalog.logs(), _asked_name(job)
    if job.spec(StudySpec).name:
        same = [log for log in known if log.name == name]
    else:
        # A log that was given a name of its own is replaced only under that name.
        called_so = [log for log in known if _is_numbered(log.name, name)]
        same = [log for log in called_so if _overlap(log.places, places)]
        same += [log for log in known if log.reading == reading and _overlap(log.places, places)]
        same += [log for log in called_so if log.contents == contents or not (places or log.places)]
        same += [
            log for log in known if log.contents == contents and (log.reading == reading or _moved(job, log))
        ]
    if same:
        return same[0].key, same[0].name, same[0]
    name = _unused(name, {log.name for log in known})
    stem = re.sub(r"[^a-z0-9_]+", "-", name.casefold()).strip("-")[:60] or "log"
    return _unused(stem, {*(log.key for log in known), *_RESERVED}), name, None


def _moved(job: Job, log: StoredLog) -> bool:
    """Whether a log's files are gone, and it was read as the job asks."""
    asked = job.spec(LogSpec), job.spec(TraceSpec)
    ours, theirs = settings_record(*asked), settings_record(log.log_spec, log.trace_spec)
    alike = all(ours[name] == theirs[name] for name in ours if not name.startswith("keep_"))
    return alike and not any((job.store.path / path).exists() for paths in log.places for path in paths)


def _asked_name(job: Job) -> str:
    return job.spec(StudySpec).name or default_name(job.logs)


def _overlap(first: Sequence[Sequence[str]], second: Sequence[Sequence[str]]) -> bool:
    return bool(set(map(tuple, first)) & set(map(tuple, second)))


def _unused(name: str, taken: Collection[str]) -> str:
    return next(item for n in itertools.count(1) if (item := f"{name}-{n}" if n > 1 else name) not in taken)


def _places(sources: Sequence[Any], folder: Path) -> tuple[tuple[str, ...], ...]:
    """Either form finds the log again: one if it moves with the study, the other if the study moves alone."""
    if not all(
        isinstance(source, str) and source != STDIN and not Path(source).is_fifo() for source in sources
    ):
        return ()
    paths = sorted({Path(source).expanduser().resolve() for source in sources})
    return tuple(os.path.relpath(path, folder.resolve()) for path in paths), tuple(map(str, paths))


def _is_numbered(name: str, base: str) -> bool:
    return bool(re.fullmatch(re.escape(base) + r"(-\d+)?", name))


def default_name(sources: Sequence[Any]) -> str:
    """A file's base name; for several files what their names begin with, else their folder."""
    if not all(isinstance(source, str) for source in sources):
        return "dataframe"
    if STDIN in sources:
        return "stdin"
    paths = [Path(source).expanduser().absolute() for source in sources]
    stems = [_SUFFIXES.sub("", Path(os.path.normpath(path)).name) for path in paths]
    if len(stems) == 1 and paths[0].exists():
        return stems[0] or "log"
    common = os.path.commonprefix(stems)  # noqa: RUF071
    shared = re.split(r"[*?\[]", common)[0].rstrip("-_. 0123456789")
    return shared or re.sub(r"[*?]", "", paths[0].parent.name) or "log"

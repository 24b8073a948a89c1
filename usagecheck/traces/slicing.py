"""Which sessions each slice holds, and its sample."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from usagecheck.errors import LogError, OptionError
from usagecheck.logs.conditions import Condition, natural
from usagecheck.logs.events import DAY, Coded
from usagecheck.options import listed
from usagecheck.results.notes import Note, warning
from usagecheck.traces.calendar import midnight
from usagecheck.traces.cuts import Slice, parse_cuts
from usagecheck.traces.log_traces import LogTraces, UseTimes
from usagecheck.traces.spec import SliceSpec
from usagecheck.traces.vocabulary import Stage, stages_named

MAX_SEGMENTS = 50
BLANK = "(blank)"


@dataclass(frozen=True)
class Selection:
    """What is left after `--where` and the options that choose users, and which of its sessions are in each slice."""

    traces: LogTraces
    kept: np.ndarray  # (S,) bool; for ready-made counts, a row stands for a session
    slices: dict[Slice, np.ndarray]  # (S,) bool each, in the order asked
    notes: tuple[Note, ...]


def slice_columns(spec: SliceSpec) -> tuple[str, ...]:
    """The extra columns that these slices need. Mistakes in the options show here, before any reading."""
    parse_cuts(spec.cut)
    return tuple(dict.fromkeys([*(Condition.parse(text).column for text in spec.where), *_by(spec)]))


def select(traces: LogTraces, spec: SliceSpec, timezone: str | None = None) -> Selection:
    conditions = [Condition.parse(text) for text in spec.where]
    words = [str(condition) for condition in conditions]
    whole, kept, notes = traces, np.ones(len(traces.owners.codes), bool), []
    if conditions:
        meets = np.logical_and.reduce(
            [rows_meeting(traces.columns[item.column], item) for item in conditions]
        )
        traces, kept, split = traces.meeting(meets)
        if split:
            notes.append(split_sessions(split))
    if spec.min_days:
        if traces.times is None:
            raise OptionError("--min-days needs times, and this log has none.")
        stayed = traces.times.last_use - traces.times.first_use
        kept = kept & (stayed >= round(spec.min_days * DAY))[traces.owners.codes]
        words.append(f"min-days={spec.min_days:g}")
    for flag, items, wanted in (("who-did", spec.who_did, True), ("who-never", spec.who_never, False)):
        for stage in stages_named(items, whole.views, f"--{flag}"):
            kept = kept & (_having_seen(whole, stage) == wanted)[traces.owners.codes]
        words += [f"{flag}={item}" for item in items]
    parts = list(segments(traces, _by(spec), kept))
    slices = {}
    for cut in parse_cuts(spec.cut):
        within = _within(traces, cut, timezone)
        for values, sessions in parts:
            names = map("{}={}".format, _by(spec), values)
            slices[replace(cut, segment=" ".join([*names, *words]))] = within & sessions
    return Selection(traces, kept, slices, tuple(notes))


def _having_seen(traces: LogTraces, stage: Stage) -> np.ndarray:
    """Whether each user saw any of these views, anywhere in the log."""
    seen = np.zeros(len(traces.owners.labels), bool)
    for view, user in traces.visits():
        seen[user[np.isin(view.codes, stage)]] = True
    return seen


def _by(spec: SliceSpec) -> list[str]:
    return list(dict.fromkeys(listed(spec.by)))


def split_sessions(sessions: int) -> Note:
    wording = (
        "--where holds for only some events of {sessions:,} sessions. Their other events are left out, "
        "and the views on either side count as neighbours."
    )
    return warning("split-sessions", wording, sessions=sessions)


def rows_meeting(column: Coded, condition: Condition) -> np.ndarray:
    meets = column.matching(condition.test())
    if not meets.any():
        common = [column.labels[i][:40] or BLANK for i in np.argsort(-column.tally())[:8]]
        raise LogError(
            f'No event meets --where "{condition}". The commonest values are: {", ".join(common)}.'
        )
    return meets


def segments(traces: LogTraces, by: list[str], kept: np.ndarray) -> Iterator[tuple[list[str], np.ndarray]]:
    """Each combination of values that occurs, and its sessions."""
    if not by or not kept.any():
        yield [], kept
        return
    columns = [traces.of_sessions(traces.columns[name]) for name in by]
    key = columns[0].codes[kept].astype(np.int64)
    for column in columns[1:]:
        key = np.unique(key, return_inverse=True)[1] * len(column.labels) + column.codes[kept]
    firsts = np.flatnonzero(kept)[np.unique(key, return_index=True)[1]]
    found = np.column_stack([column.codes[firsts] for column in columns]).tolist()
    if len(found) > MAX_SEGMENTS:
        raise OptionError(
            f"--by {','.join(by)} makes {len(found):,} segments, and the limit is {MAX_SEGMENTS}. Choose a column "
            'with fewer values, or add --where "COLUMN=A,B,C".'
        )
    found.sort(
        key=lambda codes: [natural(column.labels[code]) for column, code in zip(columns, codes, strict=True)]
    )
    for codes in found:
        chosen = list(zip(columns, codes, strict=True))
        values = [column.labels[code] or BLANK for column, code in chosen]
        yield values, np.logical_and.reduce([kept, *(column.codes == code for column, code in chosen)])


def _within(traces: LogTraces, cut: Slice, timezone: str | None) -> np.ndarray:
    if not cut.calendar and cut.begin == 0 and cut.end == math.inf:
        return np.ones(len(traces.owners.codes), bool)
    if traces.times is None:
        raise OptionError(
            f"--cut {cut.cut} needs times, and this log has none. Leave it out, or give --cut 0:."
        )
    return in_cut(traces.times, traces.owners.codes, cut, timezone)


def in_cut(use: UseTimes, user: np.ndarray, cut: Slice, timezone: str | None) -> np.ndarray:
    """Whether each session, with its `user`, starts in the cut."""
    if cut.calendar:
        times, (begin, end) = use.start, (midnight(day, timezone) for day in (cut.begin, cut.end))
    else:
        # A session before the log's own "first seen" is on day 0.
        times = np.maximum(use.start - use.first_use[user], 0)
        begin, end = (day if math.isinf(day) else round(day * DAY) for day in (cut.begin, cut.end))
    within: np.ndarray = (times >= begin) & (times < end)
    return within

"""Drawn traces as the rows of a log."""

import numpy as np

from usagecheck.logs.columns.header import PREDICTED
from usagecheck.logs.events import SECOND
from usagecheck.predictors.dataset import Dataset
from usagecheck.predictors.records import place_in_run
from usagecheck.predictors.scenarios.drawing import Drawn
from usagecheck.predictors.vocabulary import local_times
from usagecheck.traces.counts import spans


def log_columns(data: Dataset, drawn: Drawn, description: str) -> dict[str, np.ndarray]:
    """The log's own users and the starts of their sessions, with the drawn sessions there; marked as predicted."""
    sessions, events = data.sessions, data.sessions.events
    offsets = np.append(np.flatnonzero(sessions.opens), len(events))
    bounds, source = spans(offsets, drawn.donor)
    session = np.repeat(np.arange(len(drawn.donor)), np.diff(bounds))
    owner = events.user[offsets[session]]
    columns = {"user": owner.texts()}
    if events.time is not None and events.utc_offset is not None:
        passed = events.time[source] - events.time[offsets[drawn.donor]][session]
        starts, swapped = events.time[offsets[:-1]], drawn.donor != np.arange(len(drawn.donor))
        followed = np.append(np.diff(events.user.codes[offsets[:-1]]) == 0, False)
        room, needed = np.diff(starts, append=0), passed[bounds[1:] - 1]
        # These must be hurried, to end before the next begins.
        hurried = np.flatnonzero((swapped & followed & (needed > room))[session])
        seconds = passed[hurried] / SECOND * room[session[hurried]] / needed[session[hurried]]
        passed[hurried] = seconds.astype(np.int64) * SECOND
        zone = events.utc_offset[np.where(swapped[session], offsets[session], source)]
        columns["timestamp"] = _stamps(starts[session] + passed, zone)
    columns["view"] = np.array(events.view.labels, object)[drawn.view[source]]
    columns["session"] = session + 1
    columns[PREDICTED] = np.full(len(source), description, object)
    if events.time is not None and sessions.first_use is not None:
        first_events = events.time[place_in_run(events.user.codes) == 0]
        if (sessions.first_use != first_events).any():  # cuts count days from it
            by_user = _stamps(sessions.first_use, np.zeros(len(first_events), int))
            columns["first_seen"] = by_user[owner.codes]
    return columns


def _stamps(utc: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """ISO 8601 in local time, with as many decimals as any of them needs."""
    unit = next(
        unit
        for unit, size in (("s", SECOND), ("ms", 10**6), ("us", 10**3), ("ns", 1))
        if not (utc % size).any()
    )
    local = local_times(utc, offset).astype("datetime64[ns]").astype(f"datetime64[{unit}]")
    offsets, which = np.unique(offset, return_inverse=True)
    zones = [
        f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
        for minutes in offsets.tolist()
    ]
    return np.asarray(np.datetime_as_string(local).astype(object) + np.array(zones, object)[which])

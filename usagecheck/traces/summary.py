"""What is told of a whole log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from usagecheck.logs.account import Account
from usagecheck.logs.events import DAY
from usagecheck.results.notes import Note, warning
from usagecheck.traces.log_traces import LogTraces, Size, UseTimes

OLD_USERS = "old-users"  # the code of a note that matters only to cuts by days since first use
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}|[1-8]\d{18}", re.ASCII)  # that int64 gives back as it was
_STRAY_PART = 0.01  # of the sessions, at either end, may have a wrong clock
# They lie this far from the rest, and this many times the rest's span.
_STRAY_GAP, _STRAY_SPANS = (
    365 * DAY,
    3,
)


@dataclass(frozen=True)
class LogSummary:
    account: Account  # its rows are `size.events` plus all that were skipped
    size: Size
    views: dict[str, int]  # events of each, commonest first; markers only where the log has them
    first: str = ""  # the earliest event as "2026-03-01 09:30:00" in UTC; "" for a log without times
    last: str = ""
    days: float = 0.0  # from the first to the last


def summarise(traces: LogTraces, account: Account) -> LogSummary:
    totals, names = traces.view_events(), traces.views
    views = {names[i]: int(totals[i]) for i in np.argsort(-totals, kind="stable") if totals[i] and i}
    size = traces.size(np.ones(len(traces.owners.codes), bool))
    account = replace(
        account, numbered=account.numbered and all(map(_WHOLE_NUMBER.fullmatch, traces.owners.labels))
    )
    if (times := traces.times) is None:
        return LogSummary(account, size, views)
    begin, end = span_of(times)
    usual = (times.start >= begin) & (times.start <= end)
    if not usual.all():
        wording = (
            "{sessions} dated far outside the rest of the log, such as on {day}. They are kept, but not in the "
            "log's period. A device's clock may have been wrong."
        )
        stray, day = times.start[~usual], _moment(int(times.start[~usual][0]))[:10]
        sessions = "One session is" if len(stray) == 1 else f"{len(stray):,} sessions are"
        account = account.noting(warning("stray-times", wording, sessions=sessions, day=day))
    if "first_seen" not in account.columns:
        account = account.noting(*_old_users(times.first_use[times.first_use >= begin], begin, end))
    return LogSummary(account, size, views, _moment(begin), _moment(end), (end - begin) / DAY)


def span_of(times: UseTimes) -> tuple[int, int]:
    """When the log begins and ends, leaving aside sessions with a wrong clock."""
    earliest, latest = _plausible(times.start)
    usual = times.start[(times.start >= earliest) & (times.start <= latest)]
    return int(usual.min()), int(times.last_use.max(where=times.last_use <= latest, initial=usual.max()))


def _plausible(starts: np.ndarray) -> tuple[int, int]:
    """The times between which a session belongs to the log's period."""
    stray = min(max(int(_STRAY_PART * len(starts)), 3), len(starts) // 5)
    low, high = np.partition(starts, [stray, -1 - stray])[[stray, -1 - stray]].tolist()
    margin = max(_STRAY_GAP, _STRAY_SPANS * (high - low))
    return low - margin, high + margin


def _moment(nanoseconds: int) -> str:
    return str(np.datetime64(nanoseconds, "ns").astype("datetime64[s]")).replace("T", " ")


def _old_users(first_use: np.ndarray, begin: int, end: int) -> Iterator[Note]:
    """New users keep arriving, whereas users who are older than the export all turn up at its beginning."""
    days = (end - begin) / DAY
    if len(first_use) >= 10 and days >= 5 and (early := np.mean(first_use < begin + days / 5 * DAY)) > 0.5:
        wording = (
            "{part:.0%} of users first appear in the first {early:.0f} of the log's {days:.0f} days. Unless they "
            "really began then, they are older than the export, and their day 0 is not their first use. Name a "
            "--first-seen column, export from further back, or use calendar cuts."
        )
        yield warning(OLD_USERS, wording, part=float(early), early=days / 5, days=days)

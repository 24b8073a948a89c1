import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.logs.sample_log import EVENTS, csv_text, edges, read, sessions_of, write
from tests.traces import naive
from usagecheck.errors import OptionError
from usagecheck.logs.account import Account
from usagecheck.logs.events import SECOND, Coded, Events, Log
from usagecheck.traces import ordering
from usagecheck.traces.counting import cell_seconds, count_transitions
from usagecheck.traces.log_traces import build_traces
from usagecheck.traces.sessions import Sessions
from usagecheck.traces.slicing import select
from usagecheck.traces.spec import SliceSpec, TraceSpec

_TIMES = st.builds(lambda day, minutes: 86_400 * day + 600 * minutes, st.integers(0, 3), st.integers(0, 8))
_EVENT = st.tuples(
    st.sampled_from("abcd"),
    _TIMES,
    st.sampled_from(["X", "Y", "Z", "UseStop"]),
    st.sampled_from([None, 1, 3, 5]),
)


def as_log(events, with_ids):
    users, times, views, ids = zip(*events, strict=True)
    rows = np.arange(len(events))
    session = np.array([item or 0 for item in ids], np.uint64) if with_ids else None
    return Log(
        Events(Coded.of(rows, users), Coded.of(rows, views), np.array(times) * SECOND, session),
        Account((), "", {}, (), 0),
    )


@settings(max_examples=300)
@given(st.lists(_EVENT, min_size=1, max_size=40), st.booleans(), st.sampled_from([3, 1 << 16]))
def test_counts_and_dwell_equal_the_naive_twin(events, with_ids, block):
    events = events if with_ids else [(*event[:3], None) for event in events]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "_BLOCK", block)
        traces = build_traces(ordering.sessionise(as_log(events, with_ids), TraceSpec()))
        selection = select(traces, SliceSpec(("0:", "0:1", "1:2.5", "2:")))
        samples = {
            part: selection.traces.sample(part, held) for part, held in selection.slices.items() if held.any()
        }
    for part in selection.slices:
        counts, dwell = Counter(), Counter()
        if sample := samples.get(part):
            found, seconds = sample.counts, cell_seconds(sample.sessions)
            for cell, (user, edge) in enumerate(zip(found.cell_users(), found.edge, strict=True)):
                key = sample.users[user], sample.views[found.source[edge]], sample.views[found.target[edge]]
                counts[key], dwell[key] = found.count[cell], round(seconds[cell])
        assert (counts, dwell) == naive.counts_and_dwell(events, part.begin, part.end)


@pytest.mark.parametrize("n_views", [4, 5000])
def test_counts_of_sequences_worked_by_hand(n_views):
    states = np.array([1, 1, 1, 3, 2, 3], np.int16)
    views = tuple(map(str, range(n_views)))
    counts = count_transitions(Sessions(views, ("a", "b"), np.arange(2), np.array([0, 4, 6]), states))
    assert [array.dtype for array in (counts.offsets, counts.edge, counts.count)] == [
        np.int64,
        np.int32,
        np.int32,
    ]
    assert list(zip(counts.source, counts.target, strict=True)) == [(0, 1), (0, 2), (1, 1), (1, 3), (2, 3)]
    assert (counts.offsets.tolist(), counts.edge.tolist(), counts.count.tolist()) == (
        [0, 3, 5],
        [0, 2, 3, 1, 4],
        [1, 2, 1, 1, 1],
    )


def test_nanoseconds_order_events(tmp_path):
    rows = [("a", f"2024-01-01 10:00:00.00000000{n}", view) for n, view in [(2, "Y"), (1, "X"), (3, "Z")]]
    assert sessions_of(write(tmp_path, csv_text(rows))).events.view.texts().tolist() == ["X", "Y", "Z"]


def test_extra_columns_follow_their_events(tmp_path):
    rows = [
        (e.user, e.seconds + n / 1000, e.view, f"{e.user}/{e.session}/{e.view}") for n, e in enumerate(EVENTS)
    ]
    np.random.default_rng(0).shuffle(rows)
    found = sessions_of(write(tmp_path, csv_text(rows, ("user", "time", "view", "My Tag"))), ["my_tag"])
    events = found.events
    parts = zip(events.user.texts(), found.session_numbers() % 3 + 1, events.view.texts(), strict=True)
    assert events.columns["my_tag"].texts().tolist() == ["/".join(map(str, part)) for part in parts]


def test_the_logs_own_sessions_win_over_the_gap(tmp_path):
    path = write(tmp_path, "user,time,view,session\na,1700000000,X,1\na,1700009000,Y,1\na,1700009001,X,2\n")
    result = read(path, session_gap="1m")
    assert edges(result)["X", "Y"] == 1
    assert "--session-gap has no effect" in result.warnings[0]
    assert edges(read(path, session="none"))["Y", "X"] == 1


def test_collapsed_repeats_stay_within_a_session(tmp_path):
    rows = [("a", 1700000000 + time, view) for time, view in [(0, "X"), (1, "X"), (2, "Y"), (9000, "Y")]]
    result = read(write(tmp_path, csv_text(rows)), collapse_repeats=True)
    assert edges(result) == {("(start)", "X"): 1, ("X", "Y"): 1, ("Y", "UseStop"): 2, ("UseStop", "Y"): 1}
    assert [(each.reason, each.count) for each in result.summary.account.skipped] == [
        ("a collapsed repeat", 1)
    ]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("45", 2700), ("1h30m", 5400), ("2 Days", 172_800), ("30min", 1800), ("none", math.inf)],
)
def test_durations(text, seconds):
    assert TraceSpec(session_gap=text).gap_seconds() == seconds


@pytest.mark.parametrize("text", ["", "-5m", "5ms", "soon", "1h?"])
def test_what_is_no_duration(text):
    with pytest.raises(OptionError, match="no duration"):
        TraceSpec(session_gap=text)

"""Funnels, routes and losses, against slow and obvious counts."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.analysis.logs import sample_of
from usagecheck.analysis.product.funnels import Funnel, count_funnel
from usagecheck.analysis.product.groups import Group
from usagecheck.analysis.product.losses import find_losses
from usagecheck.analysis.product.routes import usual_routes, way_to


def stages(letters):
    return [tuple("ABCDEFZ".index(letter) + 1 for letter in stage) for stage in letters.split()]


def timed(users, starts=None):
    """Every view lasts a second. Sessions begin 100 seconds apart, unless `starts` say otherwise."""
    sessions = sample_of(users).sessions
    seconds = np.ones(len(sessions.states))
    seconds[sessions.offsets[1:] - 1] = seconds[sessions.offsets[1:] - 2] = np.nan
    start = np.array(100 * sessions.numbers if starts is None else starts, np.int64)
    return replace(sessions, seconds=seconds, start=start * 10**9)


def counted(sessions, letters, by_user=False, window=math.inf):
    return count_funnel(sessions, [Group.everyone(sessions)], Funnel(stages(letters), by_user, window))


def naive(units, wanted, window):
    """Try every choice of events."""
    return [
        sum(
            any(
                all(view in stage for (view, _), stage in zip(chosen, wanted, strict=False))
                and chosen[-1][1] - chosen[0][1] <= window
                for chosen in combinations(unit, depth)
            )
            for unit in units
        )
        for depth in range(1, len(wanted) + 1)
    ]


@given(
    st.lists(
        st.lists(st.text("ABC", min_size=1, max_size=5), min_size=1, max_size=3), min_size=1, max_size=6
    ),
    st.lists(st.sampled_from(["A", "B", "C", "AB"]), min_size=1, max_size=4),
    st.booleans(),
    st.sampled_from([math.inf, 0, 1, 2, 3, 99, 101]),
)
def test_counts_equal_a_search_of_all_attempts(users, wanted, by_user, window):
    events = [
        [[(view, 100 * s + i) for i, view in enumerate(text)] for s, text in enumerate(user)]
        for user in users
    ]
    units = (
        [[e for s in user for e in s] for user in events] if by_user else [s for user in events for s in user]
    )
    table, _ = counted(timed(users), " ".join(wanted), by_user, window)
    assert table.columns["count"] == naive(units, wanted, window)


def test_a_later_attempt_may_succeed_where_the_first_ran_out_of_time():
    table, instead = counted(timed([["ACCCAB"], ["ACCCB"], ["AAD"], ["A"]]), "A B", window=2)
    assert table.columns["count"] == [4, 1]
    assert table.columns["median_seconds"][1] == 1
    assert dict(zip(instead.columns["instead"], instead.columns["count"], strict=True)) == {
        "(too late)": 1,
        "D": 1,
        "(left)": 1,
    }


def test_overlapping_sessions_of_a_user_go_by_time():
    sessions = timed([["ACCCCC" + "B", "D"]], starts=[0, 3])
    assert counted(sessions, "A D B", by_user=True)[0].columns["count"] == [1, 1, 1]


def test_the_way_to_the_goal_has_the_required_steps_though_a_few_skip_them():
    users = [["ABCEF"]] * 50 + [["BDEF"]] * 50 + [["F"]] * 2 + [["AB", "Z"]] * 30
    assert way_to(sample_of(users).sessions, (6,)) == stages("B E F")


def test_a_route_is_one_that_several_users_took():
    users = [["AABF", "ABFC"]] * 3 + [["CDF"]] * 4 + [["ZF"] * 20] * 2
    routes = usual_routes(sample_of(users).sessions, (6,))
    assert [("".join(route.views), route.sessions, route.users) for route in routes] == [
        ("ABF", 6, 3),
        ("CDF", 4, 4),
    ]


def test_losses_are_ranked_by_the_conversions_at_stake():
    users = [["ABCF"]] * 180 + [["ABC"]] * 20 + [["ABDF"]] * 50 + [["ABD"]] * 50 + [["A"]] * 300
    sessions = sample_of(users).sessions
    first, second, fork = find_losses(sessions, way_to(sessions, (6,)))
    assert (first.view, first.other, first.lost, first.one_point) == (
        "A",
        "B",
        pytest.approx(230),
        pytest.approx(4.6),
    )
    assert (second.view, second.other, second.lost) == ("B", "F", pytest.approx(70))
    assert (fork.kind, fork.view, fork.other, fork.lost) == ("fork", "D", "C", pytest.approx(40))


def test_another_errand_is_no_worse_way():
    sessions = sample_of([["ABF"], ["ACF"], ["AB"], ["AC"], ["AD"], ["AD"]] * 100).sessions
    assert [loss.kind for loss in find_losses(sessions, way_to(sessions, (6,)))] == ["leak"]


def test_whoever_converts_another_way_is_not_lost():
    sessions = sample_of([["ABF"]] * 80 + [["AB"]] * 20 + [["ACF"]] * 40 + [["A"]] * 60).sessions
    leak = next(loss for loss in find_losses(sessions, stages("A B F")) if loss.view == "A")
    assert (leak.rate.rate, leak.beside.rate, leak.bypassing) == (0.5, 0.6, 40)
    assert (leak.lost, leak.one_point) == pytest.approx((80 - 40, 2 * 0.4))
    as_good = sample_of([["ABF"], ["ACF"]] * 100).sessions
    assert not find_losses(as_good, stages("A B F"))

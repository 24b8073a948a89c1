"""Seeded random formulas on random sessions: against a naive walk, and against Storm on the replay chain."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

from tests.analysis.logs import sample_of
from tests.checking.chains import draws_on, questions_of
from usagecheck.chains.patterns import pooled_chain
from usagecheck.chains.replay import replay_chain
from usagecheck.checking.batches import in_every_state
from usagecheck.checking.checker import check_tasks
from usagecheck.checking.counting import counter
from usagecheck.checking.counting.counter import RealSessions, on_states
from usagecheck.checking.results import Flag
from usagecheck.checking.subjects import Subject
from usagecheck.checking.vocabulary import vocabulary_of
from usagecheck.traces import ordering
from usagecheck.traces.resampling import Resampling

VIEWS = "A", "B", "C", "UseStop"
TAIL = 12  # steps after a trace in which no view is seen: more than any formula here looks ahead


def subject_of(users, endless=False, draws=0):
    sample = sample_of(users, "ABC")
    resampling, sessions = Resampling.of(len(users), 0, draws), sample.sessions
    log = RealSessions(sessions, resampling)
    if endless:
        log = RealSessions.of_pattern(sessions, resampling, np.ones(len(sessions), bool))
    return Subject("all", pooled_chain(sample, resampling, None), log)


def random_users(chance):
    def session():
        return "".join(chance.choices("ABC", k=chance.randint(1, 4)))

    return [["ABC"], *([session() for _ in range(chance.randint(1, 3))] for _ in range(6))]


def state(chance):
    """Its text, and whether it holds of a view. None is no view."""
    a, b = chance.sample(VIEWS, 2)
    return chance.choice(
        [
            (f'"{a}"', lambda view: view == a),
            (f'(!"{a}")', lambda view: view != a),
            (f'("{a}" | "{b}")', lambda view: view in (a, b)),
        ]
    )


def path(chance, depth):
    """Its text, and whether it holds of a trace from a place. The trace's last place lasts for ever."""
    if depth == 0:
        text, holds = state(chance)
        return text, lambda trace, at: holds(trace[min(at, len(trace) - 1)])
    (a, left), (b, right) = path(chance, depth - 1), path(chance, chance.randrange(depth))
    low, high = sorted(chance.choices(range(5), k=2))
    bound, low, high = chance.choice(
        [("", 0, None)] * 3
        + [(f"<={high}", 0, high), (f"[{low},{high}]", low, high), (f">={low}", low, None)]
    )

    def ends(trace, at):
        return range(at + low, max(len(trace), at + low + 1) if high is None else at + high + 1)

    def until(trace, at):
        return any(
            right(trace, end) and all(left(trace, i) for i in range(at, end)) for end in ends(trace, at)
        )

    return chance.choice(
        [
            (f"(X {a})", lambda trace, at: left(trace, at + 1)),
            (f"({a} U{bound} {b})", until),
            (f"(F{bound} {a})", lambda trace, at: any(left(trace, end) for end in ends(trace, at))),
            (f"(G{bound} {a})", lambda trace, at: all(left(trace, end) for end in ends(trace, at))),
            (f"({a} & (X {b}))", lambda trace, at: left(trace, at) and right(trace, at + 1)),
            (f"((X {a}) => {b})", lambda trace, at: not left(trace, at + 1) or right(trace, at)),
        ]
    )


def query(chance):
    """Its text, and its value on a trace from a place; None where that has none."""
    (formula, holds), (a, counts), steps = (
        path(chance, chance.randint(1, 2)),
        state(chance),
        chance.randrange(9),
    )
    goal, earning = chance.sample(VIEWS, 2)

    def until(trace, at):
        return sum(map(counts, trace[at : trace.index(goal, at)])) if goal in trace[at:] else None

    return chance.choice(
        [(f"P=? [ {formula} ]", holds)] * 4
        + [
            (f'R{{{a}}}=? [ F "{goal}" ]', until),
            (f'R{{"{earning}"}}=? [ C<={steps} ]', lambda trace, at: trace[at : at + steps].count(earning)),
            (f'R{{"{earning}"}}=? [ C ]', lambda trace, at: trace[at:].count(earning)),
            (f'R{{"{earning}"}}=? [ I={steps} ]', lambda trace, at: trace[at + steps] == earning),
        ]
    )


def started(chance, text):
    """The query from the start, from every session's first step, or from every visit to a view."""
    view = chance.choice(VIEWS)
    return chance.choice(
        [
            (text, lambda trace, at: at == 0),
            (f"filter(sessions, {text})", lambda trace, at: trace[at] and trace[at - 1] in (None, "UseStop")),
            (f'filter(state, {text}, "{view}")', lambda trace, at: trace[at] == view),
        ]
    )


def traces_of(users):
    return [
        [None, *(view for session in user for view in (*session, "UseStop")), *[None] * TAIL]
        for user in users
    ]


@pytest.mark.parametrize("batch", range(4))
def test_everyone_against_a_naive_walk(batch):
    for seed in range(150 * batch, 150 * batch + 150):
        chance = random.Random(seed)
        users, (text, value) = random_users(chance), query(chance)
        text, starts = started(chance, text)
        values = [
            value(trace, at) for trace in traces_of(users) for at in range(len(trace)) if starts(trace, at)
        ]
        values = [each for each in values if each is not None]
        found = draws_on(subject_of(users), text)
        assert found.draws.values[0, 0] == pytest.approx(np.mean(values) if values else np.inf), (seed, text)
        assert not values or found.n[0] == len(values), (seed, text)


@pytest.mark.parametrize("batch", range(4))
def test_a_pattern_against_storm_on_its_replay_chain(batch):
    for seed in range(100 * batch, 100 * batch + 100):
        chance = random.Random(seed)
        users, (inner, _) = random_users(chance), query(chance)
        (text, starts), subject = started(chance, inner), subject_of(users, endless=True)
        sessions = subject.log.sessions
        chain, states = replay_chain(sessions, subject.log.first, np.ones((1, len(sessions))))
        (term,) = questions_of(inner, vocabulary_of(subject.chains)).terms
        by_state = in_every_state(chain, on_states(term.parts[0], chain.view)).numbers[0]
        states, values = iter(states), []
        for trace in traces_of(users):
            for at, place in enumerate([0, *itertools.islice(states, len(trace) - TAIL - 1)]):
                values += [by_state[place]] if starts(trace, at) else []
        assert draws_on(subject, text).draws.values[0, 0] == pytest.approx(np.mean(values)), (seed, text)


def test_the_paths_of_the_replay_chain_are_the_sessions():
    sessions = sample_of([["AB", "CAB"], ["AB", "AC"]], "ABC").sessions
    chain, _ = replay_chain(sessions, sessions.numbers == 0, np.ones((1, 4)))
    matrix, found = chain.dense()[0], {}
    for opening in np.flatnonzero(matrix[1]):
        views, here = "", opening
        while here != 1:
            views += chain.views[chain.view[here]]
            (here,) = np.flatnonzero(matrix[here])
        found[views] = matrix[1, opening]
    assert found == {"AB": 0.5, "CAB": 0.25, "AC": 0.25}
    assert chain.n_states == 2 + 5  # CAB shares the end of AB


def result_of(subject, text):
    (results,) = check_tasks([[(subject, questions_of(text, vocabulary_of(subject.chains)))]])
    return results.properties[0]


def test_a_mean_up_to_a_view_is_among_those_who_got_there():
    found = result_of(subject_of([["AB"], ["A", "AAB"], ["A"], ["AA"]]), 'steps("B")')
    assert (found.value.item(), found.n.item(), found.probability.item()) == (3.5, 2, 0.5)
    assert result_of(subject_of([["AB"], ["C"]]), 'stepsToReach("A") from ("C")').flags.item() & Flag.NEVER


def test_the_long_run_is_the_part_of_all_steps():
    found = result_of(subject_of([["AB", "A"], ["AA"]]), 'S=? [ "A" ]')
    assert (found.value.item(), found.n.item()) == (4 / 8, 8)


@pytest.mark.parametrize("text", ['filter(max, P=? [ X "B" ])', 'P=? [ F P>0.4 [ X "B" ] ]'])
def test_a_question_about_the_chain_is_answered_on_it(text):
    subject = subject_of([["AB", "AC"]])
    found = result_of(subject, text)
    assert np.isnan(found.n.item())
    assert found.value == result_of(replace(subject, log=None), text).value


def test_intervals_take_users_as_the_units():
    """Ten sessions of each user, all alike, tell no more than one."""
    once, tenfold = (
        result_of(subject_of([[view] * times for view in "AB" * 100], draws=None), 'inSession("A")')
        for times in (1, 10)
    )
    assert (tenfold.low, tenfold.high) == (pytest.approx(once.low), pytest.approx(once.high))
    assert (once.high - once.low).item() == pytest.approx(2 * 1.645 * (0.25 / 200) ** 0.5, rel=0.15)


def test_what_nobody_did_still_has_an_interval():
    found = result_of(subject_of([["AB"]] * 30, draws=None), 'entry("B")')
    assert (found.low.item(), found.high.item()) == (0, pytest.approx(1 - 0.05 ** (1 / 30)))


@pytest.mark.parametrize("endless", [False, True])
def test_counts_do_not_depend_on_how_a_log_is_cut_into_pieces(endless, monkeypatch):
    chance = random.Random(0)
    users = [user for _ in range(8) for user in random_users(chance)]
    text = ";".join(started(chance, query(chance)[0])[0] for _ in range(80)) + '; S=? [ "A" ]'
    whole = draws_on(subject_of(users, endless, draws=5), text)
    monkeypatch.setattr(ordering, "_BLOCK", 16)
    monkeypatch.setattr("usagecheck.traces.sessions._SHARED_STEPS", 0)
    monkeypatch.setattr(counter, "_MOST_SUMS", 30 * len(users))
    subject = subject_of(users, endless, draws=5)
    assert 1 < len(list(subject.log.sessions.pieces())) < len(list(subject.log.sessions.blocks()))
    found = draws_on(subject, text)
    assert found.draws.values == pytest.approx(whole.draws.values, nan_ok=True)
    np.testing.assert_array_equal(found.draws.flags, whole.draws.flags)
    np.testing.assert_array_equal(found.n, whole.n)

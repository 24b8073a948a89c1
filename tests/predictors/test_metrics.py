import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from tests.predictors.planted import records_of
from usagecheck.errors import LogError
from usagecheck.predictors import metrics
from usagecheck.predictors.counting import Tally, naive_bayes, recency
from usagecheck.predictors.evaluation import Scoreboard
from usagecheck.predictors.location.scoring import HeldOut
from usagecheck.predictors.records import USER, Situations, top_views
from usagecheck.predictors.splits import split_records

seeds = st.integers(0, 10_000)


@given(seeds)
def test_classification_measures_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    scores, used = (
        random.integers(4, size=(30, 5)).astype(float),
        np.append(random.integers(4, size=28), [0, 1]),
    )
    first = scores.argmax(axis=1)
    options = {"labels": range(5), "zero_division": 0, "average": None}
    expected = reference.precision_recall_fscore_support(used, first, **options)[:3]
    table = metrics.precision_recall_f(first, used, 5)
    np.testing.assert_allclose(table, expected)
    assert metrics.by_use(table[2], used) == pytest.approx(
        reference.f1_score(used, first, average="weighted")
    )
    areas = [reference.roc_auc_score(used == v, scores[:, v]) if v in used else np.nan for v in range(5)]
    np.testing.assert_allclose(metrics.roc_areas(scores, used), areas)
    assert (top_views(scores, 5)[range(30), metrics.rank_of(scores, used)] == used).all()


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([9, 5, 1, 0], 1),
        ([9, 1, 5, 0], 0.5),
        ([1, 0, 5, 9], 0),
        ([9, 5, 5, 5], 1),
        ([0, 3, 0, 0], 1),
        ([0, 0, 3, 0], 0),
    ],
)
def test_top_overlap(counts, expected):
    assert metrics.top_overlap(np.array([[4, 3, 2, 1]]), np.array([counts]), 2) == [expected]


def test_rmse_is_the_root_of_the_mean_square():
    class Even:
        def shares(self, situations):
            return np.full((2, 3), 1 / 3)

    held_out = HeldOut(None, np.array([[3, 1, 0], [1, 1, 1]]), np.array([[True, True, False], [True] * 3]))
    assert held_out.measure(Even(), 1)(np.ones(2, bool))["RMSE"] == pytest.approx((2 * 0.25**2 / 5) ** 0.5)


def test_a_lead_within_chance_is_level():
    own, other = np.random.default_rng(0).random((2, 20))
    measures = {
        "own": lambda rows: {"Accuracy": own[rows].mean()},
        "other": lambda rows: {"Accuracy": other[rows].mean()},
    }
    table = metrics.compared(("", "", ""), measures, np.arange(20))
    assert table.errors == pytest.approx((0, (own - other).std(ddof=1) / 20**0.5))
    assert "level with" in table.verdict


@given(seeds)
def test_counting_agrees_with_loops(seed):
    random = np.random.default_rng(seed)
    view, column, user = (
        random.integers(4, size=25),
        random.integers(-1, 3, 25),
        np.sort(random.integers(3, size=25)),
    )
    records, asked = records_of(view, 4), np.arange(-1, 5)
    counts = [[((column == value) & (view == v)).sum() * (value >= 0) for v in range(4)] for value in asked]
    assert Tally.of(column, records).counts(asked, 4).tolist() == counts
    last = [
        [max((i for i in range(row) if view[i] == v and user[i] == user[row]), default=-1) for v in range(4)]
        for row in range(25)
    ]
    assert recency(records, user, np.arange(25)).tolist() == last
    distinct, which = Situations(25, {"a": view, "b": column}).distinct("ab")
    assert distinct.size == len(set(zip(view, column, strict=True)))
    assert (distinct["a"][which] == view).all()
    assert (distinct["b"][which] == column).all()


def test_naive_bayes_multiplies_independent_evidence():
    random = np.random.default_rng(0)
    view = random.integers(2, size=40_000)
    records = records_of(view, 2)
    hints = [
        Tally.of(view ^ (random.random(len(view)) < 0.2), records).counts(np.array([1]), 2) for _ in range(2)
    ]
    assert naive_bayes(records.popularity(), hints)[0, 1] == pytest.approx(0.64 / 0.68, abs=0.005)


def test_splits():
    user = np.repeat([0, 1], 50)
    records = records_of(user, 2, **{USER: user})
    assert split_records(records, "time", True, 0).tested.tolist() == list(range(80, 100))
    for how, timed in (("user-time", True), ("time", False)):
        assert split_records(records, how, timed, 0).tested.tolist() == [*range(40, 50), *range(90, 100)]
    folds = split_records(records, "folds", True, 0)
    assert sorted(folds.tested) == list(range(100))
    assert all(sorted([*train, *test]) == list(range(100)) for train, test in folds.rounds)
    with pytest.raises(LogError, match="at least 20"):
        split_records(records.take(np.arange(5)), "time", True, 0)


def test_a_loss_is_called_a_loss():
    table = Scoreboard(
        "time", "", "", ("F-score", "RMSE"), ("own", "A", "B"), ((0.4, 0.1), (0.3, 0.2), (0.5, 0.3))
    )
    assert table.verdict == "On F-score the predictor (0.400) is behind its best baseline, B (0.500)."
    assert [table.best(0), table.best(1)] == [2, 0]


def test_with_many_users_of_their_own_baselines_only_some_are_scored():
    user = np.repeat(np.arange(300), 50)
    records = records_of(user % 2, 2, **{USER: user})
    split = split_records(records, "user-time", True, 0).of_some_users(records, 0)
    assert np.bincount(np.bincount(user[split.tested], minlength=300)).tolist() == [100, *[0] * 9, 200]
    assert len(split.rounds[0][0]) == 300 * 40
    assert "200 random users" in split.protocol

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import ROOT
from tests.study.helpers import rows_of, snapshot
from usagecheck.resources import EXAMPLES

EXAMPLE = EXAMPLES / "apptracker.json.gz"


@pytest.fixture
def log(run):
    run("simulate", "--users", 80, "--out", "log.csv")
    return "log.csv"


def infer(run, *arguments):
    return json.loads(run("infer", *arguments, "--format", "json").stdout)


def test_the_command_of_the_readme_works_at_the_root(run, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert (
        "Short visits to TopApps" in run("infer", "--K", 4, "--cut", "0:30", "--study", tmp_path / "s").stdout
    )
    names = {path.name for path in (tmp_path / "s/apptracker/cut-0-30/K4").iterdir()}
    assert names == {
        *(f"AP{k}.{kind}" for k in "1234" for kind in ("prism", "dot")),
        "weights.csv",
        "restarts.csv",
    }


def test_one_pattern_by_em_is_what_inspect_counts(run, log):
    (fit,) = infer(run, log, "--K", 1, "--method", "em", "--cut", "0:30")
    counts = np.zeros((len(fit["views"]),) * 2)
    for edge in json.loads(run("inspect", log, "--cut", "0:30", "--format", "json").stdout)["transitions"]:
        counts[fit["views"].index(edge["from"]), fit["views"].index(edge["to"])] = edge["count"]
    phi = counts / counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(fit["phi"][0], phi, atol=1e-15)
    assert fit["log_likelihood"] == pytest.approx((counts[counts > 0] * np.log(phi[counts > 0])).sum())


def test_a_cut_does_not_depend_on_the_others_but_for_its_order(run, log):
    (alone,) = infer(run, log, "--K", 3, "--cut", "7:", "--study", "alone")
    together = infer(run, log, "--K", "2,3", "--cut", "0:7", "--cut", "7:")
    assert [(fit["cut"], fit["K"]) for fit in together] == [("0:7", 2), ("0:7", 3), ("7:", 2), ("7:", 3)]
    assert sorted(together[3]["phi"]) == sorted(alone["phi"])


def test_a_pattern_keeps_its_number_in_later_cuts_and_larger_k(run):
    asked = (4, "0:7"), (4, "30:"), (5, "0:7")
    fits = [infer(run, EXAMPLE, "--K", K, "--cut", cut, "--per", "step")[0] for K, cut in asked]
    bars = [
        np.array(fit["phi"])[:, fit["views"].index("Main"), fit["views"].index("PeriodSelector")]
        for fit in fits
    ]
    assert len({chances[:4].argmax() for chances in bars}) == 1  # the fifth may be split off from any
    assert fits[1]["shares"][bars[1].argmax()] < max(fits[1]["shares"])  # so the order is not by share
    assert sorted(match["counterpart"] for match in fits[2]["matches"])[:2] == [False, True]


def test_auto_lists_the_chosen_fit_and_its_comparison(run):
    (fit,) = infer(run, EXAMPLE, "--cut", "30:")
    assert fit["K"] == fit["choice"]["K"] == 4


@pytest.mark.parametrize("method", ["posterior", "em"])
def test_switching_adds_its_matrix(run, log, method):
    (fit,) = infer(run, log, "--K", 2, "--switching", "--method", method)
    np.testing.assert_allclose(np.sum(fit["switch"], axis=1), [1, 1])
    assert fit["held_out"]["switching"] < 0
    assert fit["mixing"] is None


def test_the_config_gives_options_and_names_and_flags_win(run, log):
    Path("usagecheck.toml").write_text(f'logs = "{log}"\nk = [2]\nMax-Iter = 5\n[patterns]\nap2 = "Mine"')
    (fit,) = infer(run)
    assert (fit["K"], fit["converged"], fit["names"][1]) == (2, False, "Mine")
    assert infer(run, "--max-iter", 5000)[0]["converged"]


@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        ("restart = 3", [], 'no option "restart". Did you mean "restarts"?'),
        ("restarts = 'many'", [], "Expected `int`"),
        ("K = ", [], "cannot be read as TOML"),
        ("", ["--K", "0"], "from 1 to 32"),
        ("", ["--K", "2.5"], "from 1 to 32"),
        ("", ["--restarts", "0"], "from 1 to 100,000"),
        ("", ["--cut", "500:"], "No session starts in the cut 500:"),
        ("", ["--initial", "main"], 'Did you mean "Main"?'),
    ],
)
def test_mistakes_get_one_message(run, log, config, arguments, message):
    Path("usagecheck.toml").write_text(config)
    assert message in run("infer", log, *arguments, status=2).stderr


def test_results_go_when_their_fit_is_replaced(run, log):
    run("infer", log, "--K", 2)
    run("check")
    before = snapshot()
    run("infer", log, "--K", 2)
    assert snapshot() == before
    run("infer", log, "--K", 2, "--seed", 1)
    assert not Path("study/results.csv").exists()


def test_an_edited_model_survives(run, log):
    run("infer", log, "--K", 2)
    (model := next(Path("study").rglob("AP1.prism"))).write_text("mine")
    assert "not overwritten" in run("infer", log, "--K", 2, "--seed", 1, status=2).stderr
    assert model.read_text() == "mine"


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_stopping_a_long_fit_leaves_the_study_whole(run, log, stop, status):
    run("infer", log, "--K", 2)
    before = snapshot()
    program = "from usagecheck.cli import main, terminal; terminal._QUIET_SECONDS = 0; main.main()"
    process = subprocess.Popen(
        [sys.executable, "-c", program, "infer", log, "--K", "1,8,9,10", "--restarts", "3000"],
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert any(b"K=8" in line for line in process.stderr)  # the first fit is made by now
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    run("weights")
    assert snapshot() == before


def test_scoring_the_fitted_log_gives_its_own_weights(run, log):
    run("infer", log, "--K", 2)
    saved = rows_of(next(Path("study").rglob("weights.csv")).read_text())
    for arguments in ([], [log]):
        listed = rows_of(run("weights", *arguments, "--format", "csv").stdout)
        assert [(row["user"], row["steps"]) for row in listed] == [
            (row["user"], row["steps"]) for row in saved
        ]
        assert [float(row["AP1"]) for row in listed] == pytest.approx(
            [float(row["AP1"]) for row in saved], abs=0.08
        )


def test_users_are_followed_from_cut_to_cut(run, log):
    run("infer", log, "--K", 2, "--cut", "0:7,7:30,0:30")
    output = run("weights").stdout
    assert "0:7 → 7:30" in output
    assert output.count("→") == 1


def test_a_log_simulated_from_a_fit_has_its_transitions_in_either_format(run, log):
    (fit,) = infer(run, log, "--K", 1)
    for name in ("again.json.gz", "again.csv"):
        run("simulate", "--K", 1, "--users", 3000, "--out", name)
    as_json, as_csv = (
        infer(run, name, "--K", 1, "--study", name + "s")[0] for name in ("again.json.gz", "again.csv")
    )
    assert as_json["phi"] == as_csv["phi"]
    assert np.abs(np.array(as_csv["phi"]) - fit["phi"]).max() < 0.06
    assert "not overwritten" in run("simulate", "--out", "again.csv", status=2).stderr
    assert "cannot be written" in run("simulate", "--out", "nowhere/log.csv", status=2).stderr


def test_the_example_is_what_its_model_gives(run):
    run("examples")
    run("simulate", "examples/apptracker.toml", "--seed", 4, "--out", "fresh.json")
    shipped, fresh = (
        json.loads(run("inspect", path, "--format", "json").stdout) for path in (EXAMPLE, "fresh.json")
    )
    assert shipped["users"] == fresh["users"] == 489
    assert shipped["events"] == pytest.approx(fresh["events"], rel=0.15)  # NumPy may change its streams

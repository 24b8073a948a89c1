import math
from pathlib import Path

import pytest

from tests.study.helpers import rows_of
from usagecheck.resources import EXAMPLES


def analysed(run, *arguments):
    assert "The report is study/report.html" in run("analyse", *arguments).stdout
    assert Path("study/report.html").stat().st_size > 10_000
    rows = rows_of(Path("study/results.csv").read_text())
    assert any(row["value"] and math.isfinite(float(row["value"])) for row in rows)
    assert not [row for row in rows if not (row["value"] or row["note"])]  # a NaN is written as an empty cell


def test_the_example_is_analysed(run):
    analysed(run, EXAMPLES / "apptracker.json.gz", "--K", 2, "--cut", "0:30")


@pytest.mark.parametrize("log", ["apptracker", "msnbc"])
def test_real_logs_are_analysed_as_they_are(run, shared, log):
    analysed(run, shared / "data" / log, "--K", 2)


def test_a_log_of_one_event_is_analysed(run):
    Path("log.csv").write_text("user,timestamp,view\nu,2026-01-01 10:00:00,Home\n")
    analysed(run, "log.csv")


def test_a_mistake_in_the_properties_is_found_before_fitting(run):
    Path("bad.pctl").write_text("P=? [ F ")
    assert "bad.pctl" in run("analyze", EXAMPLES / "apptracker.json.gz", "-p", "bad.pctl", status=2).stderr
    assert not Path("study").exists()

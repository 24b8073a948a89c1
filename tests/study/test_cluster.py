"""`--scheduler` on worker processes on loopback."""

import json
import os
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from usagecheck import parallel
from usagecheck.traces import ordering as sessions

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def logs(run, monkeypatch):
    """Three files, over which every user's events are dealt."""
    monkeypatch.setattr(sessions, "_BLOCK", 1000)
    monkeypatch.setattr("usagecheck.traces.sessions._SHARED_STEPS", 0)
    header, *rows = run("simulate", "--users", 90).stdout.splitlines()
    Path("logs").mkdir()
    for part in range(3):
        Path(f"logs/{part}.csv").write_text("\n".join([header, *rows[part::3]]))
    return "logs"


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def fitted(run, study, *arguments):
    output = json.loads(run("infer", *arguments, "--study", study, "--format", "json").stdout)
    return output, {path.relative_to(study): path.read_text() for path in Path(study).glob("*/*/*/*")}


def test_whole_fits_restarts_and_folds_give_the_local_results(run, logs, client):
    for name, options in (("grid", ["--K", "2,3", "--cut", "0:7,7:"]), ("one", ["--K", "auto"])):
        before = tasks_run(client)
        there = fitted(run, name + "-there", logs, *options, "--scheduler", client.scheduler.address)
        assert tasks_run(client) - before > 10
        assert there == fitted(run, name + "-here", logs, *options)


def test_patterns_of_sessions_and_their_counts_are_the_local_ones(run, logs, client):
    options, cluster = [logs, "--per", "session", "--K", 2], ["--scheduler", client.scheduler.address]
    assert fitted(run, "there", *options, *cluster) == fitted(run, "here", *options)
    check, before = (
        ["check", "paper", "sessions", "--population", "--format", "csv", "--study"],
        tasks_run(client),
    )
    there = run(*check, "there", *cluster).stdout
    assert tasks_run(client) - before > 10
    assert there == run(*check, "here").stdout


def test_a_worker_killed_midway_changes_nothing(run, logs, client):
    options, killed = [logs, "--K", 3, "--restarts", 4000], []
    pids, before = client.run(os.getpid), tasks_run(client)

    def kill():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            busy = [worker for worker, tasks in client.processing().items() if len(tasks) > 1]
            if busy and tasks_run(client) > before + 30:
                os.kill(pids[busy[0]], signal.SIGKILL)
                killed.append(busy[0])

    killer = threading.Thread(target=kill)
    killer.start()
    there = fitted(run, "there", *options, "--scheduler", client.scheduler.address)
    killer.join()
    assert killed
    assert there == fitted(run, "here", *options)


def test_a_bad_file_gets_its_usual_message(run, logs, client):
    Path("logs/3.csv").write_bytes(b"\x1f\x8bnot really gzip")
    there = run("infer", logs, "--scheduler", client.scheduler.address, status=2).stderr
    assert "3.csv" in there
    assert run("infer", logs, status=2).stderr in there


def test_an_address_with_no_scheduler_is_refused(run, logs, monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "no Dask scheduler answers" in run("infer", logs, "--scheduler", address, status=2).stderr

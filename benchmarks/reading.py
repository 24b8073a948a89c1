"""How long `usagecheck inspect` takes on large simulated logs, beside a baseline timed in the same run.

python -m benchmarks.reading [csv] [dates] [sglog] [ga4] [parquet] [--keep DIR]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

# Each user has ten sessions on ten days. Rows are grouped by day, and shuffled within it.
_EVENTS = """
    SELECT 'user_' || hash(i) % ({rows} // 100) AS user, i * 10 // {rows} AS session,
        TIMESTAMP '2026-01-01' + to_milliseconds((hash(i) % ({rows} // 100) % 50000 * 100000
            + session * 86400000 + hash(i + 1) % 1500000)::BIGINT) AS timestamp,
        'view_' || floor(100 * (hash(i + 7) % 1000 / 1000) ** 3)::INT AS view
    FROM range({rows}) AS numbers(i)"""

# The least that gives the same counts: ties in the file's order, and sessions by the gap.
_WINDOW = """
    SELECT user, previous, view, timestamp - before > INTERVAL 30 MINUTE AS after_gap, count(*) FROM (
        SELECT user, view, timestamp, lag(view) OVER trace AS previous, lag(timestamp) OVER trace AS before
        FROM (SELECT *, row_number() OVER () AS line FROM ({source}))
        WINDOW trace AS (PARTITION BY user ORDER BY timestamp, line)
    ) GROUP BY ALL"""

# Less than that: no sessions, and ties in any order.
_BARE_WINDOW = """
    SELECT user, previous, view, count(*) FROM (
        SELECT user, view, lag(view) OVER (PARTITION BY user ORDER BY timestamp) AS previous FROM ({source})
    ) GROUP BY ALL"""

_GA4 = """
    SELECT epoch_us(timestamp)::VARCHAR AS event_timestamp, 'screen_view' AS event_name, user AS user_pseudo_id,
        [{'key': 'firebase_screen', 'value': {'string_value': view, 'int_value': NULL}},
         {'key': 'firebase_event_origin', 'value': {'string_value': 'auto', 'int_value': NULL}},
         {'key': 'ga_session_id', 'value': {'string_value': NULL, 'int_value': session::VARCHAR}}] AS event_params
    FROM events"""

_SGLOG = """
    SELECT user AS deviceid, min(first)::TIMESTAMP_S AS firstSeen, list(events ORDER BY first) AS sessions FROM (
        SELECT user, min(timestamp) AS first,
            list({'timestamp': timestamp::TIMESTAMP_S, 'data': view} ORDER BY timestamp) AS events
        FROM events GROUP BY user, session
    ) GROUP BY user"""


def _in_duckdb(sql):
    return f"import duckdb; duckdb.execute({sql!r})"


def _window(source, query=_WINDOW):
    name = "DuckDB window query" if query is _WINDOW else "the same without sessions"
    return name, _in_duckdb(f"CREATE TABLE counts AS {query.format(source=source)}")


# Each case: its file, its events, the query that writes it, and each baseline's name and program.
_CASES = {
    "csv": (
        "log.csv",
        5_000_000,
        "SELECT user, timestamp, view FROM events",
        _window("FROM 'log.csv'"),
        _window("FROM 'log.csv'", _BARE_WINDOW),
    ),
    "dates": (
        "dates.csv",
        5_000_000,
        "SELECT user, strftime(timestamp, '%d/%m/%Y %I:%M:%S %p') AS timestamp, view FROM events",
        _window("FROM read_csv('dates.csv', timestampformat = '%d/%m/%Y %I:%M:%S %p')"),
    ),
    "sglog": (
        "sglog.json",
        3_850_000,
        _SGLOG,
        _window(
            "SELECT user, event.timestamp, event.data AS view FROM (SELECT deviceid AS user, "
            "unnest(flatten(sessions)) AS event FROM read_json('sglog.json'))"
        ),
    ),
    "ga4": (
        "ga4.jsonl",
        1_000_000,
        _GA4,
        _window(
            "SELECT user_pseudo_id AS user, make_timestamp(event_timestamp::BIGINT) AS timestamp, "
            "list_filter(event_params, "
            "lambda p: p.key = 'firebase_screen')[1].value.string_value AS view FROM 'ga4.jsonl'"
        ),
    ),
    "parquet": (
        "log.parquet",
        100_000_000,
        "SELECT user, timestamp, view FROM events",
        _window("FROM 'log.parquet'"),
    ),
}


# A process's peak memory starts at its parent's, so a small one stands between.
_TIMER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def measure(arguments, folder, python=sys.executable):
    """Wall seconds, processor seconds and peak megabytes of a Python process."""
    timer = [sys.executable, "-c", _TIMER, python, *arguments]
    seconds, busy, peak = map(float, subprocess.check_output(timer, cwd=folder).split())
    return seconds, busy, peak / 1e6 * (1 if sys.platform == "darwin" else 1024)


def written(name, folder):
    """The file of a case, which is made unless it is there."""
    file, rows, query, *_ = _CASES[name]
    if not (folder / file).exists():
        options = "(ARRAY true)" if name == "sglog" else "(FORMAT json)" if name == "ga4" else ""
        sql = f"COPY (WITH events AS ({_EVENTS.format(rows=rows)}) {query}) TO '{file}' {options}"
        measure(["-c", _in_duckdb(sql)], folder)
    return file


def run(name, folder):
    file, (_, rows, _, *peers) = written(name, folder), _CASES[name]
    print(f"{name}: {rows:,} events, {(folder / file).stat().st_size / 1e6:.0f} MB")
    ours = ["-m", "usagecheck", "inspect", file, "--format", "json"]
    for label, arguments in [
        ("usagecheck inspect", ours),
        *((peer, ["-c", program]) for peer, program in peers),
    ]:
        seconds, busy, megabytes = measure(arguments, folder)
        print(f"  {label:<26}{seconds:6.1f} s {busy:6.1f} s of processor {megabytes:7.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["csv", "dates", "sglog", "ga4"])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the logs between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.cases:
            run(name, options.keep or Path(scratch))


if __name__ == "__main__":
    main()

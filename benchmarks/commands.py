"""Whole commands, with their Python API twins: wall seconds and peak memory.

python -m benchmarks.commands [small] [real] [shop] [every] [wide] [shapes] [large] [huge] [--keep DIR]
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.errand_apps import write_shop
from benchmarks.reading import measure
from benchmarks.real_logs import DATA, LOGS
from usagecheck.chains.edges import normalised
from usagecheck.chains.patterns import complete
from usagecheck.resources import EXAMPLES
from usagecheck.simulation.population import Population, draw_log

EXAMPLE = str(EXAMPLES / "apptracker.json.gz")
PAPER_CUTS = "0:1,1:7,7:30,0:30,30:60,60:90"


def random_app(views, K, users, sessions, exits=12):
    """K patterns on an app in which each view has a few links, more of them to the popular views."""
    generator = np.random.default_rng(views)
    names = ("(start)", *(f"view_{i:03}" for i in range(views)), "UseStop")
    popularity = 1 / np.arange(1, views + 1) ** 0.7
    edges = []
    for i in range(views + 2):
        links = generator.choice(views, min(exits, views), replace=False, p=popularity / popularity.sum())
        ends = {*(links + 1).tolist(), i % views + 1} | ({views + 1} if 0 < i <= views else set())
        edges += [(i, j) for j in sorted(ends)]
    source, target = np.array(edges).T
    phi = normalised(generator.gamma(0.6, size=(K, len(edges))) + 0.6 * (target == views + 1), source)
    patterns = complete(names, source, target, phi)
    return Population(
        patterns, np.full((1, K), 1 / K), 2, np.full(views + 2, 8), users, 90, 1.5 * sessions, sessions
    )


def write_log(path, views, K, users, sessions, parts=1):
    """Rows are in order of time, as exports are, or shuffled if the name says so."""
    if not path.exists():
        database = duckdb.connect()
        database.execute("CREATE TABLE events (user_number BIGINT, seconds BIGINT, state SMALLINT)")
        for part in range(parts):
            log = draw_log(random_app(views, K, users // parts, sessions), part)
            user = np.repeat(np.arange(users // parts) * parts + part, np.diff(log.sessions.trace_offsets))
            database.register("part", {"user": user, "seconds": log.times, "state": log.sessions.states})
            database.execute("INSERT INTO events FROM part")
        database.execute(
            "COPY (SELECT 'user_' || user_number AS user, make_timestamp(seconds * 1000000) AS timestamp, "
            f"{list(log.sessions.views)}[state + 1] AS view FROM events "
            f"ORDER BY {'hash(rowid)' if 'shuffled' in path.name else 'seconds'}) TO '{path}'"
        )
    return f"{duckdb.sql(f'SELECT count(*) FROM {str(path)!r}').fetchall()[0][0]:,} events"


def timed(title, folder, *arguments, api=None, fresh=True):
    """Print the command's figures, and those of its twin `Study().API`."""
    figures = []
    for program in (
        ["-m", "usagecheck", *arguments],
        api and ["-c", f"import usagecheck; usagecheck.Study().{api}"],
    ):
        if program:
            if fresh:
                shutil.rmtree(folder / "study", ignore_errors=True)
            seconds, _, megabytes = measure(["-W", "ignore", *program], folder)
            figures.append(f"{seconds:7.2f} s {megabytes:6,.0f} MB")
    print(f"{title:72}", "   API".join(figures), flush=True)


def small(folder):
    infer = "infer", EXAMPLE, "--K", "4", "--cut", "0:30"
    timed("--help", folder, "--help")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        timed("analyse on the shop example, first run", folder, "analyse", str(EXAMPLES / "shop.csv.gz"))
        del os.environ["NUMBA_CACHE_DIR"]
    measure(["-m", "usagecheck", "analyse", EXAMPLE, "--K", "2"], folder)  # compile
    timed("infer --K 4 --cut 0:30", folder, *infer, api=f"infer({EXAMPLE!r}, K=4, cut='0:30')")
    timed("check", folder, "check", api="check()", fresh=False)
    timed("report", folder, "report", api="report()", fresh=False)
    timed("analyse, no options", folder, "analyse", EXAMPLE, api=f"analyse({EXAMPLE!r})")
    timed("infer --K 20", folder, "infer", EXAMPLE, "--K", "20", api=f"infer({EXAMPLE!r}, K=20)")
    timed("infer --K 2,3,4,5 --cut 0:30", folder, "infer", EXAMPLE, "--K", "2,3,4,5", "--cut", "0:30")
    what_if = "check", "paper", "sessions", "navigation", "--what-if", str(EXAMPLES / "move-the-loop.toml")
    timed("then check paper sessions navigation --what-if", folder, *what_if, fresh=False)
    study = "analyse", EXAMPLE, "--K", "2,3,4,5", "--cut", PAPER_CUTS
    timed(
        "the paper's whole study",
        folder,
        *study,
        api=f"analyse({EXAMPLE!r}, K='2,3,4,5', cut={PAPER_CUTS!r})",
    )


def real(folder):
    for name, options in LOGS.items() if DATA.is_dir() else ():
        log = str(options["logs"])
        timed(f"analyse, {name}", folder, "analyse", log, api=f"analyse({log!r})")


def shop_log(folder, events, kind="csv"):
    if not (folder / (log := f"shop-{events}.{kind}")).exists():
        write_shop(folder / log, events)
    return log


def shop(folder, sizes=((10_000, "csv"), (100_000, "csv"), (1_000_000, "csv"), (5_000_000, "csv"))):
    for events, kind in sizes:
        log = shop_log(folder, events, kind)
        timed(
            f"analyse, a shop, {events:,} events",
            folder,
            "analyse",
            log,
            api=f"analyse({log!r})" * (events < 10**8),
        )


def every(folder):
    """Each command by itself. Those that can take a log read it anew."""
    logs = {
        f"{events:,} events": (shop_log(folder, events), "Confirmation") for events in (10_000, 5_000_000)
    }
    if DATA.is_dir():
        logs |= {"Web shop": (str(DATA / "webshop"), "payment_done"), "EPM": (str(DATA / "epm"), "Diagram")}
    for name, (log, goal) in logs.items():
        for command, options in (
            ("inspect", {}),
            ("conversion", {"goal": goal}),
            ("funnel", {"goal": goal}),
            ("retention", {}),
            ("compare", {"goal": goal, "cut": "0:7,7:14"}),
            ("trend", {"goal": goal}),
            ("infer", {}),
        ):
            flags = [text for key, value in options.items() for text in (f"--{key}", value)]
            timed(f"{command}, {name}", folder, command, log, *flags, api=f"{command}({log!r}, **{options})")
        for command in ("check", "report", "findings", "sessions", "weights", "simulate"):
            timed(f"then {command}, {name}", folder, command, api=f"{command}()", fresh=False)


def wide(folder):
    for views, users, check in (
        (50, 2000, ["navigation"]),
        (150, 3000, ["--sensitivity", "-e", 'inSession("view_005")']),
        (500, 5000, []),
    ):
        size = write_log(folder / f"{views} views.csv", views, 4, users, 7)
        timed(f"infer --K 4, {views} views, {size}", folder, "infer", f"{views} views.csv", "--K", "4")
        timed(f"then check {' '.join(check)}", folder, "check", *check, fresh=False)


def shapes(folder):
    for name, views, users, sessions in (
        ("few views", 4, 20_000, 5),
        ("short traces, shuffled", 30, 100_000, 1),
        ("one giant user", 30, 1, 100_000),
    ):
        size = write_log(folder / f"{name}.csv", views, 4, users, sessions)
        timed(f"analyse --K 4, {name}, {size}", folder, "analyse", f"{name}.csv", "--K", "4")


def large(folder):
    size = write_log(folder / "large.csv", 100, 8, 118_000, 7)
    timed(f"analyse --K 8, 100 views, CSV, {size}", folder, "analyse", "large.csv", "--K", "8")
    timed("then infer --K 1, from the study's traces", folder, "infer", "large.csv", "--K", "1", fresh=False)


def huge(folder):
    shop(folder, [(100_000_000, "parquet")])


def main():
    cases = {case.__name__: case for case in (small, real, shop, every, wide, shapes, large, huge)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["small", "real", "shop", "every", "wide"])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the logs between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
        for name in arguments.cases:
            cases[name](folder.resolve())


if __name__ == "__main__":
    main()

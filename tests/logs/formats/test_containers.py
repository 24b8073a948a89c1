"""One log, written in every supported way, gives the counts of a naive reading."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from itertools import groupby

import duckdb
import openpyxl
import pandas as pd
import pytest

from tests.logs.sample_log import EVENTS, HEADER, ROWS, csv_text, edges, json_lines, read, skipped, write
from tests.traces import naive
from usagecheck.errors import LogError

PLAIN = [(event.user, event.seconds, event.view, None) for event in EVENTS]
EXPECTED = naive.edge_totals(PLAIN)
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def by(events, field):
    return [list(group) for _, group in groupby(events, lambda event: getattr(event, field))]


def sglog():
    return [
        {
            "deviceid": own[0].user,
            "sessions": [
                [{"timestamp": str(e.time), "data": e.view} for e in part] for part in by(own, "session")
            ],
        }
        for own in by(EVENTS, "user")
    ]


def with_stops(own):
    return [
        (e.time, view)
        for part in by(own, "session")
        for e, view in [*((e, e.view) for e in part), (part[-1], "UseStop")]
    ]


def xes():
    event = '<event><string key="concept:name" value="{1}"/><date key="time:timestamp" value="{0:%FT%T}Z"/></event>'
    traces = [
        f'<trace><string key="concept:name" value="{own[0].user}"/>'
        + "".join(event.format(*step) for step in with_stops(own))
        + "</trace>"
        for own in by(EVENTS, "user")
    ]
    return '<?xml version="1.0"?>\n<log xmlns="http://www.xes-standard.org/">' + "\n".join(traces) + "</log>"


def sequences(ids):
    return "".join(
        " ".join([own[0].user] * ids + [view for _, view in with_stops(own)]) + "\n"
        for own in by(EVENTS, "user")
    )


def workbook(*titles):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on this export"])
    for title in titles:
        sheet = book.create_sheet(title)
        for row in [["Events"], [], HEADER, *(event[:3] for event in EVENTS)]:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def archive(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return buffer.getvalue()


def counts():
    rows = [(*key, count) for key, count in naive.counts_and_dwell(PLAIN)[0].items()]
    return csv_text(rows, ("user", "from", "to", "count"))


FILES = {
    "log.csv": csv_text,
    "log.tsv": lambda: csv_text(delimiter="\t"),
    "spaces.txt": lambda: csv_text([(e.user, e.seconds, e.view) for e in EVENTS], delimiter=" "),
    "no extension": csv_text,
    "it's [odd] *.csv": csv_text,
    "log.csv.gz": lambda: gzip.compress(csv_text().encode()),
    "log.csv.bz2": lambda: bz2.compress(csv_text().encode()),
    "log.csv.xz": lambda: lzma.compress(csv_text().encode()),
    "log.zip": lambda: archive(
        **{"a/2.csv": csv_text(ROWS[:30]), "a/10.json.gz": gzip.compress(json_lines(RECORDS[30:]).encode())},
        **{"README.txt": "About", "__MACOSX/._2.csv": b"\0\5"},
    ),
    "array.json": lambda: json.dumps(RECORDS, indent=2),
    "wrapped.json": lambda: json.dumps({"status": "ok", "data": {"events": RECORDS}}),
    "indented.json": lambda: "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "log.jsonl": lambda: json_lines(RECORDS),
    "padded.jsonl": lambda: "".join(f"  {json.dumps(record)} \r\n\r\n" for record in RECORDS),
    "nested.jsonl": lambda: json_lines(
        {"user": {"id": u}, "ts": t, "props": {"screen": v}} for u, t, v in ROWS
    ),
    "sglog.json": lambda: json.dumps(sglog()),
    "sglog.jsonl": lambda: json_lines(sglog()),
    "sglog.json.gz": lambda: gzip.compress(json.dumps(sglog(), indent=1).encode()),
    "log.xes": xes,
    "log.xes.gz": lambda: gzip.compress(xes().encode()),
    "log.seq": lambda: sequences(ids=False),
    "ids.txt": lambda: sequences(ids=True),
    "log.xlsx": lambda: workbook("Events"),
    "counts.csv": counts,
}


@pytest.mark.parametrize("name", FILES)
def test_every_container_gives_the_same_counts(tmp_path, name):
    result = read(write(tmp_path, FILES[name](), name))
    assert edges(result) == EXPECTED
    titles = {"above the header": 1} if name == "log.xlsx" else {}
    assert (result.users, result.sessions, skipped(result)) == (6, 18, titles)


@pytest.mark.parametrize(
    "time",
    [
        "t",
        "t::TIMESTAMP",
        "t::TIMESTAMP_NS",
        "(t || 'Z')::TIMESTAMPTZ",
        "epoch(t::TIMESTAMP)",
        "epoch_ms(t::TIMESTAMP)",
    ],
)
def test_parquet(tmp_path, time):
    source = f"read_csv('{write(tmp_path, csv_text(header='utv'))}', all_varchar = true, header = true)"
    duckdb.execute(
        f"COPY (SELECT u AS user, {time} AS time, v AS view FROM {source}) TO '{tmp_path}/log.parquet'"
    )
    result = read(tmp_path / "log.parquet")
    assert (edges(result), result.summary.first) == (EXPECTED, min(row[1] for row in ROWS))


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"view": "category", "timestamp": "datetime64[s]"}),
        lambda frame: frame.assign(
            timestamp=pd.to_datetime(frame.timestamp, utc=True).dt.tz_convert("Asia/Tokyo")
        ),
        lambda frame: frame.assign(timestamp=pd.to_datetime(frame.timestamp)).set_index("timestamp"),
        lambda frame: frame.assign(
            user=pd.factorize(frame.user)[0].astype(float), extra=[[{"a": 1}]] * len(frame)
        ),
    ],
)
def test_data_frames(change):
    result = read(change(pd.DataFrame(RECORDS)))
    assert (edges(result), result.summary.first) == (EXPECTED, min(row[1] for row in ROWS))


@pytest.mark.parametrize("name", ["log.parquet", "log.csv"])
def test_a_long_file_keeps_its_rows_in_order(tmp_path, name):
    rows = "SELECT 'ann' AS user, 1700000000 AS time, 'v' || i % 7 AS view, i // 70 AS session FROM range(700000) t(i)"
    duckdb.execute(f"COPY ({rows}) TO '{tmp_path / name}'")
    result = read(tmp_path / name)
    assert result.sessions == 10_000
    assert [edges(result)[f"v{i}", f"v{i + 1}"] for i in range(6)] == [100_000] * 6


def test_missing_cells_of_a_data_frame_are_located():
    frame = pd.DataFrame(RECORDS).assign(timestamp=lambda rows: pd.to_datetime(rows.timestamp))
    frame.loc[3, "view"], frame.loc[5, "timestamp"] = None, pd.NaT
    assert read(frame).skipped.set_index("reason").place.to_dict() == {
        "no view": "DataFrame, row 4",
        "no time": "DataFrame, row 6",
    }


def test_folders_and_globs_join_a_users_events_across_files(tmp_path):
    write(tmp_path, csv_text(ROWS[:31]), "logs/day 9/part.csv")
    write(
        tmp_path,
        csv_text([row[::-1] for row in ROWS[31:]], HEADER[::-1], delimiter=";"),
        "logs/day 10/part.csv",
    )
    write(tmp_path, "", "logs/_SUCCESS")
    write(tmp_path, "", "logs/day 11/part.csv")
    for source in ("logs", "logs/*/*.csv", "logs/**", "logs/day*"):
        assert edges(read(tmp_path / source)) == EXPECTED


def test_a_copy_of_a_file_is_not_counted_twice(tmp_path):
    write(tmp_path, csv_text())
    write(tmp_path, gzip.compress(csv_text().encode()), "log.csv.gz")
    result = read(tmp_path, tmp_path / "log.csv")
    assert (edges(result), skipped(result)) == (EXPECTED, {"in a copy of another file": len(ROWS)})


def test_several_sheets_of_events_need_a_choice(tmp_path):
    path = write(tmp_path, workbook("January", "February"), "log.xlsx")
    with pytest.raises(LogError, match=r"January, February.*--sheet"):
        read(path)
    assert edges(read(path, sheet="February")) == EXPECTED


def test_a_cell_that_is_merged_downwards_fills_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [HEADER, (7, "2024-01-01 10:00", "X"), (None, "2024-01-01 10:01", "Y")]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "log.xlsx")
    assert edges(read(tmp_path / "log.xlsx"))["X", "Y"] == 1


def test_bad_sglog_events_are_skipped_and_located(tmp_path):
    users = sglog()
    users[1]["sessions"][0].insert(1, {"timestamp": "2013-08-20 :11:59", "data": "Main"})
    users[2]["sessions"][1] += [7, {"timestamp": "2024-01-01 10:00:00"}]
    users[3]["sessions"] += [[], None]
    result = read(write(tmp_path, json.dumps(users), "log.json"))
    assert edges(result) == EXPECTED
    assert skipped(result) == {"not a JSON object": 1, "unreadable time": 1, "no view": 2}
    assert (
        result.skipped.set_index("reason").place["unreadable time"]
        == "log.json, record 2, session 1, event 2"
    )


def test_bad_json_lines_are_skipped_and_located(tmp_path):
    lines = json_lines(RECORDS).splitlines()
    lines[4:4] = ["", '{"user": "u1", "timest', "[1]"]
    result = read(write(tmp_path, "\n".join(lines), "log.jsonl"))
    assert edges(result) == EXPECTED
    assert [example.place for example in result.summary.account.skipped[0].examples] == [
        "log.jsonl, line 6",
        "log.jsonl, line 7",
    ]


def test_counts_without_start_begin_where_the_flow_does(tmp_path):
    result = read(write(tmp_path, 'user,from,to,count\na,X,Y,"1,200"\na,Y,X,1200\na,Z,X,1\na,Z,Y,0\n'))
    assert edges(result) == {("(start)", "Z"): 1, ("X", "Y"): 1200, ("Y", "X"): 1200, ("Z", "X"): 1}
    assert 'no step from "(start)"' in result.warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.csv", b"", "is empty"),
        ("log.csv", b" \n\n", "is empty"),
        ("log.csv", b"user,time,view\n", "no rows"),
        ("log.json", b"[]", "no records"),
        ("log.csv", bytes(range(256)) * 50, "binary"),
        ("log.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" * 9, "binary"),
        ("log.gz", gzip.compress(csv_text().encode())[:-40], "truncated"),
        ("log.zip", archive(a=csv_text())[:-40], "truncated"),
        ("log.zip", archive(), "holds no log files"),
        ("log.zip", archive(inner=archive(a=csv_text())), "archive within an archive"),
        ("log.json", json.dumps(RECORDS, indent=0)[:-30].encode(), "line .*truncated"),
        ("log.json", b"[" * 2_000_000, "nested"),  # Python 3.14 goes as deep as its stack allows
        ("log.json", b'{"a":' * 2_000_000, "nested"),
        ("log.parquet", b"PAR1" + bytes(100), "truncated"),
        ("log.xes", xes()[:-200].encode(), "truncated"),
        ("log.xes", b"<log>" + b"<a>" * 10_000, "nested"),
        ("log.xes", b'<!DOCTYPE log [<!ENTITY a "aa">]><log>&a;</log>', "entities"),
        ("log.csv", b"<!DOCTYPE html><html><body>Sign in</body></html>", "not XES"),
        ("log.xlsx", workbook("A")[:-300], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_clear_error(tmp_path, name, content, message):
    with pytest.raises(LogError, match=message):
        read(write(tmp_path, content, name))


def test_an_archive_that_explodes_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("usagecheck.logs.files.ALWAYS_UNPACKED", 1 << 20)
    content = b"a" * (8 << 20)
    for name, packed in (("log.gz", gzip.compress(content)), ("log.zip", archive(a=content))):
        with pytest.raises(LogError, match="unpacks to more than 300 times"):
            read(write(tmp_path, packed, name))


def test_a_missing_file_gets_a_suggestion(tmp_path):
    write(tmp_path, csv_text(), "events.csv")
    with pytest.raises(LogError, match=r'Did you mean "events\.csv"'):
        read(tmp_path / "event.csv")


def test_parquet_whose_row_group_unpacks_to_hundreds_of_megabytes(tmp_path):
    properties = "json_object('screen', 'v' || i % 7, 'note', repeat(md5(i::VARCHAR), 64))::VARCHAR"
    rows = (
        f"SELECT i % 100 AS user, 1700000000 + i AS time, {properties} AS properties FROM range(120000) t(i)"
    )
    duckdb.execute(f"COPY ({rows}) TO '{tmp_path}/log.parquet'")
    assert read(tmp_path / "log.parquet").events == 120_000

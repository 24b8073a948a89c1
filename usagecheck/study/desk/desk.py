"""The working folder as the workbench sees it. All that is worked out is kept until what it rests on changes."""

import hashlib
import threading
import tomllib
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

import tomlkit

from usagecheck.errors import UsageCheckError
from usagecheck.logs.events import Log
from usagecheck.logs.files import LogFile, log_files
from usagecheck.logs.spec import LogSpec
from usagecheck.study.config import CONFIG_FILE, option_name
from usagecheck.study.counted_log import CountedLog, counted_log
from usagecheck.study.desk.toml_files import edited, put, save
from usagecheck.study.job import Job, open_job
from usagecheck.study.last_asked import wanted_events
from usagecheck.study.loading import usable
from usagecheck.study.options import CONFIGURED, StudySpec, UserSpec
from usagecheck.study.storage.folder import MANIFEST
from usagecheck.traces.log_traces import LogTraces
from usagecheck.traces.reading import read_events, traces_of
from usagecheck.traces.spec import TraceSpec
from usagecheck.traces.summary import LogSummary

QUESTIONS_FILE, SCENARIO_FILE = Path("questions.pctl"), Path("redesign.toml")

_Value = TypeVar("_Value")


def stamp(*paths: Path | str | None) -> tuple[object, ...]:
    """What changes when any of these files does."""
    found = (Path(path).stat() if path and Path(path).exists() else None for path in paths)
    return tuple(each and (each.st_mtime_ns, each.st_size, each.st_ino) for each in found)


class Desk:
    """Hold `lock` while using it. `given` are the flags of `serve`, which join the config with the first change."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.lock, self.given = (
            threading.RLock(),
            {name: value for name, value in given.items() if value not in (None, ())},
        )
        self._memory: dict[str, OrderedDict[str, Any]] = {}
        self._open, self._job, self._seen = ExitStack(), cast(Job | None, None), cast(object, None)
        self._trying: dict[str, Any] | None = None
        self._watched: tuple[Path | str | None, ...] = ()

    def close(self) -> None:
        self._open.close()
        self._job = None

    def version(self) -> str:
        """It changes with any file that a page is made from. It needs no lock."""
        return hashlib.sha256(
            repr(stamp(CONFIG_FILE, QUESTIONS_FILE, SCENARIO_FILE, *self._watched)).encode()
        ).hexdigest()[:16]

    @property
    def job(self) -> Job:
        """With the config as it is now. Its view of the study lasts until the study changes."""
        with open_job(self.given) as fresh:
            configured = fresh.configured if self._trying is None else self._trying
        manifest = Path(StudySpec.of(configured | self.given).study) / MANIFEST
        if self._job is None or self._seen != (manifest, stamp(manifest)):
            self.close()
            self._seen, self._job = (
                (manifest, stamp(manifest)),
                self._open.enter_context(open_job(self.given)),
            )
        job = replace(self._job, configured=configured, given=self.given if self._trying is None else {})
        self._watched = (
            manifest,
            *self._log_paths(job),
            *(job.options.get(name) for name in ("what_if", "user_table")),
        )
        return job

    def kept(self, kind: str, key: object, make: Callable[[], _Value], most: int = 1) -> _Value:
        """What `make` gave for this key, if that is among the last few of its kind."""
        memory, name = self._memory.setdefault(kind, OrderedDict()), repr(key)
        if name not in memory:
            while len(memory) >= most:
                memory.popitem(last=False)
            memory[name] = make()
        memory.move_to_end(name)
        return cast(_Value, memory[name])

    def change(self, changes: Mapping[str, Any], probe: Callable[[], object] = object) -> None:
        """Set options in the config, unless they are wrong or `probe` fails with them. None unsets one."""

        def edit(document: tomlkit.TOMLDocument) -> None:
            keys = {option_name(key): key for key in document}
            for name, value in (self.given | dict(changes)).items():
                put(
                    document,
                    keys.get(name, name.replace("_", "-")),
                    list(value) if isinstance(value, tuple) else value,
                )

        text = edited(CONFIG_FILE, edit)
        self._trying = {option_name(key): value for key, value in tomllib.loads(text).items()}
        try:
            for spec in CONFIGURED:
                spec.of(self._trying)
            probe()
        finally:
            self._trying = None
        save(CONFIG_FILE, text)
        self.given = {}

    @property
    def has_log(self) -> bool:
        return bool(self.job.options.get("logs"))

    def log_key(self, job: Job) -> object:
        """All that the log's sessions rest on, and the study's part in them."""
        table = job.spec(UserSpec).user_table
        return (
            self.events_key(job),
            job.spec(TraceSpec),
            table,
            stamp(table),
            job.spec(StudySpec).name,
            self._seen,
        )

    def log(self, columns: Sequence[str] = ()) -> CountedLog:
        job = self.job
        return self.kept(
            "log", (self.log_key(job), columns), lambda: counted_log(job, columns, self._read), 3
        )

    def events(self, columns: Sequence[str] = ()) -> Log:
        """With the views as the log names them."""
        job = self.job

        def read() -> Log:
            specs = job.spec(LogSpec), job.spec(TraceSpec)
            with log_files(job.logs) as files:
                return read_events(
                    files, *specs, job.progress, columns=tuple(columns), wanted=wanted_events(job)
                )

        return self.kept("events", (self.events_key(job), tuple(columns)), read, 2)

    def _read(
        self, job: Job, files: Sequence[LogFile], columns: Sequence[str], wanted: Sequence[str]
    ) -> tuple[LogTraces, LogSummary]:
        """Choosing other views, or finding patterns, needs no new reading."""
        spec = job.spec(TraceSpec)
        key = self.events_key(job), spec, columns
        return self.kept("traces", key, lambda: usable(*traces_of(lambda: self.events(columns), spec)), 3)

    def events_key(self, job: Job) -> object:
        return job.logs, stamp(*self._log_paths(job)), job.spec(LogSpec), job.spec(TraceSpec).keep_outliers

    def _log_paths(self, job: Job) -> list[Path]:
        with suppress(UsageCheckError), log_files(job.logs) as files:
            return [file.path for file in files if file.path]
        return []

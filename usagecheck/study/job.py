"""One run of a step: its logs, its options and its study folder."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import threadpool_limits

from usagecheck.errors import OptionError
from usagecheck.options import Spec
from usagecheck.progress import Progress, silent, told_of_compiling
from usagecheck.study.config import CONFIG_FILE, read_config, reject_unknown
from usagecheck.study.options import CONFIG_KEYS, FitChoice, NameSpec, RunSpec, StudySpec
from usagecheck.study.storage.store import Store

if TYPE_CHECKING:
    from usagecheck.study.catalog import Catalog
    from usagecheck.study.stored import StoredFit

_Spec = TypeVar("_Spec", bound=Spec)


@dataclass(frozen=True)
class Job:
    """What every step takes."""

    configured: dict[str, Any]  # the config's entries
    given: dict[str, Any]  # flags or keyword arguments, which win
    store: Store
    _catalog: Callable[[], "Catalog"]
    progress: Progress = silent

    @property
    def options(self) -> dict[str, Any]:
        return self.configured | self.given

    @property
    def catalog(self) -> "Catalog":
        return self._catalog()

    def spec(self, kind: type[_Spec]) -> _Spec:
        """A stage's options, validated."""
        return kind.of(self.given if kind in (FitChoice, RunSpec) else self.options)

    def fits(self, of_named_log: bool = False) -> list["StoredFit"]:
        """The study's fits that the options choose. With `of_named_log`, the config's `name` counts too."""
        choice = self.spec(FitChoice)
        choice = replace(choice, name=self.spec(StudySpec).name) if of_named_log else choice
        return self.catalog.chosen(choice, self.spec(NameSpec))

    @property
    def logs(self) -> tuple[Any, ...]:
        """The paths, globs or DataFrames that together make one log."""
        logs = self.options.get("logs", ())
        sources = tuple(logs) if isinstance(logs, list | tuple) else (logs,)
        if not sources:
            raise OptionError(f'No log was named. Give a file, or put logs = ["FILE"] in {CONFIG_FILE}.')
        return tuple(os.fspath(log) if isinstance(log, os.PathLike) else log for log in sources)


@contextmanager
def open_job(
    given: Mapping[str, Any], config: Path | None = CONFIG_FILE, progress: Progress = silent
) -> Iterator[Job]:
    """A job for the block, whose changes to the study take effect at its end, unless it fails.

    Among the `given` options, None and an empty tuple mean "not given".
    """
    configured = {}
    if config is not None and (config != CONFIG_FILE or config.exists()):
        configured = read_config(config)
        reject_unknown(configured, CONFIG_KEYS, str(config))
    given = {name: value for name, value in given.items() if not _unset(value)}
    # The work has threads of its own, which those of NumPy's BLAS would only get in the way of.
    with (
        Store(Path(StudySpec.of(configured | given).study)) as store,
        threadpool_limits(1, "blas"),
        told_of_compiling(progress),
    ):
        yield Job(configured, given, store, cache(partial(_catalog_of, store)), progress)


def _catalog_of(store: Store) -> "Catalog":
    """It needs numba and Storm, which `inspect` should not wait for."""
    from usagecheck.study.catalog import Catalog

    return Catalog(store)


def _unset(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and not value)

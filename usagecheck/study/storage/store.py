"""One command's view of a study: the records as they were when it began, and its own changes.

Changes stay in memory until the command has succeeded, so one that fails changes nothing. Nobody waits for a
command that is still working, except another that would add or remove fits.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

import msgspec
from filelock import FileLock, Timeout

from usagecheck.errors import StudyError
from usagecheck.files import Bytes
from usagecheck.study.storage.encoding import decode, digest_of, encode, in_parts
from usagecheck.study.storage.folder import FORMAT, MANIFEST, Folder, Manifest
from usagecheck.study.storage.migration import from_format_1
from usagecheck.version import __version__

_WAIT_SECONDS = 10

_Value = TypeVar("_Value")


class _Change(NamedTuple):
    kind: Literal["record", "export", "drop"]
    key: str
    value: Any = None


class Store:
    """Keys and the paths of exports are relative, with `/`. Use it as a context, which commits at its end."""

    def __init__(self, path: Path) -> None:
        self.path, self._folder = path, Folder(path)
        self._changes: list[_Change] = []
        self._migrated: dict[str, bytes] = {}  # by digest: the records of an earlier format, converted
        self._reserved = False
        self._worth_keeping = False  # more has changed than can be worked out again
        self._reading, self._writing = ExitStack(), ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        with self._writing, self._reading:
            if kind is None and self._worth_keeping:
                self._commit()

    @property
    def exists(self) -> bool:
        return bool(self._snapshot.records or self._changes) or (self.path / MANIFEST).exists()

    @property
    def writable(self) -> bool:
        places = (self._folder.data, self.path)
        return all(os.access(place, os.W_OK) for place in places if place.exists())

    def reserve(self) -> None:
        """Be the only command that adds or removes fits, from now until the end."""
        if not self._reserved:
            _ = self._snapshot  # a study that cannot be read is refused before anything is made in it
            self._lock("lock")
            self._reserved = True
            self._reading.close()
            del self._snapshot

    def keys(self, suffix: str) -> list[str]:
        """The records' keys that end so, oldest first."""
        return [key for key in self._records() if key.endswith(suffix)]

    def get(self, key: str) -> Any:
        """A record as plain values and arrays; None if there is none."""
        found = self._records().get(key)
        if isinstance(found, _Change):
            return found.value
        return None if found is None else decode(self._migrated.get(found) or self._folder.read(key, found))

    def put(self, key: str, record: object, worth_keeping: bool = True) -> None:
        """A record that is not `worth_keeping` is written only along with one that is."""
        self._change(_Change("record", key, record), worth_keeping)

    def cached(self, key: str, kind: type[_Value], basis: object = None) -> _Value | None:
        """What `cache` was given, unless the code's types or version, or the `basis`, have changed since."""
        with suppress(StudyError):
            if (found := self.get(f"{key}.cache")) and found["stamp"] == _stamp(kind, basis):
                return msgspec.convert(found["value"], kind)
        return None

    def cache(self, key: str, value: _Value, basis: object = None) -> _Value:
        """Keep a dataclass that can be worked out again from `basis` and the records above its key."""
        self.put(f"{key}.cache", {"stamp": _stamp(type(value), basis), "value": value}, worth_keeping=False)
        return value

    def export(self, path: str, text: str) -> Path:
        """Write a file for people to read. Returns where it will be."""
        self.claim(path)
        self._change(_Change("export", path, text.encode()))
        return self.path / path

    def claim(self, path: str, manifest: Manifest | None = None) -> None:
        """Refuse if writing `path` would overwrite a file that we did not write, or that was edited."""
        self._require_writable()
        manifest = manifest or self._folder.manifest() or Manifest()
        ours = manifest.exports.get(path), manifest.outdated.get(path)
        if os.path.lexists(self.path / path) and not self._folder.holds(path, *ours):
            raise StudyError(
                f"{self.path / path} was edited, or not written by usagecheck, so it is not overwritten. "
                "Move or rename it, or choose another --study folder."
            )

    def exported(self, prefix: str) -> list[str]:
        """The paths of the exports in a folder, as they were when the command began."""
        return [path for path in self._snapshot.exports if path.startswith(f"{prefix}/")]

    def drop(self, prefix: str) -> None:
        """Forget the record or export of this name and all below it. Edited exports stay on disk."""
        self._change(_Change("drop", prefix))

    @cached_property
    def _snapshot(self) -> Manifest:
        with self._explained("read"):
            if self._folder.data.is_dir():
                self._reading.enter_context(self._folder.reading())
            manifest = self._folder.manifest() or Manifest()
            if not manifest.is_settled and self.writable:  # a command was killed, or is just finishing
                with suppress(Timeout, StudyError), FileLock(self._folder.data / "commit-lock", 0):
                    manifest = self._settled()
            return self._upgraded(manifest)

    def _settled(self) -> Manifest:
        """The manifest as it is by now. Only for whoever has the commit lock."""
        manifest = self._folder.manifest() or Manifest()
        return manifest if manifest.is_settled else self._folder.settle(manifest)

    def _upgraded(self, manifest: Manifest) -> Manifest:
        """A study of an earlier format is converted in memory, and on disk with its next change."""
        if manifest.format == FORMAT:
            return manifest
        old, records = manifest.records, {}
        for key, record in from_format_1(list(old), lambda key: decode(self._folder.read(key, old[key]))):
            records[key] = digest_of(data := encode(record))
            self._migrated[records[key]] = data
        return replace(manifest, format=FORMAT, records=records)

    def _records(self) -> dict[str, Any]:
        return _applied(self._snapshot.records, self._changes, "record")

    def _change(self, change: _Change, worth_keeping: bool = True) -> None:
        if worth_keeping:
            self._require_writable()
        self._changes.append(change)
        self._worth_keeping |= worth_keeping

    def _require_writable(self) -> None:
        if not self.writable:
            raise StudyError(
                f"The study in {self.path} is read-only. Copy it, or for the report alone give --out FILE.html."
            )

    def _commit(self) -> None:
        """Make the changes to the study as it is by now."""
        fits = {key: digest for key, digest in self._snapshot.records.items() if key.endswith("/fit")}
        self._lock("commit-lock")
        self._reading.close()
        with self._explained("written"):
            old = self._upgraded(on_disk := self._settled())
            if not fits.items() <= old.records.items():
                raise StudyError(
                    f"Another command changed the fits in {self.path} meanwhile. Run this one again."
                )
            self._folder.change(on_disk, *self._changed(old))

    def _changed(self, old: Manifest) -> tuple[Manifest, dict[str, list[Bytes]]]:
        """The next manifest, and the data that it needs by their names."""
        records = _applied(old.records, self._changes, "record")
        exports = _applied(old.exports, self._changes, "export")
        contents, texts = {}, {}
        for key, entry in records.items():
            if isinstance(entry, _Change):
                records[key] = digest_of(*(data := in_parts(entry.value)))
                contents[records[key]] = data
            elif entry in self._migrated:
                contents[entry] = [self._migrated[entry]]
        for path, entry in exports.items():
            if isinstance(entry, _Change):
                self.claim(path, old)
                exports[path], texts[path] = digest_of(entry.value), entry.value
        outdated = {path: digest for path, digest in old.exports.items() if exports.get(path) != digest}
        new = Manifest(FORMAT, records, exports, outdated, tuple(texts))
        return new, contents | {new.staged(path): [text] for path, text in texts.items()}

    def _lock(self, name: str) -> None:
        self._require_writable()
        with self._explained("written"):
            missing = [
                place for place in (self._folder.data, *self._folder.data.parents) if not place.exists()
            ]
            self._folder.data.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._folder.data / name, _WAIT_SECONDS)
            try:
                self._writing.enter_context(lock)
            except Timeout:
                raise StudyError(
                    f"Another usagecheck command is changing {self.path}. Wait for it, or choose another --study."
                ) from None
        self._writing.callback(self._leave_no_trace, Path(lock.lock_file), missing)

    def _leave_no_trace(self, lock: Path, made: list[Path]) -> None:
        if not (self.path / MANIFEST).exists():
            with suppress(OSError):
                lock.unlink()
                for place in made:
                    place.rmdir()

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StudyError(f"The study in {self.path} cannot be {verb}: {error}.") from error


def _applied(table: Mapping[str, str], changes: Iterable[_Change], kind: str) -> dict[str, Any]:
    """The digest of each record or export or, if it is new, its change."""
    entries: dict[str, Any] = dict(table)
    for change in changes:
        if change.kind == kind:
            entries[change.key] = change
        elif change.kind == "drop":
            entries = {
                key: entry for key, entry in entries.items() if not f"{key}/".startswith(f"{change.key}/")
            }
    return entries


def _stamp(kind: type, basis: object) -> str:
    return digest_of(encode([__version__, _shape(kind), basis]))


@cache
def _shape(kind: type) -> str:
    return repr(msgspec.inspect.type_info(kind))

"""The files of a study, which change all together or not at all.

`study.json` lists records and exported files by the digest of their contents. A change first puts its contents
into `.data/`; replacing `study.json` is the moment it takes effect. Exports then move into place, which a full
disk does not hinder, and the next command finishes that if this one is killed. Only what `.data/unused` lists is
ever deleted from there, so data that no manifest explains are safe.
"""

import fcntl
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from usagecheck.errors import StudyError
from usagecheck.files import PARTIAL, Bytes, write_whole
from usagecheck.study.storage.encoding import digest_of

FORMAT = 2
MANIFEST = "study.json"
_SPARE_MANIFEST, _UNUSED = "spare-study.json", "unused"
_DIGEST = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class Manifest:
    format: int = FORMAT
    records: dict[str, str] = field(default_factory=dict)  # key to digest
    exports: dict[str, str] = field(default_factory=dict)  # relative path to digest
    outdated: dict[str, str] = field(default_factory=dict)  # exports still to be replaced or removed
    unplaced: tuple[str, ...] = ()  # exports still to be moved into place

    def staged(self, path: str) -> str:
        """An export's name in `.data/` until it is moved. Two exports may have the same contents."""
        digest = self.exports.get(path, "")
        return digest if self.format == 1 else digest_of(f"{path} {digest}".encode())

    def needed(self) -> set[str]:
        return {*self.records.values(), *map(self.staged, self.unplaced)}

    @property
    def is_settled(self) -> bool:
        return not (self.outdated or self.unplaced)

    def text(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.data = path, path / ".data"

    def manifest(self) -> Manifest | None:
        """None if there is no study yet."""
        if not (self.path / MANIFEST).exists():
            found = {path.name for path in self.data.glob("*") if _DIGEST.fullmatch(path.name)}
            orphaned = found - self._unused() or (self.data / _SPARE_MANIFEST).exists()
            if orphaned and not (self.path / MANIFEST).exists():  # a first command may have just made it
                raise self.damaged(
                    f"{MANIFEST} is missing, though {self.data} holds a study's data", MANIFEST
                )
            return None
        try:
            entries = msgspec.json.decode((self.path / MANIFEST).read_bytes(), type=dict[str, Any])
            if "format" not in entries:
                raise StudyError(
                    f"{self.path} is no usagecheck study: its {MANIFEST} is someone else's. Choose another --study "
                    "folder."
                )
            if msgspec.convert(entries["format"], int) > FORMAT:
                raise StudyError(
                    f"{self.path} has study format {entries['format']}, and this usagecheck reads up to {FORMAT}. "
                    "Upgrade usagecheck, or choose another --study folder."
                )
            manifest = msgspec.convert(entries, Manifest)
        except msgspec.DecodeError as error:
            raise self.damaged(f"{MANIFEST} cannot be read: {error}", MANIFEST) from error
        # A study may come from someone else, and must not lead us to write or delete outside it.
        digests = *manifest.records.values(), *manifest.exports.values()
        for name in (*manifest.exports, *manifest.outdated, *manifest.unplaced, *digests):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise self.damaged(f"{MANIFEST} points outside the folder, to {name}", MANIFEST)
        return manifest

    def read(self, key: str, digest: str) -> bytes:
        file = self.data / digest
        if not file.is_file() or digest_of(data := file.read_bytes()) != digest:
            state = "changed" if file.exists() else "missing"
            raise self.damaged(f"the file {file}, which holds {key}, is {state}", "that file")
        return data

    def holds(self, path: str, *digests: str | None) -> bool:
        """Whether an export has one of these contents."""
        return (self.path / path).is_file() and digest_of((self.path / path).read_bytes()) in digests

    def damaged(self, problem: str, lost: str) -> StudyError:
        spare = self.data / _SPARE_MANIFEST
        copy = f", or copy {spare} to {self.path / MANIFEST}" if lost == MANIFEST and spare.exists() else ""
        return StudyError(
            f"The study in {self.path} is incomplete or damaged: {problem}. Nothing was changed. If it is being "
            f"copied or synced, wait. Otherwise restore {lost} from the original{copy}, or start afresh in another "
            "--study folder."
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Within the block no writer deletes data. It needs no right to write."""
        with self._locked(fcntl.LOCK_SH):
            yield

    def change(self, old: Manifest, new: Manifest, contents: Mapping[str, Sequence[Bytes]]) -> None:
        """Add the contents under their names, and then let the new manifest take effect."""
        try:
            self._list_unused(self._unused() | {name for name in contents if not (self.data / name).exists()})
            for name, data in contents.items():
                write_whole(self.data / name, *data)
            self._sync(self.data)
            write_whole(self.path / MANIFEST, new.text())
            self.settle(new, old.needed())
        finally:
            self._sweep()

    def settle(self, manifest: Manifest, superseded: Iterable[str] = ()) -> Manifest:
        """Finish a change that has taken effect, after which the `superseded` data may go."""
        try:
            self._place_exports(manifest)
        except OSError as error:
            raise StudyError(
                f"The study in {self.path} was changed, but its files could not all be put in place: {error}. "
                "The next command will try again."
            ) from error
        settled = replace(manifest, outdated={}, unplaced=())
        with suppress(OSError):  # the study is whole without any of this
            write_whole(self.path / MANIFEST, settled.text())
            self._sync(self.path)
            write_whole(self.data / _SPARE_MANIFEST, settled.text())
            self._list_unused(self._unused().union(superseded) - settled.needed())
        return settled

    def _place_exports(self, manifest: Manifest) -> None:
        for path, digest in manifest.outdated.items():
            if path not in manifest.exports and self.holds(path, digest):
                self._remove(path)
        for path in manifest.unplaced:
            staged, place = self.data / manifest.staged(path), self.path / path
            if staged.exists() and (
                not os.path.lexists(place) or self.holds(path, manifest.outdated.get(path))
            ):
                place.parent.mkdir(parents=True, exist_ok=True)
                staged.replace(place)

    def _sweep(self) -> None:
        """Delete what is listed as unused, unless someone is reading: then a later change does."""
        with suppress(OSError), self._locked(fcntl.LOCK_EX | fcntl.LOCK_NB):
            for name in self._unused() - (self.manifest() or Manifest()).needed():
                (self.data / name).unlink(missing_ok=True)
            for leftover in (self.data / _UNUSED, *self.data.glob(PARTIAL), *self.path.glob(PARTIAL)):
                leftover.unlink(missing_ok=True)

    def _unused(self) -> set[str]:
        with suppress(FileNotFoundError):
            return set(_DIGEST.findall((self.data / _UNUSED).read_text()))
        return set()

    def _list_unused(self, digests: set[str]) -> None:
        write_whole(self.data / _UNUSED, "\n".join(sorted(digests)).encode())

    def _remove(self, path: str) -> None:
        (self.path / path).unlink()
        for parent in Path(path).parents[:-1]:
            if not any((self.path / parent).iterdir()):
                (self.path / parent).rmdir()

    @contextmanager
    def _locked(self, how: int) -> Iterator[None]:
        with _opened(self.data) as descriptor:
            fcntl.flock(descriptor, how)
            yield

    @staticmethod
    def _sync(folder: Path) -> None:
        with _opened(folder) as descriptor:
            os.fsync(descriptor)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)

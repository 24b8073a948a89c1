"""Writing a file whole or not at all."""

import gzip
import os
import uuid
from pathlib import Path

from usagecheck.errors import OptionError

PARTIAL = ".usagecheck-*.partial"  # the name of a file that is still being written

Bytes = bytes | memoryview


def write_whole(path: Path, *data: Bytes) -> None:
    """A reader, or a crash, finds the file as it was or with all of `data`. A link there is replaced, not followed."""
    partial = path.with_name(PARTIAL.replace("*", uuid.uuid4().hex))
    try:
        with partial.open("xb") as file:
            file.writelines(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_output(path: Path, data: bytes, overwrite: bool = False) -> None:
    """`write_whole` for a file that the user named, in gzip if its name says so."""
    if not overwrite and os.path.lexists(path):
        raise OptionError(f"{path} exists, and is not overwritten. Move it away, or choose another name.")
    try:
        write_whole(path, gzip.compress(data, 6, mtime=0) if path.suffix.lower() == ".gz" else data)
    except OSError as error:
        raise OptionError(f"{path} cannot be written: {error.strerror}.") from error

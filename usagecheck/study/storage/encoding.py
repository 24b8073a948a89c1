"""Records as bytes: MessagePack, in which an array is the bytes of a `.npy` file. Nothing is pickled."""

import hashlib
import io
import uuid
from typing import Any

import msgspec
import numpy as np

from usagecheck.files import Bytes

_LARGE = 1 << 16
_BINARY = b"\xc6"  # in MessagePack, it is followed by a length of four bytes


def encode(record: object) -> bytes:
    return b"".join(in_parts(record))


def in_parts(record: object) -> list[Bytes]:
    """The same bytes, of which those of large arrays are not copied: they may fill half the memory."""
    gap, large = uuid.uuid4().bytes, list[Bytes]()

    def from_numpy(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise NotImplementedError(f"{type(value)} cannot be stored")
        buffer = io.BytesIO()
        if value.nbytes < _LARGE or value.dtype.kind not in "biuf" or not value.flags.c_contiguous:
            np.save(buffer, value, allow_pickle=False)
            return buffer.getbuffer()
        np.lib.format.write_array_header_1_0(buffer, np.lib.format.header_data_from_array_1_0(value))
        large.append(value.data.cast("B"))
        return msgspec.Raw(_BINARY + (buffer.tell() + value.nbytes).to_bytes(4) + buffer.getvalue() + gap)

    first, *between = msgspec.msgpack.encode(record, enc_hook=from_numpy).split(gap)
    parts: list[Bytes] = [first]
    for array, rest in zip(large, between, strict=True):
        parts += array, rest
    return parts


def decode(data: bytes) -> Any:
    """Dicts, lists, plain values and arrays."""
    return _with_arrays(msgspec.msgpack.decode(data))


def digest_of(*parts: Bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:32]


def _with_arrays(value: Any) -> Any:
    if isinstance(value, bytes):
        return np.load(io.BytesIO(value), allow_pickle=False)
    if isinstance(value, dict):
        return {key: _with_arrays(item) for key, item in value.items()}
    if isinstance(value, list) and set(map(type, value)) & {bytes, dict, list}:
        return list(map(_with_arrays, value))
    return value

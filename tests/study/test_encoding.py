"""Records as bytes, against MessagePack and `.npy` written the plain way."""

import io

import msgspec
import numpy as np
import pytest

from usagecheck.study.storage.encoding import decode, encode, in_parts

LARGE = np.arange(120_000)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "array",
    [LARGE[:5], LARGE, LARGE % 3 == 0, LARGE[::2], LARGE.reshape(-1, 4) / 7, LARGE.reshape(-1, 4).T],
    ids=["small", "large", "truths", "strided", "table", "transposed"],
)
def test_arrays_are_stored_as_npy_files_whatever_their_size_and_layout(array):
    stored = encode({"first": array, "name": "é", "more": [LARGE.astype(np.int32), 3]})
    plain = {"first": npy(array), "name": "é", "more": [npy(LARGE.astype(np.int32)), 3]}
    assert stored == msgspec.msgpack.encode(plain)
    assert np.array_equal(decode(stored)["first"], array)


def test_a_large_array_is_not_copied():
    assert any(np.shares_memory(np.frombuffer(part, np.uint8), LARGE) for part in in_parts([LARGE]))

"""Sixteen float32 numbers that numba computes with as one: a restart or a chain in each lane.

The compiler's own vectoriser cannot keep such values in registers across the irregular loops over users and
edges, so they get a type. LLVM maps it to whatever vector unit the machine has. `load` and `store` also take
a one-dimensional float64 array as a single lane, so one kernel serves both precisions.

numba does not notice when this file changes: after editing it, delete this folder's `__pycache__`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel
from numba.extending import intrinsic, overload, register_model

LANES = 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(ir.IntType(32), LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_FLAGS = ("contract",)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


def lane_array(rows: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros of shape (rows, LANES) whose rows do not straddle cache lines."""
    size = rows * LANES * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    first = -memory.ctypes.data % 64
    return memory[first : first + size].view(dtype).reshape(rows, LANES)


def to_lanes(values: np.ndarray) -> np.ndarray:
    """A lane array from values of shape (LANES or 1, ...), flattened behind the first axis."""
    array = lane_array(values[0].size)
    array[:] = values.reshape(len(values), -1).T
    return array


def random_state(generator: np.random.Generator) -> np.ndarray:
    """The state that `uniform` advances."""
    state = lane_array(4, np.uint32)
    state[:] = generator.integers(1, 2**32, state.shape)
    return state


def _intrinsic(typer: Callable[..., Any]) -> Any:
    return intrinsic(typer)


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any, element: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, element.as_pointer()), [row], source_etype=element)


def _element(kind: Any) -> Any:
    return {types.float32: _FLOATS, types.uint8: _BYTES, types.float64: ir.DoubleType()}[kind.dtype]


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """The value in every lane."""
    if kind == _lanes:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _WORDS(0))


@_intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-contiguous array, without a bounds check."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = _element(array)
        value = builder.load(
            _row(context, builder, array, values[0], values[1], element), align=1, typ=element
        )
        return builder.uitofp(value, _FLOATS) if element is _BYTES else value

    return (_lanes if array.ndim == 2 else array.dtype)(array, types.intp), generate


@_intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    """The inverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        element = _element(array)
        stored = builder.fptoui(values[2], _BYTES) if element is _BYTES else values[2]
        builder.store(stored, _row(context, builder, array, values[0], values[1], element), align=1)

    return types.void(array, types.intp, value), generate


@_intrinsic
def fill(typing: Any, array: Any, number: Any) -> Any:
    """The number as a value that can be stored in `array`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[1], types.float64) if array.ndim == 2 else values[1]

    return (_lanes if array.ndim == 2 else array.dtype)(array, types.float64), generate


@_intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if value != _lanes:
            return values[0]
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        add = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.fadd.v16f32")
        return builder.call(add, [ir.FloatType()(0), values[0]], fastmath=("reassoc",))

    return (types.float32 if value == _lanes else value)(value), generate


@_intrinsic
def largest(typing: Any, value: Any) -> Any:
    """Of the lanes, none of which is NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [_FLOATS])
        most = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.fmax.v16f32")
        return builder.call(most, values, fastmath=("nnan",))

    return types.float32(value), generate


@_intrinsic
def uniform(typing: Any, state: Any) -> Any:
    """A number in [0, 1) for each lane, from Blackman and Vigna's generator xoshiro128+."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = [_row(context, builder, state, values[0], ir.IntType(64)(i), _WORDS) for i in range(4)]
        a, b, c, d = (builder.load(row, align=4, typ=_WORDS) for row in rows)
        bits = builder.lshr(builder.add(a, d), _WORDS(9))
        c, d = builder.xor(c, a), builder.xor(d, b)
        rotated = builder.or_(builder.shl(d, _WORDS(11)), builder.lshr(d, _WORDS(21)))
        following = builder.xor(a, d), builder.xor(b, c), builder.xor(c, builder.shl(b, _WORDS(9))), rotated
        for row, word in zip(rows, following, strict=True):
            builder.store(word, row, align=4)
        return builder.fmul(builder.sitofp(bits, _FLOATS), _FLOATS(2.0**-23))

    return _lanes(state), generate


@_intrinsic
def _split(typing: Any, value: Any) -> Any:
    """(m, e) with value = m·2^e and m within a factor √2 of 1, for positive values."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], _WORDS)
        root_half = int(np.float32(math.sqrt(0.5)).view(np.int32))
        exponent = builder.ashr(builder.sub(bits, _WORDS(root_half)), _WORDS(23))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _WORDS(23))), _FLOATS)
        return context.make_tuple(
            builder, signature.return_type, [mantissa, builder.sitofp(exponent, _FLOATS)]
        )

    return types.UniTuple(_lanes, 2)(value), generate


def _log(value: Any) -> Any:
    def series(value: Any) -> Any:
        mantissa, exponent = _split(value)
        t = (mantissa - 1.0) / (mantissa + 1.0)  # log m = 2 artanh t
        square = t * t
        return exponent * math.log(2) + t * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))

    return series if value == _lanes else None


@_intrinsic
def _root(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v16f32"), values)

    return _lanes(value), generate


def _sqrt(value: Any) -> Any:
    def call(value: Any) -> Any:
        return _root(value)

    return call if value == _lanes else None


def _exp(value: Any) -> Any:
    """For values up to 0. Those below -40 count as -40, which keeps clear of subnormal numbers."""

    def series(value: Any) -> Any:
        t = max(value, -40.0) * (1 / 64)
        result = 1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
        for _ in range(6):
            result = result * result
        return result

    return series if value == _lanes else None


def _define(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Let a function of two numbers take lanes on either side."""

    @_intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            sides = zip(values, signature.args, strict=True)
            return emit(builder, *(_spread(context, builder, *side) for side in sides))

        return _lanes(left, right), generate

    def choose(left: Any, right: Any) -> Any:
        def call(left: Any, right: Any) -> Any:
            return apply(left, right)

        return call if _lanes in (left, right) else None

    overload(function)(choose)


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    """A comparison gives 1 in the lanes where it holds and 0 elsewhere."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), _FLOATS(1.0), _FLOATS(0.0))


overload(math.log)(_log)
overload(math.sqrt)(_sqrt)
overload(math.exp)(_exp)
for _function in (operator.add, operator.iadd):
    _define(_function, lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
_define(operator.lt, _comparison("<"))
_define(operator.eq, _comparison("=="))

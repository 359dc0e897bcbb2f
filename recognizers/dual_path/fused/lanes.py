"""A vector of float32 values for compiled loops, which Numba keeps in SIMD registers.

Rows of channels are too short for loops that the compiler vectorizes by itself.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from recognizers.dual_path.products import LANES
from recognizers.jit import kernel

Vector = Any
Array = np.ndarray

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(ir.IntType(32), LANES)
_HALVES = ir.VectorType(ir.IntType(16), LANES)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("channel_lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def arrays(*tensors: torch.Tensor) -> tuple[Array, ...]:
    """The tensors' memory, for `load` and `store`. NumPy holds bfloat16 as its bits."""
    plain = (tensor.detach().contiguous() for tensor in tensors)
    return tuple((x.view(torch.uint16) if x.dtype == torch.bfloat16 else x).numpy() for x in plain)


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments, with each number copied into every lane."""

    def vector(value: Any, kind: Any) -> Any:
        if kind == _LANES:
            return value
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _WORDS(None))

    return list(map(vector, values, signature.args))


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair = _vectors(context, builder, signature, values)
        return getattr(builder, instruction)(*pair, flags=["contract"])

    for function in operators:
        type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
            lower_builtin(function, *kinds)(lower)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, place = signature.args[:2]
    index = zip(cgutils.unpack_tuple(builder, values[1]), place, strict=True)
    offsets = [context.cast(builder, value, own, types.intp) for value, own in index]
    array = context.make_array(kind)(context, builder, values[0])
    element = cgutils.get_item_pointer(context, builder, kind, array, offsets)
    stored = _FLOATS if kind.dtype == types.float32 else _HALVES
    return builder.bitcast(element, stored.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The `LANES` values of a contiguous array from a tuple `index` on. Bounds are not checked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        found = builder.load(_pointer(context, builder, signature, values), align=2)
        if array.dtype == types.float32:
            return found
        return builder.bitcast(
            builder.shl(builder.zext(found, _WORDS), _WORDS([16] * LANES)), _FLOATS
        )

    return _LANES(array, index), lower


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """The reverse of `load`. bfloat16 is rounded to the nearest, with ties to even."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[2]
        if array.dtype != types.float32:
            bits = builder.bitcast(value, _WORDS)
            odd = builder.and_(builder.lshr(bits, _WORDS([16] * LANES)), _WORDS([1] * LANES))
            rounded = builder.add(builder.add(bits, _WORDS([0x7FFF] * LANES)), odd)
            value = builder.trunc(builder.lshr(rounded, _WORDS([16] * LANES)), _HALVES)
        builder.store(value, _pointer(context, builder, signature, values), align=2)
        return context.get_dummy_value()

    return types.none(array, index, vector), lower


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _LANES(number), lambda *call: _vectors(*call)[0]


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if a > b, else `otherwise`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, *choices = _vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", left, right), *choices)

    return _LANES(a, b, then, otherwise), lower


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero, name = ir.FloatType()(-0.0), f"llvm.vector.reduce.fadd.v{LANES}f32"
        kind = ir.FunctionType(zero.type, [zero.type, _FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [zero, *values], fastmath=["reassoc"])

    return types.float32(vector), lower


@intrinsic
def _as_exponent(_: Any, vector: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of these."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(
            builder.shl(builder.bitcast(values[0], _WORDS), _WORDS([23] * LANES)), _FLOATS
        )

    return _LANES(vector), lower


_ROUNDER = 1.5 * 2**23 + 127
"""Adding this leaves a number's nearest integer, plus the exponent's bias, in the lowest bits."""


@kernel(forceinline=True)
def exp(x: Vector) -> Vector:
    """eˣ = 2ⁿ·eʳ, with a Taylor series for the small r. It levels off beyond |x| = 60."""
    x = if_greater(x, 60, 60, if_greater(-60, x, -60, x))
    rounded = x * (1 / math.log(2)) + _ROUNDER
    r = x - (rounded - _ROUNDER) * math.log(2)
    tail = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))
    return (1 + r * (1 + r * (1 / 2 + r * tail))) * _as_exponent(rounded)


@kernel(forceinline=True)
def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(0 - x))


@kernel(forceinline=True)
def tanh(x: Vector) -> Vector:
    return 1 - 2 / (1 + exp(x + x))


@kernel()
def multiply(a: Array, b: Array, out: Array) -> None:
    """out = a·b, for matrices so small that a call to BLAS would cost more than the work."""
    last = len(a) - 1
    for j in range(0, b.shape[1], LANES):
        for i in range(0, len(a), 4):
            i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            sum0 = sum1 = sum2 = sum3 = spread(0)
            for k in range(len(b)):
                row = load(b, (k, j))
                sum0 += a[np.uintp(i), k] * row
                sum1 += a[np.uintp(i1), k] * row
                sum2 += a[np.uintp(i2), k] * row
                sum3 += a[np.uintp(i3), k] * row
            store(out, (i, j), sum0)
            store(out, (i1, j), sum1)
            store(out, (i2, j), sum2)
            store(out, (i3, j), sum3)

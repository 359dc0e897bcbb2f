"""Neighbouring float32 values that a Numba kernel treats as one number, in vector registers."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# Those of the CPU that Numba compiles and caches for, which its settings can make another than
# this one. Machines that share a cache must agree on the lanes.
_, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
# A matrix product keeps eight sums, which must fit in the registers with room to spare.
LANES = 32 if "+avx512f" in _FEATURES.split(",") else 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_HALVES = ir.VectorType(ir.IntType(16), LANES)
_HALF = _INTEGERS([16] * LANES)


class _LanesType(types.Type):
    pass


_TYPE = _LanesType("RealLanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each plain number repeated in every lane."""
    vectors = []
    for kind, value in zip(signature.args, arguments, strict=True):
        if kind != _TYPE:
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _INTEGERS(None))
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, index = signature.args[0], cgutils.unpack_tuple(builder, arguments[1])
    array = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(first, (_HALVES if kind.dtype == types.uint16 else _VECTOR).as_pointer())


def _load(_: Any, array: Any, index: Any) -> Any:
    """The values from `array[index]` on. The last axis must be contiguous.

    An array of uint16 holds the bits of bfloat16 values.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = builder.load(_address(context, builder, signature, arguments), align=2)
        if array.dtype != types.uint16:
            return found
        return builder.bitcast(builder.shl(builder.zext(found, _INTEGERS), _HALF), _VECTOR)

    return _TYPE(array, index), emit


def _store(_: Any, array: Any, index: Any, values: Any) -> Any:
    """The reverse of `load`. bfloat16 is rounded to the nearest, with ties to even."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        stored = arguments[2]
        if array.dtype == types.uint16:
            bits = builder.bitcast(stored, _INTEGERS)
            odd = builder.and_(builder.lshr(bits, _HALF), _INTEGERS([1] * LANES))
            rounded = builder.add(builder.add(bits, _INTEGERS([0x7FFF] * LANES)), odd)
            stored = builder.trunc(builder.lshr(rounded, _HALF), _HALVES)
        builder.store(stored, _address(context, builder, signature, arguments), align=2)

    return types.void(array, index, _TYPE), emit


def _spread(_: Any, number: Any) -> Any:
    """One number in every lane."""
    return _TYPE(number), lambda *call: _vectors(*call)[0]


def _if_below(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, then, otherwise = _vectors(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return _TYPE(left, right, then, otherwise), emit


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=["reassoc"])


def _total(_: Any, values: Any) -> Any:
    """The sum of the lanes."""
    name, start = "vector.reduce.fadd", ir.FloatType()(-0.0)
    return types.float32(_TYPE), lambda *call: _call(call[1], name, start.type, start, *call[3])


def _sqrt(_: Any, values: Any) -> Any:
    return _TYPE(_TYPE), lambda *call: _call(call[1], "sqrt", _VECTOR, *call[3])


def _as_exponent(_: Any, values: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of `values`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _INTEGERS)
        return builder.bitcast(builder.shl(bits, _INTEGERS([23] * LANES)), _VECTOR)

    return _TYPE(_TYPE), emit


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
spread: Any = intrinsic(_spread)
if_below: Any = intrinsic(_if_below)
total: Any = intrinsic(_total)
sqrt: Any = intrinsic(_sqrt)
as_exponent: Any = intrinsic(_as_exponent)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Arithmetic between lanes, or between lanes and a number that all of them share."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _vectors(context, builder, signature, arguments)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(operation)(lambda _: lambda a, b: _TYPE if _TYPE in (a, b) else None)
    for kinds in ((_TYPE, _TYPE), (_TYPE, types.Number), (types.Number, _TYPE)):
        lower_builtin(operation, *kinds)(emit)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

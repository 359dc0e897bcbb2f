"""Eight complex64 values that a kernel adds and multiplies as one, in vector registers.

Numba does not vectorize a transform across rows by itself. No operation here mixes lanes, so a
row's result does not depend on the rows beside it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), 2 * LANES)  # real and imaginary parts in turn
_INDICES = ir.VectorType(ir.IntType(32), 2 * LANES)


class _LanesType(types.Type):
    pass


_TYPE = _LanesType("ComplexLanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _everywhere(builder: Any, number: Any) -> Any:
    one = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, _INDICES(None))


def _load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of a contiguous complex64 array of shape (n, 8)."""
    return _TYPE(array, types.int64), lambda *call: call[1].load(_address(*call), align=4)


def _store(_: Any, array: Any, row: Any, values: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.int64, _TYPE), emit


def _times_j(_: Any, values: Any) -> Any:
    """A quarter turn of every value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = _INDICES([index ^ 1 for index in range(2 * LANES)])
        swapped = builder.shuffle_vector(arguments[0], arguments[0], order)
        return builder.fmul(swapped, _VECTOR([-1.0, 1.0] * LANES))

    return _TYPE(_TYPE), emit


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
times_j: Any = intrinsic(_times_j)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Lanes `operation` lanes, or a real number that every lane shares."""

    def typed(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            other = arguments[1] if right == _TYPE else _everywhere(builder, arguments[1])
            return getattr(builder, instruction)(arguments[0], other, flags=["contract"])

        return _TYPE(_TYPE, _TYPE if right == _TYPE else types.float32), emit

    apply: Any = intrinsic(typed)

    @overload(operation)
    def choose(left: Any, right: Any) -> Any:
        def operate(left: Any, right: Any) -> Any:
            return apply(left, right)

        return operate if left == _TYPE else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

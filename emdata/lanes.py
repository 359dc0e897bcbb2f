"""Eight float64 or complex64 values that a kernel treats as one, in vector registers.

Numba vectorizes neither so short a loop nor work across rows, so these are written in LLVM's
portable vector form. Lanes take +, − and * with other lanes, or with a real number that they all
share. Real ones also take abs, and comparing them gives a *mask*: an integer with a
bit for each lane. No arithmetic mixes lanes, so a result does not depend on those beside it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

# For each mask, the numbers of its lanes, and then those of the others.
_SET_LANES = bytes(
    lane for mask in range(2**LANES) for lane in sorted(range(LANES), key=lambda i: ~mask >> i & 1)
)


class _Lanes(types.Type):
    pass


_REAL, _COMPLEX = _Lanes("Float64Lanes"), _Lanes("Complex64Lanes")
_VECTORS = {
    _REAL: ir.VectorType(ir.DoubleType(), LANES),
    _COMPLEX: ir.VectorType(ir.FloatType(), 2 * LANES),  # real and imaginary parts in turn
}
_PARTS = {_REAL: types.float64, _COMPLEX: types.float32}
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTORS[kind]))


def _shuffled(builder: Any, one: Any, other: Any, order: Any) -> Any:
    return builder.shuffle_vector(one, other, ir.VectorType(ir.IntType(32), len(order))([*order]))


def _everywhere(builder: Any, number: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
    return _shuffled(builder, first, first, [0] * vector.count)


def _operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each plain number repeated in every lane."""
    lanes = _COMPLEX if _COMPLEX in signature.args else _REAL
    operands = []
    for kind, value in zip(signature.args, arguments, strict=True):
        if kind != lanes:
            number = context.cast(builder, value, kind, _PARTS[lanes])
            value = _everywhere(builder, number, _VECTORS[lanes])
        operands.append(value)
    return operands


def _data(context: Any, builder: Any, signature: Any, arguments: Any, which: int) -> Any:
    return context.make_array(signature.args[which])(context, builder, arguments[which]).data


def _address(unit: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of `array[index]`, the first two arguments, in an array of `unit`."""
    data = _data(context, builder, signature, arguments, 0)
    return builder.gep(builder.bitcast(data, unit.as_pointer()), [arguments[1]])


def _load_row(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of a contiguous array of shape (n, 8)."""
    kind = {types.float64: _REAL, types.complex64: _COMPLEX}[array.dtype]
    return kind(array, types.int64), lambda *c: c[1].load(_address(_VECTORS[kind], *c), align=4)


def _store_row(_: Any, array: Any, row: Any, values: Any) -> Any:
    """The reverse of `load_row`."""

    def emit(*call: Any) -> None:
        call[1].store(call[3][2], _address(_VECTORS[values], *call), align=4)

    return types.void(array, types.int64, values), emit


def _load_pairs(_: Any, pairs: Any, start: Any) -> Any:
    """The first and the second fields of eight records of two float64 values, from `start` on."""
    both = types.UniTuple(_REAL, 2)

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        address = _address(ir.VectorType(ir.DoubleType(), 2), context, builder, *call)
        wide = ir.VectorType(ir.DoubleType(), 2 * LANES)
        mixed = builder.load(builder.bitcast(address, wide.as_pointer()), align=8)
        fields = [_shuffled(builder, mixed, mixed, range(i, 2 * LANES, 2)) for i in range(2)]
        return context.make_tuple(builder, both, fields)

    return both(pairs, types.int64), emit


def _lanes_of(_: Any, numbers: Any) -> Any:
    """The lanes that hold a tuple of eight float64 values."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _VECTORS[_REAL](None)
        for lane, number in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
        return vector

    return _REAL(types.UniTuple(types.float64, LANES)), emit


def _shifted(_: Any, first: Any, values: Any) -> Any:
    """A number, followed by all but the last of real lanes."""

    def emit(*call: Any) -> Any:
        before, after = _operands(*call)
        return _shuffled(call[1], before, after, range(LANES - 1, 2 * LANES - 1))

    return _REAL(first, _REAL), emit


def _times_j(_: Any, values: Any) -> Any:
    """A quarter turn of every complex value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = [index ^ 1 for index in range(2 * LANES)]
        swapped = _shuffled(builder, arguments[0], arguments[0], order)
        return builder.fmul(swapped, _VECTORS[_COMPLEX]([-1.0, 1.0] * LANES))

    return _COMPLEX(_COMPLEX), emit


def _transpose(_: Any, source: Any, reads: Any, target: Any, writes: Any) -> Any:
    """Copy a square of eight by eight values, with rows and columns exchanged.

    The arrays are contiguous. The rows start at the flat positions in `reads` and `writes`.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def addresses(which: int) -> list[Any]:
            values = _data(context, builder, signature, arguments, which)
            starts = _data(context, builder, signature, arguments, which + 1)
            places = (builder.load(cgutils.gep(builder, starts, i)) for i in range(LANES))
            kind = _VECTORS[_REAL].as_pointer()
            return [builder.bitcast(builder.gep(values, [place]), kind) for place in places]

        rows, targets = [builder.load(address, align=4) for address in addresses(0)], addresses(2)
        zipped = [lane + side for lane in range(LANES) for side in (0, LANES)]
        for _ in range(3):  # three perfect shuffles
            rows = [
                _shuffled(builder, one, other, order)
                for one, other in zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
                for order in (zipped[:LANES], zipped[LANES:])
            ]
        for row, address in zip(rows, targets, strict=True):
            builder.store(row, address, align=4)

    return types.void(source, reads, target, writes), emit


def _lowest_lane(_: Any, mask: Any) -> Any:
    """The number of a mask's lowest set bit."""
    return types.int64(types.int64), lambda *call: call[1].cttz(call[3][0], ir.IntType(1)(0))


def _append_lanes(_: Any, found: Any, end: Any, base: Any, mask: Any) -> Any:
    """List base + lane for each of a mask's lanes in a 32-bit array, from `end` on.

    Returns the new end. Eight entries are overwritten, which spares an unpredictable loop.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, end, base, mask = arguments
        small, wide = (ir.VectorType(ir.IntType(bits), LANES) for bits in (8, 32))
        table = context.insert_const_bytes(builder.module, _SET_LANES, "set_lanes")
        entry = builder.gep(builder.bitcast(table, small.as_pointer()), [mask])
        bases = _everywhere(builder, builder.trunc(base, wide.element), wide)
        listed = builder.add(bases, builder.zext(builder.load(entry, align=1), wide))
        address = _address(wide.element, context, builder, signature, arguments)
        builder.store(listed, builder.bitcast(address, wide.as_pointer()), align=4)
        return builder.add(end, builder.ctpop(mask))

    return types.int64(found, types.int64, types.int64, types.int64), emit


load_row: Any = intrinsic(_load_row)
store_row: Any = intrinsic(_store_row)
load_pairs: Any = intrinsic(_load_pairs)
lanes_of: Any = intrinsic(_lanes_of)
shifted: Any = intrinsic(_shifted)
times_j: Any = intrinsic(_times_j)
transpose: Any = intrinsic(_transpose)
lowest_lane: Any = intrinsic(_lowest_lane)
append_lanes: Any = intrinsic(_append_lanes)


def _define(operation: Callable[..., Any], build: Callable[..., Any], result: Any = None) -> None:
    """Give a binary operation its meaning for lanes. Its result is lanes unless one is named."""

    def result_of(a: Any, b: Any) -> Any:
        return next((result or kind for kind in (a, b) if isinstance(kind, _Lanes)), None)

    type_callable(operation)(lambda _: result_of)
    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(operation, *kinds)(lambda *call: build(call[1], *_operands(*call)))


def _below(builder: Any, a: Any, b: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.zext(mask, ir.IntType(64))


def _magnitude(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(_VECTORS[_REAL], [_VECTORS[_REAL]])
    fabs = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{LANES}f64")
    return builder.call(fabs, arguments)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.lt, _below, types.int64)
_define(operator.gt, lambda builder, a, b: _below(builder, b, a), types.int64)
type_callable(abs)(lambda _: lambda values: _REAL if values == _REAL else None)
lower_builtin(abs, _REAL)(_magnitude)

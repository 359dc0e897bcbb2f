"""Test eight boxes at once.

Numba does not turn so short a loop into vector instructions, so the test is written in LLVM's
portable vector form.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 8


@intrinsic
def _lanes_meeting(_: Any, rows: Any, first: Any, slab: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, index = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)
        data = context.make_array(rows)(context, builder, arguments[0]).data
        start = builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[1]])
        axis, low, high = (builder.extract_value(arguments[2], i) for i in range(3))

        def everywhere(number: Any) -> Any:
            one = builder.insert_element(vector(None), number, index(0))
            return builder.shuffle_vector(one, one, ir.VectorType(index, LANES)(None))

        def weighted_sum(row: int, weights: list[Any]) -> Any:
            total = vector(None)
            for i, weight in enumerate(weights):
                values = builder.load(builder.gep(start, [index(row + i)]), align=8)
                term = builder.fmul(values, everywhere(weight), flags=["contract"])
                total = builder.fadd(total, term, flags=["contract", "nsz"])
            return total

        fabs = builder.module.declare_intrinsic("llvm.fabs", [ir.DoubleType()])
        parts = [builder.extract_value(axis, i) for i in range(3)]
        middle = weighted_sum(0, parts)
        reach = weighted_sum(3, [builder.call(fabs, [part]) for part in parts])
        above = builder.fcmp_ordered(">", builder.fadd(middle, reach), everywhere(low))
        below = builder.fcmp_ordered("<", builder.fsub(middle, reach), everywhere(high))
        mask = builder.bitcast(builder.and_(above, below), ir.IntType(LANES))
        return builder.zext(mask, ir.IntType(64))

    return types.int64(rows, types.int64, slab), emit


@intrinsic
def _lowest_lane(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


lanes_meeting: Any = _lanes_meeting
"""(rows, first, (axis, low, high)) → a mask of the boxes that reach into low < axis · p < high.

`rows` is a contiguous (n, 8) array of float64. Three rows from `first` on hold the boxes'
centres, and the next three their half-sizes.
"""

lowest_lane: Any = _lowest_lane
"""The number of a mask's lowest set bit."""

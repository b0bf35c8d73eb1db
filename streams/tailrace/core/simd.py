"""A dot product for kernels that is both vectorised and summed in a fixed order.

Allowed to reorder sums, the compiler orders them differently in a kernel that it has just compiled and in one that it
loads from its cache. Replicas would then drift apart.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_LANES = 16


def _type_dot(_typing: Any, left: Any, left_start: Any, right: Any, right_start: Any, length: Any) -> Any:
    if not (left.layout == right.layout == "C" and left.dtype == right.dtype):
        return None
    return left.dtype(left, types.intp, right, types.intp, types.intp), _emit


dot = cast("Callable[[Any, int, Any, int, int], Any]", intrinsic(_type_dot))
"""`dot(left, left_start, right, right_start, length)`, of C-ordered arrays by flat index. Nothing checks bounds."""


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    length, scalar = arguments[4], context.get_value_type(signature.return_type)
    vector = ir.VectorType(scalar, _LANES)
    starts = [
        builder.gep(context.make_array(signature.args[at])(context, builder, arguments[at]).data, [arguments[at + 1]])
        for at in (0, 2)
    ]

    def add_products(total: Any, start: Any, stop: Any, step: int) -> Any:
        running = cgutils.alloca_once_value(builder, total)
        with cgutils.for_range_slice(builder, start, stop, length.type(step)) as (index, _):
            cells = (builder.bitcast(builder.gep(each, [index]), total.type.as_pointer()) for each in starts)
            product = builder.fmul(*(builder.load(each, align=1, typ=total.type) for each in cells))
            builder.store(builder.fadd(builder.load(running), product), running)
        return builder.load(running)

    whole = builder.and_(length, length.type(-_LANES))
    lanes = add_products(vector(None), length.type(0), whole, _LANES)
    while half := lanes.type.count // 2:
        picks = (ir.VectorType(ir.IntType(32), half)(list(range(at, at + half))) for at in (0, half))
        lanes = builder.fadd(*(builder.shuffle_vector(lanes, lanes, each) for each in picks))
    return add_products(builder.extract_element(lanes, ir.IntType(32)(0)), whole, length, 1)

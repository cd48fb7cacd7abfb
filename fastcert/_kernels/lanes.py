"""A short vector as a Numba value, for the loops that are too brief for the auto-vectoriser.

LLVM maps it onto whatever registers the host has, so the same code serves AVX-512, AVX2 and NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, overload, register_model

FLOATS = 32
"""The entries in a vector of float32."""


def intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """Callers leave out the first parameter, which is Numba's typing context."""
    return _intrinsic(define)


class Lanes(types.Type):
    vector = ir.VectorType(ir.FloatType(), FLOATS)


_LANES = Lanes("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Vector number `index` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(
            _address(context, builder, signature, args, signature.return_type.vector), align=4
        )

    return _LANES(array, index), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Overwrite vector number `index` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, value.vector), align=4)

    return types.void(array, index, value), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar, index = context.cast(builder, args[0], value, types.float32), ir.IntType(32)
        first = builder.insert_element(Lanes.vector(ir.Undefined), scalar, index(0))
        return builder.shuffle_vector(first, first, ir.VectorType(index, FLOATS)(None))

    return _LANES(value), emit


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), Lanes.vector])
        add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{FLOATS}f32")
        return builder.fpext(
            builder.call(add, [ir.FloatType()(0), *args], fastmath=["fast"]), ir.DoubleType()
        )

    return types.float64(lanes), emit


def _define(symbol: Callable[[Any, Any], Any], instruction: str, *flags: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, args: getattr(builder, instruction)(
            *args, flags=flags
        )

    @overload(symbol)
    def for_lanes(a, b):  # type: ignore[no-untyped-def]  # Numba wants the signature of the lambda
        return (lambda a, b: apply(a, b)) if isinstance(a, Lanes) and a == b else None


_define(operator.add, "fadd", "contract")
_define(operator.sub, "fsub", "contract")
_define(operator.mul, "fmul", "contract")

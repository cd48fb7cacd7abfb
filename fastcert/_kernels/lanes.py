"""A short vector as a Numba value, for the loops that are too brief for the auto-vectoriser.

LLVM maps it onto whatever registers the host has, so the same code serves AVX-512, AVX2 and NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, overload, register_model

WORDS = 16
"""The 64-bit words in a vector of bits."""
FLOATS = 32
"""The entries in a vector of float32."""


def intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """Callers leave out the first parameter, which is Numba's typing context."""
    return _intrinsic(define)


class Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        words = dtype == types.uint64
        self.vector = ir.VectorType(ir.IntType(64), WORDS) if words else ir.VectorType(ir.FloatType(), FLOATS)
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


def _call(builder: Any, name: str, result: Any, args: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **options)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Vector number `index` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(
            _address(context, builder, signature, args, signature.return_type.vector), align=4
        )

    return Lanes(array.dtype)(array, index), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Overwrite vector number `index` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, value.vector), align=4)

    return types.void(array, index, value), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane: float32 for a float, and uint64 for an integer."""
    lanes = Lanes(types.float32 if isinstance(value, types.Float) else types.uint64)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar, index = context.cast(builder, args[0], value, lanes.dtype), ir.IntType(32)
        first = builder.insert_element(lanes.vector(ir.Undefined), scalar, index(0))
        return builder.shuffle_vector(first, first, ir.VectorType(index, lanes.vector.count)(None))

    return lanes(value), emit


@intrinsic
def where(typing: Any, bits: Any, floats: Any) -> Any:
    """The floats whose bit is set, and zero in the other lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.bitcast(
            context.cast(builder, args[0], bits, types.uint32), ir.VectorType(ir.IntType(1), FLOATS)
        )
        return builder.select(mask, args[1], floats.vector(None))

    return floats(bits, floats), emit


@intrinsic
def nonzero_bits(typing: Any, array: Any, index: Any) -> Any:
    """A bit for each of the 64 bytes from `64 * index` on, set where the byte is not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        values = builder.load(_address(context, builder, signature, args, vector), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", values, vector(None)), ir.IntType(64))

    return types.uint64(array, index), emit


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a 64-bit word."""
    return types.int64(word), lambda context, builder, signature, args: builder.cttz(
        args[0], ir.IntType(1)(1)
    )


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of floats, or the union of words."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = lanes.vector.element
        if lanes.dtype == types.uint64:
            return _call(builder, f"llvm.vector.reduce.or.v{WORDS}i64", element, list(args))
        name = f"llvm.vector.reduce.fadd.v{FLOATS}f32"
        return builder.fpext(
            _call(builder, name, element, [element(0), *args], fastmath=["fast"]), ir.DoubleType()
        )

    return (types.uint64 if lanes.dtype == types.uint64 else types.float64)(lanes), emit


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
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")

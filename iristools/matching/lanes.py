"""A numba type for several 64-bit words at once, which LLVM maps onto the vector registers that the CPU has."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from iristools.matching.processor import processor

intrinsic: Callable[..., Any] = extending.intrinsic  # its callers pass one argument fewer than it declares

# Whether the processor counts the bits of a whole vector at once: AVX-512 may, and Arm does.
COUNTS_BITS = bool({"+avx512vpopcntdq", "+neon"} & set(processor()[1].split(",")))
WIDTH = 16 if COUNTS_BITS else 8  # what fits the registers
VECTOR = ir.VectorType(ir.IntType(64), WIDTH)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES = Lanes()


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def _address(builder: Any, arguments: Any) -> Any:
    return builder.bitcast(builder.gep(arguments[0], [arguments[1]]), VECTOR.as_pointer())


@intrinsic
def load(_: Any, words: Any, start: Any) -> Any:
    """The lanes at an index from a pointer."""
    return LANES(words, types.intp), lambda c, b, s, a: b.load(_address(b, a), typ=VECTOR, align=8)


@intrinsic
def store(_: Any, words: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(builder, arguments), align=8)

    return types.void(words, types.intp, LANES), generate


@intrinsic
def splat(_: Any, word: Any) -> Any:
    """One word in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return LANES(types.uint64), generate


@intrinsic
def popcount(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(VECTOR, [VECTOR])
        count = cgutils.get_or_insert_function(builder.module, kind, f"llvm.ctpop.v{WIDTH}i64")
        return builder.call(count, arguments)

    return LANES(LANES), generate


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    """Lane by lane, of signed numbers."""
    return LANES(LANES, LANES), lambda c, builder, s, a: builder.select(builder.icmp_signed(">", *a), *a)


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return LANES(LANES, LANES), lambda c, builder, s, a: getattr(builder, instruction)(*a)

    overload(symbol, strict=False)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == LANES else None)


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.lshift, "shl")
_define(operator.and_, "and_")
_define(operator.xor, "xor")
_define(operator.or_, "or_")

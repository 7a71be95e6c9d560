"""Sixteen floats as one value inside kernels.

Numba vectorises long loops by itself, but unrolls short ones into scalar code, which is five times
slower. Kernels whose loops are short use these functions and `+ - * /` instead. Each has its meaning
written here in NumPy, and is compiled to one vector instruction of whatever width the CPU has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from vitrail.core.arrays import Array

WIDTH = 16
Lanes: TypeAlias = Any


def aligned(count: int, kind: np.dtype[np.void], *, zeroed: bool = True) -> Array:
    """A new record array that starts on a cache line, since a load that straddles two costs double."""
    memory = (np.zeros if zeroed else np.empty)(count * kind.itemsize + 4 * WIDTH, np.uint8)
    start = -memory.ctypes.data % (4 * WIDTH)
    return memory[start : start + count * kind.itemsize].view(kind)


def load(array: Array, start: int) -> Lanes:
    """The values from `start` on in a contiguous float32 row."""
    return array[start : start + WIDTH].copy()


def store(array: Array, start: int, values: Lanes) -> None:
    """Write the values from `start` on in a contiguous float32 row."""
    array[start : start + WIDTH] = values


def filled(value: float) -> Lanes:
    """One value in every lane."""
    return np.full(WIDTH, value, np.float32)


def root(values: Lanes) -> Lanes:
    """The square roots."""
    return np.sqrt(values)


def if_less(one: Lanes, other: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    """`then` in the lanes where `one < other`."""
    return np.asarray(np.where(one < other, then, otherwise), np.float32)


def total(values: Lanes) -> Any:
    """The sum of the lanes."""
    return values.sum()


def lowest(values: Lanes) -> Any:
    """The least of the lanes."""
    return values.min()


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("lanes")
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, WIDTH)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _define(
    function: Any, typer: Callable[..., Any], kinds: tuple[Any, ...], emit: Callable[..., Any]
) -> None:
    """Tell Numba a function's result type, and how to emit it once numbers are spread over the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if kinds[0] is types.Array:
            address = _address(context, builder, signature.args, values)
            return emit(builder, address, *values[2:]) or context.get_dummy_value()
        return emit(
            builder, *(_spread(context, builder, *pair) for pair in zip(signature.args, values, strict=True))
        )

    type_callable(function)(lambda _: typer)
    lower_builtin(function, *kinds)(lower)


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    first = builder.insert_element(
        _VECTOR(None), context.cast(builder, value, kind, types.float32), _INDEX(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    start = context.cast(builder, values[1], kinds[1], types.intp)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(WIDTH - 1))):
            cgutils.do_boundscheck(context, builder, index, builder.extract_value(array.shape, 0))
    return builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values, fastmath=("reassoc",))


def _is_row(array: Any) -> bool:
    return bool(array.ndim == 1 and array.layout == "C" and array.dtype == types.float32)


def _arithmetic(instruction: str, *functions: Any) -> None:
    def emit(builder: Any, one: Any, other: Any) -> Any:
        return getattr(builder, instruction)(one, other, flags=("contract",))

    for function in functions:
        for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
            _define(function, lambda one, other: _LANES if _LANES in (one, other) else None, kinds, emit)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv)
_define(
    load,
    lambda array, start: _LANES if _is_row(array) else None,
    (types.Array, types.Integer),
    lambda builder, address: builder.load(address, align=1),
)
_define(
    store,
    lambda array, start, values: types.none if _is_row(array) else None,
    (types.Array, types.Integer, _LanesType),
    lambda builder, address, values: builder.store(values, address, align=1) and None,
)
_define(filled, lambda value: _LANES, (types.Number,), lambda builder, values: values)
_define(
    root,
    lambda values: _LANES,
    (_LanesType,),
    lambda builder, values: _call(builder, "sqrt", _VECTOR, values),
)
_define(
    if_less,
    lambda one, other, then, otherwise: _LANES,
    (types.Any,) * 4,
    lambda builder, one, other, *choices: builder.select(builder.fcmp_ordered("<", one, other), *choices),
)
_define(
    total,
    lambda values: types.float32,
    (_LanesType,),
    lambda builder, values: _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(0), values),
)
_define(
    lowest,
    lambda values: types.float32,
    (_LanesType,),
    lambda builder, values: _call(builder, "vector.reduce.fmin", _FLOAT, values),
)

"""Vector and prefetch instructions, emitted through LLVM.

This uses Numba's internals. All of them are looked up on import, so that with a Numba that lacks one the
import fails, and `simd` and `prefetch` go on without.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.cgutils import do_boundscheck, get_or_insert_function, voidptr_t
from numba.extending import lower_builtin, models, register_model, type_callable

from vitrail.core.jit.scalar_lanes import WIDTH, Operation

_cast = BaseContext.cast
_make_array = BaseContext.make_array
_nothing = BaseContext.get_dummy_value
_checks_bounds = BaseContext.enable_boundscheck.fget


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("lanes")
_FLOAT = ir.FloatType()
_INTEGER = ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, WIDTH)
_PREFETCH_FLAGS = (_INTEGER(1), _INTEGER(3), _INTEGER(1))  # to be written, kept close, data


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def define_prefetch(prefetch: Operation) -> None:
    """Compile calls of `prefetch(array, index)` to the processor's hint."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, index = _element(context, builder, signature.args, values)
        address = builder.bitcast(builder.gep(array.data, [index]), voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [voidptr_t, _INTEGER, _INTEGER, _INTEGER])
        hint = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, *_PREFETCH_FLAGS])
        return _nothing(context)

    type_callable(prefetch)(lambda _: lambda array, index: types.void)
    lower_builtin(prefetch, types.Array, types.Integer)(lower)


def define_lanes(
    load: Operation,
    store: Operation,
    filled: Operation,
    root: Operation,
    if_less: Operation,
    total: Operation,
    lowest: Operation,
    parity: Operation,
    majority: Operation,
) -> None:
    """Compile the functions of `simd`, and arithmetic on their values, to vector instructions."""
    _arithmetic("fadd", operator.add, operator.iadd)
    _arithmetic("fsub", operator.sub, operator.isub)
    _arithmetic("fmul", operator.mul, operator.imul)
    _arithmetic("fdiv", operator.truediv)
    _bitwise(parity, lambda builder, a, b, c: builder.xor(builder.xor(a, b), c))
    _bitwise(
        majority, lambda builder, a, b, c: builder.or_(builder.and_(a, b), builder.and_(c, builder.xor(a, b)))
    )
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


def _arithmetic(instruction: str, *functions: Operation) -> None:
    def emit(builder: Any, one: Any, other: Any) -> Any:
        return getattr(builder, instruction)(one, other, flags=("contract",))

    for function in functions:
        for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
            _define(function, lambda one, other: _LANES if _LANES in (one, other) else None, kinds, emit)


def _bitwise(function: Operation, combine: Callable[..., Any]) -> None:
    def emit(builder: Any, *values: Any) -> Any:
        words = (builder.bitcast(value, ir.VectorType(_INTEGER, WIDTH)) for value in values)
        return builder.bitcast(combine(builder, *words), _VECTOR)

    _define(function, lambda one, other, third: _LANES, (_LanesType,) * 3, emit)


def _define(
    function: Operation, typer: Callable[..., Any], kinds: tuple[Any, ...], emit: Callable[..., Any]
) -> None:
    """Tell Numba a function's result type, and how to emit it once numbers are spread over the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if kinds[0] is types.Array:
            address = _address(context, builder, signature.args, values)
            return emit(builder, address, *values[2:]) or _nothing(context)
        return emit(
            builder, *(_spread(context, builder, *pair) for pair in zip(signature.args, values, strict=True))
        )

    type_callable(function)(lambda _: typer)
    lower_builtin(function, *kinds)(lower)


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    number = _cast(context, builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, _INTEGER(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INTEGER, WIDTH)(None))


def _element(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Any, Any]:
    """A call's first two arguments, as an array and an index."""
    array = _make_array(context, kinds[0])(context, builder, values[0])
    return array, _cast(context, builder, values[1], kinds[1], types.intp)


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array, start = _element(context, builder, kinds, values)
    if _checks_bounds(context):
        for index in (start, builder.add(start, start.type(WIDTH - 1))):
            do_boundscheck(context, builder, index, builder.extract_value(array.shape, 0))
    return builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values, fastmath=("reassoc",))


def _is_row(array: Any) -> bool:
    return bool(array.ndim == 1 and array.layout == "C" and array.dtype == types.float32)

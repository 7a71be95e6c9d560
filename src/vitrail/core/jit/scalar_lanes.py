"""The values of `simd` as nested pairs of floats, which need only Numba's public interface.

Every operation works on the two halves in turn, down to single floats. It is slower than `instructions`.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba.extending import overload, register_jitable

WIDTH = 16
Operation: TypeAlias = Callable[..., Any]


class Halves(NamedTuple):
    """Some lanes: two floats, or two `Halves` of one width."""

    low: Any
    high: Any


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
    """Compile the functions of `simd`, and arithmetic on their values, to scalar instructions."""
    read = _reader(WIDTH)
    write = _writer(WIDTH)
    repeat = _repeater(WIDTH)
    _define(load, lambda array, start: lambda array, start: read(array, start))
    _define(store, lambda array, start, values: lambda array, start, values: write(array, start, values))
    _define(filled, lambda value: lambda value: repeat(value))
    _define(_split, lambda values: _split_for(values))
    for name in "add", "iadd", "sub", "isub", "mul", "imul", "truediv":
        _define_arithmetic(getattr(operator, name))
    _define_root(root)
    _define_choice(if_less)
    _define_reduction(total, operator.add)
    _define_reduction(lowest, min)
    _define_bitwise(parity, register_jitable(lambda a, b, c: a ^ b ^ c))
    _define_bitwise(majority, register_jitable(lambda a, b, c: a & b | c & (a ^ b)))


def _define(function: Operation, implementation_for: Operation) -> None:
    overload(function, jit_options={"forceinline": True, "error_model": "numpy"})(implementation_for)


def _has_lanes(*kinds: Any) -> bool:
    return any(getattr(kind, "instance_class", None) is Halves for kind in kinds)


def _split(values: Any) -> Halves:
    """Lanes as they are, and a number as both halves."""
    return values if isinstance(values, Halves) else Halves(np.float32(values), np.float32(values))


def _split_for(values: Any) -> Operation:
    if _has_lanes(values):
        return lambda values: values
    return lambda values: Halves(np.float32(values), np.float32(values))


def _reader(width: int) -> Any:
    if width == 1:
        return register_jitable(lambda array, start: array[start])
    half = width // 2
    read = _reader(half)
    return register_jitable(lambda array, start: Halves(read(array, start), read(array, start + half)))


def _writer(width: int) -> Any:
    if width == 1:
        return register_jitable(lambda array, start, value: operator.setitem(array, start, value))
    half = width // 2
    write = _writer(half)

    def write_both(array: Any, start: int, values: Halves) -> None:
        write(array, start, values.low)
        write(array, start + half, values.high)

    return register_jitable(write_both)


def _repeater(width: int) -> Any:
    if width == 1:
        return register_jitable(lambda value: np.float32(value))
    repeat = _repeater(width // 2)
    return register_jitable(lambda value: Halves(repeat(value), repeat(value)))


def _define_arithmetic(combine: Operation) -> None:
    def by_halves(one, other):  # type: ignore[no-untyped-def]  # Numba compares the annotations.
        left = _split(one)
        right = _split(other)
        return Halves(combine(left.low, right.low), combine(left.high, right.high))

    _define(combine, lambda one, other: by_halves if _has_lanes(one, other) else None)


def _define_root(root: Operation) -> None:
    def root_for(values: Any) -> Operation:
        if _has_lanes(values):
            return lambda values: Halves(root(values.low), root(values.high))
        return lambda values: np.sqrt(values)

    _define(root, lambda values: root_for(values))


def _define_choice(if_less: Operation) -> None:
    def choice_for(*kinds: Any) -> Operation:
        if _has_lanes(*kinds):
            return lambda one, other, then, otherwise: Halves(
                if_less(_split(one).low, _split(other).low, _split(then).low, _split(otherwise).low),
                if_less(_split(one).high, _split(other).high, _split(then).high, _split(otherwise).high),
            )
        return lambda one, other, then, otherwise: then if one < other else otherwise

    _define(if_less, lambda one, other, then, otherwise: choice_for(one, other, then, otherwise))


def _define_bitwise(function: Operation, combine: Operation) -> None:
    bits = register_jitable(lambda value: np.float32(value).view(np.uint32))

    def bitwise_for(one: Any) -> Operation:
        if _has_lanes(one):
            return lambda one, other, third: Halves(
                function(one.low, other.low, third.low), function(one.high, other.high, third.high)
            )
        return lambda one, other, third: np.uint32(combine(bits(one), bits(other), bits(third))).view(
            np.float32
        )

    _define(function, lambda one, other, third: bitwise_for(one))


def _define_reduction(reduce: Operation, combine: Operation) -> None:
    def reduction_for(values: Any) -> Operation:
        if _has_lanes(values):
            return lambda values: combine(reduce(values.low), reduce(values.high))
        return lambda values: values

    _define(reduce, lambda values: reduction_for(values))

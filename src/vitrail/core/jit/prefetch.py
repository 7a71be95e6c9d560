"""A hint to the processor's cache, for kernels that know where they will read next."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from vitrail.core.arrays import Array


def prefetch(array: Array, index: int | np.uint32) -> None:
    """Start loading an element of a flat array. It never faults, and outside a kernel it does nothing."""


def _typer(_: Any) -> Any:
    return lambda array, index: types.void


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    address, flag = builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t), cgutils.int32_t
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
    hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    builder.call(hint, [address, flag(1), flag(3), flag(1)])  # to be written, kept close, data
    return context.get_dummy_value()


type_callable(prefetch)(_typer)
lower_builtin(prefetch, types.Array, types.Integer)(_emit)

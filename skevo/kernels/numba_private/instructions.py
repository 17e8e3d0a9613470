"""Pieces of LLVM code. `context` and `builder` are those that `lower_builtin` hands over."""

from typing import Any

from numba.core import cgutils

on_stack = cgutils.alloca_once_value
counted_loop = cgutils.for_range


def cast(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Convert a value from one Numba type to another."""
    return context.cast(builder, value, source, target)


def call(context: Any, builder: Any, function: Any, signature: Any, values: Any) -> Any:
    """Compile a Python function and call it."""
    return context.compile_internal(builder, function, signature, values)


def array_data(context: Any, builder: Any, kind: Any, value: Any, index: Any) -> Any:
    """The address of an array's data. If bounds are checked, `index` must be one of its rows."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.extract_value(array.shape, 0))
    return array.data

"""The decorators that compile code, with the one set of Numba options.

Compiled code allocates nothing: callers hand in every array, in one fixed dtype and layout.
That spares reference counting, and keeps each kernel to a single signature.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted, register_jitable

from skevo.kernels.cache import files_of
from skevo.kernels.compiling import compile_once, compiling
from skevo.kernels.numba_private.hooks import (
    WITH_ALLOCATOR,
    WITHOUT_ALLOCATOR,
    WITHOUT_C_WRAPPER,
    cache_in,
    wrap_compiling,
    wrap_first_calls,
)
from skevo.kernels.numba_private.pipeline import KernelCompiler, register_helper

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would break the tests for NaN.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, **WITHOUT_ALLOCATOR}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    options = OPTIONS | WITHOUT_C_WRAPPER
    compiled: Any = numba.njit(**options, nogil=True, pipeline_class=KernelCompiler)(function)
    if not is_jitted(compiled):
        # Under NUMBA_DISABLE_JIT, arithmetic overflows as silently as it does in compiled code.
        return np.errstate(all="ignore")(function)
    wrap_compiling(compiled, compiling)
    if files := files_of(function):
        cache_in(compiled, files)
        wrap_first_calls(compiled, partial(compile_once, compiled, files))
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Let kernels call a function. Called from Python, it runs as plain Python."""
    register_helper(function, OPTIONS)
    return function


def inlined(function: Function) -> Function:
    """Like `helper`, for the body of a hot loop, which then vectorises and passes no arguments."""
    register_helper(function, OPTIONS | {"forceinline": True})
    return function


def summing(function: Function) -> Function:
    """Like `helper`, and free to reorder additions, so that a sum vectorises."""
    register_helper(function, OPTIONS | {"fastmath": {"contract", "reassoc"}})
    return function


def slicing(function: Function) -> Function:
    """Like `helper`, for a function that returns a view of an array.

    Compiled code cannot return a view without the allocator, so the body replaces each call.
    """
    return register_jitable(**WITH_ALLOCATOR, inline="always")(function)

"""Hooks on a kernel: its options, what surrounds its compile, and its cache."""

import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

WITHOUT_ALLOCATOR: dict[str, Any] = {"_nrt": False}
WITH_ALLOCATOR: dict[str, Any] = {"_nrt": True}
WITHOUT_C_WRAPPER: dict[str, Any] = {"no_cfunc_wrapper": True}

compiler_lock: Any = global_compiler_lock

_config: Any = numba.config  # its settings are made at run time
_subroutines: dict[Any, Any] = {}
_FRAME_SLOTS = 2**17


def users_cache_folder() -> str:
    """The setting `NUMBA_CACHE_DIR`, which may be empty."""
    return _config.CACHE_DIR


def wrap_compiling(kernel: Any, around: Callable[[], AbstractContextManager[object]]) -> None:
    """Compile a kernel inside `with around()`, which then runs under Numba's compiler lock."""
    compile_plainly, context = kernel._compiler.compile, kernel.targetctx

    def compile_apart(*signature: Any) -> Any:
        # Numba reuses its own subroutines, such as a complex product, whatever options they were
        # compiled with. With a separate store, ours reach no other code, and no other's reach us.
        shared = context.cached_internal_func
        try:
            context.cached_internal_func = _subroutines
            with around():
                return compile_plainly(*signature)
        finally:
            context.cached_internal_func = shared

    # Python maps and unmaps memory at each call that crosses the end of its block of frames. That
    # took a sixth of the compiler's time, so this frame claims a block with room for all below it.
    compile_apart.__code__ = compile_apart.__code__.replace(co_stacksize=_FRAME_SLOTS)
    kernel._compiler.compile = compile_apart


def wrap_first_calls(kernel: Any, around: Callable[[Any, Callable[[], Any]], Any]) -> None:
    """Have `around(signature, load_or_compile)` give the function for each new signature."""
    load_or_compile = kernel._compile_for_args

    def first_call(*arguments: Any) -> Any:
        signature = tuple(map(kernel.typeof_pyval, arguments))
        return around(signature, lambda: load_or_compile(*arguments))

    kernel._compile_for_args = first_call


def prepare_call(kernel: Any, *arguments: Any) -> None:
    """Do what a first call does, short of running the kernel."""
    kernel._compile_for_args(*arguments)


def cache_key(kernel: Any, signature: Any) -> tuple[str, str]:
    """The kind of processor and the variant, under which a `Store` keeps the code."""
    return repr(kernel.targetctx.codegen().magic_tuple()), f"{signature} {_config.BOUNDSCHECK}"


class Store(Protocol):
    """Keeps one kernel's machine code, by kind of processor and by variant."""

    def read(self, processor: str, variant: str) -> bytes | None: ...
    def write(self, processor: str, variant: str, code: bytes) -> None: ...


def cache_in(kernel: Any, store: Store) -> None:
    """Have a kernel look in `store` before it compiles, and put there what it compiles."""
    kernel._cache = _Cache(kernel, store)


class _Cache:
    """The part of Numba's cache interface that a kernel calls."""

    cache_path = None

    def __init__(self, kernel: Any, store: Store) -> None:
        self._kernel, self._store = kernel, store

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Finished code needs none of the compiler's other tables.
        code = self._store.read(*cache_key(self._kernel, signature))
        try:
            return CompileResult._rebuild(context, *pickle.loads(code)) if code else None
        except (ImportError, AttributeError):  # the class of an argument has moved
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # addresses that hold in this process only
            code = serialize.dumps(compiled._reduce())
            self._store.write(*cache_key(self._kernel, signature), code)

"""The one set of Numba options, and a compile cache that cannot go stale.

Compiled code allocates nothing: callers hand in every array, in one fixed dtype and layout.
That spares reference counting, and keeps each kernel to a single signature.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would break the tests for NaN.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_PACKAGE = Path(__file__).parent.parent
config: Any = numba.config  # its settings are made at run time


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    options: Any = OPTIONS | {"nogil": True, "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    if not config.DISABLE_JIT and (folder := _cache_folder()):
        users_folder = config.CACHE_DIR
        config.CACHE_DIR = str(folder / _fingerprint(function.__module__))
        try:
            compiled.enable_caching()
        finally:
            config.CACHE_DIR = users_folder
    return compiled


def helper(function: Function) -> Function:
    """Let kernels call a function. Called from Python, it runs as plain Python."""
    return register_jitable(**OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Like `helper`, for the body of a hot loop, which then vectorises and passes no arguments."""
    return register_jitable(**OPTIONS, forceinline=True)(function)


def summing(function: Function) -> Function:
    """Like `helper`, and free to reorder additions, so that a sum vectorises."""
    return register_jitable(**OPTIONS | {"fastmath": {"contract", "reassoc"}})(function)


@cache
def _cache_folder() -> Path | None:
    """The first place that can be written, or None to run uncached."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for parent in filter(None, (config.CACHE_DIR, _PACKAGE / "__pycache__", home)):
        folder = Path(parent) / "skevo-kernels"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            continue
        if os.access(folder, os.W_OK):
            return folder
    return None


@cache
def _fingerprint(module: str) -> str:
    """Hash a module with all that it imports from skevo; Numba watches only the one file."""
    digest = hashlib.sha256(repr(config.BOUNDSCHECK).encode())
    path = _PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    if path.exists():
        source = path.read_bytes()
        digest.update(source)
        for imported in re.findall(rb"^from (skevo[\w.]+) import", source, re.MULTILINE):
            digest.update(_fingerprint(imported.decode()).encode())
    return digest.hexdigest()[:16]


class _CompileNotice(event.Listener):
    """Says once why the first fit waits."""

    said = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("skevo."):
            self.said = True
            print(
                "skevo: compiling kernels for this machine; later runs reuse them.", file=sys.stderr
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())

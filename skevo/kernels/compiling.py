"""What happens when a kernel is called that is not in the cache."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from skevo.kernels.cache import KernelFiles
from skevo.kernels.clock import clock_paused
from skevo.kernels.interrupts import interrupt_allowed
from skevo.kernels.locks import claim
from skevo.kernels.numba_private.hooks import cache_key, compiler_lock


class Job(NamedTuple):
    """A kernel to be compiled, in a form that another process can take up."""

    name: str
    signature: tuple[Any, ...]
    entry: Path  # This is its file in the cache.

    def run(self) -> None:
        resolve_name(self.name).compile(self.signature)


# While this holds a list, a kernel that is not in the cache is noted there, and does not run.
postponed: ContextVar[list[Job] | None] = ContextVar("postponed", default=None)


def compile_once(
    kernel: Any, files: KernelFiles, signature: tuple[Any, ...], load_or_compile: Callable[[], Any]
) -> Any:
    """Give the code for a first call, after waiting for any process that is compiling it."""
    key = cache_key(kernel, signature)
    if files.read(*key):
        return load_or_compile()
    job = Job(f"{kernel.__module__}:{kernel.__qualname__}", signature, files.path(*key))
    if (jobs := postponed.get()) is not None:
        jobs.append(job)
        return lambda *_: None
    with compiling(), claim(job.entry):
        return load_or_compile()


@contextmanager
def compiling() -> Iterator[None]:
    """Surrounds each compile, which counts against no time limit and delays no interrupt."""
    with interrupt_allowed(), compiler_lock, clock_paused():
        _explain_the_wait()
        yield


@cache
def _explain_the_wait() -> None:
    print("skevo: compiling kernels for this machine; later runs reuse them.", file=sys.stderr)

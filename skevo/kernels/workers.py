"""Send whole populations to joblib's processes or machines, and get them back changed.

A task is a pure function of what it is sent, so a cluster can repeat it if a worker dies.
"""

import io
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing import active_children
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from skevo.kernels.interrupts import interrupt_allowed

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# New processes were measured to make their first report within so many seconds.
_STARTING_SECONDS = 4.0

_CachedFunction = type(cache(print))


def streaming_parallel(n_jobs: int | None, **options: Any) -> Parallel:
    """Give results as they come, but for the multiprocessing back end, which gives all at once."""
    is_gradual = get_active_backend()[0].supports_return_generator
    return Parallel(n_jobs, return_as="generator" if is_gradual else "list", **options)


class Workers:
    """What `n_jobs` stands for under joblib's present back end, or else under the preferred one.

    Threads are not counted, as `Threads` puts those to better use. Nor are processes that might
    take all of `max_time` to start.
    """

    def __init__(
        self,
        n_jobs: int | None,
        prefer: Literal["processes", "threads"],
        max_time: float | None = None,
    ) -> None:
        backend, configured = get_active_backend(prefer=prefer, verbose=0)
        if n_jobs is None:  # Within a worker, the loop that started it already fills the cores.
            n_jobs = 1 if _is_nested(backend) else configured or backend.default_n_jobs
        is_here = n_jobs == 1 or getattr(backend, "supports_sharedmem", False)
        if max_time is not None and max_time < _STARTING_SECONDS:
            is_here = is_here or not (_is_dask(backend) or active_children())
        self.count: int = 1 if is_here else backend.effective_n_jobs(n_jobs)

    def map(
        self, function: Callable[[Item], Outcome], items: Sequence[Item], shared: Any = None
    ) -> list[Outcome]:
        """Apply a function to a copy of each item. An interrupt does not wait for that.

        The items may all refer to one large `shared` object, which does not travel back.
        """
        tasks = (_Task(function, _packed(item, shared), shared) for item in items)
        # Kernels would compile anew for the read-only arrays that are joblib's default.
        parallel = streaming_parallel(self.count, batch_size=1, mmap_mode="c")
        with interrupt_allowed():
            results = parallel(delayed(task.run)() for task in tasks)
            return [_unpacked(result, shared) for result in results]


def _is_dask(backend: Any) -> bool:
    return hasattr(backend, "client")


def _is_nested(backend: Any) -> bool:
    """Dask's back end keeps no count of its nesting."""
    if _is_dask(backend):
        from distributed import get_worker

        with suppress(ValueError):
            return bool(get_worker())
    return bool(backend.nesting_level)


@dataclass(frozen=True)
class _Task:
    """Dask would keep a large argument on one worker alone, and lose it with that worker."""

    function: Callable[[Any], Any]
    item: bytes
    shared: Any

    def run(self) -> bytes:
        return _packed(self.function(_unpacked(self.item, self.shared)), self.shared)


def _packed(value: Any, shared: Any) -> bytes:
    class Packer(pickle.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            return "shared" if part is shared and part is not None else None

        def reducer_override(self, part: Any) -> Any:
            """A cached function travels without its memory."""
            is_cached = isinstance(part, _CachedFunction)
            return (cache, (part.__wrapped__,)) if is_cached else NotImplemented

    Packer(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return buffer.getvalue()


def _unpacked(packed: bytes, shared: Any) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: Any) -> Any:
            return shared

    return Unpacker(io.BytesIO(packed)).load()

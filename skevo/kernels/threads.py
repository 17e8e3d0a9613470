"""Share a range of work among threads that run kernels without the GIL.

Numba's own `prange` is unsafe after a fork and under other threads, and a round of joblib costs
ten times one of these.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import chain
from typing import Self

from joblib import cpu_count
from joblib.parallel import (
    LokyBackend,
    MultiprocessingBackend,
    ThreadingBackend,
    get_active_backend,
)

# Waking a thread costs about this many elementary operations (one node or link on one row).
_WORK_PER_THREAD = 1_000_000


class Threads:
    """A pool that lives as long as one `with` block; `n_jobs` follows joblib.

    With no argument, all work stays on the calling thread.
    """

    def __init__(self, n_jobs: int | None = 1) -> None:
        self.count = 1 if n_jobs == 1 else _thread_count(n_jobs)
        self._pool = ThreadPoolExecutor(self.count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown()

    def share(
        self,
        task: Callable[[int, int, int], object],
        n_items: int,
        work: float,
        uneven: bool = False,
    ) -> None:
        """Call `task(worker, start, stop)` on slices that together cover `range(n_items)`.

        `work` estimates the elementary operations in all; a small job stays on this thread.
        Each worker gets one slice, or if the items are `uneven`, small ones until none is left.
        """
        most = max(1, min(n_items, int(work / _WORK_PER_THREAD)))
        n_workers = min(self.count, most)
        n_slices = most if uneven and n_workers > 1 else n_workers
        edges = [n_items * index // n_slices for index in range(n_slices + 1)]
        spare = iter(range(n_workers, n_slices))

        def work_off(worker: int) -> None:
            for index in chain([worker], spare):
                task(worker, edges[index], edges[index + 1])

        others = [self._pool.submit(work_off, worker) for worker in range(1, n_workers)]
        try:
            work_off(0)
        finally:
            if others:
                wait(others)
        for other in others:
            other.result()


def _thread_count(n_jobs: int | None) -> int:
    """As many threads as joblib would use, but no more than there are cores."""
    if n_jobs is None:
        backend, n_jobs = get_active_backend()
        # A cluster's back end counts the jobs of all its machines, even from within a worker.
        if not isinstance(backend, LokyBackend | MultiprocessingBackend | ThreadingBackend):
            return 1
    # A back end of processes would refuse, with a warning, to count inside a daemon process.
    backend, _ = get_active_backend(prefer="threads", require="sharedmem", verbose=0)
    return min(int(backend.effective_n_jobs(n_jobs)), cpu_count())

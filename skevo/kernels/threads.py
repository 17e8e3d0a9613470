"""Share a range of work among threads that run kernels without the GIL.

Numba's own `prange` is unsafe after a fork and under other threads, and a round of joblib costs
ten times one of these.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Self

from joblib import cpu_count

# Waking a thread costs about this many elementary operations (one node or link on one row).
_WORK_PER_THREAD = 1_000_000


class Threads:
    """A pool that lives as long as one `with` block; `n_jobs` follows scikit-learn."""

    def __init__(self, n_jobs: int | None = None) -> None:
        wanted = n_jobs or 1
        cores = cpu_count() if wanted != 1 else 1
        self.count = min(wanted, cores) if wanted > 0 else max(1, cores + 1 + wanted)
        self._pool = ThreadPoolExecutor(self.count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown()

    def share(self, task: Callable[[int, int, int], object], n_items: int, work: float) -> None:
        """Call `task(worker, start, stop)` on slices that together cover `range(n_items)`.

        `work` estimates the elementary operations in all; a small job stays on this thread.
        """
        n_workers = max(1, min(self.count, n_items, int(work / _WORK_PER_THREAD)))
        edges = [n_items * worker // n_workers for worker in range(n_workers + 1)]
        others = [self._pool.submit(task, w, edges[w], edges[w + 1]) for w in range(1, n_workers)]
        try:
            task(0, 0, edges[1])
        finally:
            if others:
                wait(others)
        for other in others:
            other.result()

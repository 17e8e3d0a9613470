"""Share a range of work among threads that run kernels without the GIL.

Numba's own `prange` is unsafe after a fork and under other threads, and a round of joblib costs
ten times one of these.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import chain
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

"""Compile several kernels at once, in a process for each core, as Numba has no use for threads.

The processes are plain interpreters. Those of `multiprocessing` would run the user's script again,
and a daemonic worker may not start them. Whatever they leave undone is compiled here.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import Any

from joblib import cpu_count
from numba.extending import is_jitted

from skevo.kernels.compiling import Job, compiling, postponed
from skevo.kernels.locks import PATIENCE_SECONDS, claim
from skevo.kernels.numba_private.hooks import prepare_call

# No fit has more kernels that are worth a process, which takes some 300 MB.
_MOST_WORKERS = 3


@contextmanager
def compiled_together() -> Iterator[None]:
    """Compile the kernels that a block calls, which should call the largest first.

    A call does nothing if its kernel has yet to be compiled, so the block must give it no work.
    """
    jobs: list[Job] = []
    token = postponed.set(jobs)
    try:
        yield
    finally:
        postponed.reset(token)
    if not jobs:
        return
    with compiling(), claim(jobs[0].entry.with_name("together")):
        missing = [job for job in jobs if not os.path.exists(job.entry)]
        # In a program that embeds Python, the executable is that program.
        if len(missing) > 1 and Path(sys.executable or "").name.lower().startswith("python"):
            _run_workers(missing)
        for job in jobs:
            with claim(job.entry):
                job.run()


def expect(kernel: Any, *arguments: Any) -> None:
    """Stand for a call within `compiled_together` that would always have work. It never runs."""
    if is_jitted(kernel) and not kernel.signatures:
        prepare_call(kernel, *arguments)


def _run_workers(jobs: list[Job]) -> None:
    command = [sys.executable, "-P", "-m", "skevo.kernels.compile_worker"]
    folders = [str(Path(__file__).parents[2]), *map(str, sys.path)]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, folders)),
        "NUMBA_CACHE_DIR": str(jobs[0].entry.parents[2]),
    }
    pipes: dict[str, Any] = {"stdin": PIPE, "stdout": DEVNULL, "stderr": DEVNULL}
    workers: list[Any] = []
    try:
        with suppress(OSError):
            for _ in range(min(cpu_count(), len(jobs), _MOST_WORKERS)):
                workers.append(Popen(command, env=environment, **pipes))
        for worker in workers:
            with suppress(OSError):
                pickle.dump(jobs, worker.stdin)
                worker.stdin.flush()
        with suppress(TimeoutExpired):
            for worker in workers:
                worker.wait(PATIENCE_SECONDS)
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
            with suppress(OSError):
                worker.stdin.close()

"""A process that compiles kernels into the cache, for `together.compiled_together`."""

import gc
import os
import pickle
import sys
from threading import Thread

from skevo.kernels.locks import claim


def main() -> None:
    """Take each job from the standard input that no other process has taken."""
    gc.disable()  # Collecting costs more time than the memory that it frees is worth.
    jobs = pickle.load(sys.stdin.buffer)
    Thread(target=_end_with_the_parent, daemon=True).start()
    for job in jobs:
        with claim(job.entry, wait=False) as is_free:
            if is_free and not job.entry.exists():
                job.run()
                if not job.entry.exists() or not job.entry.stat().st_size:
                    break  # The disk is full, so the parent must compile for itself.
    os._exit(0)  # The compiler's many objects need not be freed one by one.


def _end_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # This returns when the pipe's other end is closed.
    os._exit(1)


if __name__ == "__main__":
    main()

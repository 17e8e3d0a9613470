"""Locks between processes, which only save work, and so never fail or hold one up for long."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import locket

# The system frees a dead process's lock, but not a suspended one's. No compile should take longer.
PATIENCE_SECONDS = 60.0

_has_waited_in_vain = False


@contextmanager
def claim(path: Path, wait: bool = True) -> Iterator[bool]:
    """Lock the right to make a file, and tell whether no other process is at it."""
    global _has_waited_in_vain
    seconds = PATIENCE_SECONDS if wait and not _has_waited_in_vain else 0
    with ExitStack() as held:
        is_free = True
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(locket.lock_file(path.with_suffix(".lock"), timeout=seconds))
        except locket.LockError:
            is_free = False
            _has_waited_in_vain |= wait
        except OSError as error:  # The folder is full or read-only, or it has no locks.
            if error.errno is None:  # This is not the system's, but an alarm's `TimeoutError`.
                raise
        yield is_free

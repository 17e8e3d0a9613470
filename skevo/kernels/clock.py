"""Time as a user counts it, without the share that goes to compiling kernels."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# The seconds of all past pauses, and the clock's reading if it now stands still.
_state: tuple[float, float | None] = 0.0, None


def now() -> float:
    """Seconds on a clock that stands still while kernels compile."""
    lost, stopped_at = _state
    return time.perf_counter() - lost if stopped_at is None else stopped_at


@contextmanager
def clock_paused() -> Iterator[None]:
    """Stop the clock for a block. Blocks may nest, but only one thread at a time may be in one."""
    global _state
    lost, outer_stop = _state
    stopped_at = now()
    try:
        _state = lost, stopped_at
        yield
    finally:
        _state = time.perf_counter() - stopped_at, outer_stop

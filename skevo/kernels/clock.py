"""Time as a user counts it, without the compiler's share, and Ctrl-C at safe moments."""

import signal
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from numba.core import event


class _Compiler(event.Listener):
    """Watches Numba's compiler, which works on one function and its callees at a time."""

    def __init__(self) -> None:
        self.depth = 0
        self.interrupt_waiting = False
        self._started = self._seconds = 0.0

    def on_start(self, compiling: event.Event) -> None:
        if not self.depth:
            self._started = time.perf_counter()
        self.depth += 1
        if self.interrupt_waiting:
            signal.raise_signal(signal.SIGINT)

    def on_end(self, compiling: event.Event) -> None:
        if self.depth == 1:
            self._seconds = self.seconds
        self.depth = max(0, self.depth - 1)

    @property
    def seconds(self) -> float:
        return self._seconds + (time.perf_counter() - self._started if self.depth else 0.0)


_compiler = _Compiler()
event.register("numba:compile", _compiler)


def now() -> float:
    """Seconds on a clock that stands still while kernels compile."""
    return time.perf_counter() - _compiler.seconds


@contextmanager
def interrupt_held() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, unless it comes twice or meets a compile."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return

    def hold(number: int, frame: FrameType | None) -> None:
        is_urgent = _compiler.interrupt_waiting or _compiler.depth
        _compiler.interrupt_waiting = True
        if is_urgent and not _is_in_llvm_callback(frame):
            handler(number, frame)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        is_waiting, _compiler.interrupt_waiting = _compiler.interrupt_waiting, False
        signal.signal(signal.SIGINT, handler)
    if is_waiting:
        handler(signal.SIGINT, None)


def _is_in_llvm_callback(frame: FrameType | None) -> bool:
    """An exception there would be printed and lost, along with the code just compiled."""
    modules = (caller.f_globals.get("__name__") for caller, _ in traceback.walk_stack(frame))
    return "llvmlite.binding.executionengine" in modules

"""Deliver interrupts at moments when no work is lost.

An interrupt is an exception from a signal handler: Ctrl-C's `KeyboardInterrupt`, an alarm's
`TimeoutError`, or `SystemExit` on SIGTERM. The handler always runs at once; only its exception may
wait. Python runs handlers on the main thread alone, so other threads have nothing to hold back.
"""

import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType


class _Watch(threading.local):
    """What this thread knows of interrupts."""

    is_on = False
    is_holding = False
    error: BaseException | None = None  # the latest interrupt
    is_waiting = False  # whether that has yet to be raised


_watch = _Watch()


@contextmanager
def on_interrupt(rescue: Callable[[], object]) -> Iterator[None]:
    """Call `rescue` if an interrupt ends the block, and then let the interrupt propagate."""
    with _watching():
        try:
            yield
        except BaseException as error:
            # On its way out of a library, an interrupt may have become another exception.
            was_raised = _watch.error is not None and not _watch.is_waiting
            if was_raised or isinstance(error, KeyboardInterrupt):
                with interrupt_held():
                    rescue()
            raise


@contextmanager
def interrupt_held() -> Iterator[None]:
    """Hold an interrupt back until the block ends, unless a second one follows."""
    with _watching():
        earlier = None if _watch.is_waiting else _watch.error
        with _holding(True):
            yield
        if _watch.error is not earlier and not _watch.is_holding:
            _raise_latest()


@contextmanager
def interrupt_allowed() -> Iterator[None]:
    """Let interrupts through, even one that is waiting, for a block too long to wait for."""
    with _holding(False):
        if _watch.is_waiting:
            _raise_latest()
        yield


@contextmanager
def _holding(is_holding: bool) -> Iterator[None]:
    was_holding = _watch.is_holding
    try:
        _watch.is_holding = is_holding
        yield
    finally:
        _watch.is_holding = was_holding


def _raise_latest() -> None:
    _watch.is_waiting = False
    if _watch.error is not None:
        raise _watch.error


@contextmanager
def _watching() -> Iterator[None]:
    """Relay every signal handler for a block, which no interrupt leaves unraised."""
    if _watch.is_on or threading.current_thread() is not threading.main_thread():
        yield
        return
    try:
        _watch.is_on = True
        _install_relays()
        yield
    finally:
        error = _watch.error
        vars(_watch).clear()
        for number in signal.valid_signals():
            if isinstance(relay := signal.getsignal(number), _Relay):
                signal.signal(number, relay.handler)
        if error is not None:
            raise error


def _install_relays() -> None:
    for number in signal.valid_signals():
        if callable(handler := signal.getsignal(number)) and not isinstance(handler, _Relay):
            signal.signal(number, _Relay(handler))


@dataclass(frozen=True)
class _Relay:
    """Calls a signal handler, and decides whether its exception waits."""

    handler: Callable[[int, FrameType | None], object]

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if not _watch.is_on:
            self.handler(number, frame)
            return
        try:
            self.handler(number, frame)
        except BaseException as error:
            waits = (_watch.is_holding and not _watch.is_waiting) or _is_in_llvm_callback(frame)
            _watch.error, _watch.is_waiting = error, waits
            if not waits:
                raise
        finally:
            _install_relays()  # the handler may have installed others


def _is_in_llvm_callback(frame: FrameType | None) -> bool:
    """An exception there would be printed and lost, along with the code just compiled."""
    modules = (caller.f_globals.get("__name__") for caller, _ in traceback.walk_stack(frame))
    return "llvmlite.binding.executionengine" in modules

"""Checks of parameters, with errors that name them. Imports no scikit-learn."""

import sys
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from skevo.checks.memory import memory_limit

# A request this small is not worth the look at the system's limits.
_ALWAYS_FITS = 2**24


def check_integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value` as an int, if it is one from `low` to `high` inclusive."""
    is_integer = not isinstance(value, bool) and isinstance(value, Integral)
    if not is_integer or value < low or (high is not None and value > high):
        raise ParameterError(f"{name} must be an integer {_span(low, high)}, not {value!r}.")
    if int(value) > sys.maxsize:
        raise ParameterError(f"{name} must fit in 64 bits, which {value!r} does not.")
    return int(value)


def check_real(name: str, value: Any, low: float, high: float | None = None) -> float:
    """Return `value` as a float, if it is a finite number from `low` to `high` inclusive."""
    value = float(value) if isinstance(value, np.floating) else value
    is_number = not isinstance(value, bool) and isinstance(value, Real)
    is_finite = is_number and abs(value) <= sys.float_info.max
    if not is_finite or value < low or (high is not None and value > high):
        raise ParameterError(f"{name} must be a finite number {_span(low, high)}, not {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Check that `value` is one of `choices`."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        listed = ", ".join(map(repr, choices))
        raise ParameterError(f"{name} must be one of {listed}, not {value!r}.")


def check_flag(name: str, value: Any) -> bool:
    """Return `value` as a bool, if it is one."""
    if not isinstance(value, bool | np.bool_):
        raise ParameterError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_jobs(n_jobs: Any) -> None:
    """Check `n_jobs` as scikit-learn understands it."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ParameterError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")


def check_memory(n_bytes: float, advice: str) -> None:
    """Refuse work that needs more memory than the process can get. `advice` says what to lower."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (limit := memory_limit()):
        raise TooLargeError(
            f"This needs about {n_bytes / 1e9:,.2f} GB of memory, and {limit / 1e9:,.2f} GB is "
            f"available. {advice}"
        )


def seed_from(random_state: Any) -> int:
    """A seed from None, an integer, a RandomState or a Generator. Uses no global state."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**63, dtype=np.int64))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state) % 2**63
    raise ParameterError(
        "random_state must be None, an integer of 0 or more, a RandomState or a Generator, "
        f"not {random_state!r}."
    )


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. Like scikit-learn's own, it is both errors."""


class TooLargeError(ValueError, MemoryError):
    """A setting was refused because it cannot fit in memory."""


def _span(low: float, high: float | None) -> str:
    return f"of {low} or more" if high is None else f"from {low} to {high}"

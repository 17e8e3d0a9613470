"""Strict readers of stored state. Each raises ValueError unless the entry is what is asked for."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skevo.checks.parameters import check_integer, check_real

# Plain data: dicts with text keys, lists, text, numbers, None and arrays of numbers.
State = dict[str, Any]


def require(condition: Any, problem: str) -> None:
    """Raise ValueError, saying `problem`, unless `condition` holds."""
    if not condition:
        raise ValueError(f"The stored state is invalid: {problem}.")


def read(state: State, key: str, *kinds: type) -> Any:
    """Read the entry `key`, which must be of one of the types `kinds`."""
    require(isinstance(state, dict) and key in state, f"{key!r} is missing")
    require(isinstance(state[key], kinds), f"{key!r} has the wrong type")
    return state[key]


def read_state(state: State, key: str) -> State:
    return read(state, key, dict)


def read_text(state: State, key: str) -> str:
    return read(state, key, str)


def read_integer(state: State, key: str, low: int = 0, high: int | None = None) -> int:
    """Read an integer from `low` to `high` inclusive."""
    return check_integer(f"The stored {key!r}", read(state, key, object), low, high)


def read_real(state: State, key: str, low: float = -math.inf, high: float | None = None) -> float:
    """Read a finite number from `low` to `high` inclusive."""
    return check_real(f"The stored {key!r}", read(state, key, object), low, high)


def read_list(state: State, key: str, kind: Any) -> list[Any]:
    """Read a list of items of type `kind`."""
    items = read(state, key, list)
    require(all(isinstance(item, kind) for item in items), f"{key!r} has an item of a wrong type")
    return items


def read_array(
    state: State, key: str, dtype: DTypeLike, shape: Sequence[int | None]
) -> NDArray[Any]:
    """Read a writable C-order copy of an array of exactly this dtype.

    None in `shape` is any length. The values are for the caller to check.
    """
    array = read(state, key, np.ndarray)
    require(array.dtype == dtype, f"{key!r} holds {array.dtype}, not {np.dtype(dtype)}")
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{key!r} has the shape {array.shape}, not {tuple(shape)}")
    return np.array(array, order="C")

"""The arrays that kernels work on."""

import math

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]


def aligned_empty(*shape: int) -> Floats:
    """A float32 array that starts on a cache line; a load across two lines costs double."""
    size = math.prod(shape)
    memory = np.empty(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def aligned_zeros(*shape: int) -> Floats:
    zeros = aligned_empty(*shape)
    zeros.fill(0)
    return zeros


def norm(values: Doubles) -> np.float64:
    """Give a vector's length, free of overflow."""
    return np.float64(scipy.linalg.norm(values, check_finite=False))

"""Random streams for kernels: SplitMix64, with its state in a one-element array.

Each unit of work restarts a stream from a key and its own index, so results do not depend on
how the work is shared among threads.
"""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import helper

Stream = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_NEVER = 2**62


def new_stream() -> Stream:
    """Room for a stream's state, padded so that two threads share no cache line."""
    return np.zeros(16, np.uint64)


def derive_key(*parts: int | str) -> int:
    """A key for `restart`, from a seed and whatever names the work: generation, purpose."""
    digest = hashlib.blake2b(" ".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


@helper
def scramble(bits: np.uint64) -> np.uint64:
    """Mix 64 bits so that each one affects all; also serves as a hash."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def restart(stream: Stream, key: int, index: int) -> None:
    """Start the stream that belongs to item `index` of the work named by `key`."""
    stream[0] = scramble(np.uint64(key) + scramble(np.uint64(index)))


@helper
def _next_bits(stream: Stream) -> np.uint64:
    stream[0] += _GOLDEN
    return scramble(stream[0])


@helper
def uniform(stream: Stream) -> float:
    """Uniform on [0, 1)."""
    return float(np.int64(_next_bits(stream) >> np.uint64(11))) * 2.0**-53


@helper
def below(stream: Stream, bound: int) -> int:
    """A uniform integer from 0 to `bound - 1`, for a bound of up to 2**31."""
    return int(np.int64(_next_bits(stream) >> np.uint64(32)) * bound >> 32)


@helper
def failures(stream: Stream, probability: float) -> int:
    """The failures before a first success, which are geometric; a huge number stands for never."""
    count = np.log(uniform(stream)) / np.log1p(-probability)
    return int(count) if 0 <= count < _NEVER else _NEVER if probability < 1 else 0


@helper
def normal(stream: Stream) -> float:
    """A standard normal value, by the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(stream)))
    return radius * math.cos(2.0 * math.pi * uniform(stream))

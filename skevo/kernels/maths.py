"""Elementary functions, and erf, that vectorise.

Numba calls the C library for these one element at a time. For float32 in a kernel, each name
here stands for a branch-free polynomial instead, good to a few units in the last place.
Everywhere else it is NumPy's function, or Python's.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from skevo.kernels.jit import OPTIONS, inlined
from skevo.kernels.numba_private.pipeline import register_helper

# A bare literal would promote the arithmetic to float64.
f32 = np.float32
i32 = np.int32

# Adding this rounds a small float to an integer, which then stands in the low bits.
_ROUNDER = f32(1.5 * 2**23)
_SQRT_HALF_BITS = f32(np.sqrt(0.5)).view(i32)
_TINY = np.finfo(f32).tiny
# Past this many radians, float32 no longer resolves the phase and the result is NaN.
LARGEST_ANGLE = f32(1e5)


def _fast(exact: Callable[[Any], Any]) -> Callable[[Callable[[f32], f32]], Callable[[Any], Any]]:
    """Stand for `exact`, except on float32 in a kernel."""

    def decorate(polynomial: Callable[[f32], f32]) -> Callable[[Any], Any]:
        def function(x: Any) -> Any:
            return exact(x)

        def choose(kind: Any) -> Callable[..., Any]:
            return polynomial if kind == types.float32 else function

        register_helper(function, OPTIONS | {"forceinline": True}, choose)
        function.__name__ = function.__qualname__ = polynomial.__name__
        return function

    return decorate


@_fast(np.exp)
def exp(x: f32) -> f32:
    """2^k exp(r), with r within ln(2)/2. Results under 2e-38 are 0, and over 2e38 infinite."""
    shifted = x * f32(1.4426950409) + _ROUNDER
    k = shifted - _ROUNDER
    r = (x - k * f32(0.693145751953125)) - k * f32(1.42860682e-6)
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail))
    power = i32(i32(f32(shifted).view(i32) + 127) << 23).view(f32)
    value = f32(0) if x < f32(-87) else series * power
    return f32(np.inf) if x > f32(88.3) else value


@_fast(np.log)
def log(x: f32) -> f32:
    """k ln(2) + 2 atanh((m - 1)/(m + 1)), where x = 2^k m. Subnormal numbers count as 0."""
    bits = f32(x).view(i32)
    k = i32(i32(bits - _SQRT_HALF_BITS) >> 23)
    m = i32(bits - (k << 23)).view(f32)
    s = (m - f32(1)) / (m + f32(1))
    z = s * s
    series = s * (f32(2) + z * (f32(2 / 3) + z * (f32(2 / 5) + z * f32(2 / 7))))
    value = f32(k) * f32(0.69314718056) + series if x < f32(np.inf) else x
    value = f32(-np.inf) if x < _TINY else value
    return f32(np.nan) if x < f32(0) else value


@inlined
def _sine(x: f32, phase: f32) -> f32:
    """sin(x + pi * phase), reduced to within pi/2 of a multiple of pi."""
    shifted = (x * f32(1 / np.pi) + phase) + _ROUNDER
    k = (shifted - _ROUNDER) - phase
    # Pi in three parts, the first two so short that their products with k are exact.
    r = ((x - k * f32(3.140625)) - k * f32(9.6893310546875e-4)) - k * f32(-1.27951567551e-6)
    z = r * r
    tail = f32(-1 / 5040) + z * (f32(1 / 362880) + z * f32(-1 / 39916800))
    series = r + r * z * (f32(-1 / 6) + z * (f32(1 / 120) + z * tail))
    value = i32(f32(series).view(i32) ^ i32(f32(shifted).view(i32) << 31)).view(f32)
    return value if abs(x) <= LARGEST_ANGLE else f32(np.nan)


@_fast(np.sin)
def sin(x: f32) -> f32:
    return _sine(x, f32(0))


@_fast(np.cos)
def cos(x: f32) -> f32:
    return _sine(x, f32(0.5))


@_fast(np.tanh)
def tanh(x: f32) -> f32:
    """A minimax rational function on [-8, 8], beyond which tanh is 1 to float32 precision."""
    x = f32(8) if x > f32(8) else x
    x = f32(-8) if x < f32(-8) else x
    z = x * x
    above = f32(3.574312733e-3) + z * (f32(2.193911425e-5) + z * f32(1.529244628e-8))
    below = f32(2.617480158e-2) + z * (f32(3.415717631e-4) + z * f32(8.547688568e-7))
    above = f32(1) + z * (f32(0.1344679482) + z * above)
    below = f32(1) + z * (f32(0.4678012414) + z * below)
    return x * above / below


@_fast(np.arctan)
def arctan(x: f32) -> f32:
    """A minimax polynomial on [0, 1], beyond which the angle is pi/2 less that of 1/x."""
    r = f32(1) / abs(x) if abs(x) > f32(1) else abs(x)
    z = r * r
    tail = f32(-0.0602026263) + z * (f32(0.0247336576) + z * f32(-0.00482240731))
    tail = f32(0.199742128) + z * (f32(-0.140413185) + z * (f32(0.0996844254) + z * tail))
    angle = r + r * z * (f32(-0.333323915) + z * tail)
    return np.copysign(f32(np.pi / 2) - angle if abs(x) > f32(1) else angle, x)


@_fast(np.arcsin)
def arcsin(x: f32) -> f32:
    return arctan(x / np.sqrt((f32(1) - x) * (f32(1) + x)))


@_fast(math.erf)
def erf(x: f32) -> f32:
    """The tanh of a minimax polynomial, which stops growing past 4, where erf is 1."""
    z = f32(16) if x * x > f32(16) else x * x
    tail = f32(8.76372952e-5) + z * (f32(-5.66847061e-6) + z * f32(1.4185195e-7))
    tail = f32(0.102769056) + z * (f32(-1.91830914e-4) + z * (f32(-6.19784569e-4) + z * tail))
    return tanh(x * (f32(1.12837927) + z * tail))


@inlined
def step(x: Any) -> f32:
    return f32(1) if x > 0 else f32(0)


@inlined
def power(base: Any, exponent: Any) -> Any:
    """Raise to a real power. A negative base gives NaN, whatever the exponent."""
    return exp(exponent * log(base))

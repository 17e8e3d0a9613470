"""The one check of a tree's size, depth and range, for the kernels and the final selection."""

import math
from typing import NamedTuple

from skevo.kernels.jit import helper

ANY_WIDTH, FINITE_WIDTH = math.inf, 1e300


class Limits(NamedTuple):
    max_size: int
    max_depth: int
    max_width: float  # It limits the range over the box. Only `ANY_WIDTH` allows a pole.


@helper
def allows(limits: Limits, size: int, depth: int, width: float) -> bool:
    """Check a tree or a term by its attributes. The width of its range is NaN if it has a pole."""
    is_small = size <= limits.max_size and depth <= limits.max_depth
    return is_small and (width <= limits.max_width or limits.max_width == ANY_WIDTH)

"""Functions that are linear between knots, and level beyond them."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.storage.state import State, read_array, require


def find_knots(values: Doubles, shares: Doubles) -> Doubles:
    """Place a knot at each of these quantiles, unless one is there already."""
    return np.unique(np.sort(values)[np.rint(shares * (len(values) - 1)).astype(int)])


def hat_functions(values: Doubles, knots: Doubles) -> Doubles:
    """Give, by (knot, row), the weights that interpolate between the knots."""
    places = np.arange(len(knots), dtype=float)
    return np.fmax(1 - np.abs(np.interp(values, knots, places) - places[:, None]), 0.0)


def read_knots(state: State) -> Doubles:
    knots = read_array(state, "knots", float, [None])
    rise = len(knots) and np.isfinite(knots).all() and (knots[1:] > knots[:-1]).all()
    require(rise, "the knots do not rise")
    return knots

"""The functions that a node can apply: value, slope and exported forms."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skevo.kernels.jit import inlined
from skevo.kernels.simd import Lanes, hyperbolic_tangent, zeros

IDENTITY, LOGISTIC, STEP, BUMP, RELU = range(5)


class Activation(NamedTuple):
    name: str
    gain: float  # multiplies a genome's sum, so that weights near 1 suit every function
    python: str  # source text, of the sum `z`
    sympy: Callable[[Any, Any], Any]  # of the SymPy module and the sum


def _over_one_plus(sympy: Any, above: Any, below: Any) -> Any:
    inverse = sympy.Pow(sympy.Add(1, below, evaluate=False), -1, evaluate=False)
    return inverse if above == 1 else sympy.Mul(above, inverse, evaluate=False)


ACTIVATIONS = (
    Activation("identity", 1.0, "z", lambda s, z: z),
    Activation(
        "logistic",
        4.9,
        "1 / (1 + np.exp(-z))",
        lambda s, z: _over_one_plus(s, 1, s.exp(s.Mul(-1, z, evaluate=False), evaluate=False)),
    ),
    Activation(
        "step",
        5.0,
        "z / (1 + np.abs(z))",
        lambda s, z: _over_one_plus(s, z, s.Abs(z, evaluate=False)),
    ),
    Activation(
        "bump",
        2.0,
        "1 / (1 + z * z)",
        lambda s, z: _over_one_plus(s, 1, s.Pow(z, 2, evaluate=False)),
    ),
    Activation("relu", 1.0, "np.maximum(z, 0)", lambda s, z: s.Max(0, z, evaluate=False)),
)
NAMES = tuple(activation.name for activation in ACTIVATIONS)
GAINS = np.array([activation.gain for activation in ACTIVATIONS], np.float32)


@inlined
def activate(kind: int, z: Lanes) -> Lanes:
    """A node's value, from lanes or one float64."""
    if kind == STEP:
        return z / (1 + abs(z))
    if kind == BUMP:
        return 1 / (1 + z * z)
    if kind == RELU:
        return 0.5 * (z + abs(z))
    if kind == LOGISTIC:
        return 0.5 + 0.5 * hyperbolic_tangent(0.5 * z)
    return z


@inlined
def slope(kind: int, z: Lanes, value: Lanes) -> Lanes:
    """The derivative of `activate` at `z`, where it gave `value`."""
    if kind == STEP:
        return (1 - abs(value)) * (1 - abs(value))
    if kind == BUMP:
        return -2 * z * value * value
    if kind == RELU:
        return z > 0
    if kind == LOGISTIC:
        return value * (1 - value)
    return zeros() + 1

"""The functions that a node can apply. To add one, add a row to `_TABLE`.

The kernels, the exports and the names that `activations` accepts all follow from that row. Its
expressions run on vectors, so they are limited to + - * / >, `abs`, `maximum`, `minimum`,
`where` and `tanh`.
"""

import numpy as np

from skevo.formulas.functions import Function
from skevo.kernels.dispatch import switch
from skevo.kernels.jit import inlined
from skevo.kernels.simd import Lanes, hyperbolic_tangent, zeros

# Each function has a gain, which multiplies a genome's sum so that weights near 1 suit it. The
# logistic's is that of the original NEAT, and the others were chosen on the development tables.
# "step" is softsign, a smooth step from -1 to 1, and not Heaviside's, as it is in a formula.
_TABLE = (
    (Function("identity", "a", ("1",)), 1.0),
    (Function("logistic", "0.5 + 0.5 * tanh(0.5 * a)", ("out * (1 - out)",)), 4.9),
    (Function("step", "a / (1 + abs(a))", ("(1 - abs(out)) * (1 - abs(out))",)), 5.0),
    (Function("bump", "1 / (1 + a * a)", ("-2 * a * out * out",)), 2.0),
    (Function("relu", "maximum(a, 0)", ("where(a > 0, 1, 0)",)), 1.0),
    (Function("ramp", "minimum(maximum(a, 0), 1)", ("where(out * (1 - out) > 0, 1, 0)",)), 1.0),
)
ACTIVATIONS = tuple(function for function, _ in _TABLE)
GAINS = np.array([gain for _, gain in _TABLE], np.float32)
NAMES = tuple(function.name for function in ACTIVATIONS)
IDENTITY, LOGISTIC, RELU, RAMP = map(NAMES.index, ["identity", "logistic", "relu", "ramp"])


@inlined
def _maximum(a: Lanes, b: Lanes) -> Lanes:
    return 0.5 * (a + b + abs(a - b))


@inlined
def _where(condition: Lanes, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return condition * chosen + (1 - condition) * otherwise


@inlined
def _minimum(a: Lanes, b: Lanes) -> Lanes:
    return _where(a > b, b, a)


# These are the cases of a `switch` on an activation, for its value and for its derivative.
VALUES = {f"activation == {index}": each.value for index, each in enumerate(ACTIVATIONS)}
_SLOPES = {f"activation == {index}": each.slopes[0] for index, each in enumerate(ACTIVATIONS)}
_ON_LANES = {
    "tanh": hyperbolic_tangent,
    "maximum": _maximum,
    "minimum": _minimum,
    "where": _where,
    "zeros": zeros,
}

# These two compute a block of float32 values, and their derivatives given those values as `out`.
activate = switch("activate(activation, a)", "return {}", VALUES, "float32", inlined, **_ON_LANES)
slope = switch(
    "slope(activation, a, out)", "return zeros() + ({})", _SLOPES, "float32", inlined, **_ON_LANES
)
# This one computes a single float64.
activate_one = switch("activate_one(activation, a)", "return {}", VALUES, "float64", inlined)

"""The nodes and links of a fitted network, and the kernel that evaluates them in float64."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import State
from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import kernel
from skevo.neat.activations import IDENTITY, NAMES, activate
from skevo.storage.state import read_array, require

_ROWS_AT_ONCE = 128


class Wiring(NamedTuple):
    """Nodes are numbered in the order of evaluation: inputs, hidden nodes, the output."""

    activation: NDArray[np.int64]  # of each node but the inputs
    bias: Doubles
    source: NDArray[np.int64]  # of each link, sorted by target
    target: NDArray[np.int64]
    weight: Doubles


def read_wiring(state: State, n_inputs: int) -> Wiring:
    bias, weight = (read_array(state, key, float, [None]) for key in ("bias", "weight"))
    activation = read_array(state, "activation", np.int64, bias.shape)
    source, target = (
        read_array(state, key, np.int64, weight.shape) for key in ("source", "target")
    )
    require(np.isfinite(bias).all() and np.isfinite(weight).all(), "a weight is not finite")
    require(len(bias) and activation[-1] == IDENTITY, "the network has no linear output")
    require(((activation >= 0) & (activation < len(NAMES))).all(), "an activation is unknown")
    in_range = (source >= 0) & (target >= n_inputs) & (target < n_inputs + len(bias))
    in_order = (source < target).all() and (target[1:] >= target[:-1]).all()
    require(in_range.all() and in_order, "the links form no network")
    return Wiring(activation, bias, source, target, weight)


def evaluate(wiring: Wiring, inputs: Doubles) -> Doubles:
    """The output for the input nodes' values, of shape (n_inputs, n_rows)."""
    y = np.empty(inputs.shape[1])
    values = np.empty((len(inputs) + len(wiring.bias), min(len(y), _ROWS_AT_ONCE)))
    _evaluate(wiring, np.ascontiguousarray(inputs, float), values, y)
    return y


@kernel
def _evaluate(wiring: Wiring, inputs: Doubles, values: Doubles, y: Doubles) -> None:
    for start in range(0, len(y), _ROWS_AT_ONCE):
        n_rows, link = min(_ROWS_AT_ONCE, len(y) - start), 0
        for node in range(len(inputs)):
            for row in range(n_rows):
                values[node, row] = inputs[node, start + row]
        for node in range(len(wiring.bias)):
            slot = len(inputs) + node
            z, kind, bias = values[slot], wiring.activation[node], wiring.bias[node]
            for row in range(n_rows):
                z[row] = 0.0
            while link < len(wiring.weight) and wiring.target[link] == slot:
                source, weight = values[wiring.source[link]], wiring.weight[link]
                for row in range(n_rows):
                    z[row] += weight * source[row]
                link += 1
            for row in range(n_rows):
                z[row] = activate(kind, z[row] + bias)
        for row in range(n_rows):
            y[start + row] = values[len(values) - 1, row]

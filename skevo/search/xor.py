"""Exclusive or, which no network without a hidden node can compute."""

import numpy as np

from skevo.search.network import Network
from skevo.search.network_problem import NetworkProblem

_INPUTS, _ANSWERS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), (0, 1, 1, 0)


class XOR(NetworkProblem):
    """Stanley and Miikkulainen's test of whether NEAT can grow the structure that it needs.

    The fitness is the square of 4 less the summed absolute error on the four cases. A network
    solves the problem if all four outputs are on the right side of 0.5, and then gets the full 16.
    """

    n_inputs = 2
    target: float | None = 16.0

    def __repr__(self) -> str:
        return "XOR()"

    def fitness(self, network: Network) -> float:
        cases = list(zip(network(_INPUTS).ravel().tolist(), _ANSWERS, strict=True))
        if all((output >= 0.5) == answer for output, answer in cases):
            return 16.0
        return (4 - sum(abs(output - answer) for output, answer in cases)) ** 2

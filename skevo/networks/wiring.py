"""A finished network's nodes and links, which are shown, exported and stored."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skevo.formulas.formula import Formula, call, variable
from skevo.formulas.weighted_sums import weighted_sum
from skevo.kernels.arrays import Doubles
from skevo.networks.activations import ACTIVATIONS, GAINS, IDENTITY, NAMES
from skevo.networks.genome import BIAS, Genes
from skevo.networks.storing import activations_to_state, compact, read_activations, read_counts
from skevo.storage.state import State, read_array, require


class Wiring(NamedTuple):
    """Nodes are numbered in the order of evaluation: inputs, hidden nodes, outputs."""

    activation: NDArray[np.int64]  # Each node but the inputs has an activation and a bias.
    bias: Doubles
    source: NDArray[np.int64]  # The links are sorted by their target.
    target: NDArray[np.int64]
    weight: Doubles

    @classmethod
    def of(cls, genome: Genes, n_inputs: int, n_outputs: int) -> Self:
        """Wire a genome, without what cannot reach an output. `n_inputs` excludes the bias."""
        links, first = genome[genome["enabled"]], 1 + n_inputs
        activation = np.zeros(genome["target"][-1] + 1, np.int64)
        activation[genome["target"]] = genome["activation"]
        source, target = (links[end].astype(np.int64) for end in ("source", "target"))
        weight, is_link = links["weight"] * GAINS[activation[target]].astype(float), source != BIAS
        bias = np.bincount(target[~is_link], weight[~is_link], len(activation)).astype(float)
        ends = source[is_link] - 1, target[is_link] - 1
        whole = cls(activation[first:], bias[first:], *ends, weight[is_link])
        return whole.pruned(n_inputs, np.r_[:n_inputs, -n_outputs:0])[0]

    def pruned(self, n_inputs: int, kept: NDArray[np.intp]) -> tuple[Self, NDArray[np.intp]]:
        """Drop the nodes from which no links lead to those `kept`, and list the inputs left."""
        activation, bias, source, target, weight = self
        is_used = np.zeros(n_inputs + len(bias), bool)
        is_used[kept] = True
        while not is_used[needed := source[is_used[target]]].all():
            is_used[needed] = True
        numbers, nodes, links = np.cumsum(is_used) - 1, is_used[n_inputs:], is_used[target]
        left = numbers[source[links]], numbers[target[links]], weight[links]
        return type(self)(activation[nodes], bias[nodes], *left), np.flatnonzero(is_used[:n_inputs])

    def spans(self, n_inputs: int) -> list[slice]:
        """Give the positions of the links into each node but the inputs."""
        bounds = np.searchsorted(self.target, n_inputs + np.arange(len(self.bias) + 1))
        return [slice(*pair) for pair in pairwise(bounds.tolist())]

    def steps(self, n_inputs: int, first: int = 0) -> list[Formula]:
        """Give each node but the inputs as a formula, in which node 0 is variable `first`."""
        nodes = [variable(first + node) for node in range(n_inputs + len(self.bias))]
        sources, weights = [nodes[source] for source in self.source], self.weight.tolist()
        steps = []
        for activation, bias, links in zip(
            self.activation, self.bias, self.spans(n_inputs), strict=True
        ):
            # The bias may dwarf the terms, so it is added last.
            z = call("add", weighted_sum(weights[links], sources[links]), bias)
            steps.append(z if activation == IDENTITY else call(ACTIVATIONS[activation], z))
        return steps

    def node_table(self, node_names: Sequence[str], n_outputs: int) -> pd.DataFrame:
        n_inputs = len(node_names) - len(self.bias)
        counts = n_inputs, len(self.bias) - n_outputs, n_outputs
        table = {"name": node_names, "kind": np.repeat(["input", "hidden", "output"], counts)}
        activations = np.array(NAMES)[[IDENTITY] * n_inputs + self.activation.tolist()]
        biases = np.pad(self.bias, (n_inputs, 0))
        return pd.DataFrame(table).assign(activation=activations, bias=biases)

    def link_table(self, node_names: Sequence[str]) -> pd.DataFrame:
        names, (_, _, source, target, weight) = np.array(node_names, object), self
        by_name = {"source": names[source], "target": names[target], "weight": weight}
        return pd.DataFrame(by_name | {"source_node": source, "target_node": target})

    def to_state(self) -> State:
        return {
            **activations_to_state(self.activation),
            "bias": self.bias,
            "source": compact(self.source),
            "target": compact(self.target),
            "weight": self.weight,
        }

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> Self:
        bias, weight = (read_array(state, key, float, [None]) for key in ("bias", "weight"))
        require(np.isfinite(bias).all() and np.isfinite(weight).all(), "a weight is not finite")
        source, target = (read_counts(state, key, len(weight)) for key in ("source", "target"))
        in_range = (target >= n_inputs) & (target < n_inputs + len(bias)) & (source < target)
        require(in_range.all() and (np.diff(target) >= 0).all(), "the links form no network")
        return cls(read_activations(state, len(bias)), bias, source, target, weight)

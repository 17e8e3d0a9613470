"""A network as a fitness function gets it, and as a search leaves it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skevo.kernels.arrays import Doubles
from skevo.networks.firing import fire_row, fire_rows
from skevo.networks.genome import Genes
from skevo.networks.storing import genomes_from_state, genomes_to_state
from skevo.networks.wiring import Wiring
from skevo.storage.migrations import FORMAT_VERSION, check_version
from skevo.storage.state import State, read_integer, read_state, require

# A network has at most so many inputs, and so many outputs, which leaves ids for its nodes.
MOST_ENDS = 10**6


class Network:
    """A feed-forward network. Call it on one row of inputs, or on a table of rows.

    Networks come from :func:`evolve` and :func:`skevo.load`, and never change. The value of a
    node is `activation(bias + sum(weight * source))` over the links into it.

    Attributes
    ----------
    n_inputs, n_outputs, n_hidden : int
    complexity : int
        The number of links. Like the tables, it leaves out what cannot affect an output.
    nodes : DataFrame
        A row for each node, in the order of evaluation: `name`, `kind` ("input", "hidden" or
        "output"), `activation` and `bias`.
    links : DataFrame
        A row for each link: `source` and `target` (names), `weight`, and `source_node` and
        `target_node` (rows of `nodes`).
    """

    __module__ = "skevo.search"  # Pickles refer to the public name, which outlasts this file.

    def __init__(self, genome: Genes, n_inputs: int, n_outputs: int) -> None:
        self._genome, self._n_inputs, self._n_outputs = genome, n_inputs, n_outputs
        self._blanks = [0.0] * (int(genome["target"][-1]) - n_inputs)  # The nodes' values go here.

    def __call__(self, X: ArrayLike) -> Doubles:
        """Give the outputs, of shape (n_outputs,) for one row and (n_rows, n_outputs) for many."""
        rows = np.array(X, float, order="C")
        if rows.ndim == 1:
            return self._fire(rows.tolist())[-self._n_outputs :]
        if rows.ndim != 2 or rows.shape[1] != self._n_inputs:
            raise self._wrong_shape(rows.shape)
        outputs = np.empty((len(rows), self._n_outputs))
        fire_rows(self._genome, self._slots(), rows, outputs)
        return outputs

    def activate(self, row: Sequence[float]) -> list[float]:
        """Give the outputs for one row as Python floats, which suit a simulator in plain Python."""
        return self._fire(row).tolist()[-self._n_outputs :]

    @property
    def n_inputs(self) -> int:
        return self._n_inputs

    @property
    def n_outputs(self) -> int:
        return self._n_outputs

    @property
    def n_hidden(self) -> int:
        return len(self._wiring.bias) - self._n_outputs

    @property
    def complexity(self) -> int:
        return len(self._wiring.weight)

    @property
    def nodes(self) -> pd.DataFrame:
        return self._wiring.node_table(self._names, self.n_outputs)

    @property
    def links(self) -> pd.DataFrame:
        return self._wiring.link_table(self._names)

    def to_source(self, language: str) -> str:
        """Write source that defines `predict`, which gives the outputs without skevo.

        Parameters
        ----------
        language : {"python", "c"}
            Python's `predict(X)` takes a table of rows. C's takes a `double` for each input and,
            if there are several outputs, then a `double *` to write them to.
        """
        from skevo.search.exporting import wiring_source

        return wiring_source(self._wiring, self._names[: self.n_inputs], self.n_outputs, language)

    def to_python(self) -> str:
        """Write a module that needs only NumPy. This is `to_source("python")`."""
        return self.to_source("python")

    def to_sympy(self) -> Any:
        """Give a SymPy expression of x0, x1, ..., or a `Tuple` of them for several outputs."""
        from skevo.exports.sympy_expression import sympy_expression
        from skevo.search.exporting import table_of

        steps, table = self._wiring.steps(self.n_inputs), table_of(self._names[: self.n_inputs])
        return sympy_expression(steps, range(self.n_inputs), table, self.n_outputs)

    def __repr__(self) -> str:
        ends = f"n_inputs={self.n_inputs}, n_outputs={self.n_outputs}"
        return f"Network({ends}, n_hidden={self.n_hidden}, complexity={self.complexity})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __getstate__(self) -> State:
        ends = {"n_inputs": self.n_inputs, "n_outputs": self.n_outputs}
        return {"version": FORMAT_VERSION, **ends, "genome": genomes_to_state([self._genome])}

    def __setstate__(self, state: State) -> None:
        check_version(state)
        n_inputs = read_integer(state, "n_inputs", 1, MOST_ENDS)
        n_outputs = read_integer(state, "n_outputs", 1, MOST_ENDS)
        genomes = genomes_from_state(read_state(state, "genome"), 1 + n_inputs, n_outputs)
        require(len(genomes) == 1, "a network has one genome")
        Network.__init__(self, genomes[0], n_inputs, n_outputs)

    @classmethod
    def from_state(cls, state: State) -> Self:
        network = cls.__new__(cls)
        network.__setstate__(state)
        return network

    def _fire(self, row: Sequence[float]) -> Doubles:
        if len(row) != self._n_inputs:
            raise self._wrong_shape(np.shape(row))
        values = np.array([1.0, *row, *self._blanks], float)
        fire_row(self._genome, values)
        return values

    def _slots(self) -> Doubles:
        """Make room for the values of the bias, the inputs and the nodes."""
        return np.ones(1 + self._n_inputs + len(self._blanks))

    def _wrong_shape(self, shape: tuple[int, ...]) -> ValueError:
        n = self._n_inputs
        return ValueError(f"The network takes the shape ({n},) or (n_rows, {n}), not {shape}.")

    @cached_property
    def _wiring(self) -> Wiring:
        return Wiring.of(self._genome, self._n_inputs, self._n_outputs)

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        fields = "innovation", "weight", "activation", "enabled"
        return self._n_inputs, self._n_outputs, *(self._genome[name].tobytes() for name in fields)

    @property
    def _names(self) -> list[str]:
        counts = {"x": self.n_inputs, "h": self.n_hidden, "y": self.n_outputs}
        return [f"{letter}{index}" for letter, count in counts.items() for index in range(count)]

"""The fitted network: arrays in the user's units, which predict in float64."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from skevo.base.protocols import State
from skevo.kernels.arrays import Doubles
from skevo.neat.activations import NAMES
from skevo.neat.export import python_lines, to_sympy
from skevo.neat.scaling import Scaling
from skevo.neat.wiring import Wiring, evaluate, read_wiring
from skevo.storage.state import read_array, read_state, require

if TYPE_CHECKING:
    import sympy


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A feed-forward network in the units of the training data.

    An input's value is `activation((column - centre) / scale)`. That of any other node is
    `activation(bias + sum(weight * source))` over the links into it. The last node is the
    prediction.

    Attributes
    ----------
    nodes : DataFrame
        A row for each node, in the order of evaluation: `name`, `kind` ("input", "hidden" or
        "output"), `activation`, `bias`, `centre` and `scale`.
    links : DataFrame
        A row for each link: `source` and `target` (names), `weight`, and `source_node` and
        `target_node` (rows of `nodes`, as two columns may share a name).
    """

    features: list[int]
    scaling: Scaling
    wiring: Wiring
    labels: Sequence[str] = ()  # of `features`; the estimator fills them in

    @property
    def complexity(self) -> int:
        return len(self.wiring.weight)

    @property
    def n_hidden(self) -> int:
        return len(self.wiring.bias) - 1

    @property
    def nodes(self) -> pd.DataFrame:
        inputs = {
            "name": self._names()[: len(self.features)],
            "kind": "input",
            "activation": np.where(self.scaling.squashed, "asinh", "identity"),
            "bias": 0.0,
            "centre": self.scaling.centre,
            "scale": self.scaling.scale,
        }
        others = {
            "name": self._names()[len(self.features) :],
            "kind": ["hidden"] * self.n_hidden + ["output"],
            "activation": np.array(NAMES)[self.wiring.activation],
            "bias": self.wiring.bias,
        }
        return pd.concat([pd.DataFrame(inputs), pd.DataFrame(others)], ignore_index=True)

    @property
    def links(self) -> pd.DataFrame:
        names, (_, _, source, target, weight) = np.array(self._names(), object), self.wiring
        by_name = {"source": names[source], "target": names[target], "weight": weight}
        return pd.DataFrame(by_name | {"source_node": source, "target_node": target})

    def __repr__(self) -> str:
        sizes = f"{len(self.features)} inputs, {self.n_hidden} hidden nodes"
        return f"Network({sizes}, {self.complexity} links)"

    def predict(self, inputs: Doubles) -> Doubles:
        """Predict rows given as an array of shape (len(features), n_rows)."""
        if len(inputs) != len(self.features):
            raise ValueError(f"The network has {len(self.features)} inputs, not {len(inputs)}.")
        return evaluate(self.wiring, self.scaling.apply(inputs))

    def python_lines(self, inputs: Sequence[str]) -> list[str]:
        return python_lines(self.wiring, self.scaling, inputs)

    def to_sympy(self, inputs: Sequence["sympy.Expr"]) -> "sympy.Expr":
        return to_sympy(self.wiring, self.scaling, inputs)

    def to_state(self) -> State:
        features = np.array(self.features, np.int64)
        return {"features": features, "scaling": self.scaling.to_state(), **self.wiring._asdict()}

    @classmethod
    def from_state(cls, state: State, n_features: int) -> Self:
        features = read_array(state, "features", np.int64, [None])
        require(((features >= 0) & (features < n_features)).all(), "an input does not exist")
        scaling = Scaling.from_state(read_state(state, "scaling"), len(features))
        return cls(features.tolist(), scaling, read_wiring(state, len(features)))

    def _names(self) -> list[str]:
        inputs = self.labels or [f"x{feature}" for feature in self.features]
        return [*inputs, *(f"h{node}" for node in range(self.n_hidden)), "y"]

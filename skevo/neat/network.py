"""The fitted network: arrays in the user's units, which predict in float64."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skevo.formulas.formula import Formula, call, variable
from skevo.intervals import Calibration, read_calibration
from skevo.kernels.arrays import Doubles
from skevo.networks.activations import IDENTITY
from skevo.networks.schedule import Schedule
from skevo.networks.wiring import Wiring
from skevo.storage.state import State, read, read_array, read_list, read_state, require
from skevo.tables.scaling import Scaling


class Limits(NamedTuple):
    """The range to which a prediction is clipped."""

    low: float
    high: float

    def union(self, other: Self) -> Self:
        return type(self)(min(self.low, other.low), max(self.high, other.high))


NO_LIMITS = Limits(-math.inf, math.inf)


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A feed-forward network in the units of the training data.

    An input's value is `activation((column - centre) / scale)`. That of any other node is
    `activation(bias + sum(weight * source))` over the links into it. The last node, clipped to
    `limits`, is the prediction. Its activation is `exp` under a loss with a logarithmic link.

    Attributes
    ----------
    nodes : DataFrame
        A row for each node, in the order of evaluation: `name`, `kind` ("input", "hidden" or
        "output"), `activation`, `bias`, `centre` and `scale`.
    links : DataFrame
        A row for each link: `source` and `target` (names), `weight`, and `source_node` and
        `target_node` (rows of `nodes`, as a column may share its name with a node).
    limits : tuple of float
        The lowest and the highest prediction, `low` and `high`.
    """

    features: list[int]
    scaling: Scaling
    wiring: Wiring
    limits: Limits = NO_LIMITS
    calibration: Calibration | None = None
    is_logged: bool = False
    labels: Sequence[str] = ()  # The estimator fills in these names of the features.

    @property
    def complexity(self) -> int:
        return len(self.wiring.weight)

    @property
    def n_hidden(self) -> int:
        return len(self.wiring.bias) - 1

    @property
    def nodes(self) -> pd.DataFrame:
        nodes, scaling = self.wiring.node_table(self._names(), n_outputs=1), self.scaling
        nodes.loc[np.flatnonzero(scaling.squashed), "activation"] = "asinh"
        nodes.loc[len(nodes) - 1, "activation"] = "exp" if self.is_logged else "identity"
        return nodes.assign(centre=pd.Series(scaling.centre), scale=pd.Series(scaling.scale))

    @property
    def links(self) -> pd.DataFrame:
        return self.wiring.link_table(self._names())

    @property
    def steps(self) -> list[Formula]:
        """The inputs' scalings, the other nodes and the limits, as formulas of earlier steps."""
        n_inputs = len(self.features)
        steps = [self.scaling.formula(index, variable(index)) for index in range(n_inputs)]
        steps += self.wiring.steps(n_inputs, first=n_inputs)
        if self.is_logged:
            steps[-1] = call("exp", steps[-1])
        for name, limit in zip(("max", "min"), self.limits, strict=True):
            if math.isfinite(limit):
                steps.append(call(name, variable(n_inputs + len(steps) - 1), limit))
        return steps

    def __repr__(self) -> str:
        sizes = f"{len(self.features)} inputs, {self.n_hidden} hidden nodes"
        return f"Network({sizes}, {self.complexity} links)"

    def predict(self, inputs: Doubles) -> Doubles:
        """Predict rows given as an array of shape (len(features), n_rows)."""
        if len(inputs) != len(self.features):
            raise ValueError(f"The network has {len(self.features)} inputs, not {len(inputs)}.")
        return self.from_output(self._schedule.run(self.scaling.apply(inputs)))

    @np.errstate(over="ignore")
    def from_output(self, sums: Doubles) -> Doubles:
        """Turn the last node's sums into predictions."""
        return (np.exp(sums) if self.is_logged else sums).clip(*self.limits)

    def to_state(self, texts: Sequence[str]) -> State:
        return {
            "inputs": [texts[feature] for feature in self.features],
            "scaling": scaling_to_state(self.scaling),
            **self.wiring.to_state(),
            "limits": np.array(self.limits),
            "is_logged": self.is_logged,
            "calibration": self.calibration and self.calibration.to_state(texts),
        }

    @classmethod
    def from_state(cls, state: State, texts: Sequence[str]) -> Self:
        inputs, known = read_list(state, "inputs", str), {t: at for at, t in enumerate(texts)}
        require(known.keys() >= set(inputs), "an input does not exist")
        require(len(set(inputs)) == len(inputs), "an input is repeated")
        wiring = Wiring.from_state(state, len(inputs))
        require(wiring.activation[-1:].tolist() == [IDENTITY], "the network has no linear output")
        scaling = scaling_from_state(read_state(state, "scaling"), len(inputs))
        low, high = read_array(state, "limits", float, [2]).tolist()
        require(low <= high and low < math.inf and high > -math.inf, "the limits hold no number")
        features = [known[text] for text in inputs]
        calibration, is_logged = read_calibration(state, texts), read(state, "is_logged", bool)
        return cls(features, scaling, wiring, Limits(low, high), calibration, is_logged)

    @cached_property
    def _schedule(self) -> Schedule:
        return Schedule.of(self.wiring, len(self.features))

    def _names(self) -> list[str]:
        inputs = self.labels or [f"x{feature}" for feature in self.features]
        return [*inputs, *(f"h{node}" for node in range(self.n_hidden)), "y"]


def scaling_to_state(scaling: Scaling) -> State:
    return {"centre": scaling.centre, "scale": scaling.scale, "squashed": scaling.squashed}


def scaling_from_state(state: State, n_variables: int) -> Scaling:
    centre, scale = (read_array(state, key, float, [n_variables]) for key in ("centre", "scale"))
    require(np.isfinite([centre, scale]).all() and (scale > 0).all(), "the scaling is unusable")
    return Scaling.of(centre, scale, read_array(state, "squashed", bool, [n_variables]))

"""The tree estimators' parameters, checked, as the one record that the whole engine reads."""

from dataclasses import dataclass, field

import numpy as np

from skevo.checks.parameters import check_flag, check_integer, check_real
from skevo.formulas.function_set import FunctionSet
from skevo.losses import Loss
from skevo.search.loop import EvolutionSettings
from skevo.symbolic.constraints.monotonic import Trends
from skevo.symbolic.constraints.units import Units

LARGEST_SIZE, LARGEST_DEPTH, MOST_CONSTANT_STEPS = 2000, 50, 100


@dataclass(frozen=True, kw_only=True)
class TreeSettings(EvolutionSettings):
    function_set: FunctionSet
    max_size: int
    max_depth: int
    loss: Loss
    infers_noise: bool  # If not, the noise is constant but for the user's weights.
    least_squares: bool
    constant_steps: int
    parsimony: float
    trends: Trends = field(default_factory=dict)
    units: Units | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("max_size", self.max_size, 1, LARGEST_SIZE)
        check_integer("max_depth", self.max_depth, 1, LARGEST_DEPTH)
        check_flag("least_squares", self.least_squares)
        check_integer("constant_steps", self.constant_steps, 0, MOST_CONSTANT_STEPS)
        # A narrow NumPy scalar would overflow, and give the kernels a second signature.
        for name, value in vars(self).items():
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())
        object.__setattr__(self, "parsimony", check_real("parsimony", self.parsimony, 0))

    @property
    def allows_guards(self) -> bool:
        """Whether a formula may get a floor or a ceiling, which abs could write in any case."""
        can_write = self.function_set.has("abs") or self.function_set.has("max", "min")
        return can_write and self.least_squares and not self.loss.is_for_labels

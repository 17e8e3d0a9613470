"""All that an export needs to know of a fitted estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from skevo.formulas.formula import Formula
from skevo.tables.table import Table


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model's steps, whose variables number its `features` first and then the steps.

    The last steps are the outputs, one for each fallback. A regressor has one, and a search's
    network any number. A classifier has one for each class in `order` but the last: its log-odds
    against the classes that come after it.
    """

    steps: Sequence[Formula]
    features: Sequence[int]
    table: Table
    fallbacks: tuple[float, ...]  # Each stands in for its output on a row where that is not finite.
    classes: NDArray[Any] | None = None
    order: tuple[int, ...] = (1, 0)

    @property
    def is_network(self) -> bool:
        """Whether the outputs read earlier steps, as no formula does."""
        return len(self.steps) > len(self.fallbacks)

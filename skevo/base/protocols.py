"""What an algorithm gives the shared estimator: a run that evolves, and the model it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.threads import Threads

if TYPE_CHECKING:
    import sympy

# Plain data: dicts with text keys, lists, text, numbers, None and plain (unstructured) arrays.
State = dict[str, Any]


@dataclass(frozen=True)
class TrainingRows:
    """The training table as finite float64 arrays, in the user's units.

    Rows are distinct, and in an order that depends on neither the order nor the units of the
    user's rows. Any prefix is a random sample. No feature is constant, but there may be no
    feature at all, a single row, or a constant target.
    """

    X: NDArray[np.float64]  # C order, one feature after another: (n_features, n_rows)
    y: NDArray[np.float64]
    weight: NDArray[np.float64]  # positive, with a mean of 1
    n_observations: float  # the n of a criterion that weighs fit against size

    def head(self, n_rows: int) -> "TrainingRows":
        """A random sample of at most so many rows."""
        if n_rows >= len(self.y):
            return self
        X, weight = np.ascontiguousarray(self.X[:, :n_rows]), self.weight[:n_rows]
        share = n_rows / len(self.y)
        return TrainingRows(X, self.y[:n_rows], weight / weight.mean(), self.n_observations * share)


class Model(Protocol):
    """A small fitted function of some of the table's features. It knows nothing of training."""

    @property
    def features(self) -> Sequence[int]:
        """The features that it reads, in the order of `inputs` below."""

    @property
    def complexity(self) -> int: ...

    def predict(self, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        """Predict one block of rows, given as (len(features), n_rows). May be non-finite."""

    def python_lines(self, inputs: Sequence[str]) -> list[str]:
        """Statements that set `y` from `np` and the 1-D arrays named `inputs`."""

    def to_sympy(self, inputs: Sequence["sympy.Expr"]) -> "sympy.Expr": ...

    def to_state(self) -> State: ...


class Run(Protocol):
    """One evolution in progress."""

    @property
    def n_evaluations(self) -> int: ...

    @property
    def stop_reason(self) -> str | None:
        """Why it makes no sense to go on, such as "exact_fit"; None while it does."""

    def step(self, threads: Threads) -> dict[str, Any]:
        """Make and score one generation, well within a second. Returns its row of `history_`.

        The row has `best_loss`: that of the best model so far, in the user's units.
        """

    def finish(self, seconds: float) -> Model:
        """The best model so far. Optional polishing stops once `seconds` (maybe inf) are spent."""

    def to_state(self) -> State:
        """All that `warm_start` needs, without the training rows."""

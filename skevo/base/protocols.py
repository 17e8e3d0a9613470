"""What an engine gives the shared estimator: a run that evolves, and the model that it leaves."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import pandas as pd

from skevo.formulas.formula import Formula
from skevo.intervals import Calibration
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.storage.state import State

History = list[dict[str, Any]]


class Model(Protocol):
    """A small fitted function of some of the table's features. It knows nothing of training."""

    @property
    def features(self) -> Sequence[int]:
        """The features that it reads, in the order of its inputs."""

    @property
    def complexity(self) -> int: ...

    @property
    def steps(self) -> Sequence[Formula]:
        """The function as a list of formulas, from which every export is written.

        Their variables number the inputs first and then the steps. The last is the prediction.
        """

    @property
    def calibration(self) -> Calibration | None:
        """What its intervals come from. A model of an earlier stored format has none."""

    def predict(self, inputs: Doubles) -> Doubles:
        """Predict one block of rows, of shape (n_inputs, n_rows). The result may be non-finite."""

    def to_state(self, texts: Sequence[str]) -> State:
        """Store it by name. `texts` gives the name of each of the table's features."""


class Run(Protocol):
    """One call of `fit`, in progress."""

    @property
    def n_evaluations(self) -> int:
        """The individuals scored so far, over all warm starts."""

    @property
    def stop_reason(self) -> str | None:
        """Why it makes no sense to go on, such as "exact_fit", or None while it does."""

    @property
    def finishing_seconds(self) -> float:
        """The time that `finish` would gain much from, if it were to stop now."""

    def advance(self, threads: Threads, most: int) -> History:
        """Make and score a generation, and give its row of `history_`.

        A run on workers may make up to `most` at once. A row has `n_evaluations`, and `best_loss`,
        which is that of the best model so far, in the user's units.
        """

    def finish(self, seconds: float) -> Model:
        """Give the best model so far. Optional polishing stops once `seconds` are spent.

        An interrupt may cut it off anywhere, after which it is called again.
        """

    def records(self) -> dict[str, pd.DataFrame]:
        """Give the tables of numbers that belong with the history, over all warm starts."""

    def checkpoint(self) -> Callable[[], State]:
        """Give a function that writes the population for a warm start.

        Most fits never call it, so the work belongs inside it. It must not hold on to the rows.
        """

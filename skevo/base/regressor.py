"""What every regressor adds to the shared estimator: a numeric target, and intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin

from skevo.base.estimator import EvolutionaryEstimator
from skevo.base.fitted import Fit, Task
from skevo.checks.parameters import check_real
from skevo.tables.effect_features import review_seasons, with_effects
from skevo.tables.evidence import with_evidence
from skevo.tables.frames import Frame
from skevo.tables.preparation import read_rows
from skevo.tables.targets import read_target


class EvolutionaryRegressor(RegressorMixin, EvolutionaryEstimator):
    """An estimator whose one model predicts a numeric target."""

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict the target.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The columns of `fit`, in the same order. Gaps and new categories are allowed.

        Returns
        -------
        ndarray of shape (n_samples,)
            Finite values. Rows on which the model is undefined get the training mean, with one
            RuntimeWarning.
        """
        return self._outputs(X, "the training mean")[0]

    def predict_interval(self, X: Any, confidence: float = 0.9) -> NDArray[np.float64]:
        """Predict a range that holds the target of a new row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            As for `predict`.
        confidence : float, default=0.9
            The share of new rows to cover, between 0 and 1. The rest fall equally on each side.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            Finite lower and upper bounds. None is negative, unless some training target was.
        """
        calibration = self._model.calibration
        if not 0 < (confidence := check_real("confidence", confidence, 0, 1)) < 1:
            raise ValueError(f"confidence must lie strictly between 0 and 1, not {confidence}.")
        if calibration is None:
            raise ValueError(
                "This model was stored by an earlier skevo, which kept no record of its errors. "
                "Refit it to get intervals."
            )
        predictions = self.predict(X)
        inputs = np.hstack(list(self._table.blocks(Frame(X), calibration.features)))
        return calibration.interval(predictions, inputs, confidence)

    def _prepare(
        self, frame: Frame, y: ArrayLike, sample_weight: ArrayLike | None, previous: Fit | None
    ) -> tuple[Sequence[Task], None]:
        y, known = read_target(y, frame.n_rows), previous.outputs[0].table if previous else None
        read = read_rows(frame, y, sample_weight, known, self._wanted_features())
        table, rows = read.table, with_evidence(read)
        if previous is None:
            table, rows = review_seasons(table, rows, read.columns)
        table, rows = with_effects(table, rows, read.columns)
        return [Task(table, rows, float(np.sum(rows.y * (rows.weight / len(rows.y)))))], None

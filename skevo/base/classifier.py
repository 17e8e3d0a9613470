"""What every classifier adds to the shared estimator: labels, and probabilities from log-odds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from skevo.base.estimator import EvolutionaryEstimator
from skevo.base.fitted import Fit, Task
from skevo.checks.parameters import ParameterError, check_real
from skevo.formulas.functions import Function
from skevo.kernels.arrays import Doubles
from skevo.losses import Loss
from skevo.losses.logistic import LogisticLoss, as_log_odds
from skevo.tables.frames import Frame, read_weights
from skevo.tables.labels import read_labels
from skevo.tables.preparation import prepare

_FALLBACK = "the classes' shares of the training rows"


class EvolutionaryClassifier(ClassifierMixin, EvolutionaryEstimator):
    """Its models are fitted to the log-odds, under the logistic loss.

    Parameters
    ----------
    class_weight : dict or "balanced", default=None
        Multiplies the weight of each class's rows. "balanced" gives all classes the same total.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    estimators_ : list
        With more than two classes, a fitted classifier of each against the rest.
    """

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        assert self._result.classes is not None
        return self._result.classes

    @property
    def estimators_(self) -> list[Self]:
        """With more than two classes, a fitted classifier of each against the rest."""
        if len((fit := self._result).outputs) == 1:
            raise AttributeError("With two classes there is one model, and no estimators_.")
        return [self._with(Fit((each,), np.array([False, True]))) for each in fit.outputs]

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the likeliest class.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The columns of `fit`, in the same order. Gaps and new categories are allowed.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        scores = _scores(self._outputs(X, _FALLBACK))
        return self.classes_[scores.argmax(axis=0)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Rows on which the model is undefined get the classes' shares of the training rows, with
            one RuntimeWarning.
        """
        return softmax(_scores(self._outputs(X, _FALLBACK)), axis=0).T

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Predict the log-odds.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, the log-odds of the second. For more, the logarithm of each class's
            probability against the rest; their softmax is `predict_proba`.
        """
        outputs = self._outputs(X, _FALLBACK)
        return outputs[0] if len(outputs) == 1 else outputs.T

    def _loss(self, defined: Iterable[Function] = ()) -> Loss:
        return LogisticLoss()

    def _check_parameters(self) -> None:
        super()._check_parameters()
        weights = self.class_weight
        if isinstance(weights, Mapping):
            for label, weight in weights.items():
                check_real(f"class_weight[{label!r}]", weight, 0)
        elif weights is not None and not (isinstance(weights, str) and weights == "balanced"):
            raise ParameterError(
                f"class_weight must be a dict by label, 'balanced' or None, not {weights!r}."
            )

    def _prepare(
        self, frame: Frame, y: ArrayLike, sample_weight: ArrayLike | None, previous: Fit | None
    ) -> tuple[Sequence[Task], NDArray[Any]]:
        classes, codes = read_labels(y, frame.n_rows, previous.classes if previous else None)
        weight = read_weights(sample_weight, frame.n_rows)
        weight = weight * self._class_weights(classes, codes, weight)[codes]
        tasks = []
        for index, code in enumerate(range(len(classes)) if len(classes) > 2 else [1]):
            known = previous.outputs[index].table if previous else None
            table, rows = prepare(frame, codes == code, weight, known, self._wanted_features())
            rows = replace(rows, y=as_log_odds(rows.y > 0, rows.weight, rows.n_observations))
            tasks.append(Task(table, rows, LogisticLoss().scale_of(rows.y, rows.weight)[0]))
        return tasks, classes

    def _class_weights(
        self, classes: NDArray[Any], codes: NDArray[np.intp], weight: Doubles
    ) -> Doubles:
        if self.class_weight == "balanced":
            totals = np.bincount(codes, weight / weight.max(), len(classes))
            return totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)
        given, labels = dict(self.class_weight or {}), classes.tolist()
        unknown = [label for label in given if label not in labels]
        # A fold of a cross-validation may lack a class, but then the others all have their weight.
        if unknown and len(given) - len(unknown) < len(labels):
            raise ValueError(f"class_weight names {unknown}, and the classes are {labels}.")
        return np.array([given.get(label, 1.0) for label in labels], float)


def _scores(outputs: Doubles) -> Doubles:
    """Give a row for each class. The first of two scores 0."""
    return np.vstack([np.zeros_like(outputs), outputs]) if len(outputs) == 1 else outputs

"""What every classifier adds to the shared estimator: labels, and probabilities from log-odds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from skevo.base.class_order import order_classes
from skevo.base.estimator import EvolutionaryEstimator
from skevo.base.fitted import Fit, Task
from skevo.checks.parameters import ParameterError, check_real
from skevo.exports.class_scores import log_chances
from skevo.formulas.functions import Function
from skevo.kernels.arrays import Doubles
from skevo.losses import Loss
from skevo.losses.logistic import LogisticLoss, as_log_odds
from skevo.tables.effect_features import review_seasons, with_effects
from skevo.tables.evidence import with_evidence
from skevo.tables.frames import Frame
from skevo.tables.labels import Classes, as_keys, read_labels
from skevo.tables.preparation import read_rows
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table
from skevo.tables.targets import check_length, read_weights, target_cells

_FALLBACK = "the classes' shares of the training rows"


class EvolutionaryClassifier(ClassifierMixin, EvolutionaryEstimator):
    """An estimator whose models each give the log-odds of one class against the later ones.

    Their logistic losses, each on the rows of its own classes, add up to the multinomial loss.

    Parameters
    ----------
    class_weight : dict or "balanced", default=None
        Multiplies the weight of each class's rows. "balanced" gives all classes the same total.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    class_order_ : ndarray
        The labels, in the order in which the models split them off. The last has no model.
    estimators_ : list
        With more than two classes, each of those models as a classifier of False and True.
    """

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        return self._classes.labels

    @property
    def class_order_(self) -> NDArray[Any]:
        """The labels, in the order in which the models split them off."""
        return self.classes_[list(self._classes.order)]

    @property
    def estimators_(self) -> list[Self]:
        """With more than two classes, a classifier of each in `class_order_` against later ones."""
        if len((fit := self._result).outputs) == 1:
            raise AttributeError("With two classes there is one model, and no estimators_.")
        return [self._with(Fit((each,), Classes(np.array([False, True])))) for each in fit.outputs]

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
        scores = log_chances(self._outputs(X, _FALLBACK).T, self._classes.order)
        return self.classes_[scores.argmax(axis=1)]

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
        return np.exp(log_chances(self._outputs(X, _FALLBACK).T, self._classes.order))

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
            probability.
        """
        outputs = self._outputs(X, _FALLBACK)
        return outputs[0] if len(outputs) == 1 else log_chances(outputs.T, self._classes.order)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give the share of rows whose class is predicted, for labels of any type.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        float
        """
        predicted = self.predict(X)
        check_length(cells := target_cells(y, "MultiOutputClassifier"), "y", len(predicted))
        places = pd.Index(self.classes_, tupleize_cols=False).get_indexer
        if (found := places(cells)).max() < 0:  # scikit-learn tells if the types differ.
            return super().score(X, y, sample_weight)
        return accuracy_score(found, places(predicted), sample_weight=sample_weight)

    @property
    def _classes(self) -> Classes:
        assert self._result.classes is not None
        return self._result.classes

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
    ) -> tuple[Sequence[Task], Classes]:
        labels, codes = read_labels(y, frame.n_rows, self.classes_ if previous else None)
        weight = read_weights(sample_weight, frame.n_rows)
        weight = weight * self._class_weights(labels, codes, weight)[codes]
        table, wanted = previous.outputs[0].table if previous else None, self._wanted_features()
        if previous is None and len(weighed := np.unique(codes[weight > 0])) == 1:
            raise ValueError(f"Only one class, {as_keys(labels[weighed])[0]!r}, has any weight.")
        if len(labels) == 2:
            read = read_rows(frame, _centred(codes == 1), weight, table, wanted)
            table, rows = read.table, with_evidence(read, are_labels=True)
            if previous is None:
                table, rows = review_seasons(table, rows, read.columns)
            return [self._task(*with_effects(table, rows, read.columns))], Classes(labels)
        read = read_rows(frame, codes.astype(float), weight, table, wanted)
        table, rows = read.table, with_evidence(read, are_labels=True)
        order = self._classes.order if previous else order_classes(table, rows, len(labels))
        if not np.isin(order[-2:], rows.y).any():
            raise ValueError(
                f"A warm start needs rows of one of {as_keys(labels[list(order[-2:])])}, which "
                "have a model between them. Set warm_start=False."
            )
        tasks = []
        for at, code in enumerate(order[:-1]):
            left = np.flatnonzero(np.isin(read.y, order[at:]))
            split = read._replace(y=_centred(read.y == code)).distinct(left)
            own = with_evidence(split, are_labels=True)
            own_table, own = with_effects(table, own, split.columns)
            tasks.append(self._task(own_table, own.among(rows)))
        return tasks, Classes(labels, order)

    def _task(self, table: Table, rows: TrainingRows) -> Task:
        """Make the task of some rows, whose target turns from `_centred` labels into log-odds."""
        n_observations = self._hardness * rows.n_observations
        rows = replace(rows, y=as_log_odds(rows.y > 0, rows.weight, n_observations))
        return Task(table, rows, LogisticLoss().scale_of(rows.y, rows.weight)[0])

    @property
    def _hardness(self) -> float:
        """The factor on the observations, whose number decides how far labels are softened."""
        return 1.0

    def _class_weights(
        self, classes: NDArray[Any], codes: NDArray[np.intp], weight: Doubles
    ) -> Doubles:
        if self.class_weight == "balanced":
            totals = np.bincount(codes, weight / weight.max(), len(classes))
            return totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)
        given, labels = dict(self.class_weight or {}), as_keys(classes)
        unknown = [label for label in given if label not in labels]
        # A fold of a cross-validation may lack a class, but then the others all have their weight.
        if unknown and len(given) - len(unknown) < len(labels):
            raise ValueError(f"class_weight names {unknown}, and the classes are {labels}.")
        # A date is matched by equality, as its types do not all hash alike.
        by_code = {labels.index(label): given[label] for label in given if label in labels}
        return np.array([by_code.get(code, 1.0) for code in range(len(labels))], float)


def _centred(is_in: NDArray[np.bool_]) -> Doubles:
    """Give a half or minus a half, as a target whose size varies could explain uneven weights."""
    return np.where(is_in, 0.5, -0.5)

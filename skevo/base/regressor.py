"""The scikit-learn estimator that the three algorithms share."""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from skevo.base.budget import Budget, History, run_generations
from skevo.base.fitted import Fitted
from skevo.base.pickling import PublicName
from skevo.base.protocols import Model, Run
from skevo.checks.parameters import check_flag, check_integer, check_jobs, check_real, seed_from
from skevo.exports.python import python_source
from skevo.kernels.clock import now
from skevo.kernels.interrupts import interrupt_held, on_interrupt
from skevo.storage.migrations import FORMAT_VERSION, migrate
from skevo.storage.packing import pack
from skevo.storage.state import State, read_state
from skevo.tables.frames import Frame
from skevo.tables.preparation import prepare
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table

if TYPE_CHECKING:
    import sympy

# `_adopt` sets these, so they are stored as one versioned state instead.
_FITTED_ATTRIBUTES = frozenset(
    {"_fit", "n_features_in_", "feature_names_in_", "history_"}
    | {"n_evaluations_", "complexity_", "stop_reason_"}
)


class EvolutionaryRegressor(RegressorMixin, BaseEstimator, ABC):
    """Reads the table, runs an evolution within its budget, and predicts with the model left.

    A subclass has its own `__init__`, starts a `Run`, and reads its `Model` back from state.
    """

    population_size: int
    generations: int | None
    max_time: float | None
    warm_start: bool
    n_jobs: int | None
    random_state: Any
    verbose: int

    _published: ClassVar[dict[str, Any]]

    @classmethod
    def published(cls, **overrides: Any) -> Self:
        """Make an estimator with the paper's algorithm and settings, and every extension off.

        Parameters
        ----------
        **overrides
            Parameters to set otherwise.

        Returns
        -------
        estimator
            An ordinary unfitted estimator, which clones and grid-searches.
        """
        return cls(**cls._published | overrides)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Evolve a model of `y`.

        Ctrl-C, or an exception from any signal handler, still raises, and leaves the estimator
        fitted with the best model so far. Any other failure leaves it as it was.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            Numbers, booleans, text, categories, dates or durations, with or without gaps.
        y : array-like of shape (n_samples,)
            The target, without gaps.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of 0 or more. A whole weight acts like that many copies of its row, and
            neither makes the row count as more evidence.

        Returns
        -------
        self
        """
        self._check_parameters()
        budget = Budget(self.generations, self.max_time, started=now())
        previous = self._fitted if self.warm_start and self.__sklearn_is_fitted__() else None
        frame = Frame(X)
        if previous is not None:
            self._check_columns(X, frame)
        known = previous.table if previous else None
        table, rows = prepare(frame, y, sample_weight, known, self._wanted_features())
        if previous is None or self._has_generations_left(len(previous.history)):
            self._evolve(table, rows, budget, previous)
        return self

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
        fitted, frame = self._fitted, Frame(X)
        self._check_columns(X, frame)
        blocks = fitted.table.blocks(frame, fitted.model.features)
        y, start = np.empty(frame.n_rows), 0
        with np.errstate(all="ignore"):
            for inputs in blocks:
                y[start : start + inputs.shape[1]] = fitted.model.predict(inputs)
                start += inputs.shape[1]
        if not (defined := np.isfinite(y)).all():
            y[~defined] = fitted.target_mean
            message = f"The model is undefined on {np.sum(~defined)} row(s)"
            warnings.warn(f"{message}, which get the training mean.", RuntimeWarning, stacklevel=2)
        return y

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

    @property
    def ignored_columns_(self) -> list[str]:
        """The columns whose values the search was not given: identifiers, constants and copies."""
        table = self._table
        given = {feature.column for feature in table.features if feature.kind != "missing"}
        gaps_say_all = {column.name for column in table.columns if column.holds != "categories"}
        return [
            column.name
            for column in table.columns
            if column.holds == "nothing" or column.name not in given | gaps_say_all
        ]

    @property
    def effects_(self) -> dict[str, pd.Series]:
        """The table of each `effect(...)` in the model, by category; a gap's entry is NaN."""
        features = [self._table.features[index] for index in self._model.features]
        return {
            each.subject: pd.Series(each.arguments[0], name=each.text).rename_axis(each.subject)
            for each in features
            if each.kind == "effect"
        }

    def to_sympy(self) -> "sympy.Expr":
        """Write the model as a SymPy expression, in the units of the training data.

        Returns
        -------
        sympy.Expr
            Each column is `Symbol(name)`. Gaps and categories appear as functions of it, such as
            `fill_gaps(column, median)` and `indicator(column, 'M')`, which `lambdify` evaluates.
        """
        from skevo.exports.sympy_expression import sympy_expression

        return sympy_expression(self._model.steps, self._model.features, self._table)

    def to_python(self) -> str:
        """Write the model as Python source that needs only NumPy and the standard library.

        Returns
        -------
        str
            A module that defines `predict(X)`, for a data frame, a dict of columns or a 2-D array.
            It treats gaps, categories, dates and undefined rows as this estimator does.
        """
        model = self._model
        return python_source(model.steps, model.features, self._table, self._fitted.target_mean)

    @abstractmethod
    def _start(self, rows: TrainingRows, table: Table, seed: int, previous: Fitted | None) -> Run:
        """Begin a run, or continue that of the `previous` fit, after checking its population."""

    @staticmethod
    @abstractmethod
    def _model_from_state(state: State, texts: Sequence[str]) -> Model:
        """Read a model of the features so named, raising ValueError unless all of it is valid."""

    def _wanted_features(self) -> Collection[Hashable]:
        """Give the keys of the features that the parameters name, which must not be left out."""
        return ()

    def _check_parameters(self) -> None:
        check_integer("population_size", self.population_size, 2)
        if self.max_time is not None:
            check_real("max_time", self.max_time, 0)
        if self.generations is not None:
            check_integer("generations", self.generations, 1)
        elif self.max_time is None:
            raise ValueError("generations may be None only if max_time is set.")
        check_flag("warm_start", self.warm_start)
        check_jobs(self.n_jobs)
        if not isinstance(self.verbose, bool | np.bool_):
            check_integer("verbose", self.verbose, 0)

    def _has_generations_left(self, done: int) -> bool:
        if self.generations is None or self.generations > done:
            return True
        message = f"generations={self.generations} is the total over warm starts, and {done} have"
        if self.generations < done:
            raise ValueError(f"{message} run. Raise it, or set warm_start=False.")
        warnings.warn(f"{message} run, so the model is unchanged.", UserWarning, stacklevel=3)
        return False

    def _evolve(
        self, table: Table, rows: TrainingRows, budget: Budget, previous: Fitted | None
    ) -> None:
        seed = previous.seed if previous else seed_from(self.random_state)
        history: History = previous.history.to_dict("records") if previous else []
        n_earlier = len(history)
        run = self._start(rows, table, seed, previous)
        mean = float(np.sum(rows.y * (rows.weight / len(rows.y))))

        def keep(model: Model, reason: str) -> None:
            population = run.checkpoint()
            fitted = Fitted(
                table,
                model,
                mean,
                pd.DataFrame(history),
                run.records(),
                int(run.n_evaluations),
                reason,
                seed,
                packed_population=cache(lambda: pack(population())),
            )
            self._adopt(fitted)

        def keep_best_so_far() -> None:
            if len(history) > n_earlier:
                keep(run.finish(0.0), "interrupted")

        with on_interrupt(keep_best_so_far):
            title = type(self).__name__ if self.verbose else None
            reason = run_generations(run, budget, history, self.n_jobs, title)
            keep(run.finish(budget.seconds_left), reason)

    def _adopt(self, fitted: Fitted) -> None:
        table, complexity = fitted.table, fitted.model.complexity
        with interrupt_held():
            self._fit = fitted
            self.n_features_in_ = len(table.columns)
            self.__dict__.pop("feature_names_in_", None)
            if table.named:
                self.feature_names_in_ = np.array(table.labels, object)
            self.history_ = fitted.history.copy()
            self.n_evaluations_ = fitted.n_evaluations
            self.complexity_ = complexity
            self.stop_reason_ = fitted.stop_reason

    def _check_columns(self, X: Any, frame: Frame) -> None:
        table = self._table
        labels = frame.labels and [str(label) for label in frame.labels]
        if labels == table.labels and frame.n_columns == len(table.columns):
            return
        # scikit-learn compares only labels that are text.
        if frame.labels and table.labels and not (table.named and labels == frame.labels):
            raise ValueError(
                f"X must have the columns of fit, in the same order: {table.labels}, not {labels}."
            )
        validate_data(self, X, reset=False, skip_check_array=True)

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fit

    @property
    def _table(self) -> Table:
        return self._fitted.table

    @property
    def _model(self) -> Model:
        return self._fitted.model

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not type(self).__module__.startswith("skevo."):  # It is a user's subclass.
            return super().__reduce_ex__(protocol)
        return PublicName(type(self)), (), self.__getstate__()

    def __getstate__(self) -> State:
        parameters = self.get_params(deep=False)
        stored = _FITTED_ATTRIBUTES | parameters.keys()
        return {
            "version": FORMAT_VERSION,
            "parameters": parameters,
            "attributes": {name: value for name, value in vars(self).items() if name not in stored},
            "fitted": self._fit.to_state() if self.__sklearn_is_fitted__() else None,
        }

    def __setstate__(self, state: State) -> None:
        signature = inspect.signature(type(self)).parameters
        state = migrate(state, {name: each.default for name, each in signature.items()})
        self.__dict__.update(read_state(state, "attributes") | state["parameters"])
        if state.get("fitted") is not None:
            self._adopt(Fitted.from_state(state["fitted"], self._model_from_state))

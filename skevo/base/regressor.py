"""The scikit-learn estimator that the three algorithms share."""

import warnings
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

import skevo
from skevo.base.budget import Budget, History, run_generations
from skevo.base.fitted import FORMAT_VERSION, Fitted, check_version
from skevo.base.protocols import Model, Run, State, TrainingRows
from skevo.checks.parameters import check_flag, check_integer, check_jobs, check_real, seed_from
from skevo.exports.python import python_source
from skevo.kernels.clock import now
from skevo.kernels.interrupts import interrupt_held, on_interrupt
from skevo.storage.state import read_state
from skevo.tables.frames import Columns, read_target, read_weights
from skevo.tables.learning import learn_table
from skevo.tables.rows import training_rows
from skevo.tables.table import Table

if TYPE_CHECKING:
    import sympy

# All that `_adopt` sets, which is stored as one versioned state instead.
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

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Pickles then name only the public path, which outlasts any move of a module.
        if cls.__module__.startswith("skevo.") and cls.__name__ in skevo.__all__:
            cls.__module__ = "skevo"

    @classmethod
    def published(cls, **overrides: Any) -> Self:
        """An estimator with the paper's algorithm and settings, and every extension off.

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
            Numbers, booleans, text or categories. Gaps in numbers get the training median.
        y : array-like of shape (n_samples,)
            The target, without gaps.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of 0 or more. A whole weight acts like that many copies of its row.

        Returns
        -------
        self
        """
        self._check_parameters()
        budget = Budget(self.generations, self.max_time, started=now())
        previous = self._fitted if self.warm_start and self.__sklearn_is_fitted__() else None
        table, rows = self._prepare(X, y, sample_weight, previous)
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
        fitted, columns = self._fitted, Columns(X)
        self._check_columns(X, columns)
        blocks = fitted.table.blocks(columns, fitted.model.features)
        y, start = np.empty(columns.n_rows), 0
        with np.errstate(all="ignore"):
            for inputs in blocks:
                y[start : start + inputs.shape[1]] = fitted.model.predict(inputs)
                start += inputs.shape[1]
        if not (defined := np.isfinite(y)).all():
            y[~defined] = fitted.target_mean
            message = f"The model is undefined on {np.sum(~defined)} row(s)"
            warnings.warn(f"{message}, which get the training mean.", RuntimeWarning, stacklevel=2)
        return y

    def to_sympy(self) -> "sympy.Expr":
        """The model as a SymPy expression, in the units of the training data.

        Returns
        -------
        sympy.Expr
            Each column is `Symbol(name)`. One that had gaps appears as `fill_gaps(column, median)`
            and a category as `indicator(column, category)`; `sympy.lambdify` evaluates both.
        """
        from skevo.exports.sympy_features import sympy_input

        features = [self._table.features[index] for index in self._model.features]
        return self._model.to_sympy([sympy_input(feature) for feature in features])

    def to_python(self) -> str:
        """The model as Python source that needs only NumPy.

        Returns
        -------
        str
            A module that defines `predict(X)`, for a data frame, a dict of columns or a 2-D array.
            It treats gaps, categories and undefined rows as this estimator does.
        """
        return python_source(self._model, self._table, self._fitted.target_mean)

    @abstractmethod
    def _start(self, rows: TrainingRows, table: Table, seed: int, previous: State | None) -> Run:
        """Begin a run, or continue the one whose state is `previous`, after checking it."""

    @staticmethod
    @abstractmethod
    def _model_from_state(state: State, n_features: int) -> Model:
        """Read a model back, raising ValueError unless all of it is valid."""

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

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, previous: Fitted | None
    ) -> tuple[Table, TrainingRows]:
        columns = Columns(X)
        target = read_target(y, columns.n_rows)
        weight = read_weights(sample_weight, columns.n_rows)
        if previous is None:
            table, features = learn_table(columns, target, weight)
        else:
            self._check_columns(X, columns)
            table = previous.table
            features = table.encode(columns, range(len(table.features)))
        return table, training_rows(features, target, weight)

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
        run = self._start(rows, table, seed, previous.run if previous else None)
        mean = float(np.sum(rows.y * (rows.weight / len(rows.y))))

        def keep(model: Model, reason: str) -> None:
            record, count = pd.DataFrame(history), int(run.n_evaluations)
            self._adopt(Fitted(table, model, mean, record, count, reason, seed, run.to_state()))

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
            self.n_features_in_ = table.n_columns
            self.__dict__.pop("feature_names_in_", None)
            if table.named:
                self.feature_names_in_ = np.array(table.labels, object)
            self.history_ = fitted.history.copy()
            self.n_evaluations_ = fitted.n_evaluations
            self.complexity_ = complexity
            self.stop_reason_ = fitted.stop_reason

    def _check_columns(self, X: Any, columns: Columns) -> None:
        table = self._table
        labels = columns.labels and [str(label) for label in columns.labels]
        if labels == table.labels and columns.n_columns == table.n_columns:
            return
        # scikit-learn compares only labels that are text.
        if columns.labels and table.labels and not (table.named and labels == columns.labels):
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

    def __getstate__(self) -> State:
        attributes = {k: v for k, v in vars(self).items() if k not in _FITTED_ATTRIBUTES}
        fitted = self._fit.to_state() if self.__sklearn_is_fitted__() else None
        return {"version": FORMAT_VERSION, "attributes": attributes, "fitted": fitted}

    def __setstate__(self, state: State) -> None:
        check_version(state)
        self.__dict__.update(read_state(state, "attributes"))
        if state.get("fitted") is not None:
            self._adopt(Fitted.from_state(state["fitted"], self._model_from_state))

"""The scikit-learn estimator that all regressors and classifiers share."""

import inspect
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from skevo.base.assembly import assemble, is_ours
from skevo.base.budget import Budget
from skevo.base.fitted import Fit, Fitted, Task
from skevo.base.fitting import Fitting
from skevo.base.pickling import PublicName
from skevo.base.protocols import Model, Run
from skevo.checks.parameters import check_flag, check_integer, check_jobs, check_real, seed_from
from skevo.checks.warning import warn
from skevo.exports.source import source
from skevo.kernels.arrays import Doubles
from skevo.kernels.clock import now
from skevo.kernels.interrupts import interrupt_held, on_interrupt
from skevo.storage.migrations import FORMAT_VERSION, migrate
from skevo.storage.state import State, read_state
from skevo.tables.frames import Frame
from skevo.tables.labels import Classes, as_keys
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table

if TYPE_CHECKING:
    import sympy

# `_adopt` sets these, so they are stored as one versioned state instead.
_FITTED_ATTRIBUTES = frozenset(
    {"_fit", "n_features_in_", "feature_names_in_", "history_"}
    | {"n_evaluations_", "complexity_", "stop_reason_"}
)


@dataclass_transform(kw_only_default=True, eq_default=False)
class EvolutionaryEstimator(BaseEstimator, ABC):
    """Reads the table, runs an evolution for each output within a budget, and keeps the models.

    An engine's subclass starts a `Run` and reads its `Model` back from state. A regressor or a
    classifier turns the target into tasks, and the outputs into predictions.

    Parameters
    ----------
    max_time : float, default=None
        Stop after so many seconds, compiling aside.
    warm_start : bool, default=False
        Go on from the last fit's populations, up to `generations`.
    n_jobs : int, default=None
        The cores to use; None is one, and -1 all. They do not change the result. On a joblib
        back end such as Dask, they are its workers.
    random_state : int, RandomState or Generator, default=None
        Fixes the result.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    effects_ : dict of str to Series
        The table of each `effect(column)` in the model.
    ignored_columns_ : list of str
        The columns that were left out: identifiers, constants and copies.
    n_evaluations_ : int
        The trees or networks that were scored.
    stop_reason_ : str
        Why the evolution ended: "generations", "max_time", "exact_fit", "converged",
        "no_improvement", "no_features" or "interrupted".
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if they had any.
    """

    population_size: int
    generations: int | None
    max_time: float | None = None
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    _published: ClassVar[dict[str, Any]]  # Each class gives the paper's values of its parameters.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if is_ours(cls) and not inspect.isabstract(cls):
            assemble(cls)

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
        published = ChainMap(*(vars(part).get("_published", {}) for part in cls.__mro__))
        return cls(**{**published, **overrides})

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Evolve a model of `y`.

        Ctrl-C, or an exception from any signal handler, still raises, and leaves the estimator
        fitted with the best model so far. Any other failure leaves it as it was.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            Numbers, booleans, text, categories, dates or durations, with or without gaps.
        y : array-like of shape (n_samples,)
            The target, without gaps: numbers for a regressor, and labels for a classifier.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of 0 or more. A whole weight acts like that many copies of its row, and
            neither makes the row count as more evidence.

        Returns
        -------
        self
        """
        self._check_parameters()
        budget = Budget(self.generations, self.max_time, started=now())
        previous = self._fit if self.warm_start and self.__sklearn_is_fitted__() else None
        frame = Frame(X)
        if previous is not None:
            self._check_columns(X, frame)
        tasks, classes = self._prepare(frame, y, sample_weight, previous)
        if previous is None or self._has_generations_left(len(previous.history)):
            self._evolve(tasks, classes, budget, previous)
        return self

    @property
    def ignored_columns_(self) -> list[str]:
        """The columns whose values the search was not given: identifiers, constants and copies."""
        return [column.name for column in self._result.table.ignored]

    @property
    def effects_(self) -> dict[Any, Any]:
        """The table of each `effect(...)` in the model, by category; a gap's entry is NaN."""
        return self._by_class(lambda fitted: fitted.effects)

    def to_sympy(self) -> "sympy.Expr":
        """Write the model as a SymPy expression, in the units of the training data.

        Returns
        -------
        sympy.Expr
            Each column is `Symbol(name)`. Gaps and categories appear as functions of it, such as
            `fill_gaps(column, median)` and `indicator(column, 'M')`, which `lambdify` evaluates.
            A classifier gives its log-odds, or with more classes a Tuple of `estimators_`' ones.
        """
        from skevo.exports.sympy_expression import sympy_expression

        whole = self._result.predictor
        return sympy_expression(whole.steps, whole.features, whole.table, len(whole.fallbacks))

    def to_python(self) -> str:
        """Write the model as Python source that needs only NumPy and the standard library.

        Returns
        -------
        str
            A module that defines `predict(X)`, for a data frame, a dict of columns or a 2-D array.
            It treats gaps, categories, dates and undefined rows as this estimator does. That of a
            classifier also defines `predict_proba` and `decision_function`.
        """
        return self.to_source("python")

    def to_source(self, language: str, *, output: str = "class", of: Any = None) -> str:
        """Write the model in another language. It predicts there as it does here, on any row.

        Parameters
        ----------
        language : {"c", "python", "sql", "excel"}
            C99 defines `double predict(...)`, with an argument for each column of `fit`. SQL and
            Excel are one expression of the columns, and are for formulas only.
        output : {"class", "probability", "log_odds"}, default="class"
            What a classifier's one expression gives.
        of : label, optional
            The class whose probability or formula is given. Of two, it is the second by default.

        Returns
        -------
        str
        """
        return source(self._result.predictor, language, output, of)

    @abstractmethod
    def _prepare(
        self, frame: Frame, y: ArrayLike, sample_weight: ArrayLike | None, previous: Fit | None
    ) -> tuple[Sequence[Task], Classes | None]:
        """Give what each output is to learn, and a classifier's classes."""

    @abstractmethod
    def _start(
        self, rows: TrainingRows, table: Table, seed: int, previous: Fitted | None, n_outputs: int
    ) -> Run:
        """Begin the run of one of `n_outputs`, or check and continue that of the `previous` fit."""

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
        warn(f"{message} run, so the model is unchanged.")
        return False

    def _evolve(
        self,
        tasks: Sequence[Task],
        classes: Classes | None,
        budget: Budget,
        previous: Fit | None,
    ) -> None:
        seed = previous.seed if previous else seed_from(self.random_state)
        fitting = Fitting(tasks, self._start, seed, previous)

        def keep_best_so_far() -> None:
            if fitting.has_model:
                self._adopt(Fit(fitting.finish("interrupted", lambda: 0.0), classes))

        with on_interrupt(keep_best_so_far):
            title = type(self).__name__ if self.verbose else None
            reason = fitting.evolve(budget, self.n_jobs, title)
            self._adopt(Fit(fitting.finish(reason, lambda: budget.seconds_left), classes))

    def _adopt(self, fit: Fit) -> None:
        table, history = fit.outputs[0].table, fit.history.copy()
        complexity = sum(each.model.complexity for each in fit.outputs)
        with interrupt_held():
            self._fit = fit
            self.n_features_in_ = len(table.columns)
            self.__dict__.pop("feature_names_in_", None)
            if table.named:
                self.feature_names_in_ = np.array(table.labels, object)
            self.history_ = history
            self.n_evaluations_ = sum(each.n_evaluations for each in fit.outputs)
            self.complexity_ = complexity
            self.stop_reason_ = fit.outputs[0].stop_reason

    def _with(self, fit: Fit) -> Self:
        """Make a copy that has another fit."""
        copy = object.__new__(type(self))
        copy.__dict__.update(vars(self))
        copy._adopt(fit)
        return copy

    def _outputs(self, X: Any, fallback: str) -> Doubles:
        """Give a row of finite values for each output. `fallback` names what stands in for NaN."""
        fit, frame = self._result, Frame(X)
        self._check_columns(X, frame)
        outputs = fit.predict(frame)
        if not (defined := np.isfinite(outputs)).all():
            outputs = np.where(defined, outputs, np.c_[list(fit.fallbacks)])
            message = f"The model is undefined on {np.sum(~defined.all(axis=0))} row(s)"
            warn(f"{message}, which get {fallback}.", RuntimeWarning)
        return outputs

    def _by_class(self, describe: Callable[[Fitted], Any]) -> Any:
        """Describe the one model, or else give a dict by the class that each splits off."""
        fit = self._result
        if fit.classes is None or len(fit.outputs) == 1:
            return describe(fit.outputs[0])
        labels = as_keys(fit.classes.labels[list(fit.classes.order[:-1])])
        return dict(zip(labels, map(describe, fit.outputs), strict=True))

    def _stacked(self, tabulate: Callable[[Fitted], pd.DataFrame]) -> pd.DataFrame:
        """Tabulate the one model or else all, with a first column that names the class."""
        tables = self._by_class(tabulate)
        if isinstance(tables, pd.DataFrame):
            return tables
        stacked = pd.concat(tables, names=["class"]).reset_index("class")
        return stacked if stacked.index.name else stacked.reset_index(drop=True)

    def _check_columns(self, X: Any, frame: Frame) -> None:
        table = self._result.outputs[0].table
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
    def _result(self) -> Fit:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fit

    @property
    def _alone(self) -> Self:
        """The estimator itself, unless it has several models, which is refused."""
        if len(self._result.outputs) > 1:
            raise ValueError(
                "With more than two classes, there are several models. Take one of estimators_."
            )
        return self

    @property
    def _fitted(self) -> Fitted:
        return self._alone._result.outputs[0]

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
        if not is_ours(type(self)):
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
            self._adopt(Fit.from_state(read_state(state, "fitted"), self._model_from_state))

"""What the tree estimators share: everything but their target and the way they recombine trees."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from skevo.base.estimator import EvolutionaryEstimator
from skevo.base.fitted import Fitted
from skevo.checks.parameters import check_integer, check_memory
from skevo.formulas.function_set import FunctionSet
from skevo.formulas.functions import DEFAULT_FUNCTIONS, PAPER_FUNCTIONS, Function
from skevo.formulas.parsing import Parser
from skevo.formulas.source import Source
from skevo.kernels.random import derive_key
from skevo.kernels.workers import Workers
from skevo.losses import Loss, LossText
from skevo.losses.residual import SQUARED_ERROR
from skevo.search.methods import Method
from skevo.storage.state import State
from skevo.symbolic.constraints.monotonic import check_trends, read_trends
from skevo.symbolic.islands import (
    BYTES_PER_ISLAND,
    MOST_ISLANDS,
    Archipelago,
    Island,
    start_islands,
)
from skevo.symbolic.model.front import Front
from skevo.symbolic.model.reports import constants_table, formula_text, front_of, front_table
from skevo.symbolic.model.term_shares import term_shares
from skevo.symbolic.run import FormulaRun
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.templates.run import TemplateRun
from skevo.symbolic.templates.template import (
    complete_rows,
    read_template,
    template_source,
    wanted_features,
)
from skevo.tables.frames import Frame
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table


class TreeEstimator(EvolutionaryEstimator):
    """Evolves a formula.

    Parameters
    ----------
    population_size : int, default=250
        The trees made in each generation.
    generations : int or None, default=300
        The total over warm starts. None runs until `max_time`.
    function_set : tuple of str, default=the first thirteen
        From add, sub, mul, div, square, sqrt, exp, log, sin, cos, tanh, abs, asin, pow, max, min,
        step, atan, erf, and the paper's protected pdiv and rlog; or a definition of one or
        two arguments, such as "gauss(x) = exp(-x**2)". Coefficients bring +, - and * in any case.
    max_size : int, default=150
        A hard limit on `complexity_`, up to 2000.
    max_depth : int, default=12
        A hard limit on the formula's depth, up to 50. A run of sums or of products is one level.
    tournament_size : int, default=3
    template : str, default=None
        A form to keep, such as "{a}*exp(-{k=0.1}*t) + {f}(load, speed)". Braces hold a
        constant, with or without a start, or a part that is evolved from the columns after it.
    monotonic_cst : dict or list of int, default=None
        1 if the prediction must never fall as that column rises, and -1 if it must never rise. It
        is proved for the whole box of the training ranges.
    initial_formulas : tuple of str, default=()
        Formulas to start from, written like `formula_`. Their numbers are refitted.
    least_squares : bool, default=True
        Solve for the weights of each tree's terms, keep the best distinct trees, and simplify the
        result. If False, trees are scored as they stand, and `constant_steps` and `mutant_share`
        do not apply.
    constant_steps : int, default=4
        Levenberg-Marquardt steps on the constants of each promising tree.
    parsimony : float, default=1.0
        Scales what a node must earn. Higher gives shorter formulas; 0 chooses the lowest loss.
    mutant_share : float, default=0.75
        The share of children made by the mutation step, not by recombination.
    restart_after : int or None, default=100
        Start a population afresh after so many of its generations without progress.
    n_islands : int, default=1
        So many searches each make `generations`, and exchange their best formulas now and then.
        With `n_jobs`, they run on joblib's processes, or on its Dask back end.

    Attributes
    ----------
    formula_ : str
    pareto_front_ : DataFrame
        The `complexity`, training `loss` and `formula` of the best formula of each size, the
        `criterion` by which the lowest was picked, and which one is `chosen`.
    constants_ : DataFrame
        A row for each fitted number, by name: its `value`, its `std_error` and any `unit`.
    complexity_ : int
        The operators, variables and numbers in `formula_`.
    history_ : DataFrame
        A row per generation, with the lowest training loss so far in `best_loss`.
    """

    population_size: int = 250
    generations: int | None = 300
    function_set: Sequence[str] = DEFAULT_FUNCTIONS
    max_size: int = 150
    max_depth: int = 12
    tournament_size: int = 3
    template: str | None = None
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None
    initial_formulas: Sequence[str] = ()
    least_squares: bool = True
    constant_steps: int = 4
    parsimony: float = 1.0
    mutant_share: float = 0.75
    restart_after: int | None = 100
    n_islands: int = 1

    _published: ClassVar[dict[str, Any]] = {
        "population_size": 500,
        "generations": 100,
        "function_set": PAPER_FUNCTIONS,
        "max_size": 1000,
        "max_depth": 15,
        "tournament_size": 4,
        "least_squares": False,
        "constant_steps": 0,
        "parsimony": 0.0,
        "mutant_share": 0.0,
        "restart_after": None,
    }

    @property
    def formula_(self) -> Any:
        """The chosen formula, in the columns' names and units, with its numbers rounded."""
        return self._by_class(formula_text)

    @property
    def pareto_front_(self) -> pd.DataFrame:
        """The best formula of each size, where it beats all smaller ones."""
        return self._stacked(front_table)

    @property
    def constants_(self) -> pd.DataFrame:
        """The chosen formula's fitted numbers, with their standard errors given its form."""
        return self._stacked(constants_table)

    def terms(self, X: Any) -> pd.DataFrame:
        """Tabulate the formula's terms, with each one's share of its variance on some rows.

        The terms of an exponential are those of its logarithm. A floor or a ceiling is left aside.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The columns of `fit`.

        Returns
        -------
        DataFrame
            Each `term`, its `share` and its `spread`, which is its standard deviation. A share is
            the term's covariance with the sum, over the sum's variance, so they add up to 1.
        """
        frame = Frame(X)
        self._check_columns(X, frame)

        def tabulate(fitted: Fitted) -> pd.DataFrame:
            inputs = np.hstack(list(fitted.table.blocks(frame, fitted.model.features)))
            return term_shares(front_of(fitted).entry, fitted.table.texts, inputs)

        return self._stacked(tabulate)

    def to_latex(self) -> Any:
        """Write the formula in LaTeX, rounded like `formula_`.

        Returns
        -------
        str
            Maths, without delimiters, that needs no package. Names are upright text, escaped.
        """
        return self._by_class(lambda fitted: formula_text(fitted).typeset())

    def __str__(self) -> str:
        """Give the parameters, as `repr` does, and the formula once there is one."""
        if not self.__sklearn_is_fitted__():
            return repr(self)
        return f"{self!r}\n{self._equations()}"

    def select(self, row: int) -> Self:
        """Make a fitted copy that predicts with, and exports, another row of `pareto_front_`.

        Parameters
        ----------
        row : int
            The row's position; negative ones count from the end.

        Returns
        -------
        estimator
        """
        outputs = list(self._result.outputs)
        rows = [
            (at, own) for at, o in enumerate(outputs) for own in range(len(front_of(o).entries))
        ]
        at, chosen = rows[check_integer("row", row, -len(rows), len(rows) - 1)]
        outputs[at] = replace(outputs[at], model=replace(front_of(outputs[at]), chosen=chosen))
        return self._with(replace(self._result, outputs=tuple(outputs)))

    @abstractmethod
    def _method(self) -> Method: ...

    @abstractmethod
    def _loss(self, defined: Iterable[Function]) -> Loss | LossText: ...

    @abstractmethod
    def _equations(self) -> str:
        """Write the formula with what it stands for."""

    @property
    def _front(self) -> Front:
        return front_of(self._fitted)

    def _settings(self, loss: Loss = SQUARED_ERROR) -> TreeSettings:
        return TreeSettings(
            method=self._method(),
            population_size=self.population_size,
            tournament_size=self.tournament_size,
            restart_after=self.restart_after,
            mutant_share=self.mutant_share,
            function_set=FunctionSet.named(self.function_set),
            max_size=self.max_size,
            max_depth=self.max_depth,
            loss=loss,
            infers_noise=False,
            least_squares=self.least_squares,
            constant_steps=self.constant_steps,
            parsimony=self.parsimony,
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_islands", self.n_islands, 1, MOST_ISLANDS)
        texts: Any = self.initial_formulas
        if not isinstance(texts, tuple | list) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"initial_formulas must be a tuple or list of text, not {texts!r}.")
        if self.template is not None:
            template_source(self.template)
            if texts:
                raise ValueError("A template fixes the form, so it takes no initial_formulas.")
        if self.monotonic_cst is not None:
            check_trends(self.monotonic_cst)
        self._loss(self._settings().function_set.defined)

    def _wanted_features(self) -> Collection[Hashable]:
        return () if self.template is None else wanted_features(self.template)

    def _settings_for(self, rows: TrainingRows, table: Table) -> TreeSettings:
        """Add what depends on the data: the loss's scale, and what is known of each feature."""
        loss = self._loss(FunctionSet.named(self.function_set).defined)
        settings = self._settings(loss.for_target(rows.y, rows.weight))
        if self.monotonic_cst is not None:
            settings = replace(settings, trends=read_trends(self.monotonic_cst, table))
        return settings

    def _start(
        self, rows: TrainingRows, table: Table, seed: int, previous: Fitted | None, n_outputs: int
    ) -> Archipelago:
        seeds = [derive_key(seed, "island", at) if at else seed for at in range(self.n_islands)]
        check_memory(BYTES_PER_ISLAND * (len(seeds) - 1), f"Lower n_islands ({len(seeds)}).")
        defined = FunctionSet.named(self.function_set).defined
        start: Callable[[TreeSettings, int], Island]
        if self.template is None:
            start = partial(self._start_search, rows, table)
        else:
            template = read_template(self.template, table, defined)
            rows = complete_rows(template, table, rows)
            start = partial(TemplateRun, template, rows)
        settings = self._settings_for(rows, table)
        seconds = math.inf if self.max_time is None else self.max_time / n_outputs
        islands = start_islands(partial(start, settings), seeds, seconds)
        workers = Workers(self.n_jobs if len(islands) > 1 else 1, "processes", self.max_time)
        return Archipelago(islands, rows, workers, previous)

    def _start_search(
        self, rows: TrainingRows, table: Table, settings: TreeSettings, seed: int
    ) -> FormulaRun:
        run = FormulaRun(rows, table.texts, settings, seed)
        parser = Parser(table.texts, settings.function_set.defined)
        for text in self.initial_formulas:
            formula = parser.parse(Source("An entry of initial_formulas", text))
            try:
                run.start_from(formula)
            except ValueError as error:
                refusal = f"{text[:80]!r} in initial_formulas is refused. {error}"
                raise ValueError(refusal) from None
        return run

    @staticmethod
    def _model_from_state(state: State, texts: Sequence[str]) -> Front:
        return Front.from_state(state, texts)

"""What the two tree regressors share: everything but the way they recombine trees."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skevo.base.protocols import State, TrainingRows
from skevo.base.regressor import EvolutionaryRegressor
from skevo.checks.parameters import check_choice, check_flag, check_integer, check_real
from skevo.formulas.formula import Formula, evaluate, to_text
from skevo.formulas.parsing import parse, written_name
from skevo.search.loop import Settings
from skevo.search.methods import Method
from skevo.symbolic.choice import Judge
from skevo.symbolic.fitted_run import FittedRun
from skevo.symbolic.front import Entry, Front
from skevo.symbolic.lane import Options
from skevo.symbolic.run import FINAL_ROWS, ConstantRun, PlainRun, Run, Search
from skevo.tables.table import Table
from skevo.trees.errors import LOSSES
from skevo.trees.functions import function_symbols

LARGEST_SIZE, LARGEST_DEPTH = 2000, 50


class FormulaText(str):
    """A formula's text, which a notebook shows as typeset maths."""

    typeset: Callable[[], str]

    def _repr_latex_(self) -> str:
        return self.typeset()

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


class TreeRegressor(EvolutionaryRegressor):
    function_set: Sequence[str]
    max_size: int
    max_depth: int
    tournament_size: int
    loss: str
    initial_formulas: Sequence[str]
    least_squares: bool
    constant_steps: int
    parsimony: float
    mutant_share: float
    restart_after: int | None

    @property
    def formula_(self) -> str:
        """The chosen formula, in the columns' names and units, with its numbers rounded."""
        text = FormulaText(self._write(self._front.entry))
        entry, features = self._front.entry, self._table.features

        def typeset() -> str:
            from skevo.exports.sympy_form import to_latex

            return to_latex(entry, features)

        text.typeset = typeset
        return text

    @property
    def pareto_front_(self) -> pd.DataFrame:
        """The best formula of each size, where it beats all smaller ones."""
        rows = [
            (entry.formula.size, entry.loss, self._write(entry)) for entry in self._front.entries
        ]
        return pd.DataFrame(rows, columns=["complexity", "loss", "formula"])

    def select(self, row: int) -> Self:
        """A fitted copy that predicts with, and exports, another row of `pareto_front_`.

        Parameters
        ----------
        row : int
            The row's position; negative ones count from the end.

        Returns
        -------
        estimator
        """
        n_rows = len(self._front.entries)
        chosen = check_integer("row", row, -n_rows, n_rows - 1) % n_rows
        selected = copy.copy(self)
        selected._adopt(replace(self._fitted, model=replace(self._front, chosen=chosen)))
        return selected

    @abstractmethod
    def _method(self) -> Method: ...

    @property
    def _front(self) -> Front:
        assert isinstance(self._model, Front)
        return self._model

    def _write(self, entry: Entry) -> str:
        features = self._table.features
        names = {index: written_name(features[index]) for index in entry.formula.variables}
        return to_text(entry.formula, names, entry.digits)

    def _options(self) -> Options:
        check_choice("loss", self.loss, LOSSES)
        return Options(
            functions=tuple(function_symbols(self.function_set)),
            max_size=check_integer("max_size", self.max_size, 1, LARGEST_SIZE),
            max_depth=check_integer("max_depth", self.max_depth, 1, LARGEST_DEPTH),
            loss=self.loss,
            parsimony=check_real("parsimony", self.parsimony, 0),
            constant_steps=check_integer("constant_steps", self.constant_steps, 0, 100),
        )

    def _settings(self) -> Settings:
        return Settings(
            self.population_size,
            self.tournament_size,
            restart_after=self.restart_after,
            mutant_share=check_real("mutant_share", self.mutant_share, 0, 1),
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_flag("least_squares", self.least_squares)
        texts: Any = self.initial_formulas
        if not isinstance(texts, tuple | list) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"initial_formulas must be a tuple or list of text, not {texts!r}.")
        self._options(), self._settings(), self._method()

    def _start(self, rows: TrainingRows, table: Table, seed: int, previous: State | None) -> Run:
        search = Search(self._options(), self._method(), self._settings(), seed)
        run: Run
        if rows.y.min() == rows.y.max() or not len(rows.X):
            run = ConstantRun(rows, search)
        else:
            run = FittedRun(rows, search) if self.least_squares else PlainRun(rows, search)
        for text in self.initial_formulas:
            try:
                run.start_from(_checked(parse(text, table.features), run.judge))
            except ValueError as error:
                raise ValueError(f"{text[:80]!r} in initial_formulas is refused. {error}") from None
        if previous is not None:
            run.resume(previous)
        return run

    @staticmethod
    def _model_from_state(state: State, n_features: int) -> Front:
        return Front.from_state(state, n_features)


def _checked(formula: Formula, judge: Judge) -> Formula:
    if not judge.admits(formula):
        raise ValueError("It is outside max_size, max_depth or function_set.")
    parts = (evaluate(part, judge.rows.head(FINAL_ROWS).X) for part in formula.walk())
    if not all(np.isfinite(values).all() for values in parts):
        raise ValueError("It is undefined on some training rows.")
    return formula

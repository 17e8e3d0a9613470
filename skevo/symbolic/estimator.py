"""What the two tree regressors share: everything but the way they recombine trees."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from skevo.base.fitted import Fitted
from skevo.base.regressor import EvolutionaryRegressor
from skevo.checks.parameters import check_integer
from skevo.exports.latex import to_latex
from skevo.formulas.function_set import FunctionSet
from skevo.formulas.parsing import Parser
from skevo.formulas.printing import to_text
from skevo.formulas.source import Source
from skevo.losses import read_loss
from skevo.losses.noise import Noise
from skevo.search.methods import Method
from skevo.storage.state import State
from skevo.symbolic.constants import Constant
from skevo.symbolic.front import Entry, Front
from skevo.symbolic.knowledge.monotonic import check_trends, read_trends
from skevo.symbolic.knowledge.units import Units, check_units
from skevo.symbolic.run import FormulaRun
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.shares import term_shares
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


class FormulaText(str):
    """A formula's text, which a notebook shows as typeset maths."""

    typeset: Callable[[], str]

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.typeset()}$"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


class TreeRegressor(EvolutionaryRegressor):
    function_set: Sequence[str]
    max_size: int
    max_depth: int
    tournament_size: int
    loss: str
    quantile: float | None
    template: str | None
    units: Mapping[str, str] | Sequence[str] | None
    target_unit: str | None
    monotonic_cst: Mapping[str, int] | Sequence[int] | None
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
        text.typeset = partial(to_latex, self._front.entry.rounded, self._table.features)
        return text

    @property
    def pareto_front_(self) -> pd.DataFrame:
        """The best formula of each size, where it beats all smaller ones."""
        rows = [
            (entry.formula.size, entry.loss, self._write(entry), entry.criterion)
            for entry in self._front.entries
        ]
        front = pd.DataFrame(rows, columns=["complexity", "loss", "formula", "criterion"])
        return front.assign(chosen=front.index == self._front.chosen)

    @property
    def noise_(self) -> Noise:
        """The scatter of the training target around the chosen formula."""
        return self._front.entry.noise

    @property
    def constants_(self) -> pd.DataFrame:
        """The chosen formula's fitted numbers, with their standard errors given its form."""
        table = pd.DataFrame(self._front.entry.constants, columns=Constant._fields)
        table = table.astype({"value": float, "std_error": float}).set_index("name")
        return table if table["unit"].any() else table.drop(columns="unit")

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
        front, frame = self._front, Frame(X)
        self._check_columns(X, frame)
        inputs = np.hstack(list(self._table.blocks(frame, front.features)))
        return term_shares(front.entry, self._table.texts, inputs)

    def to_latex(self) -> str:
        """Write the formula in LaTeX, rounded like `formula_`.

        Returns
        -------
        str
            Maths, without delimiters, that needs no package. Names are upright text, escaped.
        """
        return to_latex(self._front.entry.rounded, self._table.features)

    def __str__(self) -> str:
        """Give the parameters, as `repr` does, and the formula once there is one."""
        if not self.__sklearn_is_fitted__():
            return repr(self)
        return f"{self!r}\ny = {self.formula_}"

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
        n_rows = len(self._front.entries)
        chosen = check_integer("row", row, -n_rows, n_rows - 1) % n_rows
        selected = object.__new__(type(self))
        selected.__dict__.update(vars(self))
        selected._adopt(replace(self._fitted, model=replace(self._front, chosen=chosen)))
        return selected

    @abstractmethod
    def _method(self) -> Method: ...

    @property
    def _front(self) -> Front:
        assert isinstance(self._model, Front)
        return self._model

    def _write(self, entry: Entry) -> str:
        return to_text(entry.rounded, self._table.texts)

    def _settings(self) -> TreeSettings:
        function_set, is_auto = FunctionSet.named(self.function_set), str(self.loss) == "auto"
        return TreeSettings(
            method=self._method(),
            population_size=self.population_size,
            tournament_size=self.tournament_size,
            restart_after=self.restart_after,
            mutant_share=self.mutant_share,
            function_set=function_set,
            max_size=self.max_size,
            max_depth=self.max_depth,
            loss=read_loss(
                "squared_error" if is_auto else self.loss, self.quantile, function_set.defined
            ),
            infers_noise=is_auto,
            least_squares=self.least_squares,
            constant_steps=self.constant_steps,
            parsimony=self.parsimony,
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        texts: Any = self.initial_formulas
        if not isinstance(texts, tuple | list) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"initial_formulas must be a tuple or list of text, not {texts!r}.")
        if self.template is not None:
            template_source(self.template)
            if texts:
                raise ValueError("A template fixes the form, so it takes no initial_formulas.")
        if self.monotonic_cst is not None:
            check_trends(self.monotonic_cst)
        check_units(self.units, self.target_unit)
        self._settings()

    def _wanted_features(self) -> Collection[Hashable]:
        return () if self.template is None else wanted_features(self.template)

    def _settings_for(self, rows: TrainingRows, table: Table) -> TreeSettings:
        """Add what depends on the data: the loss's scale, and what is known of each feature."""
        settings = self._settings()
        settings = replace(settings, loss=settings.loss.for_target(rows.y, rows.weight))
        if self.monotonic_cst is not None:
            settings = replace(settings, trends=read_trends(self.monotonic_cst, table))
        if self.units is not None or self.target_unit is not None:
            settings = replace(settings, units=Units.read(self.units, self.target_unit, table))
        return settings

    def _start(
        self, rows: TrainingRows, table: Table, seed: int, previous: Fitted | None
    ) -> FormulaRun | TemplateRun:
        defined = FunctionSet.named(self.function_set).defined
        run: FormulaRun | TemplateRun
        if self.template is not None:
            template = read_template(self.template, table, defined)
            rows = complete_rows(template, table, rows)
            run = TemplateRun(template, rows, self._settings_for(rows, table), seed)
        else:
            run = FormulaRun(rows, table.texts, self._settings_for(rows, table), seed)
            for text in self.initial_formulas:
                source = Source("An entry of initial_formulas", text)
                formula = Parser(table.texts, defined).parse(source)
                try:
                    run.start_from(formula)
                except ValueError as error:
                    raise ValueError(
                        f"{text[:80]!r} in initial_formulas is refused. {error}"
                    ) from None
        if previous is not None:
            run.resume(previous)
        return run

    @staticmethod
    def _model_from_state(state: State, texts: Sequence[str]) -> Front:
        return Front.from_state(state, texts)

"""What the two tree regressors share: everything but the way they recombine trees."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import pandas as pd

from skevo.base.fitted import Fitted
from skevo.base.regressor import EvolutionaryRegressor
from skevo.checks.parameters import check_choice, check_integer
from skevo.formulas.function_set import FunctionSet
from skevo.formulas.parsing import Parser
from skevo.formulas.printing import to_text
from skevo.losses import LOSSES
from skevo.losses.noise import Noise
from skevo.search.methods import Method
from skevo.storage.state import State
from skevo.symbolic.front import Entry, Front
from skevo.symbolic.run import FormulaRun
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table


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
            from skevo.exports.latex import to_latex

            return to_latex(entry.rounded, features)

        text.typeset = typeset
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
        check_choice("loss", self.loss, ["auto", *LOSSES])
        return TreeSettings(
            method=self._method(),
            population_size=self.population_size,
            tournament_size=self.tournament_size,
            restart_after=self.restart_after,
            mutant_share=self.mutant_share,
            function_set=FunctionSet.named(self.function_set),
            max_size=self.max_size,
            max_depth=self.max_depth,
            loss=LOSSES["squared_error" if self.loss == "auto" else self.loss],
            infers_noise=self.loss == "auto",
            least_squares=self.least_squares,
            constant_steps=self.constant_steps,
            parsimony=self.parsimony,
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        texts: Any = self.initial_formulas
        if not isinstance(texts, tuple | list) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"initial_formulas must be a tuple or list of text, not {texts!r}.")
        self._settings()

    def _start(
        self, rows: TrainingRows, table: Table, seed: int, previous: Fitted | None
    ) -> FormulaRun:
        run = FormulaRun(rows, table.texts, self._settings(), seed)
        for text in self.initial_formulas:
            try:
                run.start_from(Parser(table.texts).parse(text))
            except ValueError as error:
                raise ValueError(f"{text[:80]!r} in initial_formulas is refused. {error}") from None
        if previous is not None:
            run.resume(previous)
        return run

    @staticmethod
    def _model_from_state(state: State, texts: Sequence[str]) -> Front:
        return Front.from_state(state, texts)

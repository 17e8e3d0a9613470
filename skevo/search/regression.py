"""Symbolic regression as the PORTS paper sets it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from skevo.checks.parameters import check_real
from skevo.formulas.formula import call, variable
from skevo.formulas.function_set import FunctionSet
from skevo.formulas.functions import PAPER_FUNCTIONS
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.search.problem import Problem
from skevo.trees.flat import Grammar, Indices, Nodes
from skevo.trees.scoring import Scorer
from skevo.trees.symbols import CONSTANT, FIRST_INPUT, arities, defined_in, symbols_of

# A loss must fall to this share of the record to put off a restart. It is a rule of thumb.
_PROGRESS = 0.95


class SymbolicRegression(Problem):
    """Minimise the summed absolute error, in float64, with no fitting.

    To model a table, use :class:`skevo.PORTSRegressor` instead.

    Parameters
    ----------
    X : array-like of shape (n_rows,) or (n_rows, n_columns)
        One column is called x; more are called x0, x1, ...
    y : array-like of shape (n_rows,)
    function_set : tuple of str, default=the paper's
        add, sub, mul, sin, cos, exp, and the protected pdiv (1 for a zero divisor) and rlog
        (the log of the magnitude, and 0 at 0).
    tolerance : float, default=1e-9
        The error that counts as solved.
    max_depth : int, default=15
    random_constants : pair of float, optional
        The range of random constants. The paper has none.
    """

    maximise = False

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        function_set: Sequence[str] = PAPER_FUNCTIONS,
        tolerance: float = 1e-9,
        max_depth: int = 15,
        random_constants: tuple[float, float] | None = None,
    ) -> None:
        inputs, target = np.asarray(X, float), np.asarray(y, float)
        if inputs.ndim not in (1, 2) or not inputs.size or target.shape != inputs.shape[:1]:
            raise ValueError(f"X {inputs.shape} and y {target.shape} must be a table and a column.")
        columns = np.ascontiguousarray(np.vstack([inputs.T, target, np.ones_like(target)]))
        if not np.isfinite(columns).all():
            raise ValueError("X and y must hold no NaN and no infinity.")
        check_real("tolerance", tolerance, 0)
        n_inputs = len(columns) - 2
        self._variables = ["x"] if n_inputs == 1 else [f"x{index}" for index in range(n_inputs)]
        self._functions = FunctionSet.named(function_set)
        error = call("abs", call("sub", variable(0), variable(1)))
        self._scorer = Scorer(columns, error, defined_in(self._functions))
        self.symbols = {function.name: function.arity for function in self._functions.functions}
        self.symbols |= dict.fromkeys(self._variables, 0)
        self.target, self.max_depth = tolerance, max_depth
        self.random_constants = random_constants

    def fitness_of_rows(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        return self._scorer(trees, rows, threads)

    def is_progress(self, loss: float, record: float) -> bool:
        return loss < _PROGRESS * record

    @property
    def _names(self) -> list[str]:
        functions = dict(zip(symbols_of(self._functions), self._functions.functions, strict=True))
        names = [functions[each].name if each in functions else "" for each in range(FIRST_INPUT)]
        return [*names, *self._variables]

    @property
    def grammar(self) -> Grammar:
        arity = arities(len(self._variables))
        used = [*symbols_of(self._functions), *range(FIRST_INPUT, len(arity))]
        return self._grammar_of(arity, used, CONSTANT)

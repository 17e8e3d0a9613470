"""Three ways to read a tree, each with a population of its own.

Measured tables want many smooth terms of standardised inputs, and caution. Exact laws want few
terms of the inputs as they are, and show themselves on a few rows, as a sum or as a product.
"""

import math
from functools import reduce

import numpy as np

from skevo.base.protocols import TrainingRows
from skevo.kernels.least_squares import Doubles
from skevo.symbolic import patterns
from skevo.symbolic.fitted_lane import FittedLane
from skevo.symbolic.formula import Formula, call, evaluate, number, variable
from skevo.symbolic.genes import to_tree
from skevo.symbolic.inputs import law_inputs, table_inputs
from skevo.symbolic.lane import Options
from skevo.symbolic.rules import Rules
from skevo.trees.flat import Nodes
from skevo.trees.functions import SYMBOLS

_NODE_COST = 0.09  # times the log of the numbers of rows and features
_FLOOR = 1e-9
_WEIGHT_DECAY = 6.0
_CONSTANT_DECAY = 1.2

_LAW_NODE_COST = 2.5
_LAW_FLOOR = 1e-11
_LARGEST_LAW = 50


def rules_for(rows: TrainingRows, options: Options) -> Rules:
    """The rules of the table reading, by which the final formula is chosen too."""
    choices = max(rows.n_observations, 3.0) * max(len(rows.X), 1)
    return Rules(
        is_product=False,
        is_law=False,
        is_robust=options.is_robust,
        n_observations=float(rows.n_observations),
        node_cost=options.parsimony * _NODE_COST * math.log(choices),
        floor=_FLOOR,
        weight_decay=_WEIGHT_DECAY,
        constant_decay=_CONSTANT_DECAY,
        max_size=options.max_size,
        max_depth=options.max_depth,
        constant_steps=options.constant_steps,
    )


def _law_rules(rows: TrainingRows, options: Options, is_product: bool) -> Rules:
    return rules_for(rows, options)._replace(
        is_product=is_product,
        is_law=True,
        node_cost=options.parsimony * _LAW_NODE_COST,
        floor=_LAW_FLOOR,
        weight_decay=0.0,
        constant_decay=0.0,
        max_size=min(options.max_size, _LARGEST_LAW),
        constant_steps=2 * options.constant_steps,
    )


class _SumLane(FittedLane):
    def read(self, tree: Nodes) -> Formula:
        return self.in_features(
            call("add", call("mul", self.scale, self.weighted_sum(tree)), self.centre)
        )


class TableLane(_SumLane):
    name = "table"
    recipes = patterns.TABLE
    search_rows = 8192
    refined_share = 0.07
    surviving_share = 0.06

    def __init__(self, rows: TrainingRows, options: Options) -> None:
        inputs = table_inputs(rows.X, rows.weight, SYMBOLS["log"] in options.functions)
        super().__init__(rows, options, inputs, rules_for(rows, options))
        strongest = np.argsort(-np.abs(self._correlations()[: len(rows.X)]), kind="stable")
        terms = map(variable, strongest[: min(options.max_size // 4, 50) + 1])
        linear = reduce(lambda total, term: call("add", total, term), terms)
        self.seeds.append(to_tree(linear, self.grammar.arity))


class SumLawLane(_SumLane):
    name = "sum law"
    recipes = patterns.LAW
    search_rows = 96
    refined_share = 0.2
    surviving_share = 0.2

    def __init__(self, rows: TrainingRows, options: Options) -> None:
        inputs = law_inputs(rows.X, rows.weight)
        super().__init__(rows, options, inputs, _law_rules(rows, options, is_product=False))


class ProductLawLane(FittedLane):
    """On logarithms, least squares finds every factor's exponent at once."""

    name = "product law"
    recipes = patterns.LAW
    search_rows = 96
    refined_share = 0.2
    surviving_share = 0.2

    def __init__(self, rows: TrainingRows, options: Options) -> None:
        inputs = law_inputs(rows.X, rows.weight)
        super().__init__(rows, options, inputs, _law_rules(rows, options, is_product=True))
        allows = {name for name, symbol in SYMBOLS.items() if symbol in options.functions}
        self._has_any_power = {"exp", "log"} <= allows
        self._step = 0.5 if "sqrt" in allows or self._has_any_power else 1.0
        self._allows = allows

    @staticmethod
    def suits(rows: TrainingRows, options: Options) -> bool:
        magnitudes = np.abs(rows.y[: ProductLawLane.search_rows])
        is_varied = magnitudes.max() > 1.001 * np.quantile(magnitudes, 0.2) > 0
        return bool(is_varied) and {SYMBOLS["mul"], SYMBOLS["div"]} <= set(options.functions)

    def transform(self, rows: TrainingRows) -> tuple[Doubles, Doubles]:
        """Near a zero of the target its logarithm swings wildly, so those rows count for less."""
        magnitudes = np.abs(rows.y)
        small = 0.2 * np.median(magnitudes[: self.search_rows])
        trust = np.minimum(magnitudes, small) / small
        return np.log(np.maximum(magnitudes, 1e-30 * small)), rows.weight * trust**2

    def read(self, tree: Nodes) -> Formula:
        inputs = self.columns[:-2].astype(float)
        factors = [
            self._factor(term, weight * self.scale, evaluate(term, inputs))
            for weight, term in self.weighted_terms(tree)
        ]
        shape = reduce(lambda left, right: call("mul", left, right), factors, number(1))
        with np.errstate(all="ignore"):
            ratio = np.median(self.rows.y[: inputs.shape[1]] / evaluate(shape, inputs))
        return self.in_features(call("mul", ratio if np.isfinite(ratio) else 0.0, shape))

    def _factor(self, term: Formula, exponent: float, values: Doubles) -> Formula:
        """The search saw only its magnitude; the exponent must suit its sign and the functions."""
        nearest = round(exponent / self._step) * self._step
        if term.operator != "exp" and (abs(exponent - nearest) < 1e-3 or not self._has_any_power):
            exponent = nearest
        if values.max() <= 0:
            term = call("neg", term)
        elif values.min() < 0:
            if abs(exponent - round(exponent)) < 0.25 or "abs" not in self._allows:
                exponent = round(exponent)
            else:
                term = call("abs", term)
        return call("pow", term, exponent)

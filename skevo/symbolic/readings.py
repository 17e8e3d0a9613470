"""Three ways to read a tree, each with a population of its own.

Measured tables want many smooth terms of standardised inputs, and caution. Exact laws want few
terms of the inputs as they are, and show themselves on a few rows, as a sum or as a product.
"""

import math
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from skevo.base.protocols import TrainingRows
from skevo.formulas.formula import Formula, call, evaluate, number, variable
from skevo.kernels.arrays import Doubles
from skevo.symbolic import patterns
from skevo.symbolic.fitted_lane import FittedLane
from skevo.symbolic.genes import to_tree
from skevo.symbolic.inputs import law_inputs, table_inputs
from skevo.symbolic.lane import Options
from skevo.symbolic.rules import Rules
from skevo.symbolic.view import View
from skevo.trees.flat import Nodes

_LARGEST_LAW = 50
_DOUBT = 0.6
# The search pays less for a node than the final choice does, as growing and pruning finds more.
_SEARCH_PARSIMONY = 0.7
_HIGHEST_POWER = 12
_MOST_LINEAR_TERMS = 50


def table_rules(rows: TrainingRows, options: Options) -> Rules:
    """The final formula is chosen by these too."""
    n_choices = max(rows.n_observations, 3.0) * max(len(rows.X), 1)
    return Rules(
        is_product=False,
        is_law=False,
        is_robust=options.is_robust,
        n_observations=float(rows.n_observations),
        node_cost=0.09 * math.log(n_choices) * options.parsimony,
        floor=1e-9,
        weight_decay=6.0,
        constant_decay=1.5,
        max_size=options.max_size,
        max_depth=options.max_depth,
        constant_steps=options.constant_steps,
    )


def _law_rules(rows: TrainingRows, options: Options, is_product: bool) -> Rules:
    """The limits are loose, as a law's weights and intercept often simplify away."""
    return table_rules(rows, options)._replace(
        is_product=is_product,
        is_law=True,
        node_cost=2.5 * options.parsimony,
        floor=1e-11,
        weight_decay=0.0,
        constant_decay=0.0,
        max_size=min(2 * options.max_size + 4, _LARGEST_LAW),
        max_depth=options.max_depth + 2,
        constant_steps=2 * options.constant_steps,
    )


class _SumLane(FittedLane):
    def read(self, tree: Nodes) -> Formula:
        scaled = call("mul", self.view.scale, self.weighted_sum(tree))
        return self.in_features(call("add", scaled, self.view.centre))


class TableLane(_SumLane):
    """Its first population holds the linear model."""

    name, recipes = "table", patterns.TABLE
    search_rows, refined_share, surviving_share = 8192, 0.07, 0.06

    def __init__(self, rows: TrainingRows, options: Options) -> None:
        self._parsimony = options.parsimony
        inputs = table_inputs(rows.X, rows.weight, with_logs=options.allows("log"))
        lenient = replace(options, parsimony=_SEARCH_PARSIMONY * options.parsimony)
        super().__init__(View(rows, inputs, table_rules(rows, lenient)), options)
        strongest = np.argsort(-np.abs(self.sample.correlations()[: len(rows.X)]), kind="stable")
        terms = map(variable, strongest[: min(options.max_size // 4 + 1, _MOST_LINEAR_TERMS)])
        self.seeds.append(to_tree(reduce(partial(call, "add"), terms), self.grammar.arity))

    def candidates(self, n_rows: int) -> list[Formula]:
        self.prune_largest()
        return super().candidates(n_rows)

    def refitted_front(self, n_rows: int) -> Nodes:
        """A term that won among so many was partly lucky, so a weak one's weight is shrunk."""
        trees, sample = (
            super().refitted_front(n_rows),
            self.view.sample(max(n_rows, self.search_rows)),
        )
        doubtful = sample.rules._replace(doubt=_DOUBT * self._parsimony, constant_steps=0)
        return self.refitted(trees, replace(sample, rules=doubtful))


class _LawLane(FittedLane):
    recipes = patterns.LAW
    search_rows, refined_share, surviving_share = 96, 0.2, 0.2


class SumLawLane(_LawLane, _SumLane):
    name = "sum law"

    def __init__(self, rows: TrainingRows, options: Options) -> None:
        rules = _law_rules(rows, options, is_product=False)
        super().__init__(View(rows, law_inputs(rows.X, rows.weight), rules), options)


class ProductLawLane(_LawLane):
    """On logarithms, least squares finds every factor's exponent at once."""

    name = "product law"

    def __init__(self, rows: TrainingRows, options: Options) -> None:
        self._y, self._options = rows.y[: self.search_rows], options
        # Near a zero of the target its logarithm swings wildly, so those rows count for less.
        magnitudes, small = np.abs(rows.y), 0.2 * np.median(np.abs(self._y))
        weight = rows.weight * (np.minimum(magnitudes, small) / small) ** 2
        logarithms = replace(rows, y=np.log(np.maximum(magnitudes, 1e-12 * small)), weight=weight)
        rules = _law_rules(rows, options, is_product=True)
        super().__init__(View(logarithms, law_inputs(rows.X, rows.weight), rules), options)

    @classmethod
    def suits(cls, rows: TrainingRows, options: Options) -> bool:
        magnitudes = np.abs(rows.y[: cls.search_rows])
        is_varied = magnitudes.max() / 1.001 > np.quantile(magnitudes, 0.2) > 1e-290
        return bool(is_varied) and options.allows("mul", "div")

    def candidates(self, n_rows: int) -> list[Formula]:
        """Without those that make a step out of a huge power."""
        return [
            formula
            for formula in super().candidates(n_rows)
            if all(
                part.operands[1].value <= _HIGHEST_POWER
                for part in formula.walk()
                if part.operator == "pow"
            )
        ]

    def read(self, tree: Nodes) -> Formula:
        inputs = self.sample.inputs.astype(float)
        factors = [
            self._factor(term, weight * self.view.scale, evaluate(term, inputs))
            for weight, term in self.weighted_terms(tree)
        ]
        shape = reduce(partial(call, "mul"), factors, number(1))
        with np.errstate(all="ignore"):
            ratio = np.median(self._y / evaluate(shape, inputs))
        return self.in_features(call("mul", ratio if np.isfinite(ratio) else 0.0, shape))

    def _factor(self, term: Formula, exponent: float, values: Doubles) -> Formula:
        """The search saw only its magnitude; the exponent must suit its sign and the functions."""
        has_any_power = self._options.allows("exp", "log")
        step = 0.5 if has_any_power or self._options.allows("sqrt") else 1.0
        nearest = round(exponent / step) * step
        if term.operator != "exp" and (abs(exponent - nearest) < 1e-3 or not has_any_power):
            exponent = nearest
        if values.max() <= 0:
            term = call("neg", term)
        elif values.min() < 0:
            if abs(exponent - round(exponent)) < 0.25 or not self._options.allows("abs"):
                exponent = round(exponent)
            else:
                term = call("abs", term)
        return call("pow", term, exponent)

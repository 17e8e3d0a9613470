"""The strategy for laws that are products: on logarithms, least squares finds every exponent."""

from functools import partial, reduce

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call, number
from skevo.kernels.arrays import Doubles
from skevo.losses.noise import Noise
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.law import LawStrategy
from skevo.symbolic.strategies.least_squares import weighted_terms
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import weighted_median
from skevo.trees.flat import Nodes

# These are rules of thumb.
# Near a zero of the target its logarithm swings wildly, so a row counts for less once the target
# is below this share of its median magnitude.
_NEAR_ZERO = 0.2
# A higher power than this is a step in disguise.
_HIGHEST_POWER = 12
# An exponent is rounded if it is this near a half, or, on a base of both signs, a whole number.
_NEAR_HALF, _NEAR_WHOLE = 1e-3, 0.25


class ProductLawStrategy(LawStrategy):
    name, is_product = "product law", True
    priority = 0.5

    @classmethod
    def suits(cls, rows: TrainingRows, settings: TreeSettings) -> bool:
        magnitudes = np.abs(rows.y[: cls.search_rows])
        is_varied = magnitudes.max() / 1.001 > np.quantile(magnitudes, _NEAR_ZERO) > 1e-290
        has_products = settings.function_set.has("mul", "div")
        return super().suits(rows, settings) and bool(is_varied) and has_products

    def first_noise(self, rows: TrainingRows) -> Noise:
        return Noise(
            0.01 * _NEAR_ZERO * float(np.quantile(np.abs(rows.y[: self.search_rows]), _NEAR_ZERO)),
            0.01,
        )

    def link(self, y: Doubles) -> tuple[Doubles, Doubles]:
        return np.log(np.abs(y)), y

    def unlink(self, fitted: Doubles, y: Doubles) -> Doubles:
        return np.exp(fitted) * np.sign(y.sum())

    def predict(self, rows: TrainingRows) -> Doubles:
        """The search sees only magnitudes, so a tree that cannot change sign must not seem to."""
        y = self.view.target(rows)
        is_signed = y.min() < 0 < y.max()
        return evaluate(self.best_formula(), rows.X) if is_signed else super().predict(rows)

    def candidates(self, sample: TrainingRows) -> list[Formula]:
        def highest_power(formula: Formula) -> float:
            powers = [part.operands[1].value for part in formula.walk() if part.operator == "pow"]
            return max(powers, default=1)

        return [
            each for each in super().candidates(sample) if highest_power(each) <= _HIGHEST_POWER
        ]

    def law(self, tree: Nodes) -> Formula:
        inputs = self.design.inputs.astype(float)
        factors = [
            self._factor(term, weight * self.spread, evaluate(term, inputs))
            for weight, term in weighted_terms(tree, self.defined)
        ]
        shape = reduce(partial(call, "mul"), factors, number(1))
        with np.errstate(all="ignore"):
            ratios = self.view.target(self.sample()) / evaluate(shape, inputs)
        sample = self.response(self.sample())
        is_defined = np.isfinite(ratios)
        ratio = (
            weighted_median(ratios[is_defined], sample.weight[is_defined])
            if is_defined.any()
            else 0.0
        )
        return call("mul", ratio, shape)

    def _factor(self, term: Formula, exponent: float, values: Doubles) -> Formula:
        """Raise a term, of which the search saw only the magnitude, to a power that suits it."""
        functions = self.settings.function_set
        step = 0.5 if functions.has_any_power or functions.has("sqrt") else 1.0
        nearest = round(exponent / step) * step
        is_near = abs(exponent - nearest) < _NEAR_HALF
        if term.operator != "exp" and (is_near or not functions.has_any_power):
            exponent = nearest
        if values.max() <= 0:
            term = call("neg", term)
        elif values.min() < 0:
            if abs(exponent - round(exponent)) < _NEAR_WHOLE or not functions.has("abs"):
                exponent = round(exponent)
            else:
                term = call("abs", term)
        return call("pow", term, exponent)

"""The strategies for laws whose reciprocal, square or logarithm is a sum of a few terms."""

from typing import ClassVar

import numpy as np

from skevo.formulas.formula import Formula, call
from skevo.kernels.arrays import Doubles
from skevo.losses.noise import Noise
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.law import LawStrategy
from skevo.symbolic.strategies.views import PLAIN_VIEW, View
from skevo.tables.rows import TrainingRows
from skevo.trees.flat import Nodes

# A target has one sign if, but for noise, its other side holds under this share of its magnitude.
_OTHER_SIDE = 0.05


class _TransformedLawStrategy(LawStrategy):
    power: ClassVar[float]  # As in the Box-Cox family, 0 stands for the logarithm.
    inverse: ClassVar[str]  # This function undoes it.

    def __init__(
        self, rows: TrainingRows, settings: TreeSettings, seed: int, view: View = PLAIN_VIEW
    ) -> None:
        y = np.nan_to_num(view.target(rows.head(self.search_rows)), posinf=0, neginf=0)
        self._unit = float(np.sign(np.sum(np.sign(y))) or 1.0) * float(np.median(np.abs(y[y != 0])))
        super().__init__(rows, settings, seed, view)

    @classmethod
    def suits(cls, rows: TrainingRows, settings: TreeSettings) -> bool:
        y = rows.y[: cls.search_rows] / (np.abs(rows.y).max() or 1.0)
        has_one_sign = min(y[y > 0].sum(), -y[y < 0].sum()) < _OTHER_SIDE * np.abs(y).sum()
        has_inverse = settings.function_set.has(cls.inverse)
        return super().suits(rows, settings) and bool(has_one_sign) and has_inverse

    def link(self, y: Doubles) -> tuple[Doubles, Doubles]:
        ratio = np.where(y / self._unit > 0, y / self._unit, np.nan)
        response = ratio**self.power if self.power else np.log(ratio)
        return response, ratio ** (1 - self.power)

    def first_noise(self, rows: TrainingRows) -> Noise:
        sizes = np.abs(rows.y[: self.search_rows])
        return Noise(0.002 * float(np.median(sizes[sizes > 0])), 0.01)

    def unlink(self, fitted: Doubles, y: Doubles) -> Doubles:
        return self._unit * (fitted ** (1 / self.power) if self.power else np.exp(fitted))

    def law(self, tree: Nodes) -> Formula:
        response = super().law(tree)
        ratio = call("pow", response, 1 / self.power) if self.power else call("exp", response)
        return call("mul", self._unit, ratio)

    def add_formula(self, formula: Formula) -> None:
        power, logarithm = call("pow", formula, self.power), call("log", call("abs", formula))
        super().add_formula(power if self.power else logarithm)


class ReciprocalStrategy(_TransformedLawStrategy):
    name, power, inverse, priority = "reciprocal law", -1.0, "div", 0.15


class SquareStrategy(_TransformedLawStrategy):
    name, power, inverse, priority = "square law", 2.0, "sqrt", 0.1


class LogarithmStrategy(_TransformedLawStrategy):
    name, power, inverse, priority = "exponential law", 0.0, "exp", 0.1

"""The strategy for laws that are sums of a few terms."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.symbolic.strategies.law import LawStrategy


class SumLawStrategy(LawStrategy):
    name, priority = "sum law", 0.35
    avoids_zero = False

    def link(self, y: Doubles) -> tuple[Doubles, Doubles]:
        return y, np.ones_like(y)

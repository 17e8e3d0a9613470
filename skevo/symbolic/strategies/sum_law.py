"""The strategy for laws that are sums of a few terms."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.losses.noise import Noise
from skevo.symbolic.strategies.law import LawStrategy


class SumLawStrategy(LawStrategy):
    name, priority = "sum law", 0.35

    def link(self, y: Doubles, noise: Noise) -> tuple[Doubles, Doubles]:
        return y, np.ones_like(y)

"""The strategy for laws that are sums of a few terms."""

from skevo.symbolic.strategies.law import LawStrategy


class SumLawStrategy(LawStrategy):
    name, is_product = "sum law", False
    shares = 0.1, 0.03, 1.5

"""The base of the strategies for exact laws: few terms of unshifted inputs, on a few rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.symbolic.constraints import ANY_WIDTH, CONVINCING, Limits, allows
from skevo.symbolic.fitting.criterion import Criterion
from skevo.symbolic.fitting.design import Form
from skevo.symbolic.fitting.inputs import Inputs, locate
from skevo.symbolic.mutation.patterns import Recipes, Site
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.least_squares import LeastSquaresStrategy
from skevo.tables.rows import TrainingRows
from skevo.tables.scaling import Scaling
from skevo.trees.flat import Indices

# These, and the recipes' shares, were chosen on half of the Feynman equations.
_NODE_COST = 2.5
_LARGEST_LAW = 50
# A law is found soon or not at all, so a population restarts after so many idle generations.
_RESTART_AFTER = 12
# Once any strategy leaves less than this share unexplained, the data look like a law.
_LAWLIKE = 0.003
# For so many generations, the laws get a fair chance even if the data do not.
_OPENING_GENERATIONS = 140
# No prior keeps a law in check, so unless it is convincing it must keep within these limits.
_MODEST = Limits(max_size=24, max_depth=1, max_width=25.0)

# Terms in float32, summed in float64, resolve no smaller share of the variance than this.
_FLOOR = 1e-11

_RECIPES: Recipes = (
    (2, Site.NEW_TERM, "op(x, x)"),
    (2, Site.NEW_TERM, "f(x)"),
    (1, Site.NEW_TERM, "f(op(x, x))"),
    (1, Site.NEW_TERM, "add(x, one)"),
    (2, Site.NEW_TERM, "add(by(x, x), one)"),
    (1, Site.NEW_TERM, "add(f(x), one)"),
    (1, Site.NEW_TERM, "op(by(x, x), op(x, x))"),
    (1, Site.NEW_TERM, "add(by(x, x), mul(one, by(x, x)))"),
    (1, Site.NEW_TERM, "add(square(x), mul(one, square(x)))"),
    (1, Site.NEW_TERM, "add(f(by(x, x)), one)"),
    (1, Site.NEW_TERM, "op(part, x)"),
    (1, Site.NEW_TERM, "op(part, part)"),
    (1, Site.NEW_TERM, "f(part)"),
    (1, Site.TERM, "one"),
    (2, Site.TERM, "by(old, x)"),
    (6, Site.PART, "by(old, x)"),
    (1, Site.PART, "by(old, f(x))"),
    (1, Site.PART, "by(old, op(x, x))"),
    (1, Site.PART, "by(old, part)"),
    (1, Site.PART, "op(x, old)"),
    (1, Site.PART, "op(old, x)"),
    (2, Site.PART, "add(old, one)"),
    (1, Site.PART, "add(old, mul(small, x))"),
    (2, Site.PART, "add(old, mul(small, by(x, x)))"),
    (1, Site.PART, "add(old, mul(small, by(part, x)))"),
    (1, Site.PART, "add(old, mul(small, f(x)))"),
    (1, Site.PART, "add(old, mul(one, square(x)))"),
    (1, Site.PART, "add(old, mul(one, op(part, x)))"),
    (1, Site.PART, "mul(old, any)"),
    (2, Site.PART, "f(old)"),
    (2, Site.PART, "square(old)"),
    (4, Site.PART, "inner"),
    (1, Site.PART, "x"),
    (1, Site.PART, "one"),
    (2, Site.INPUT, "x"),
    (1, Site.INPUT, "sub(old, x)"),
    (1, Site.ARGUMENT, "mul(old, slope)"),
    (1, Site.FUNCTION, "f(old)"),
)


class LawStrategy(LeastSquaresStrategy):
    recipes = _RECIPES
    search_rows, fitted_share, surviving_share = 96, 0.2, 0.2

    is_product: bool
    shares: tuple[float, float, float]  # They apply at first, on noisy data, and on lawlike data.

    def __init__(self, rows: TrainingRows, settings: TreeSettings, seed: int) -> None:
        restart_after = settings.restart_after and min(settings.restart_after, _RESTART_AFTER)
        super().__init__(rows, replace(settings, restart_after=restart_after), seed)

    def make_inputs(self) -> Inputs:
        """Scale only by powers of 1000, so that like units still add up."""
        features, origins, scales = list(range(len(self.rows.X))), [], []
        for origin, mean, spread in (locate(self.rows, feature) for feature in features):
            thousands = round(math.log10(math.hypot(mean, spread) or 1.0) / 3)
            origins.append(origin)
            scales.append(float(f"1e{3 * min(thousands, 102)}"))
        return Inputs(features, Scaling.of(0.0, scales, origin=origins))

    @property
    def form(self) -> Form:
        return Form(self.is_product, True, 2 * self.settings.constant_steps)

    @property
    def limits(self) -> Limits:
        """They are loose, because a law's weights and intercept often simplify away."""
        max_size = min(2 * self.settings.max_size + 4, _LARGEST_LAW)
        return Limits(max_size, self.settings.max_depth + 2, ANY_WIDTH)

    def criterion(self, sample: TrainingRows) -> Criterion:
        return Criterion(float(sample.n_observations), _NODE_COST * self.settings.parsimony, _FLOOR)

    def share(self, generation: int, least_unexplained: float) -> float:
        opening, if_noisy, if_lawlike = self.shares
        if least_unexplained < _LAWLIKE:
            return if_lawlike
        return opening if generation < _OPENING_GENERATIONS else if_noisy

    def take_in(self, hard: Indices, are_counterexamples: bool) -> None:
        if are_counterexamples:  # Mere outliers would swamp so small a sample.
            super().take_in(hard, are_counterexamples)

    def sample(self) -> TrainingRows:
        """Give a hard row full weight, since a law must hold on every row."""
        return self.rows.take(
            np.union1d(np.arange(len(self.rows.y))[: self.search_rows], self.hard)
        )

    def is_worth_keeping(self, outcomes: NDArray[Any]) -> NDArray[np.bool_]:
        pairs = outcomes[["size", "width"]].tolist()
        is_modest = np.array([allows(_MODEST, size, 1, width) for size, width in pairs], bool)
        is_convincing = outcomes["unexplained"] < CONVINCING
        return super().is_worth_keeping(outcomes) & (is_modest | is_convincing)

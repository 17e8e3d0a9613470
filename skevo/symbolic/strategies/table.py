"""The strategy for measured tables: a sum of many smooth terms of standardised inputs.

Priors on the weights and constants keep it cautious, and no term may have a pole in the box.
"""

import copy
from collections.abc import Sequence

import numpy as np

from skevo.formulas.formula import Formula, total, variable
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.symbolic.archive import Archive
from skevo.symbolic.constraints import box_of
from skevo.symbolic.fitting.criterion import Criterion, bic_node_cost
from skevo.symbolic.fitting.design import Design, Form
from skevo.symbolic.fitting.fitter import MOST_TERMS
from skevo.symbolic.fitting.inputs import SCALING_ROWS, Inputs, locate, round_down
from skevo.symbolic.limits import FINITE_WIDTH, Limits
from skevo.symbolic.mutation.patterns import Recipes, Site
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.least_squares import LeastSquaresStrategy
from skevo.symbolic.strategies.strategy import Strategy
from skevo.tables.rows import TrainingRows
from skevo.tables.scaling import Scaling
from skevo.tables.statistics import mean_and_spread
from skevo.trees.encoding import to_tree
from skevo.trees.flat import Nodes, stack

# These, and the recipes' shares, were chosen on the development tables.
# The search pays less for a node than the final selection does, as growing and pruning finds more.
_SEARCH_PARSIMONY = 0.7
# These are the precisions of the Gaussian priors on a term's range, and on its inner constants.
_WEIGHT_DECAY, _CONSTANT_DECAY = 6.0, 1.5
# A term that won among so many gained about this much deviance by luck, for each of its nodes.
_LUCK_PER_NODE = 0.6
# A feature with more skewness than this is offered as its logarithm too.
_SKEWED = 1.0
# The logarithm's origin lies this share of the typical value below the lowest one.
_ORIGIN_GAP = 0.1
_DEPTH_CHECKED_EVERY = 24

# Sums in float32 resolve no smaller share of the variance than this.
_FLOOR = 1e-9
# A linear term has so many nodes: a sign, a weight, a product and its input.
_LINEAR_TERM_SIZE = 4

_RAMP = "add(mul(slope, x), knot)"
_PLANE = "add(add(mul(slope, x), mul(slope, x)), knot)"
_SHIFTED = "add(x, knot)"
_POSITIVE = "add(x, edge)"

_RECIPES: Recipes = (
    (3, Site.NEW_TERM, "x"),
    (4, Site.NEW_TERM, f"tanh({_RAMP})"),
    (3, Site.NEW_TERM, f"tanh({_PLANE})"),
    (2, Site.NEW_TERM, f"abs({_SHIFTED})"),
    (1, Site.NEW_TERM, "abs(add(add(x, mul(slope, x)), knot))"),
    (1, Site.NEW_TERM, f"square({_SHIFTED})"),
    (2, Site.NEW_TERM, f"mul({_SHIFTED}, {_SHIFTED})"),
    (1, Site.NEW_TERM, f"sin({_RAMP})"),
    (1, Site.NEW_TERM, f"f({_PLANE})"),
    (1, Site.NEW_TERM, "exp(mul(small, x))"),
    (1, Site.NEW_TERM, f"f({_POSITIVE})"),
    (1, Site.NEW_TERM, f"div({_SHIFTED}, {_POSITIVE})"),
    (1, Site.NEW_TERM, f"mul(term, {_SHIFTED})"),
    (1, Site.NEW_TERM, f"mul(part, tanh({_RAMP}))"),
    (2, Site.TERM, "mul(old, add(mul(small, x), one))"),
    (2, Site.TERM, f"mul(old, {_SHIFTED})"),
    (2, Site.TERM, f"mul(old, add(tanh({_RAMP}), any))"),
    (1, Site.TERM, f"mul(add(old, any), tanh({_RAMP}))"),
    (1, Site.TERM, "mul(old, exp(mul(small, x)))"),
    (1, Site.TERM, f"div(old, {_POSITIVE})"),
    (2, Site.TERM, "f(add(mul(any, old), small))"),
    (1, Site.TERM, "f(add(add(mul(any, old), mul(any, term)), small))"),
    (1, Site.TERM, "one"),
    (6, Site.ARGUMENT, "add(old, mul(small, x))"),
    (1, Site.ARGUMENT, "add(old, mul(small, part))"),
    (1, Site.ARGUMENT, "mul(old, slope)"),
    (2, Site.INPUT, "x"),
    (2, Site.INPUT, "add(old, mul(small, x))"),
    (1, Site.INPUT, "mul(old, add(mul(small, x), one))"),
    (1, Site.INPUT, "f(add(old, any))"),
    (2, Site.FUNCTION, "f(old)"),
    (3, Site.PART, "inner"),
    (1, Site.PART, "op(old, x)"),
    (1, Site.PART, "any"),
    (4, Site.NEW_TERM, f"own({_RAMP})"),
    (2, Site.TERM, f"mul(old, own({_RAMP}))"),
    (2, Site.NEW_TERM, "own_op(x, any)"),
    (2, Site.NEW_TERM, f"own_op(x, {_RAMP})"),
)


class TableStrategy(LeastSquaresStrategy):
    """Its first population holds the linear model."""

    name, recipes = "table", _RECIPES
    search_rows, fitted_share, surviving_share = 8192, 0.07, 0.06

    def __init__(self, rows: TrainingRows, settings: TreeSettings, seed: int) -> None:
        self._max_depth = settings.max_depth
        super().__init__(rows, settings, seed)
        strongest = np.argsort(-np.abs(self.design.correlations()[: len(rows.X)]), kind="stable")
        n_terms = min(settings.max_size // _LINEAR_TERM_SIZE + 1, MOST_TERMS)
        self.seeds.append(to_tree(total([variable(index) for index in strongest[:n_terms]])))

    def make_inputs(self) -> Inputs:
        """Standardise each feature, and then the logarithms of the skewed ones."""
        rows, weight, box = self.rows, self.rows.weight[:SCALING_ROWS], box_of(self.rows)
        inputs = [(feature, *locate(rows, feature), False) for feature in range(len(rows.X))]
        for feature, origin, centre, spread, _ in inputs[:]:
            values = rows.X[feature, :SCALING_ROWS]
            skewness = np.mean(((values - origin - centre) / (spread or 1.0)) ** 3 * weight)
            is_skewed = skewness > _SKEWED and len(np.unique(values)) > 3
            if is_skewed and self.settings.function_set.has("log"):
                origin = _log_origin(values, rows.X[feature].min(), box[feature, 0])
                moments = mean_and_spread(np.log(values - origin), weight)
                inputs.append((feature, origin, *moments, True))
        features, origins, centres, spreads, logged = zip(*inputs, strict=True)
        return Inputs(list(features), Scaling.of(centres, spreads, origin=origins, logged=logged))

    @property
    def form(self) -> Form:
        return Form(is_product=False, is_law=False, constant_steps=self.settings.constant_steps)

    @property
    def limits(self) -> Limits:
        return Limits(self.settings.max_size, self._max_depth, FINITE_WIDTH)

    def criterion(self, sample: TrainingRows) -> Criterion:
        node_cost = _SEARCH_PARSIMONY * self.settings.parsimony * bic_node_cost(self.rows)
        n_observations = float(sample.n_observations)
        return Criterion(
            n_observations,
            node_cost,
            _FLOOR,
            weight_decay=_WEIGHT_DECAY,
            constant_decay=_CONSTANT_DECAY,
        )

    def learn_from(self, peers: Sequence[Strategy]) -> None:
        """Lower the limit if the best tree is written deeper than the search reckoned."""
        is_due = self.evolution.generation % _DEPTH_CHECKED_EVERY == 0
        if is_due and self.best_formula().depth > self.settings.max_depth and self._max_depth > 3:
            self._max_depth -= 1
            self.rescore()

    def own_loss(self) -> float | None:
        loss = self.settings.loss
        return loss.in_units(self.unexplained, self.spread) if loss.for_search is loss else None

    def candidates(self, sample: TrainingRows) -> list[Formula]:
        """Prune the largest tree to fill the front, and shrink the weights of weak terms."""
        trees, design = stack(self._pruned_archive().front(), self.grammar.max_size), self.design
        if len(sample.y) > self.search_rows:
            design = self.design_on(sample)
            trees = self._refit(trees, design)
        luck = _LUCK_PER_NODE * self.settings.parsimony
        design = design._replace(
            form=design.form._replace(constant_steps=0),
            criterion=design.criterion._replace(luck_per_node=luck),
        )
        return [self.read(tree) for tree in self._refit(trees, design)]

    def _refit(self, trees: Nodes, design: Design) -> Nodes:
        """Fit trees again in place, and give those that are still allowed."""
        rows, bars = np.arange(len(trees)), np.full(len(trees), np.inf)
        with Threads() as threads:
            outcomes = self.fitter.fit_constants(trees, rows, design, bars, threads)
        return trees[np.isfinite(outcomes["score"])]

    def _pruned_archive(self) -> Archive:
        """Copy the archive, and add what is left as term after term leaves its largest tree.

        The search passes through the small sizes early, so these are often better.
        """
        archive, row = copy.deepcopy(self.archive), np.zeros(1, np.int64)
        trees, limit = stack(archive.front()[-1:], self.grammar.max_size), self.limits.max_size
        with Threads() as threads:
            while len(trees) and limit > 1:
                smaller = self.screened._replace(limits=self.limits._replace(max_size=limit))
                self.fitter.screen(trees, row, smaller, self.unexplained, threads)
                outcomes = self.fitter.fit_constants(
                    trees, row, self.design, np.full(1, np.inf), threads
                )
                self.remember(archive, trees, row, outcomes)
                limit = min(limit, int(outcomes["size"][0])) - 1
        return archive


def _log_origin(values: Doubles, lowest: float, box_end: float) -> float:
    """Choose 0 if the values start near it, and otherwise a round number just outside the box."""
    typical = float(np.median(values[values > lowest]) - lowest)
    gap = max(_ORIGIN_GAP * typical, abs(lowest) * 1e-12)
    return 0.0 if 0 < lowest < 2 * typical else round_down(box_end - gap, gap)

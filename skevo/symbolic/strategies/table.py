"""The strategy for measured tables: a sum of many smooth terms of standardised inputs.

Priors on the weights and constants keep it cautious, and no term may have a pole in the box.
"""

import copy
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from skevo.formulas.formula import Formula, total, variable
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.constraints.box import box_of
from skevo.symbolic.constraints.laws import LONGEST_LAW
from skevo.symbolic.constraints.limits import FINITE_WIDTH, Limits
from skevo.symbolic.criteria.bic import Criterion, bic_node_cost
from skevo.symbolic.criteria.node_costs import node_costs
from skevo.symbolic.fitting.design import Design, Form
from skevo.symbolic.fitting.fitter import MOST_TERMS
from skevo.symbolic.fitting.inputs import SCALING_ROWS, Inputs, locate, round_down
from skevo.symbolic.mutation.patterns import Recipes, Site
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.archive import Archive
from skevo.symbolic.strategies.least_squares import LeastSquaresStrategy
from skevo.symbolic.strategies.strategy import Strategy
from skevo.tables.rows import TrainingRows
from skevo.tables.scaling import Scaling
from skevo.tables.statistics import mean_and_spread
from skevo.trees.encoding import to_tree
from skevo.trees.flat import Nodes, stack
from skevo.trees.symbols import IS_WAVE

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
# The limits are reviewed after so many generations.
_REVIEWED_EVERY = 24
# The cost of a node is set anew once it has risen by this factor.
_NEW_COST = 1.25
_ROWS_FOR_WAVES = 300
# An exponential and its factor add so many levels. Of so few, none is kept for the guards.
_LINK_LEVELS, _FEW_LEVELS = 2, 7
# Rival table strategies each get so many generations, and then the best gets the rest.
_TRIAL_GENERATIONS = 16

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
        # A long formula may need room for a floor and a ceiling.
        n_guards = 2 * (settings.allows_guards and settings.max_size > LONGEST_LAW)
        self._max_size = settings.max_size - 2 * n_guards
        self._has_lost = False
        self._deepest = settings.max_depth - n_guards * (settings.max_depth > _FEW_LEVELS)
        self._max_depth = self._deepest
        self._left = 1.0  # This is the least share that was unexplained at a review.
        super().__init__(rows, settings, seed)
        strongest = np.argsort(-np.abs(self.design.correlations()[: len(rows.X)]), kind="stable")
        n_terms = min(settings.max_size // _LINEAR_TERM_SIZE + 1, MOST_TERMS)
        inputs = [variable(index) for index in strongest[:n_terms]]
        self._linear = to_tree(total(inputs))
        # With more columns than rows, the whole linear model is no guide.
        self.seeds += [self._linear, to_tree(total(inputs[:1]))]

    def choose_functions(self) -> list[int]:
        """Leave waves to the laws if the rows are so few that some wave always fits them."""
        functions, is_small = super().choose_functions(), self.rows.n_observations < _ROWS_FOR_WAVES
        return [each for each in functions if not (is_small and IS_WAVE[each])] or functions

    def make_inputs(self) -> Inputs:
        """Standardise each feature, and then the logarithms of the skewed ones."""
        rows, weight, box = self.rows, self.rows.weight[:SCALING_ROWS], box_of(self.rows)
        inputs = [(feature, *locate(rows, feature), False) for feature in range(len(rows.X))]
        for feature, origin, centre, spread, _ in inputs[:]:
            values = rows.X[feature, :SCALING_ROWS]
            skewness = np.mean(((values - origin - centre) / (spread or 1.0)) ** 3 * weight)
            is_skewed = skewness > _SKEWED and len(np.unique(values)) > 3
            if is_skewed and self.settings.function_set.has("log"):
                origin = _log_origin(values, rows.ranges[feature, 0], box[feature, 0])
                moments = mean_and_spread(np.log(values - origin), weight)
                inputs.append((feature, origin, *moments, True))
        features, origins, centres, spreads, logged = zip(*inputs, strict=True)
        return Inputs(list(features), Scaling.of(centres, spreads, origin=origins, logged=logged))

    @property
    def form(self) -> Form:
        return Form(is_product=False, is_law=False, constant_steps=self.settings.constant_steps)

    @property
    def limits(self) -> Limits:
        return Limits(
            self._max_size, self._max_depth - _LINK_LEVELS * self.loss.is_logged, FINITE_WIDTH
        )

    def criterion(self, sample: TrainingRows) -> Criterion:
        n_observations = float(sample.n_observations)
        # The selection adds the two costs, but growing beyond its choice and pruning finds more.
        costs = node_costs(self.rows, self.loss)
        reading = n_observations * float(costs.reading(self._left))
        node_cost = (
            max(bic_node_cost(self.rows), reading) * _SEARCH_PARSIMONY * self.settings.parsimony
        )
        return Criterion(
            n_observations,
            node_cost * costs.search_factor,
            _FLOOR,
            weight_decay=_WEIGHT_DECAY,
            constant_decay=_CONSTANT_DECAY,
            linear_share=costs.linear_share,
        )

    def share(self, generation: int, peers: Sequence[Strategy]) -> float:
        rivals = [peer for peer in peers if isinstance(peer, TableStrategy)]
        n_tried = min(rival.evolution.generation for rival in rivals) - self.first_generation
        if len(rivals) == 1 or n_tried < _TRIAL_GENERATIONS:
            return 1 / len(rivals)
        self._has_lost = self is not _winner(rivals)
        return 0.0 if self._has_lost else 1.0

    @cached_property
    def trial_scores(self) -> tuple[float, float]:
        """Its standing at the end of the trial, and a criterion like AIC by the user's loss.

        A standing rests on a model of the noise, so it counts only under least squares.
        """
        formula, loss = self.best_formula(), self.settings.loss
        rows = self.rows.head(self.search_rows)
        error = Yardstick.of(rows, loss).unexplained(formula, rows)
        criterion = rows.n_observations * math.log(error + _FLOOR) + formula.size
        return self.standing.score if loss.is_least_squares else criterion, criterion

    def learn_from(self, peers: Sequence[Strategy]) -> None:
        """Follow the selection's cost of a node, and its depth, which the search only estimates."""
        if self.evolution.generation % _REVIEWED_EVERY:
            return
        is_too_deep = self.best_formula().depth > self._deepest and self._max_depth > 3
        self._max_depth -= is_too_deep
        self._left = min(self._left, self.unexplained + _FLOOR)
        cost = self.criterion(self.sample()).node_cost
        if is_too_deep or cost > _NEW_COST * self.design.criterion.node_cost:
            self.rescore()

    def own_loss(self) -> float | None:
        loss = self.settings.loss
        return loss.in_units(self.unexplained, self.spread) if loss.for_search is loss else None

    def candidates(self, sample: TrainingRows) -> list[Formula]:
        """Prune the largest tree to fill the front, and shrink the weights of weak terms."""
        if self._has_lost:
            return [self.best_formula()]
        front = self._pruned(copy.deepcopy(self.archive), self.archive.front()[-1:])
        if self.loss.is_for_labels:  # Logistic regression, thinned out, is often hard to beat.
            front += self._pruned(Archive(), [self._linear])
        trees, design = stack(front, self.grammar.max_size), self.design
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

    def _pruned(self, archive: Archive, largest: list[Nodes]) -> list[Nodes]:
        """Add what is left as term after term leaves the largest tree, and give the front.

        The search passes through the small sizes early, so these are often better.
        """
        row = np.zeros(1, np.int64)
        trees, limit = stack(largest, self.grammar.max_size), self.limits.max_size
        with Threads() as threads:
            while len(trees) and limit > 1:
                smaller = self.screened._replace(limits=self.limits._replace(max_size=limit))
                self.fitter.screen(trees, row, smaller, self.expected_share, threads)
                outcomes = self.fitter.fit_constants(
                    trees, row, self.design, np.full(1, np.inf), threads
                )
                self.remember(archive, trees, row, outcomes)
                limit = min(limit, int(outcomes["size"][0])) - 1
        return archive.front()


def _winner(rivals: list[TableStrategy]) -> TableStrategy:
    """Prefer a logarithm unless it is worse by both scores, as it chases no huge rows."""
    winner, *others = sorted(rivals, key=lambda rival: not rival.loss.is_logged)
    for rival in others:
        winner = rival if np.less(rival.trial_scores, winner.trial_scores).all() else winner
    return winner


def _log_origin(values: Doubles, lowest: float, box_end: float) -> float:
    """Choose 0 if the values start near it, and otherwise a round number just outside the box."""
    typical = float(np.median(values[values > lowest]) - lowest)
    gap = max(_ORIGIN_GAP * typical, abs(lowest) * 1e-12)
    return 0.0 if 0 < lowest < 2 * typical else round_down(box_end - gap, gap)

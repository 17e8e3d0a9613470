"""The base of the strategies for laws: few terms of unshifted inputs, judged by their length.

The survivors are the best trees of every length, so short forms are never crowded out. Rows are
weighted by the noise that the best tree of any strategy has shown so far.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from skevo.formulas.algebra import simplify
from skevo.formulas.evaluation import evaluate
from skevo.formulas.factoring import cleared
from skevo.formulas.formula import Formula, call
from skevo.kernels.arrays import Doubles
from skevo.kernels.random import derive_key
from skevo.losses import Loss
from skevo.losses.noise import Noise
from skevo.symbolic.constraints.laws import FEW_COLUMNS
from skevo.symbolic.constraints.limits import ANY_WIDTH, Limits
from skevo.symbolic.criteria.bic import Criterion
from skevo.symbolic.criteria.description_length import Prior
from skevo.symbolic.fitting.design import Form
from skevo.symbolic.fitting.inputs import SCALING_ROWS, GroupInputs, Inputs, locate
from skevo.symbolic.mutation.law_recipes import GROUP_RECIPES, LAW_RECIPES
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.archive import Archive, Elite
from skevo.symbolic.strategies.least_squares import LeastSquaresStrategy
from skevo.symbolic.strategies.standing import Standing
from skevo.symbolic.strategies.strategy import Emigrants, Strategy
from skevo.symbolic.strategies.views import PLAIN_VIEW, View
from skevo.tables.rows import TrainingRows
from skevo.tables.scaling import Scaling
from skevo.trees.flat import Indices, Nodes

# These, and the strategies' own shares and priorities, were chosen on the development half of the
# law suites.
_MOST_NODES = 50
# A law has at most so much description length.
_LONGEST = 150
# Each fitted constant brings about so much.
_LENGTH_PER_CONSTANT = 18.0
# Under a small `max_size`, it may have so much length for each node, and so much beside.
_LENGTH_PER_NODE, _SPARE_LENGTH = 6, 20
# Its tree may be so many levels deeper than `max_depth`.
_SPARE_LEVELS = 3
# A longer tree survives beside a shorter one if it earns this share of its extra length.
_LENIENCY = 0.4
# A law is found soon or not at all, so a population restarts after so many idle generations.
_RESTART_AFTER = 14
# It offers so many of its best trees as candidates.
_BEST_TREES = 10
# It lends so many to all the laws as donors.
_DONORS = 6
# A short tree is fitted as soon as one whose estimate ranks so many times better.
_SHORT_FIRST = 1.5
# The rows are weighted anew once the logarithms of their weights would change by this much.
_NEW_WEIGHTS = 0.7
# That is also done if one outlier's would change by this much.
_NEW_OUTLIER = 2.0
# Weights take the target for the prediction, which is wrong under more relative noise than this.
# So much is seldom noise at all, but a wave that has not been found yet.
_MOST_RELATIVE_NOISE = 0.5
# Beside the table strategy's 1, the laws share so many generations if the data look like a law.
_IF_LAWLIKE = 12.0
# They share so many if a law does as well as any formula on noisy data, or during the opening.
_IF_LEVEL, _OPENING_GENERATIONS = 1.0, 40
_OTHERWISE = 0.1
# The data look like a law if less than this share is unexplained.
_NEARLY_NOISELESS = 0.003
# While a law is level with the best formula, this share may be.
_LITTLE_NOISE = 0.1
# A strategy is level with another within this score.
_LEVEL = 15.0
# One that is not has its share cut to this.
_BEHIND = 0.5
# One that is behind by this much offers only the first of its best trees.
_LOST = 150.0
# Columns whose magnitudes are within this ratio share a scale.
_ALIKE = 300.0
# That scale is 1 if they are within so many decades of 1.
_UNSCALED_DECADES = 6
# Its best tree is compared with the other strategies' once it has gained this much.
_ASSESSED_GAIN = 3.0
# Under a logarithm or a reciprocal, a row within so many times the noise of 0 counts for little.
_NOISE_NEAR_ZERO = 2.5
# A response is centred only if its mean is so many spreads from 0.
_FAR_FROM_ZERO = 30.0

# Terms in float32, summed in float64, resolve no smaller share of the variance than this.
_FLOOR = 1e-11


class LawStrategy(LeastSquaresStrategy):
    """A subclass fits its terms to some function of the target, which is its link."""

    search_rows, fitted_share, surviving_share = 128, 0.4, 0.16

    is_product: ClassVar[bool] = False
    avoids_zero: ClassVar[bool] = True  # If so, its link turns noise near 0 into wild values.
    priority: ClassVar[float]  # This is its part of the laws' share of the generations.

    def __init__(
        self, rows: TrainingRows, settings: TreeSettings, seed: int, view: View = PLAIN_VIEW
    ) -> None:
        self.view, self.name = view, self.name + view.name
        self.recipes = GROUP_RECIPES if view.groups else LAW_RECIPES
        self._noise, self._outlier_weights = self.first_noise(rows), np.ones(0)
        self._library: list[Nodes] = []
        self._foreign: list[Nodes] = []  # These are the best trees of another island.
        self._envelope, self._elite = np.zeros(1), Elite(_BEST_TREES)
        self._followed = Standing()
        restart_after = settings.restart_after and min(settings.restart_after, _RESTART_AFTER)
        gentler = max(settings.tournament_size - 1, 1)  # Survival does most of the selecting.
        settings = replace(settings, restart_after=restart_after, tournament_size=gentler)
        super().__init__(rows, settings, seed)

    @classmethod
    def start(
        cls, rows: TrainingRows, settings: TreeSettings, seed: int, views: list[View]
    ) -> list[Self]:
        if settings.loss.is_for_labels:  # A few labels say too little to show a law.
            return []
        head = rows.head(cls.search_rows)
        return [
            cls(rows, settings, derive_key(seed, cls.name + view.name), view)
            for view in views
            if cls.is_product or not view.is_for_products
            if cls.suits(
                replace(head, y=np.nan_to_num(view.target(head), posinf=0, neginf=0)), settings
            )
        ]

    def first_noise(self, rows: TrainingRows) -> Noise:
        """Guess the noise's shape, before any fit has shown it."""
        return Noise(1.0)

    @abstractmethod
    def link(self, y: Doubles) -> tuple[Doubles, Doubles]:
        """Give the response, and the factor by which its errors become the target's."""

    def unlink(self, fitted: Doubles, y: Doubles) -> Doubles:
        """Undo the link. The target may lend its sign."""
        return fitted

    def law(self, tree: Nodes) -> Formula:
        """Give what a chain fits to the view's target, as a formula of the inputs."""
        return call("add", call("mul", self.spread, self.weighted_sum(tree)), self.centre)

    def from_response(self, fitted: Doubles, rows: TrainingRows) -> Doubles:
        return self.view.predictions(self.unlink(fitted, self.view.target(rows)), rows)

    def read(self, tree: Nodes) -> Formula:
        formula = self.in_features(self.law(tree))
        if self.view != PLAIN_VIEW:
            formula = simplify(self.view.prediction(formula), self.idiom)
        if self.view.groups:
            formula = min(formula, cleared(formula, self.idiom), key=attrgetter("size"))
        return formula

    def add_formula(self, formula: Formula) -> None:
        if self.view == PLAIN_VIEW:
            super().add_formula(formula)

    def make_prior(self) -> Prior:
        if self.view.groups:
            return Prior.of(self.rows, np.zeros(len(self.view.groups)))
        return Prior.of(self.rows, self.settings.units.degrees if self.settings.units else None)

    def choose_loss(self) -> Loss:
        return self.settings.loss.for_laws

    def make_inputs(self) -> Inputs:
        """Scale by powers of ten, and like magnitudes alike, so that like units still add up."""
        rows, groups = self.rows, self.view.groups
        if groups:
            rows = rows.head(SCALING_ROWS)
            rows = replace(rows, X=np.array([evaluate(group, rows.X) for group in groups]))
        origins, means, spreads = np.array([locate(rows, at) for at in range(len(rows.X))]).T
        sizes = np.log10(np.append(np.hypot(means, spreads), 1.0) + 1e-300)
        order = np.argsort(sizes)
        kinds = np.empty_like(order)
        kinds[order] = np.cumsum(np.diff(sizes[order], prepend=-np.inf) > math.log10(_ALIKE))
        powers = np.round(np.bincount(kinds, sizes)[kinds] / np.bincount(kinds)[kinds])
        powers[(kinds == kinds[-1]) & (np.abs(sizes) < _UNSCALED_DECADES)] = 0
        scaling = Scaling.of(0.0, [float(f"1e{each:.0f}") for each in powers[:-1]], origin=origins)
        features = list(range(len(origins)))
        return GroupInputs(features, scaling, groups) if groups else Inputs(features, scaling)

    @property
    def form(self) -> Form:
        return Form(self.is_product, True, 2 * self.settings.constant_steps)

    @property
    def most_nodes(self) -> int:
        return _MOST_NODES

    @property
    def limits(self) -> Limits:
        """They are loose, because a law's weights and intercept often simplify away."""
        longest = min(_LENGTH_PER_NODE * self.settings.max_size + _SPARE_LENGTH, _LONGEST)
        return Limits(longest, self.settings.max_depth + _SPARE_LEVELS, ANY_WIDTH)

    def criterion(self, sample: TrainingRows) -> Criterion:
        n_rows = float(sample.n_observations)
        return Criterion(n_rows, self.settings.parsimony, _FLOOR, _LENGTH_PER_CONSTANT)

    def sample(self) -> TrainingRows:
        """Give a hard row full weight, since a law must hold on every row."""
        first = np.arange(min(self.search_rows, len(self.rows.y)))
        return self.rows.take(np.union1d(first, self.hard))

    @np.errstate(all="ignore")
    def response(self, rows: TrainingRows) -> TrainingRows:
        y, weight = self._weighted(rows, self._noise, self._outlier_weights)
        return replace(rows, y=y, weight=weight)

    def scale_of_response(self) -> tuple[float, float]:
        """Leave a product's logarithm unscaled, so that its weights are its exponents."""
        response = self.response(self.sample())
        if not self.loss.is_least_squares:
            centre, spread = self.loss.scale_of(response.y, response.weight)
        else:
            share = response.weight / response.weight.sum()
            centre = float(share @ response.y)
            spread = float(np.hypot.reduce((response.y - centre) * np.sqrt(share))) or 1.0
        if abs(centre) < _FAR_FROM_ZERO * spread and not self.is_product:
            centre = 0.0  # An intercept of 0 then means none.
        return centre, 1.0 if self.is_product else spread

    def share(self, generation: int, peers: Sequence[Strategy]) -> float:
        best = min(peer.standing for peer in peers)
        best_law = min(peer.standing for peer in peers if isinstance(peer, LawStrategy))
        is_level = best_law.score < best.score + _LEVEL
        if best.unexplained < (_LITTLE_NOISE if is_level else _NEARLY_NOISELESS):
            total = _IF_LAWLIKE
        elif is_level and len(self.rows.X) <= FEW_COLUMNS:  # The table strategy is soon done.
            total = _IF_LAWLIKE / 2
        else:
            total = _IF_LEVEL if is_level or generation < _OPENING_GENERATIONS else _OTHERWISE
        is_behind = self.evolution.generation > 2 and self.standing.score > best_law.score + _LEVEL
        return total * self.priority * self.view.priority * (_BEHIND if is_behind else 1.0)

    def learn_from(self, peers: Sequence[Strategy]) -> None:
        """Take the other laws' best trees as donors, and the noise of the best tree of all."""
        laws = [peer for peer in peers if isinstance(peer, LawStrategy)]
        laws = [law for law in laws if law.view.groups == self.view.groups]
        self._library = [tree for law in laws for tree in law._best_trees() + law._foreign]
        best = min(peer.standing for peer in peers)
        is_news = best is not self._followed and best.score < math.inf
        is_news = is_news and best.noise.relative < _MOST_RELATIVE_NOISE
        if is_news and self.evolution.age >= 2 and self.loss.is_least_squares:
            self._followed = best
            if self._would_reweigh(best):
                self._noise, self._outlier_weights = best.noise, best.outlier_weights
                self.rescore()

    def emigrants(self) -> Emigrants:
        return super().emigrants()._replace(trees=self._best_trees())

    def welcome(self, trees: list[Nodes]) -> None:
        """Take them only as donors, since a population that they joined would copy their island."""
        self._foreign = trees

    def donors(self) -> list[Nodes]:
        return [tree for tree in self._library if len(tree) <= self.grammar.max_size]

    def bars(self, rows: Indices) -> Doubles:
        """Give the score of a tree of that length that would just survive."""
        if not self.evolution.age:
            return np.full(len(rows), 1e9)
        sizes = np.minimum(self.sizes[rows], len(self._envelope) - 1)
        return self._envelope[sizes] + self._extra_cost(self.sizes[rows])

    def order_for_fitting(self, rows: Indices, estimates: Doubles) -> Indices:
        """Take the best and the shortest in turn, as a short form may gain most by fitting."""
        by_estimate = np.argsort(super().order_for_fitting(rows, estimates))
        by_length = np.argsort(np.argsort(self.sizes[rows], kind="stable"))
        return np.argsort(np.minimum(by_estimate, _SHORT_FIRST * by_length), kind="stable")

    def rank(self, rows: Indices, losses: Doubles) -> Indices:
        """Sort by non-domination in length and lenient score, without trees that score alike."""
        lenient = losses - self._extra_cost(self.sizes[rows])
        order = np.lexsort([lenient, self.sizes[rows]])
        misfits = np.round(losses - self.design.criterion.node_cost * self.sizes[rows], 1)
        order = order[np.sort(np.unique(misfits[order], return_index=True)[1])]
        self._envelope = np.full(self.sizes[rows].max() + 1, lenient[order[0]])
        np.minimum.at(self._envelope, self.sizes[rows], lenient)
        self._envelope = np.minimum.accumulate(self._envelope)
        fronts: list[Indices] = []
        n_wanted = 2 * (self.settings.n_survivors or 0)
        while len(order) and sum(map(len, fronts)) < n_wanted:
            is_front = lenient[order] <= np.minimum.accumulate(lenient[order])
            fronts.append(order[is_front][::-1])
            order = order[~is_front]
        return rows[np.concatenate(fronts)]

    def remember(self, archive: Archive, trees: Nodes, rows: Indices, fits: NDArray[Any]) -> None:
        super().remember(archive, trees, rows, fits)
        self._elite.add(trees, rows, fits["score"])

    def rescore(self) -> None:
        self.seeds += self._elite.trees
        self._elite = Elite(_BEST_TREES)
        super().rescore()

    def take_in(self, hard: Indices, are_counterexamples: bool) -> None:
        if are_counterexamples:  # Mere outliers would swamp so small a sample.
            super().take_in(hard, are_counterexamples)

    def worth_assessing(self) -> float:
        return _ASSESSED_GAIN

    def candidates(self, sample: TrainingRows) -> list[Formula]:
        """Give its best trees, the best first, and then the shorter ones on its front."""
        cost = self.design.criterion.node_cost
        is_lost = self.standing.score > self._followed.score + _LOST
        trees = self._elite.trees[: 1 if is_lost else None] + self.archive.front(_LENIENCY * cost)
        return [self.read(tree) for tree in {id(tree): tree for tree in trees}.values()]

    def _best_trees(self) -> list[Nodes]:
        return self.archive.front(_LENIENCY)[-_DONORS:]

    def _extra_cost(self, sizes: Indices) -> Doubles:
        return (1 - _LENIENCY) * self.design.criterion.node_cost * sizes.astype(np.float64)

    def _would_reweigh(self, standing: Standing) -> bool:
        sample = self.sample()
        old = self.response(sample).weight
        new = self._weighted(sample, standing.noise, standing.outlier_weights)[1]
        # A row that counts for nothing either way may change as it likes.
        change = np.log((new / new.mean() + 1e-12) / (old / old.mean() + 1e-12))
        outliers = self._padded(standing.outlier_weights, sample)
        outliers /= self._padded(self._outlier_weights, sample)
        return bool(np.std(change) > _NEW_WEIGHTS or np.ptp(np.log(outliers)) > _NEW_OUTLIER)

    @np.errstate(all="ignore")
    def _weighted(
        self, rows: TrainingRows, noise: Noise, outliers: Doubles
    ) -> tuple[Doubles, Doubles]:
        response, slope = self.link(self.view.target(rows))
        roots = np.abs(slope / self.view.slopes(rows) / noise.deviations(rows.y))
        if self.avoids_zero:
            roots /= np.sqrt(1 + (_NOISE_NEAR_ZERO * noise.absolute / rows.y) ** 4)
        is_usable = np.isfinite(response) & np.isfinite(roots)
        roots = np.where(is_usable, roots, 0.0)
        weight = rows.weight * (roots / (roots.max() or 1.0)) ** 2 * self._padded(outliers, rows)
        return np.where(is_usable, response, 0.0), weight + 1e-300

    def _padded(self, outliers: Doubles, rows: TrainingRows) -> Doubles:
        first = outliers[: min(self.search_rows, len(rows.y))]
        return np.append(first, np.ones(len(rows.y) - len(first)))

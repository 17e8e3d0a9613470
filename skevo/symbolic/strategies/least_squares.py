"""The base of the default strategies, which read a tree as terms and solve for their weights.

Every child is screened, the most promising have their constants fitted, and the best trees of
distinct shapes survive.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skevo.formulas.algebra import Idiom, simplify
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call, number, total
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.kernels.together import compiled_together
from skevo.losses import Loss
from skevo.search.objective import Objective
from skevo.symbolic.constraints.box import box_of
from skevo.symbolic.constraints.limits import Limits
from skevo.symbolic.criteria.bic import NODES_PER_CONSTANT, Criterion, size_cost
from skevo.symbolic.criteria.description_length import Prior
from skevo.symbolic.fitting.design import ROOT_WEIGHT, Design, Form, LossTrees, to_columns
from skevo.symbolic.fitting.fitter import Fitter
from skevo.symbolic.fitting.inputs import Inputs, positive_features
from skevo.symbolic.fitting.screening import MOST_OFFERED_INPUTS
from skevo.symbolic.fitting.terms import next_joint
from skevo.symbolic.mutation.filling import Material, Workbench
from skevo.symbolic.mutation.mutate import mutate_children
from skevo.symbolic.mutation.patterns import Patterns, Recipes
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.archive import Archive
from skevo.symbolic.strategies.standing import Assessor, Standing
from skevo.symbolic.strategies.strategy import INITIAL_DEPTH, Strategy
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import stratified_sample
from skevo.trees.encoding import to_formula, to_tree
from skevo.trees.flat import NODE, Grammar, Indices, Nodes, detached, distinct
from skevo.trees.intervals import ranges
from skevo.trees.offspring import Offspring
from skevo.trees.steps import to_steps
from skevo.trees.symbols import (
    ADD,
    CONSTANT,
    FIRST_INPUT,
    MUL,
    NONE_DEFINED,
    POW,
    SQUARE,
    Defined,
    arities,
    symbols_of,
)

# These are rules of thumb.
# With more inputs than this, those that go with the target are drawn more often.
_MANY_INPUTS = 24
# A child may outgrow `max_size` by so many nodes, and have so many terms, until it is screened.
_EXTRA_NODES, _EXTRA_TERMS = 100, 26
# A gain of so many nodes' cost puts off a restart.
_PROGRESS_IN_NODES = 2
# A tree is compared with the other strategies' once it has gained this much for each row.
_ASSESSED_GAIN = 0.03


class LeastSquaresStrategy(Strategy):
    """A subclass sets `search_rows` and the attributes below, and defines the abstract methods."""

    recipes: Recipes  # These are its mutations.
    fitted_share: ClassVar[float]  # This share of each generation has its constants fitted.
    surviving_share: ClassVar[float]

    def __init__(self, rows: TrainingRows, settings: TreeSettings, seed: int) -> None:
        self.rows, self.settings = rows, settings
        self.inputs, self.hard = self.make_inputs(), np.empty(0, np.int64)
        self.prior, self.loss = self.make_prior(), self.choose_loss()
        self._assessor, self.standing = Assessor(rows, settings), Standing()
        self.centre, self.spread = self.scale_of_response()
        self.idiom = Idiom(
            self.inputs.anchors(), settings.function_set.has("sin", "cos"), positive_features(rows)
        )
        self._draw_design()

        size = self.most_nodes
        room = size + min(size, _EXTRA_NODES) + 2 * MOST_OFFERED_INPUTS
        limits = {"max_size": room, "max_depth": room, "initial_depth": INITIAL_DEPTH}
        functions = self.choose_functions()
        symbols = [*functions, *self._terminals()]
        grammar = Grammar.of(arities(len(self.inputs)), symbols, CONSTANT, **limits)
        n_survivors = max(2, round(self.surviving_share * settings.population_size))
        super().__init__(grammar, replace(settings, n_survivors=n_survivors), seed)

        powers = [SQUARE, POW] if settings.function_set.has_any_power else [SQUARE]
        self._patterns = Patterns.of(
            self.recipes, functions, powers, MUL if self.form.is_product else ADD
        )
        self._attributes = self.inputs.attributes(
            box_of(rows), {} if self.form.is_law else settings.trends
        )
        self.fitter = Fitter(self._attributes, self.defined, room, size // 4 + _EXTRA_TERMS)
        self.sizes = np.zeros(len(self.evolution.population.trees), np.int64)  # They go by row.
        self._record = self._assessed_record = np.inf
        self._forget_best()

    @classmethod
    def suits(cls, rows: TrainingRows, settings: TreeSettings) -> bool:
        return settings.least_squares

    @abstractmethod
    def make_inputs(self) -> Inputs:
        """Choose and scale the inputs of its trees, from `self.rows`."""

    @property
    @abstractmethod
    def form(self) -> Form: ...

    @property
    @abstractmethod
    def limits(self) -> Limits: ...

    @abstractmethod
    def criterion(self, sample: TrainingRows) -> Criterion: ...

    @property
    def most_nodes(self) -> int:
        return self.settings.max_size

    def choose_functions(self) -> list[int]:
        return symbols_of(self.settings.function_set)

    def make_prior(self) -> Prior:
        return Prior.of(self.rows)

    def choose_loss(self) -> Loss:
        return self.settings.loss

    def scale_of_response(self) -> tuple[float, float]:
        return self.loss.scale_of(self.rows.y, self.rows.weight)

    def from_response(self, fitted: Doubles, rows: TrainingRows) -> Doubles:
        """Turn a fit of the response into one of the target, which may lend it its sign."""
        return np.exp(fitted) if self.loss.is_logged else fitted

    def response(self, rows: TrainingRows) -> TrainingRows:
        """Give rows with the target that the sum of terms is fitted to, and its weights."""
        return replace(rows, y=self.loss.response(rows.y))

    def read(self, tree: Nodes) -> Formula:
        """Give the simplified formula, of the features, that a fitted chain stands for."""
        scaled = call("mul", self.spread, self.weighted_sum(tree))
        return self.in_features(self.loss.prediction(call("add", scaled, self.centre)))

    def sample(self) -> TrainingRows:
        return stratified_sample(self.rows, self.search_rows, self.hard)

    def design_on(self, sample: TrainingRows) -> Design:
        response = self.response(sample)
        target = (response.y - self.centre) / self.spread
        columns = to_columns(self.inputs.values(sample.X), target, response.weight)
        loss = LossTrees.of(self.loss.for_search, sample.y)
        return Design(columns, self.form, self.limits, self.criterion(sample), loss, self.prior)

    def weighted_sum(self, tree: Nodes) -> Formula:
        """Give what a chain fits to the design's target, as a formula of the inputs."""
        terms = [
            call("mul", weight, _logarithm(term) if self.form.is_product else term)
            for weight, term in weighted_terms(tree, self.defined)
        ]
        return total([number(tree[tree[0]["size"] - 1]["value"]), *terms])

    def in_features(self, formula: Formula) -> Formula:
        inputs = {index: self.inputs.formula(index) for index in formula.variables}
        return simplify(formula.substitute(inputs), self.idiom)

    def add_formula(self, formula: Formula) -> None:
        formula = call("log", formula) if self.loss.is_logged else formula
        features = {index: self.inputs.inverse(index) for index in formula.variables}
        in_inputs = simplify(
            formula.substitute(features), self.idiom._replace(anchors=(), positive=())
        )
        self.seeds.append(to_tree(in_inputs, self.defined))

    def best_formula(self) -> Formula:
        return self.read(self.best_tree) if len(self.best_tree) else number(0)

    def take_in(self, hard: Indices, are_counterexamples: bool) -> None:
        if (np.setdiff1d(hard, self.hard) >= self.search_rows).any():
            self.hard = np.union1d(self.hard, hard)
            self.standing = Standing()
            self.rescore()

    def rescore(self) -> None:
        """Start again from the trees so far, on a new design, since their scores no longer hold."""
        self.seeds += self.living() + self.archive.front()
        self.centre, self.spread = self.scale_of_response()
        self._draw_design()
        self.archive = Archive()
        self.evolution.restart()

    def step(self, threads: Threads) -> None:
        if self.evolution.generation == self.first_generation:
            self._compile_kernels(threads)
        super().step(threads)
        if self._record < self._assessed_record - self.worth_assessing():
            self._assessed_record, predictions = self._record, self.predict(self._assessor.rows)
            self.standing = min(self.standing, self._assessor(predictions, self._best_nodes))

    @np.errstate(all="ignore")
    def predict(self, rows: TrainingRows) -> Doubles:
        """Give the best tree's predictions, without the cost of reading it as a formula."""
        fitted = evaluate(self.weighted_sum(self.best_tree), self.inputs.values(rows.X))
        return self.from_response(self.centre + self.spread * fitted, rows)

    def worth_assessing(self) -> float:
        """Give the gain in score after which the best tree is compared with the peers' again."""
        return _ASSESSED_GAIN * self.design.criterion.n_observations

    def input_texts(self, feature_texts: list[str]) -> list[str]:
        return self.inputs.texts(feature_texts)

    @staticmethod
    def as_stored(formula: Formula) -> Formula:
        """Open a sum's chain, which would need a bracket for each term."""
        terms, rest = [], formula
        while rest.operator == "add":
            terms.append(rest.operands[0])
            rest = rest.operands[1]
        return total([*terms, rest])

    def create(self, trees: Nodes, rows: Indices, grammar: Grammar, key: int) -> None:
        super().create(trees, rows, grammar, key)
        self._forget_best()

    def mutate(self, offspring: Offspring) -> None:
        material = Material(self._patterns, self.grammar, self.design.columns, self._attributes)
        mutate_children(offspring, material, Workbench.of(material, self.defined))

    def is_progress(self, loss: float, record: float) -> bool:
        return loss < record - _PROGRESS_IN_NODES * self.design.criterion.node_cost

    def losses(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        """Give the worst loss to a child that is another's twin, or is not worth fitting."""
        firsts = distinct(trees, rows, CONSTANT)
        self.n_evaluations += len(firsts)
        estimates = self.fitter.screen(
            trees, rows[firsts], self.screened, self.expected_share, threads
        )
        self.sizes[rows[firsts]] = estimates["size"]
        ranked = firsts[self.order_for_fitting(rows[firsts], estimates["score"])]
        n_fitted = max(2, round(self.fitted_share * len(rows)))
        chosen = ranked[distinct(trees, rows[ranked])[:n_fitted]]
        bars = self.bars(rows[chosen])
        outcomes = self.fitter.fit_constants(trees, rows[chosen], self.design, bars, threads)
        self.sizes[rows[chosen]] = outcomes["size"]
        self.remember(self.archive, trees, rows[chosen], outcomes)
        best = outcomes["score"].argmin()
        if outcomes["score"][best] < self._record:
            self._record, self.unexplained = outcomes[["score", "unexplained"]][best].tolist()
            self.best_tree = detached(trees[rows[chosen[best]]])
            size, criterion = outcomes["size"][best], self.design.criterion
            self._best_nodes = NODES_PER_CONSTANT * size / criterion.size_per_constant
            self._screen_around_best()
        losses = np.full(len(rows), np.inf)
        losses[chosen] = outcomes["score"]
        return losses

    def order_for_fitting(self, rows: Indices, estimates: Doubles) -> Indices:
        """Give the places in `rows` of the screened trees, the most promising first."""
        return np.argsort(estimates - self.bars(rows), kind="stable")

    def bars(self, rows: Indices) -> Doubles:
        """Give the score that each of these screened trees should beat to be worth fitting."""
        return np.full(len(rows), min(self._record, 1e9))

    def remember(self, archive: Archive, trees: Nodes, rows: Indices, fits: NDArray[Any]) -> None:
        is_kept = np.isfinite(fits["score"])
        sizes, scores = fits["size"][is_kept], fits["score"][is_kept]
        costs = [size_cost(self.design.criterion, size) for size in sizes.tolist()]
        archive.add(trees, rows[is_kept], sizes, scores - costs)

    def _compile_kernels(self, threads: Threads) -> None:
        """Go through a generation without trees, so that its kernels are compiled at once."""
        trees, none = self.evolution.population.trees, np.empty(0, np.int64)
        offspring = Offspring(trees, none, none, none, none, none, 0)
        with compiled_together():
            self.fitter.fit_constants(trees, none, self.design, np.empty(0), threads)
            self.fitter.screen(trees, none, self.design, 1.0, threads)
            self.mutate(offspring)
            self.settings.method.breeder(trees, none, self.grammar, defaultdict(float))(offspring)
            Objective.create(self, trees, none, self.grammar, 0)
            distinct(trees, none)
            ranges(to_steps(number(0)), np.empty((0, 1, 2)))

    def _draw_design(self) -> None:
        sample = self.sample()
        self.design, self._y = self.design_on(sample), sample.y

    def _forget_best(self) -> None:
        self.best_tree, self._record, self.unexplained = np.empty(0, NODE), np.inf, 1.0
        self._assessed_record = np.inf
        self._screen_around_best()

    def _screen_around_best(self) -> None:
        """Screening is by least squares, so give it a target that pulls as the loss would."""
        self.screened, loss = self.design, self.loss
        self.expected_share = min(self.unexplained, 1.0)  # The priors expect it to be left.
        if not loss.is_least_squares:
            best = self.weighted_sum(self.best_tree) if len(self.best_tree) else number(0)
            fitted = np.nan_to_num(evaluate(best, self.design.inputs))
            weights, steps = loss.for_screening(self.design.target - fitted, self._y)
            self.screened = self.design.with_target(fitted + steps, weights)
            if loss.has_known_noise:
                self._fix_the_noise(weights, steps)

    def _fix_the_noise(self, weights: Doubles, steps: Doubles) -> None:
        """A deviance's noise is known, so the floor makes up what the working residuals lack."""
        weights = weights * np.square(self.design.columns[ROOT_WEIGHT], dtype=float)
        self.expected_share = float(np.average(steps**2, weights=weights))
        criterion = self.design.criterion._replace(
            floor=max(1 / weights.sum() - self.expected_share, 1e-9)
        )
        self.screened = self.screened._replace(criterion=criterion)

    def _terminals(self) -> list[int]:
        symbols = FIRST_INPUT + np.arange(len(self.inputs))
        if len(symbols) <= _MANY_INPUTS:
            return symbols.tolist()
        strength = np.square(self.design.correlations(), dtype=float)
        extra = np.round(len(symbols) * strength / (strength.sum() or 1.0)).astype(int)
        return np.repeat(symbols, 1 + extra).tolist()


def _logarithm(factor: Formula) -> Formula:
    return factor.operands[0] if factor.operator == "exp" else call("log", call("abs", factor))


def weighted_terms(
    chain: Nodes, defined: Defined = NONE_DEFINED
) -> Iterator[tuple[float, Formula]]:
    joint = 0
    while chain[joint]["size"] > 1:
        yield float(chain[joint + 1]["value"]), to_formula(chain, joint + 1, defined)
        joint = next_joint(chain, joint)

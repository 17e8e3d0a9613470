"""What every search strategy is: a population of trees, and a way to read them as formulas."""

import sys
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from skevo.formulas.formula import Formula
from skevo.formulas.parsing import Parser
from skevo.formulas.printing import to_text
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.search.loop import Evolution
from skevo.search.objective import Objective
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.archive import Archive
from skevo.symbolic.strategies.standing import Standing
from skevo.symbolic.strategies.views import View
from skevo.tables.rows import TrainingRows
from skevo.trees.encoding import to_formula, to_tree
from skevo.trees.flat import Grammar, Indices, Nodes, detached_rows
from skevo.trees.symbols import ADD, CONSTANT, FIRST_INPUT, MUL, POW, SQUARE, Defined, defined_in

# Random trees are ramped up to this depth, as in the PORTS paper's regression.
INITIAL_DEPTH = 4
# An island sends so many of its best trees to the others. It is a rule of thumb.
_EMIGRANTS = 4
# So many digits give back the very same float32.
_FLOAT32_DIGITS = 9


class Emigrants(NamedTuple):
    """What a strategy sends to its like on the other islands."""

    score: tuple[float, float]  # The island with the lowest has the best trees.
    trees: list[Nodes]


class Strategy(Objective):
    """A subclass is made from the rows, the settings and a seed, and calls this constructor."""

    name: str  # Its population is stored under this name.
    search_rows: ClassVar[int] = sys.maxsize  # It evolves on a sample of so many rows.

    def __init__(self, grammar: Grammar, settings: TreeSettings, seed: int) -> None:
        self._grammar, self.settings = grammar, settings
        self.evolution = Evolution(grammar, settings, seed)
        self.archive, self.first_generation = Archive(), 0
        self.seeds: list[Nodes] = []  # These join the next random population.
        self.n_evaluations, self.standing = 0, Standing()
        self.unexplained = np.inf  # The present population's best tree leaves this share.

    @classmethod
    def start(
        cls, rows: TrainingRows, settings: TreeSettings, seed: int, views: list[View]
    ) -> list[Self]:
        """Make the populations of this kind that take part in a fit."""
        made = cls.suits(rows, settings) and cls(rows, settings, derive_key(seed, cls.name))  # type: ignore[arg-type]
        return [made] if made else []

    @classmethod
    @abstractmethod
    def suits(cls, rows: TrainingRows, settings: TreeSettings) -> bool:
        """Tell whether it can take part in a fit."""

    @abstractmethod
    def add_formula(self, formula: Formula) -> None:
        """Start from a formula of the features."""

    @abstractmethod
    def candidates(self, sample: TrainingRows) -> list[Formula]:
        """Give its best formulas of each size, refitted on the sample. This changes nothing."""

    @abstractmethod
    def best_formula(self) -> Formula:
        """Read the present population's best tree as a formula of the features."""

    def share(self, generation: int, peers: Sequence["Strategy"]) -> float:
        """Ask for a share of the generations. The peers are all of the fit's strategies."""
        return 1.0

    def learn_from(self, peers: Sequence["Strategy"]) -> None:
        """Take over what the others have found, before a generation."""

    def emigrants(self) -> Emigrants:
        return Emigrants(
            (self.standing.score, self.evolution.record), self.archive.front()[-_EMIGRANTS:]
        )

    def welcome(self, trees: list[Nodes]) -> None:
        """Take in the trees of another island."""
        self.evolution.immigrants = trees

    def own_loss(self) -> float | None:
        """Give the best tree's loss in the user's units, if its score already tells that."""
        return None

    def take_in(self, hard: Indices, are_counterexamples: bool) -> None:
        """Add rows that were fitted badly to its sample, if it works on one.

        Counterexamples are rows on which a formula fails that is exact on most.
        """

    def input_texts(self, feature_texts: list[str]) -> list[str]:
        """Name the inputs of its trees."""
        return feature_texts

    @staticmethod
    def as_stored(formula: Formula) -> Formula:
        """Arrange a tree's formula, of its inputs, as a warm start gets it back."""
        return formula

    @cached_property
    def defined(self) -> Defined:
        return defined_in(self.settings.function_set)

    @property
    def grammar(self) -> Grammar:
        return self._grammar

    def step(self, threads: Threads) -> None:
        self.evolution.step(self, threads)

    def create(self, trees: Nodes, rows: Indices, grammar: Grammar, key: int) -> None:
        super().create(trees, rows, grammar, key)
        fitting = [seed for seed in self.seeds if len(seed) <= trees.shape[1]]
        for row, seed in zip(rows, fitting, strict=False):
            trees[row, : len(seed)] = seed
        self.seeds = []

    def living(self) -> list[Nodes]:
        population = self.evolution.population
        return list(detached_rows(population.trees, population.members))

    def checkpoint(self, feature_texts: list[str]) -> Callable[[], list[str]]:
        """Give a function that writes the living trees and the waiting seeds as text."""
        trees, texts = self.living() + self.seeds, self.input_texts(feature_texts)
        arrange, defined = self.as_stored, self.defined
        return lambda: [
            to_text(arrange(to_formula(tree, 0, defined)), texts, _FLOAT32_DIGITS) for tree in trees
        ]

    def resume(self, formulas: list[str], feature_texts: list[str], generation: int) -> None:
        """Take stored trees as seeds, but for those whose inputs or functions are gone."""
        self.evolution.generation = self.first_generation = generation
        parser = Parser(self.input_texts(feature_texts), self.defined.values())
        functions = {*self.grammar.functions, ADD, MUL, POW, SQUARE, CONSTANT}
        for text in formulas:
            with suppress(ValueError):
                tree = to_tree(parser.parse(text), self.defined)
                if functions.issuperset(tree["symbol"][tree["symbol"] < FIRST_INPUT]):
                    self.seeds.append(tree)

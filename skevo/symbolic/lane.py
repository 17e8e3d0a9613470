"""A lane is one population's objective, with the best tree that it has seen of each size."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skevo.base.protocols import State, TrainingRows
from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.search.loop import Settings
from skevo.search.objective import Objective
from skevo.storage.state import read_array
from skevo.symbolic.genes import to_formula, to_tree
from skevo.trees.errors import ErrorSums
from skevo.trees.flat import NODE, Grammar, Indices, Nodes, distinct, from_symbols
from skevo.trees.functions import ADD, CONSTANT, FIRST_INPUT, MUL, SYMBOLS, arities

INITIAL_DEPTH = 4


@dataclass(frozen=True)
class Options:
    """The estimator's parameters that shape a formula, checked."""

    functions: tuple[int, ...]
    max_size: int
    max_depth: int
    loss: str
    parsimony: float
    constant_steps: int

    @property
    def is_robust(self) -> bool:
        return self.loss == "absolute_error"

    def allows(self, *names: str) -> bool:
        return all(SYMBOLS[name] in self.functions for name in names)

    def can_write(self, formula: Formula) -> bool:
        """Whether these functions, and coefficients, are enough to write it."""
        has_any_power = self.allows("exp", "log")

        def is_allowed(part: Formula) -> bool:
            if part.operator == "pow":
                exponent = part.operands[1]
                fraction = exponent.value % 1 if exponent.operator == "number" else None
                return has_any_power or fraction == 0 or (fraction == 0.5 and self.allows("sqrt"))
            if part.operator in ("div", "sqrt") and has_any_power:
                return True
            return part.operator not in SYMBOLS.keys() - {"add", "sub", "mul"} or self.allows(
                part.operator
            )

        return all(map(is_allowed, formula.walk()))


class Lane(Objective):
    name: str

    def __init__(self, grammar: Grammar, input_codes: Sequence[int]) -> None:
        self._grammar = grammar
        # Stored, a function has its own number, the constant -1, and an input -2 minus its code.
        self._stored_symbols = np.array(
            [*range(CONSTANT), -1, *(-2 - code for code in input_codes)]
        )
        self.seeds: list[Nodes] = []  # they join the next random population
        self.n_evaluations = 0
        self._kept_trees: dict[int, Nodes] = {}
        self._kept_scores = np.full(grammar.max_size + 1, np.inf)

    @property
    def grammar(self) -> Grammar:
        return self._grammar

    @abstractmethod
    def add_seed(self, formula: Formula) -> None:
        """Start from a formula of the features."""

    @abstractmethod
    def candidates(self, n_rows: int) -> list[Formula]:
        """The best formulas of each size, of the features, refitted on so many rows."""

    @abstractmethod
    def adapt(self, settings: Settings) -> Settings:
        """The loop's settings for this lane."""

    def create(self, trees: Nodes, rows: Indices, grammar: Grammar, key: int) -> None:
        super().create(trees, rows, grammar, key)
        fitting = [seed for seed in self.seeds if len(seed) <= trees.shape[1]]
        for row, seed in zip(rows, fitting, strict=False):
            trees[row, : len(seed)] = seed
        self.seeds = []

    def keep(self, trees: Nodes, rows: Indices, sizes: Indices, scores: Doubles) -> None:
        """Remember the trees that beat the record of their size."""
        sizes = np.minimum(sizes, len(self._kept_scores) - 1)
        better = np.flatnonzero(scores < self._kept_scores[sizes])
        better = better[np.argsort(scores[better], kind="stable")]
        for index in better[np.unique(sizes[better], return_index=True)[1]]:
            tree = trees[rows[index]]
            self._kept_trees[sizes[index]] = tree[: tree[0]["size"]].copy()
            self._kept_scores[sizes[index]] = scores[index]

    def to_state(self, trees: Nodes, living: Indices) -> State:
        """The living trees and the waiting seeds, end to end."""
        sizes = trees["size"][living, 0]
        is_node = np.arange(sizes.max(initial=0)) < sizes[:, None]
        nodes = np.concatenate(
            [trees[living, : is_node.shape[1]][is_node], *self.seeds], dtype=NODE
        )
        return {
            "symbols": self._stored_symbols[nodes["symbol"]].astype(np.int32),
            "values": nodes["value"].copy(),
            "sizes": np.array([*sizes, *map(len, self.seeds)], np.int64),
        }

    def resume(self, state: State) -> None:
        """Take stored trees as seeds, but for those with symbols that are no longer in use."""
        stored = read_array(state, "symbols", np.int32, [None])
        values = read_array(state, "values", np.float32, [len(stored)])
        ends = np.cumsum(read_array(state, "sizes", np.int64, [None]))
        in_use = {*self.grammar.functions, *self.grammar.terminals, CONSTANT, ADD, MUL}
        symbols = {int(self._stored_symbols[symbol]): symbol for symbol in in_use}
        self.seeds += [
            from_symbols([symbols[code] for code in codes.tolist()], numbers, self.grammar.arity)
            for codes, numbers in zip(np.split(stored, ends), np.split(values, ends), strict=True)
            if len(codes) and symbols.keys() >= set(codes.tolist())
        ]

    def front(self) -> list[Nodes]:
        """The remembered trees that no smaller one equals, smallest first."""
        records = np.minimum.accumulate(self._kept_scores)
        return [
            self._kept_trees[int(size)] for size in np.flatnonzero(records[1:] < records[:-1]) + 1
        ]


class PlainLane(Lane):
    """The papers' regression: trees as they stand, on the features as they are."""

    name = "plain"

    def __init__(self, rows: TrainingRows, options: Options) -> None:
        arity = arities(len(rows.X))
        symbols = [*options.functions, *range(FIRST_INPUT, len(arity))]
        limits = {"max_size": options.max_size, "max_depth": options.max_depth}
        grammar = Grammar.of(arity, symbols, -1, initial_depth=INITIAL_DEPTH, **limits)
        super().__init__(grammar, range(0, 2 * len(rows.X), 2))
        with np.errstate(over="ignore"):
            columns = np.vstack([rows.X, rows.y, rows.weight / len(rows.y)], dtype=np.float32)
        self._errors = ErrorSums(columns, options.loss)

    def add_seed(self, formula: Formula) -> None:
        self.seeds.append(to_tree(formula, self.grammar.arity))

    def adapt(self, settings: Settings) -> Settings:
        return replace(settings, mutant_share=0.0)

    def losses(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        losses = self._errors(trees, rows, threads)
        self.n_evaluations += len(distinct(trees, rows, CONSTANT))  # twins cost nothing
        self.keep(trees, rows, trees["size"][rows, 0], losses)
        return losses

    def candidates(self, n_rows: int) -> list[Formula]:
        return [to_formula(tree) for tree in self.front()]


def stack(trees: list[Nodes], width: int) -> Nodes:
    """Trees as the rows of one array."""
    stacked = np.zeros((len(trees), width), NODE)
    for row, tree in zip(stacked, trees, strict=True):
        row[: len(tree)] = tree
    return stacked

"""A problem over trees as researchers define it: symbols, limits and a fitness."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from skevo.checks.parameters import check_integer, check_real
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.search.fitness import BaseProblem, fitness_of
from skevo.search.objective import Objective
from skevo.trees.flat import Grammar, Indices, Nodes, from_symbols, height_at
from skevo.trees.text import DEEPEST, LARGEST_CONSTANT, NAME, FlatTrees, Tree, parse


class Problem(BaseProblem[Tree], Objective):
    """Subclass this, set `symbols` and write `fitness(self, tree)`.

    Attributes
    ----------
    symbols : dict of str to int
        Each symbol's number of children. A name holds no space, comma or parenthesis.
    random_constants : pair of float or None, default=None
        If given, a terminal may also be a random constant, uniform between these two. It has
        single precision, and `Tree.value` gives it.
    target : float or None, default=None
        A run is solved, and stops, at this fitness or a better one.
    maximise : bool, default=True
        Whether a higher fitness is better. A fitness of NaN is the worst.
    max_depth : int, default=10
        The root has depth 1. At most 100.
    initial_depth : int, default=4
        The first population ramps from depth 2 to this.
    max_size : int, default=1000
        The most nodes that a tree may have.
    """

    symbols: Mapping[str, int]
    random_constants: tuple[float, float] | None = None
    max_depth: int = 10
    initial_depth: int = 4
    max_size: int = 1000

    def fitness_of_rows(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        """Score flat trees. A compiled problem overrides this instead of `fitness`."""
        return np.array([fitness_of(self, tree) for tree in self.read(trees, rows)])

    def score(self, tree: Tree | str) -> float:
        """Give the fitness of a tree or of its text, such as ``"B(A(x), x)"``."""
        (flat,) = self._flatten([tree])
        with Threads() as threads:
            return float(self.fitness_of_rows(flat[None], np.zeros(1, np.int64), threads)[0])

    def parse(self, text: str) -> Tree:
        """Read back a tree's text, or raise a ValueError that says what is wrong and where."""
        return parse(text, self.symbols, self.random_constants is not None)

    def _flatten(self, trees: Iterable[Tree | str]) -> list[Nodes]:
        """Give the flat forms of trees or their texts."""
        numbers, grammar, flat = {name: at for at, name in enumerate(self._names)}, self.grammar, []
        for tree in trees:
            if not isinstance(tree, Tree | str):
                raise TypeError(f"Expected a Tree or its text, not {tree!r:.80}.")
            names = [node.symbol for node in Problem.parse(self, str(tree)).walk()]
            values = [0.0 if name in numbers else float(name) for name in names]
            symbols = [numbers.get(name, grammar.constant) for name in names]
            flat.append(from_symbols(symbols, values, grammar.arity))
        return flat

    def _check_limits(self, tree: Nodes, name: str) -> None:
        """Refuse a flat tree that is too large to join a population."""
        depth = height_at(tree, 0, np.empty(len(tree), np.int64))
        for limit, measure in ("max_size", len(tree)), ("max_depth", depth):
            if measure > getattr(self, limit):
                raise ValueError(
                    f"{name} needs a {limit} of {measure}, not {getattr(self, limit)}."
                )

    def read(self, trees: Nodes, rows: Iterable[int]) -> FlatTrees:
        """Give the readable forms of flat trees."""
        rows = rows if isinstance(rows, np.ndarray) else np.fromiter(rows, np.int64)
        return FlatTrees(trees, rows, self._names, self.grammar)

    def losses(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        losses = self.sign * self.fitness_of_rows(trees, rows, threads)
        return np.where(np.isnan(losses), math.inf, losses)

    @property
    def _names(self) -> list[str]:
        """The symbols, by their numbers in a flat tree."""
        return list(self.symbols)

    def _grammar_of(self, arity: list[int], used: Iterable[int], constant: int) -> Grammar:
        """Add the limits and, if the problem has constants, the symbol `constant`."""
        limits = {
            "max_depth": check_integer("max_depth", self.max_depth, 1, DEEPEST),
            "initial_depth": check_integer("initial_depth", self.initial_depth, 1),
            "max_size": check_integer("max_size", self.max_size, 1),
        }
        if self.random_constants is None:
            return Grammar.of(arity, list(used), -1, **limits)
        given = self.random_constants if isinstance(self.random_constants, tuple | list) else ()
        ends = [
            check_real("Each of random_constants", end, -LARGEST_CONSTANT, LARGEST_CONSTANT)
            for end in given
        ]
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise ValueError(
                f"random_constants must be a range, such as (-1, 1), not {self.random_constants!r}."
            )
        grammar = Grammar.of(arity, [*used, constant], constant, **limits)
        return grammar._replace(lowest_constant=ends[0], highest_constant=ends[1])

    @property
    def grammar(self) -> Grammar:
        for name, n_children in self.symbols.items():
            if not (isinstance(name, str) and NAME.fullmatch(name)):
                raise ValueError(f"A symbol is text with no space, comma or bracket, not {name!r}.")
            check_integer(f"symbols[{name!r}]", n_children, 0, 1000)
        arity = [*self.symbols.values(), *[0] * (self.random_constants is not None)]
        if 0 not in arity or not any(arity):
            raise ValueError("symbols needs a terminal (0 children) and a function (1 or more).")
        return self._grammar_of(arity, range(len(self.symbols)), len(self.symbols))

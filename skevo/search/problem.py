"""A problem as researchers define it: symbols, limits and a fitness."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from skevo.checks.parameters import check_integer
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.search.objective import Objective
from skevo.trees.flat import Grammar, Indices, Nodes, from_symbols
from skevo.trees.text import DEEPEST, NAME, Tree, decode, parse


class Problem(Objective):
    """Subclass this, set `symbols` and write `fitness`.

    Attributes
    ----------
    symbols : dict of str to int
        Each symbol's number of children. A name holds no space, comma or parenthesis.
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
    target: float | None = None
    maximise: bool = True
    max_depth: int = 10
    initial_depth: int = 4
    max_size: int = 1000

    def fitness(self, tree: Tree) -> float:
        """Give the fitness of a tree, which has a `symbol` and `children`."""
        raise NotImplementedError(f"{type(self).__name__} must define fitness(self, tree).")

    def fitness_of_rows(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        """Score flat trees. A compiled problem overrides this instead of `fitness`."""
        return np.array([float(self.fitness(tree)) for tree in self.read(trees, rows)])

    def score(self, tree: Tree | str) -> float:
        """Give the fitness of a tree or of its text, such as ``"B(A(x), x)"``."""
        numbers = {name: number for number, name in enumerate(self._names)}
        prefix = [numbers[node.symbol] for node in parse(str(tree), self.symbols).walk()]
        flat = from_symbols(prefix, [0.0] * len(prefix), self.grammar.arity)
        with Threads() as threads:
            return float(self.fitness_of_rows(flat[None], np.zeros(1, np.int64), threads)[0])

    def read(self, trees: Nodes, rows: Iterable[int]) -> Iterator[Tree]:
        """Give the readable forms of flat trees."""
        names, arity = self._names, self.grammar.arity.tolist()
        return (decode(trees[row], names, arity) for row in rows)

    @property
    def sign(self) -> int:
        """The factor that turns a fitness into a loss, and back."""
        return -1 if self.maximise else 1

    def losses(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        losses = self.sign * self.fitness_of_rows(trees, rows, threads)
        return np.where(np.isnan(losses), math.inf, losses)

    @property
    def _names(self) -> list[str]:
        """The symbols, by their numbers in a flat tree."""
        return list(self.symbols)

    @property
    def _limits(self) -> dict[str, int]:
        check_integer("max_depth", self.max_depth, 1, DEEPEST)
        check_integer("initial_depth", self.initial_depth, 1)
        check_integer("max_size", self.max_size, 1)
        return {name: getattr(self, name) for name in ("max_size", "max_depth", "initial_depth")}

    @property
    def grammar(self) -> Grammar:
        for name, n_children in self.symbols.items():
            if not (isinstance(name, str) and NAME.fullmatch(name)):
                raise ValueError(f"A symbol is text with no space, comma or bracket, not {name!r}.")
            check_integer(f"symbols[{name!r}]", n_children, 0, 1000)
        arity = list(self.symbols.values())
        if 0 not in arity or not any(arity):
            raise ValueError("symbols needs a terminal (0 children) and a function (1 or more).")
        return Grammar.of(arity, range(len(arity)), -1, **self._limits)

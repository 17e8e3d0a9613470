"""What the generation loop needs from whatever it optimises."""

from abc import ABC, abstractmethod

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.kernels.random import new_stream
from skevo.kernels.threads import Threads
from skevo.trees.creation import ramped_half_and_half
from skevo.trees.flat import Grammar, Indices, Nodes
from skevo.trees.offspring import Offspring


class Objective(ABC):
    """The trees that may be made, and how good each one is."""

    @property
    @abstractmethod
    def grammar(self) -> Grammar: ...

    @abstractmethod
    def losses(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        """Score trees, which it may improve in place. Lower is better, and none is NaN."""

    def create(self, trees: Nodes, rows: Indices, grammar: Grammar, key: int) -> None:
        """Write a first population."""
        stack = np.empty(grammar.max_size, np.int64)
        ramped_half_and_half(trees, rows, grammar, key, new_stream(), stack)

    def mutate(self, offspring: Offspring) -> None:
        """Make children by mutations that know the problem; called only if the run asks for it."""
        raise NotImplementedError(f"{type(self).__name__} has no mutations of its own.")

    def donors(self) -> list[Nodes]:
        """Offer trees from outside the population, from which children may inherit too."""
        return []

    def rank(self, rows: Indices, losses: Doubles) -> Indices:
        """Order the rows that compete to survive, the best first. It may leave some out."""
        return rows[np.argsort(losses, kind="stable")]

    def is_progress(self, loss: float, record: float) -> bool:
        """Tell whether a loss beats the record by enough to put off a restart."""
        return loss < record

"""Gradient boosting of trees, for as many rounds as cross-validation supports."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.clock import now
from skevo.kernels.random import derive_key
from skevo.losses import Loss
from skevo.neat.data.samples import Keys, RowBlocks, hashed
from skevo.neat.finishing.rules.bins import Bins
from skevo.neat.finishing.rules.pseudo_residuals import steps_and_weights
from skevo.neat.finishing.rules.trees import MOST_LEAVES, grow_tree, new_workspace
from skevo.networks.population import Records

_FOLDS = 4
# These two are rules of thumb.
_ENOUGH_TO_VALIDATE = 4096  # Folds are held out until they make up this many rows.
_PATIENCE = 10  # Boosting ends after so many rounds without a lower loss.


class Predictions(NamedTuple):
    """A model predicts each row of a sample twice."""

    fitted: Doubles
    held_out: Doubles  # This comes from a version of the model that has not seen the row.


class Boosted(NamedTuple):
    trees: list[Records]
    predictions: Predictions


@dataclass(eq=False)
class Booster:
    sample: RowBlocks
    bins: Bins
    folds: NDArray[np.bool_]  # By (fold, row), this tells whether the row is held out.
    loss: Loss
    max_rules: int
    seed: int
    deadline: float

    def boost(self, start: Predictions, learning_rate: float) -> Boosted:
        """Add trees to a model. Each fold has trees of its own, which only serve to validate."""
        keys = (derive_key(self.seed, "rules", index) for index in count())
        on_all = self._rounds(start.fitted, np.zeros_like(self.folds[0]), learning_rate, keys)
        on_folds = [self._rounds(start.held_out, out, learning_rate, keys) for out in self.folds]
        best, least, held_out = Boosted([], start), self.mean_loss(start.held_out), start.held_out
        trees: list[Records] = []
        most_trees = max(1, self.max_rules // MOST_LEAVES)
        while len(trees) < min(most_trees, len(best.trees) + _PATIENCE):
            if now() >= self.deadline:
                break
            tree, fitted = next(on_all)
            trees.append(tree)
            for is_out, rounds in zip(self.folds, on_folds, strict=True):
                held_out = np.where(is_out, next(rounds)[1], held_out)
            if (loss := self.mean_loss(held_out)) < least:
                best, least = Boosted(trees.copy(), Predictions(fitted, held_out)), loss
        return best

    def mean_loss(self, held_out: Doubles) -> float:
        return float(self._shares @ self._losses(held_out))

    def is_clearly_better(self, held_out: Doubles, rival: Doubles) -> bool:
        """Tell whether a prediction lowers the loss by more than one standard error.

        Under a deviance any gain is enough, as labels are too noisy to show a small, real one.
        """
        gains = self._losses(rival) - self._losses(held_out)
        gain = self._shares @ gains
        error = 0.0 if self.loss.is_for_labels else np.linalg.norm(self._shares * (gains - gain))
        return bool(gain > error)

    @cached_property
    def _shares(self) -> Doubles:
        """Each row's share of a loss, in which only the rows of the folds count."""
        weight = self.sample.flat(self.sample.weight) * self.folds.any(axis=0)
        return weight / weight.sum()

    def _losses(self, prediction: Doubles) -> Doubles:
        return self.loss.values(self.sample.flat(self.sample.target) - prediction, self.sample.y)

    def _rounds(
        self, prediction: Doubles, is_out: NDArray[np.bool_], rate: float, keys: Iterator[int]
    ) -> Iterator[tuple[Records, Doubles]]:
        """Yield one more tree of the rows that are not out, and the prediction of all rows."""
        n_leaves = min(MOST_LEAVES, self.max_rules + 1)  # Each split makes one rule.
        work, fitted = new_workspace(self.bins, n_leaves), np.empty_like(prediction)
        for key in keys:
            steps, shares = steps_and_weights(self.sample, prediction, self.loss)
            weight = shares * self.sample.n_observations * ~is_out
            n_nodes = grow_tree(self.bins, steps, weight, fitted, work, key)
            tree, prediction = work.nodes[:n_nodes].copy(), prediction + rate * fitted
            tree["value"] *= rate
            yield tree, prediction


def split_into_folds(keys: Keys) -> NDArray[np.bool_]:
    """Mark the rows of each fold. On a large table, the first fold is enough."""
    n_folds = min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_TO_VALIDATE / len(keys)))
    return (hashed(keys) % np.uint64(_FOLDS)).astype(int) == np.arange(n_folds)[:, None]

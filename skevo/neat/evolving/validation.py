"""The out-of-bag loss: that of the ensemble, judged on each row by the members that left it out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles, Floats
from skevo.losses import Loss
from skevo.neat.data.samples import Indices, Pool, RowBlocks
from skevo.neat.evolving.evaluation import Buffers, score
from skevo.networks.genome import Genes

# On a handful of rows, chance could correct the loss to nothing, so it keeps at least this share.
# The value is a rule of thumb.
_LEAST_SHARE = 0.1
# Luck alone lowers the total out-of-bag loss by about this many median rows' losses. Under normal
# noise, that is what AIC charges for one parameter.
_CHANCE_GAIN = 4


class HeldOut(NamedTuple):
    """Some observations of a pool, as predicted in scaled units by models that never saw them."""

    pool: Pool
    chosen: Indices
    weight: Doubles
    predictions: Doubles


def residuals_of(genome: Genes, sample: RowBlocks, buffers: Buffers) -> Floats:
    score(genome, sample, buffers)
    return buffers.residuals.ravel()[: sample.n_rows].copy()


class Validation:
    """The loss on up to `size` observations, by all members if none is out of bag."""

    def __init__(self, pool: Pool, out_of_bag: NDArray[np.bool_], size: int, loss: Loss) -> None:
        self.is_out_of_bag = out_of_bag.any()
        is_out = out_of_bag if self.is_out_of_bag else np.ones_like(out_of_bag)
        chosen, weight = pool.draw(size, allowed=is_out.any(axis=0))
        self._pool, self._chosen = pool, chosen
        members, self._positions = np.nonzero(is_out[:, chosen])
        starts = np.searchsorted(members, range(1, len(is_out)))
        self.samples = [
            pool.sample(chosen[at], weight[at]) for at in np.split(self._positions, starts)
        ]
        self._residuals = np.zeros(len(members))
        self._loss, self._weight = loss, weight / weight.sum()
        self._y = pool.targets(chosen)
        self._n_out = n_out = np.bincount(self._positions)
        # The loss of a mean of k members falls as 1/k. From k to all of them, it thus falls by this
        # share of its fall from 1 to k.
        self._further = self._weight * (1 - n_out / len(is_out)) / np.maximum(n_out - 1, 1)

    def observe(self, residuals: Iterable[Floats]) -> None:
        """Take each member's residuals on its sample."""
        self._residuals = np.concatenate(list(residuals), dtype=float)

    def held_out(self) -> HeldOut:
        """Give each observation's mean prediction by the members that left it out."""
        targets = np.concatenate([each.flat(each.target) for each in self.samples])
        predictions = self._mean(targets - self._residuals)
        return HeldOut(self._pool, self._chosen, self._weight, predictions)

    @np.errstate(all="ignore")
    def loss(self, without_luck: bool = False) -> float:
        """Estimate the mean loss of the whole ensemble, on the scale of a variance.

        `without_luck` adds what chance alone could have taken off an out-of-bag loss.
        """
        together = self._loss.values(self._mean(self._residuals), self._y)
        estimate = self._weight @ together
        if self.is_out_of_bag:
            alone = self._mean(self._loss.values(self._residuals, self._y[self._positions]))
            estimate = max(estimate - self._further @ (alone - together), _LEAST_SHARE * estimate)
            estimate += _CHANCE_GAIN * np.median(together) / len(together) if without_luck else 0.0
        return self._loss.unexplained(estimate) if estimate < np.inf else np.inf

    def _mean(self, values: Doubles) -> Doubles:
        """Average over the members that left each observation out."""
        return np.bincount(self._positions, values) / self._n_out

"""Samples of the training rows, scaled and laid out for the kernels as blocks of float32."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles, Floats, aligned_empty
from skevo.kernels.random import scramble
from skevo.kernels.simd import BLOCK
from skevo.losses import Loss
from skevo.tables.rows import TrainingRows
from skevo.tables.scaling import Scaling

Indices = NDArray[np.intp]
Keys = NDArray[np.uint64]

# Scaled values are cut off here, so that their squares fit float32.
_LARGEST = 1e6
# Rows that repeat by chance are spelled out as at most about this many more observations.
_MOST_REPEATS = 2**17
# This is the `smallest` of `Loss.working`. It was chosen on synthetic tables with outliers.
_SMALLEST_RESIDUAL = 0.2


class RowBlocks(NamedTuple):
    """Row r stands at `[r // BLOCK, ..., r % BLOCK]`. The last block is filled up at weight 0."""

    inputs: Floats  # The shape is (block, input, row). Input 0 is the bias, 1 on every row.
    target: Floats  # This is the loss's response, scaled.
    weight: Floats  # The weights sum to 1.
    y: Doubles  # This is each row's target in the user's units, with no filling.
    n_rows: int
    n_observations: float

    def flat(self, blocks: NDArray[Any]) -> Doubles:
        """Give one value for each row, from an array that is laid out as `target` is."""
        return blocks.ravel()[: self.n_rows].astype(float)


def hashed(keys: Any) -> Any:
    """Turn an array of keys into other random keys. The key 0 stays 0."""
    return scramble(keys)


class Pool:
    """The observations from which samples are drawn, in the random order of their keys.

    A row that repeats by chance is several observations, each with a key of its own. Leaving all
    of them out at once would bias a member against that outcome.
    """

    def __init__(self, rows: TrainingRows, hard_keys: Keys, scaling: Scaling, loss: Loss) -> None:
        repeats = rows.counts - 1
        counts = 1 + np.rint(repeats / max(1, repeats.sum() / _MOST_REPEATS)).astype(np.intp)
        row = np.repeat(np.arange(len(counts)), counts)
        number = np.arange(len(row)) - (np.cumsum(counts) - counts)[row]
        keys = rows.key[row] ^ hashed(number.astype(np.uint64))
        order = np.argsort(keys, kind="stable")
        self.keys, self._row = keys[order], row[order]
        self._rows, self.hard_keys, self.scaling = rows, hard_keys, scaling
        self._weight = (rows.weight / counts)[self._row]
        self._is_hard = np.isin(rows.key, hard_keys)[self._row]
        self._evidence = rows.n_observations / len(row)
        self._variables = np.empty((len(rows.X) + 1, len(rows.y)), np.float32)
        with np.errstate(over="ignore"):
            for part, values in (slice(-1), rows.X), (slice(-1, None), loss.response(rows.y)[None]):
                scaling[part].apply(values).clip(-_LARGEST, _LARGEST, out=self._variables[part])

    def draw(self, size: int, start: float = 0.0, allowed: Any = True) -> tuple[Indices, Doubles]:
        """Choose and weigh `size` allowed observations, from a share `start` of the way through.

        `allowed` is a mask of the pool. All allowed hard rows join the sample. Each of them stands
        only for itself, and any other for many.
        """
        ordinary, hard = (np.flatnonzero(allowed & (self._is_hard == b)) for b in (False, True))
        chosen = np.concatenate([np.roll(ordinary, -int(start * len(ordinary)))[:size], hard])
        weight = self._weight[chosen]
        weight[len(chosen) - len(hard) :] *= size / max(len(ordinary), size)
        # Training takes a step for each block, so the hard rows must not fill one.
        order = np.argsort(hashed(self.keys[chosen])) if len(hard) else slice(None)
        return chosen[order], weight[order]

    def targets(self, chosen: Indices) -> Doubles:
        return self._rows.y[self._row[chosen]]

    def rows(self, chosen: Indices, weight: Doubles) -> TrainingRows:
        """Give some observations in the user's units."""
        return replace(
            self._rows.take(self._row[chosen]),
            weight=weight / weight.mean(),
            n_observations=self._evidence * len(chosen),
            counts=np.ones(len(chosen)),
        )

    def sample(self, chosen: Indices, weight: Doubles) -> RowBlocks:
        n_observations = self._evidence * len(chosen)
        return as_blocks(self._variables, self._rows.y, self._row[chosen], weight, n_observations)


def as_blocks(
    variables: NDArray[Any], y: Doubles, chosen: Indices, weight: Doubles, n_observations: float
) -> RowBlocks:
    """Take the `chosen` rows of (variable, row) values, of which the target's come last."""
    n_blocks = -(-len(chosen) // BLOCK)
    taken = variables.take(np.resize(chosen, (n_blocks, BLOCK)), axis=1)
    inputs = aligned_empty(n_blocks, len(variables), BLOCK)
    target, shares = aligned_empty(2, n_blocks, BLOCK)
    inputs[:, 0], inputs[:, 1:], target[:], shares[:] = 1, taken[:-1].swapaxes(0, 1), taken[-1], 0
    shares.ravel()[: len(chosen)] = weight / weight.sum()
    return RowBlocks(inputs, target, shares, y[chosen], len(chosen), float(n_observations))


def as_table(sample: RowBlocks) -> tuple[Doubles, Doubles, Doubles]:
    """Return the inputs as (row, input), the target and the weights, without the filling."""
    inputs = sample.inputs.swapaxes(0, 1).astype(float, order="C")
    inputs = inputs.reshape(len(inputs), sample.target.size).T[: sample.n_rows]
    return inputs, sample.flat(sample.target), sample.flat(sample.weight)


def reweighted(sample: RowBlocks, residuals: NDArray[Any], loss: Loss) -> RowBlocks:
    """Give weights and a target on which least squares, from these residuals, lowers `loss`."""
    residuals = residuals.ravel()[: sample.n_rows].astype(float)
    working, steps = loss.working(residuals, sample.y, _SMALLEST_RESIDUAL)
    weight = working * sample.weight.ravel()[: sample.n_rows]
    if not 0 < weight.sum() < np.inf:
        return sample
    shares, target = np.zeros_like(sample.weight), sample.target.copy()
    target.ravel()[: sample.n_rows] += steps - residuals
    shares.ravel()[: sample.n_rows] = weight / weight.sum()
    # Penalties follow the mean squared error, up to 1, over the number of observations.
    squares = working * steps**2
    if loss.has_known_noise:  # Its noise is known, so that ratio must be 1 over the total weight.
        inflation = min(sample.flat(sample.weight) @ squares, weight.sum()) + 1e-30
    else:  # This cancels what outliers add to the mean, which is otherwise twice the median.
        inflation = np.fmax(squares.mean() / (2 * np.median(squares) + 1e-30), 1)
    return sample._replace(
        target=target, weight=shares, n_observations=sample.n_observations * float(inflation)
    )

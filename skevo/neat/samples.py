"""The rows of each run, as blocks of scaled float32."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import TrainingRows
from skevo.kernels.arrays import Doubles, Floats, aligned_zeros
from skevo.kernels.simd import BLOCK
from skevo.neat.scaling import Scaling

Indices = NDArray[np.intp]

# Scaled values are cut off here, so that their squares fit float32.
_LARGEST = 1e6


class Sample(NamedTuple):
    """Row r stands at `[r // BLOCK, ..., r % BLOCK]`. The last block is filled up at weight 0."""

    inputs: Floats  # (block, input, row); input 0 is the bias, 1 on every row
    target: Floats  # (block, row)
    weight: Floats  # (block, row); sums to 1
    n_rows: int
    n_observations: float


def count_blocks(n_rows: int) -> int:
    return -(-n_rows // BLOCK)


def repeat_rows(rows: TrainingRows, rng: np.random.Generator) -> TrainingRows:
    """A row for each observation again, where equal ones were merged.

    Leaving out all the observations of one target value at once would bias a run against it.
    """
    if rows.n_observations < len(rows.y) + 0.5:
        return rows
    counts = np.maximum(np.rint(rows.weight * rows.n_observations / len(rows.y)), 1).astype(int)
    taken = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    weight = (rows.weight / counts)[taken]
    return replace(rows, X=rows.X[:, taken], y=rows.y[taken], weight=weight / weight.mean())


def bag_size(n_rows: int, validation_fraction: float, max_samples: int | None) -> int:
    """The number of rows that each run evolves on."""
    return min(max(n_rows - int(validation_fraction * n_rows), 1), max_samples or n_rows)


def draw_bags(n_rows: int, size: int, n_runs: int, rng: np.random.Generator) -> list[Indices]:
    """The rows of each run. Runs take turns, so that every row is left out about as often."""
    stride = min(size, n_rows - size)
    if stride == 0:
        return [np.arange(n_rows)] * n_runs
    bags: list[Indices] = []
    while len(bags) < n_runs:
        order = rng.permutation(n_rows)
        for start in range(0, n_rows - stride + 1, stride)[: n_runs - len(bags)]:
            bags.append(rng.permutation(order[(start + np.arange(size)) % n_rows]))
    return bags


def take_sample(rows: TrainingRows, chosen: Indices, scaling: Scaling) -> Sample:
    n_blocks = count_blocks(len(chosen))
    padded = np.resize(chosen, n_blocks * BLOCK)
    with np.errstate(over="ignore"):
        scaled = scaling.apply(np.vstack([rows.X[:, padded], rows.y[padded]]))
    scaled = scaled.clip(-_LARGEST, _LARGEST, out=scaled)
    weight = rows.weight[padded] * (np.arange(len(padded)) < len(chosen))
    inputs = aligned_zeros(n_blocks, len(scaled), BLOCK)
    inputs[:, 0] = 1
    inputs[:, 1:] = scaled[:-1].reshape(-1, n_blocks, BLOCK).swapaxes(0, 1)
    n_observations = rows.n_observations * len(chosen) / len(rows.y)
    target, shares = _as_blocks(scaled[-1]), _as_blocks(weight / weight.sum())
    return Sample(inputs, target, shares, len(chosen), n_observations)


def as_table(sample: Sample) -> tuple[Doubles, Doubles, Doubles]:
    """The inputs (row by row), the target, and the weights in observations, without the filling."""
    inputs = sample.inputs.swapaxes(1, 2).reshape(sample.target.size, -1)
    parts = inputs, sample.target.ravel(), sample.weight.ravel()
    X, y, weight = (part[: sample.n_rows].astype(float) for part in parts)
    return X, y, weight * sample.n_observations


def _as_blocks(values: Doubles) -> Floats:
    blocks = aligned_zeros(len(values) // BLOCK, BLOCK)
    blocks[:] = values.reshape(blocks.shape)
    return blocks

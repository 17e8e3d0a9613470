"""From the training rows to a pool of scaled observations, and a linear model to start from."""

import math
from typing import NamedTuple

import numpy as np

from skevo.checks.parameters import check_memory
from skevo.kernels.simd import BLOCK
from skevo.losses import Loss
from skevo.losses.yardstick import Yardstick
from skevo.neat.data.ridge import Ridge, choose_ridge
from skevo.neat.data.samples import Indices, Pool
from skevo.neat.data.scaling import candidate_scalings, min_max_scaling
from skevo.neat.network import Network
from skevo.neat.settings import FitSettings
from skevo.networks.genome import BIAS, GENE, capacity
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import hard_rows, stratified_sample
from skevo.tables.scaling import Scaling

# Hidden nodes gain from squashed features more than ridge regression shows, so these are given up
# only if they raise its error by this factor. It was chosen on the development tables.
_SQUASHING_ALLOWANCE = 1.15
# The rest are rules of thumb.
_SPARE_ROWS = 2  # Samples are drawn from this many times the rows that they need.
_JOINING_ROUNDS = 2  # Rows that are very hard hide those that are less so, until they have joined.
# Hard rows are sought with the mean of so many linear fits, each to its own part of the sample. A
# single fit may hold one of the rare rows by luck, and so hide them all from the bags that do not.
_N_PARTS = 8
# They join if they hold this share of the loss. It is low because networks leave far less loss.
_SHARE_THAT_MATTERS = 0.002
_CELLS_AT_ONCE = 2**20  # A pass over all rows scales this many values at a time.


class Prepared(NamedTuple):
    pool: Pool
    ridge: Ridge | None  # The paper's networks start from random weights instead.


def prepare_pool(
    rows: TrainingRows, settings: FitSettings, loss: Loss, scaling: Scaling | None
) -> Prepared:
    """Prepare a fit. A warm start passes the scaling that its genomes have learned under."""
    size, hard, ridge = settings.max_samples, np.zeros(0, np.intp), None
    _check_room(settings, int(min(rows.counts.sum(), size)))
    if settings.is_guided:
        pilot = _fit_pilot(rows, hard, size, loss)
        for _ in range(_JOINING_ROUNDS if len(pilot.pool.keys) > size else 0):
            if not len(missed := np.setdiff1d(_find_hard(rows, pilot, loss), hard)):
                break
            hard = np.union1d(hard, missed)
            pilot = _fit_pilot(rows, hard, size, loss)
        pool, ridge = _fit_pilot(rows, hard, size, loss, scaling) if scaling else pilot
        scaling = pool.scaling
    scaling = scaling or min_max_scaling(rows, loss)
    pooled = stratified_sample(rows, _SPARE_ROWS * settings.n_members * size, hard)
    return Prepared(Pool(pooled, rows.key[hard], scaling, loss), ridge)


@np.errstate(all="ignore")
def with_hard_rows(rows: TrainingRows, pool: Pool, network: Network, size: int, loss: Loss) -> Pool:
    """Give a pool of `size` rows or more, which has all those that a network gets badly wrong.

    A linear model's errors hide the rare rows that matter only through an interaction.
    """
    if len(rows.y) <= min(size, len(pool.keys)):
        return pool
    parts = np.array_split(rows.X, math.ceil((1 + rows.X.size) / _CELLS_AT_ONCE), axis=1)
    predicted = np.concatenate([network.predict(part[network.features]) for part in parts])
    yardstick = Yardstick(loss, pool.scaling.centre[-1], pool.scaling.scale[-1])
    missed = hard_rows(yardstick.row_losses(predicted, rows), share=_SHARE_THAT_MATTERS)
    hard = np.union1d(missed, np.flatnonzero(np.isin(rows.key, pool.hard_keys)))
    return Pool(stratified_sample(rows, size, hard), rows.key[hard], pool.scaling, loss)


def _fit_pilot(
    rows: TrainingRows, hard: Indices, size: int, loss: Loss, scaling: Scaling | None = None
) -> Prepared:
    """Choose a ridge regression, and a scaling unless one is given, on a sample of `size` rows."""
    sample, choices, errors = stratified_sample(rows, _SPARE_ROWS * size, hard), [], []
    for each in [scaling] if scaling else candidate_scalings(sample, rows, loss):
        pool = Pool(sample, rows.key[hard], each, loss)
        ridge = choose_ridge(pool.sample(*pool.draw(size)), loss)
        choices.append(Prepared(pool, ridge))
        errors.append(ridge.error)
    return choices[-1 if errors[-1] < _SQUASHING_ALLOWANCE * errors[0] else 0]


@np.errstate(all="ignore")
def _find_hard(rows: TrainingRows, pilot: Prepared, loss: Loss) -> Indices:
    """Find the rows of the whole table that the pilot's linear model gets badly wrong."""
    (pool, ridge), scaling = pilot, pilot.pool.scaling
    assert ridge is not None
    parts = (pool.draw(1 + len(pool.keys) // _N_PARTS, at / _N_PARTS) for at in range(_N_PARTS))
    weights = np.mean([ridge.weights(pool.sample(*part), loss) for part in parts], axis=0)
    residuals = scaling[-1:].apply(loss.response(rows.y)[None])[0] - weights[BIAS]
    features, step = ridge.inputs[1:] - 1, 1 + _CELLS_AT_ONCE // len(weights)
    for start in range(0, len(residuals), step):
        span = slice(start, start + step)
        residuals[span] -= weights[1:] @ scaling[features].apply(rows.X[features, span])
    return hard_rows(rows.weight * loss.values(residuals, rows.y), share=_SHARE_THAT_MATTERS)


def _check_room(settings: FitSettings, n_rows: int) -> None:
    n_inputs, max_nodes = settings.evolution.n_inputs, settings.evolution.max_nodes
    genomes = 2 * settings.evolution.population_size * capacity(n_inputs, max_nodes)
    samples = 8 * (n_rows + BLOCK) * (n_inputs + 8)
    buffers = 4 * (n_rows * bool(settings.n_candidates) + 3 * BLOCK) * max_nodes
    advice = "Lower population_size, n_runs, max_nodes or max_samples."
    check_memory(settings.n_members * (genomes * GENE.itemsize + samples) + buffers, advice)

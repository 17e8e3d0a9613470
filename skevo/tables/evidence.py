"""How many independent observations a table holds, which decides how large a model may be.

A copy of a row is no new evidence. A row counts again only as far as chance explains its repeat,
as it does where X and y both take few values. Everything here is continuous in the weights.
"""

import math

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.tables.cells import Categories, comparable
from skevo.tables.preparation import EncodedRows
from skevo.tables.rows import TrainingRows
from skevo.tables.sorting import sort_rows

# Of so many distinct rows, chance gives all the repeats a common factor once in 500 tables.
_ROWS_TO_TELL_COPIES = 9
# Weights that are counts stand for at most so many observations of one row.
_LARGEST_COUNT = 1e6
# A model absorbs a few heavy rows with a constant each, so they do not discount the others.
_HEAVY_ROWS = 5
# For labels, a column of up to so many numbers is a scale, such as a rating, whose values recur.
_MOST_LEVELS_FOR_LABELS = 32
# Weights keep so many bits. The last ones differ between weights of the same proportions.
_WEIGHT_BITS = 32


def with_evidence(rows: EncodedRows, *, are_labels: bool = False) -> TrainingRows:
    """Make training rows of distinct ones, by counting the observations that they stand for.

    A label needs many observations even if it never varies. So if the targets `are_labels`, the
    repeats count in every table that fills the combinations of its columns.
    """
    mantissa, exponent = np.frexp(rows.weight / rows.weight.max())
    weight = np.ldexp(np.round(np.ldexp(mantissa, _WEIGHT_BITS)), exponent - _WEIGHT_BITS)
    given, chance = _repeats_and_chance(rows, weight, are_labels)
    counts = 1 + chance * (given - 1)
    n = round(float(counts.sum() * _efficiency(weight / given**chance, rows.y)), 6)
    # Every repeat is a measurement, unless most rows repeat.
    replication = float(max(rows.repeats.mean() / np.median(rows.repeats), counts.mean()))
    weight /= weight.mean()
    return TrainingRows(rows.X, rows.y, weight, n, counts, rows.key, replication=replication)


def _repeats_and_chance(
    rows: EncodedRows, weight: Doubles, are_labels: bool
) -> tuple[Doubles, float]:
    """Give how often each row was observed, and the share of the repeats that chance explains."""
    columns, y, repeats = list(rows.columns.values()), rows.y, rows.repeats
    heaviest = rows.weight.max() * rows.weight_unit
    given, chance = repeats, 0.0
    if are_labels and not columns:
        columns = [np.zeros(len(y))]
    if columns and (repeats.max() > 1 or heaviest > 1):
        order, starts = sort_rows(map(comparable, columns))
        cells = np.empty_like(order)
        cells[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(y)))
        filled = len(starts) / _count_levels(rows, _MOST_LEVELS_FOR_LABELS if are_labels else 2)
        has_outcomes = np.mean(np.bincount(cells)[cells] > 1) > 0.5
        if repeats.max() == 1 and (has_outcomes or (are_labels and filled > 0.5)):
            given = (weight * heaviest).clip(1, _LARGEST_COUNT)  # The table is a tally of outcomes.
        if len(starts) == len(y):  # It is a lookup table, as far as its rows fill the combinations.
            chance = filled
        else:
            n_copies = np.gcd.reduce(repeats.astype(int)) if len(y) >= _ROWS_TO_TELL_COPIES else 1
            given = given / n_copies
            chance = _share_by_chance(cells, y, given) if given.max() > 1 else 0.0
            chance = max(chance, filled * are_labels)
    return given, chance


def _count_levels(rows: EncodedRows, most_numbers: int) -> float:
    """Count the combinations that the columns can take, if all are categories or few numbers."""
    n_levels = 1.0
    for column in rows.columns.values():
        levels = len(np.unique(comparable(column)))
        if levels > most_numbers and not isinstance(column, Categories):
            return math.inf
        n_levels *= levels
    return n_levels


def _share_by_chance(cells: NDArray[np.intp], y: Doubles, given: Doubles) -> float:
    """Estimate which share of the repeats chance explains.

    A cell is the rows that share their X. If it shows several outcomes, X does repeat there. If
    those outcomes make up a share c of the other cells' observations, a new one would repeat with
    probability c, so k outcomes took about k/(1 - c) observations: the Good-Turing estimate.
    """
    outcomes = np.unique(y, return_inverse=True)[1]
    n_outcomes, in_cell = np.bincount(cells), np.bincount(cells, given)
    elsewhere = np.bincount(cells, np.bincount(outcomes, given)[outcomes] - given)
    coverage = elsewhere / np.maximum(given.sum() - in_cell, 1) * (n_outcomes > 1)
    likely = np.minimum(in_cell, n_outcomes / np.maximum(1 - coverage, 1e-12))
    return float((likely.sum() - len(y)) / (given.sum() - len(y)))


def _efficiency(weight: Doubles, y: Doubles) -> float:
    """Give Kish's effective sample size under uneven weights, as a share of the rows.

    Weights of 1/y or 1/y**2 describe the noise and waste no row, so the best of the three
    readings counts.
    """
    if weight.min() == weight.max():
        return 1.0
    magnitude, best = np.abs(y) / (np.abs(y).max() or 1.0), 1 / len(y)
    rank = -1 - min(_HEAVY_ROWS, math.isqrt(len(y) - 1))
    for influence in weight, weight * magnitude, weight * magnitude * magnitude:
        if ceiling := np.partition(influence, rank)[rank]:
            capped = np.minimum(influence, ceiling) / ceiling
            best = max(best, capped.mean() ** 2 / np.mean(capped**2))
    return best

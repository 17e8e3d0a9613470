"""Sort each input's values into bins, whose borders are the thresholds that rules may use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.neat.data.samples import Indices, RowBlocks

# An input gets at most so many bins. As bins cost time, inputs with many values share the second
# number among them. Both are rules of thumb.
_MOST_BINS, _SHARED_BINS = 256, 4096
_MANY_VALUES = 32
# Values closer than this share of their size are never parted, as a ramp between them would be
# steep enough to show rounding errors.
_LEAST_GAP = 1e-5


class Bins(NamedTuple):
    """The bins of all inputs are numbered in one sequence, input after input.

    A row is listed only in those of its bins that are not their input's commonest. Histograms of
    indicators, which are mostly 0, then cost next to nothing.
    """

    inputs: Indices  # These are the sample's inputs that were binned, and which count from 0 here.
    first: Indices  # Input i has the bins from `first[i]` up to `first[i + 1]`.
    commonest: Indices
    codes: NDArray[np.uint8]  # By (input, row), this is the bin, counted from the input's first.
    listed: NDArray[np.uint32]
    row_starts: Indices  # Row r has `listed[row_starts[r] : row_starts[r + 1]]`.
    lowest: Doubles  # These two are the ends of the values in each bin.
    highest: Doubles


def find_bins(sample: RowBlocks, inputs: Indices) -> Bins:
    ordered = [np.sort(sample.flat(sample.inputs[:, each])) for each in inputs]
    n_many = sum(len(_find_gaps(values)) >= _MANY_VALUES for values in ordered)
    n_bins = min(_MOST_BINS, _SHARED_BINS // max(n_many, 1))
    lowest, highest = zip(*(_find_ends(values, n_bins) for values in ordered), strict=True)
    codes = [
        np.searchsorted(starts[1:], sample.flat(sample.inputs[:, each]), "right").astype(np.uint8)
        for each, starts in zip(inputs, lowest, strict=True)
    ]
    first = np.cumsum([0, *map(len, lowest)])
    commonest = np.array([np.bincount(each).argmax() for each in codes])
    by_row = np.column_stack(codes)
    is_listed = by_row != commonest
    return Bins(
        inputs,
        first,
        first[:-1] + commonest,
        np.array(codes),
        (first[:-1].astype(np.uint32) + by_row)[is_listed],
        np.append(0, np.cumsum(is_listed.sum(axis=1))),
        np.concatenate(lowest),
        np.concatenate(highest),
    )


def _find_gaps(ordered: Doubles) -> Indices:
    """Give the positions at which a bin may start."""
    return 1 + np.flatnonzero(np.diff(ordered) > _LEAST_GAP * np.abs(ordered[1:]))


def _find_ends(ordered: Doubles, n_bins: int) -> tuple[Doubles, Doubles]:
    """Give the lowest and the highest value of each of at most so many bins of similar size."""
    starts = _find_gaps(ordered)
    if len(starts) >= n_bins:
        quantiles = np.arange(1, n_bins) * len(ordered) // n_bins
        starts = np.unique(starts[np.searchsorted(starts[:-1], quantiles)])
    return ordered[np.append(0, starts)], ordered[np.append(starts, len(ordered)) - 1]

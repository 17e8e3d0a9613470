import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.neat.data.samples import as_blocks, as_table
from skevo.neat.finishing.rules.bins import find_bins


def bins_of(X):
    sample = as_blocks(np.vstack([X, X[0]]), X[0], np.arange(X.shape[1]), np.ones(X.shape[1]), 1.0)
    return find_bins(sample, 1 + np.arange(len(X)))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), n_rows=st.integers(1, 1500))
def test_each_value_lies_in_its_bin_and_is_listed_unless_that_is_the_commonest(
    binned, seed, n_rows
):
    sample, bins = binned(seed, n_rows)
    values, numbers = as_table(sample)[0][:, 1:], bins.first[:-1] + bins.codes.T
    assert ((bins.lowest[numbers] <= values) & (values <= bins.highest[numbers])).all()
    for row, listed in zip(numbers, np.split(bins.listed, bins.row_starts[1:-1]), strict=True):
        assert listed.tolist() == row[row != bins.commonest].tolist()


def test_bins_are_of_similar_size_and_fewer_on_a_wide_table():
    X = np.random.default_rng(0).lognormal(size=(64, 2560))
    assert np.ptp(np.bincount(bins_of(X[:2]).codes[0], minlength=256)) <= 2
    assert (np.diff(bins_of(X).first) == 64).all()


def test_values_that_differ_by_rounding_share_a_bin():
    assert bins_of(np.array([[1, 1 + 2e-7, 2, 1e-9, 0]])).codes.tolist() == [[2, 2, 3, 1, 0]]

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from skevo.tables.evidence import with_evidence
from skevo.tables.frames import Frame
from skevo.tables.preparation import read_rows
from skevo.tables.sorting import sort_rows
from skevo.tables.statistics import weighted_median

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
shapes = st.tuples(st.integers(1, 4), st.integers(1, 30))


@seeded
@given(arrays(float, shapes, elements=st.sampled_from([-1.0, 0.0, 2.0]), fill=st.nothing()))
def test_sorting_matches_sorted_tuples(keys):
    order, starts = sort_rows(list(keys))
    expected = Counter(sorted(map(tuple, keys.T)))
    assert sorted(order) == list(range(keys.shape[1]))
    assert list(map(tuple, keys.T[order])) == list(expected.elements())
    assert np.diff([*starts, len(order)]).tolist() == list(expected.values())


@seeded
@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 4)), min_size=1))
def test_weighted_median_is_that_of_the_repeated_values(pairs):
    values, counts = np.array(pairs).T
    assert weighted_median(values * 1.0, counts * 0.1) == np.median(np.repeat(values, counts))


@pytest.fixture
def table(clean):
    X, y = clean
    X.loc[::7, "size"] = np.nan
    return X, y.round(), np.random.default_rng(1).integers(0, 4, len(y))


def assert_same(rows, others):
    for field, value in vars(rows).items():
        assert_array_equal(value, getattr(others, field), err_msg=field)


def test_weights_equal_repeated_rows_in_any_order(rows_of, table):
    X, y, counts = table
    repeated = np.random.default_rng(2).permutation(np.repeat(np.arange(len(y)), counts))
    # A weight may be an error bar, so for standard errors only a repeat is another measurement.
    others = replace(rows_of(X.iloc[repeated], y[repeated]), replication=0.0)
    assert_same(replace(rows_of(X, y, counts), replication=0.0), others)


@pytest.mark.parametrize("scale", [1e-300, 1 / 177, 0.1, 1000, 1e307])
def test_the_scale_of_weights_does_not_matter(rows_of, table, scale):
    X, y, counts = table
    assert_same(rows_of(X, y, counts), rows_of(X, y, counts * scale))


def test_units_do_not_change_the_order(rows_of, table):
    X, y, _ = table
    rows = rows_of(X, y)
    others = rows_of(X.assign(size=X["size"] * 1e-12, count=X["count"] + 1e9), y * 1e12)
    assert_allclose(others.X[0] * 1e12, rows.X[0])
    assert_array_equal(others.X[2] - 1e9, rows.X[2])


def test_rows_read_once_serve_another_target_as_if_read_again(table):
    X, y, counts = table
    X, codes = X[["flag", "kind"]], y % 4
    read = read_rows(Frame(X), codes, counts)
    split = read._replace(y=1.0 * (read.y == 1)).distinct(np.flatnonzero(read.y > 0))
    again = read_rows(Frame(X), 1.0 * (codes == 1), counts * (codes > 0), read.table)
    assert len(split.y) < np.count_nonzero(read.y)
    assert_same(with_evidence(split), with_evidence(again))


def test_a_table_of_few_values_counts_all_its_rows(rows_of):
    x, y = np.random.default_rng(0).integers(2, size=(2, 1000))
    assert rows_of(x[:, None], y).n_observations == 1000


def test_a_weight_too_small_to_hold_leaves_its_row_out(rows_of):
    assert (rows_of([[0], [1], [2]], [3, 1, 4], [1e-300, 1e300, 1e300]).weight > 0).all()


def test_a_prefix_is_a_sample_of_a_sorted_table(rows_of):
    y = np.arange(10_000.0)
    rows = rows_of(y[:, None], y)
    assert rows.X.flags.c_contiguous
    assert rows.y[:500].mean() == pytest.approx(y.mean(), rel=0.1)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.neat.data.samples import as_table
from skevo.neat.finishing.averaging import average
from skevo.neat.finishing.rules import trees
from skevo.neat.finishing.rules.conjunctions import as_genome, rules_of
from skevo.tables.scaling import Scaling

quick = settings(max_examples=15, deadline=None, derandomize=True)
any_table = given(seed=st.integers(0, 2**32), n_rows=st.integers(1, 600))


def grown(sample, bins, seed):
    """A tree that did not see every third row, its values, and what it was fitted to."""
    _, y, weight = as_table(sample)
    weight *= len(y) * (np.arange(len(y)) % 3 < 2)
    work, fitted = trees.new_workspace(bins), np.empty(len(y))
    n_nodes = trees.grow_tree(bins, y, weight, fitted, work, seed)
    return work.nodes[:n_nodes], fitted, y, weight


@quick
@any_table
def test_splits_are_the_best_on_their_input_and_leaves_hold_shrunk_means(binned, seed, n_rows):
    sample, bins = binned(seed, n_rows)
    tree, fitted, y, weight = grown(sample, bins, seed)

    def mean(rows):
        return weight[rows] @ y[rows] / (weight[rows].sum() + trees._LEAF_PENALTY)

    def explained(*parts):
        return sum(mean(rows) * (weight[rows] @ y[rows]) for rows in parts)

    reached = {0: np.ones(n_rows, bool)}
    for index, node in enumerate(tree):
        rows = reached[index]
        if node.is_leaf:
            assert fitted[rows] == pytest.approx(mean(rows))
            continue
        numbers = bins.first[node.input] + bins.codes[node.input]
        sides = {at: (rows & (numbers <= at), rows & (numbers > at)) for at in set(numbers[rows])}
        best = max(explained(*pair) for pair in sides.values())
        assert explained(*sides[node.last_below]) == pytest.approx(best)
        assert best > explained(rows)
        children = 1 + np.flatnonzero(tree["parent"][1:] == index)
        reached.update(zip(children, sides[node.last_below], strict=True))


@quick
@any_table
def test_the_network_of_a_trees_rules_is_that_tree(binned, seed, n_rows):
    sample, bins = binned(seed, n_rows)
    tree, fitted, *_ = grown(sample, bins, seed)
    rules = dict(rules_of(tree))
    assert len(rules) == tree["is_leaf"].sum()
    network = average([as_genome(rules, bins, 5)], [1.0], Scaling.of(np.zeros(5), 1))
    X = as_table(sample)[0][:, 1:].T
    assert network.predict(X[network.features]) == pytest.approx(fitted, abs=1e-3)

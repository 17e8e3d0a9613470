from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.trees.flat import Grammar


def grammar(**limits):
    return Grammar.of([0, 1, 2, 3], range(4), -1, **limits)


def leaf_depths(tree, depth=1):
    return {d for child in tree.children for d in leaf_depths(child, depth + 1)} or {depth}


def test_half_are_full_and_the_depths_are_ramped(forest):
    woods = forest(grammar(max_size=200, max_depth=9, initial_depth=4), 120)
    woods.sow(range(120))
    trees = [woods.read(row) for row in range(120)]
    assert [leaf_depths(tree) for tree in trees[::2]] == [{2}, {3}, {4}] * 20
    assert all(tree.children and tree.depth <= 4 for tree in trees)
    assert any(len(leaf_depths(tree)) > 1 for tree in trees[1::2])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(max_size=st.integers(1, 30), max_depth=st.integers(1, 6), key=st.integers(0, 2**62))
def test_limits_hold(forest, max_size, max_depth, key):
    woods = forest(grammar(max_size=max_size, max_depth=max_depth, initial_depth=5), 20)
    woods.sow(range(20), key)
    for tree in map(woods.read, range(20)):
        assert tree.size <= max_size
        assert tree.depth <= max_depth

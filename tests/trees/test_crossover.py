import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.trees.crossover import TreeBuffer, cross_children
from skevo.trees.flat import Grammar
from skevo.trees.text import Tree


def places(tree, depth=1):
    """Each subtree with its depth, and a function that puts another in its place."""
    yield tree, depth, lambda new: new
    for index, child in enumerate(tree.children):
        for part, at, put in places(child, depth + 1):
            before, after = tree.children[:index], tree.children[index + 1 :]
            yield (
                part,
                at,
                lambda new, p=put, b=before, a=after: Tree(tree.symbol, (*b, p(new), *a)),
            )


def test_crossover_makes_exactly_the_children_whose_siblings_would_fit_too(forest):
    grammar = Grammar.of([0, 1, 2, 3], range(4), -1, max_size=40, max_depth=4, initial_depth=4)
    woods = forest(grammar, 4002)
    woods.plant(0, "B(A(A(x)), x)")
    woods.plant(1, "C(x, B(x, A(x)), x)")
    offspring = woods.offspring([0, 1], range(2, 4002))
    cross_children(offspring, grammar, 1.0, 0.0, TreeBuffer.of(grammar))
    points = [point for row in (0, 1) for point in places(woods.read(row))]
    expected = {
        put(given_)
        for taken, depth, put in points
        for given_, other_depth, _ in points
        if depth + given_.depth <= 5 and other_depth + taken.depth <= 5
    }
    children = [woods.read(row) for row in offspring.children]
    assert set(children) == expected
    assert offspring.fragment_counts @ np.arange(41) == sum(child.size for child in children)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(crossover=st.floats(0, 1), max_size=st.integers(1, 40), max_depth=st.integers(1, 6))
def test_limits_hold(forest, crossover, max_size, max_depth):
    limits = {"max_size": max_size, "max_depth": max_depth, "initial_depth": 4}
    grammar = Grammar.of([0, 1, 2, 3], range(4), -1, **limits)
    woods = forest(grammar, 60)
    woods.sow(range(20))
    offspring = woods.offspring(range(20), range(20, 60))
    cross_children(offspring, grammar, crossover, (1 - crossover) / 2, TreeBuffer.of(grammar))
    for child in map(woods.read, offspring.children):
        assert child.size <= max_size
        assert child.depth <= max_depth

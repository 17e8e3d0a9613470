import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.search import RoyalTree, Tree

LETTERS = "xABCDEFG"


def perfect(level):
    return Tree(LETTERS[level], (perfect(level - 1),) * level if level else ())


def plain_score(tree):
    level = LETTERS.index(tree.symbol)
    total = 0 if level else 1
    for child in tree.children:
        weight = 2 if child == perfect(level - 1) else 1
        total += plain_score(child) * (weight if child.symbol == LETTERS[level - 1] else 1 / 3)
    return 2 * total if level and tree == perfect(level) else total


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("x", 1),
        ("B(x, x)", 2 / 3),
        ("A(A(x))", 4 / 3),
        ("B(A(x), x)", 25 / 3),
        ("B(A(A(x)), A(x))", 28 / 3),
        ("C(B(A(x), A(x)), B(A(x), x), A(x))", 221 / 3),
    ],
)
def test_worked_examples(text, score):
    assert RoyalTree(3).score(text) == pytest.approx(score)


@pytest.mark.parametrize(("level", "score"), [(1, 4), (4, 6144), (5, 122_880), (7, 82_575_360)])
def test_the_perfect_tree_reaches_the_target(level, score):
    assert RoyalTree(level).score(perfect(level)) == RoyalTree(level).target == score


def branches(subtrees):
    children = st.lists(subtrees, min_size=1, max_size=3)
    return children.map(lambda parts: Tree(LETTERS[len(parts)], tuple(parts)))


@settings(derandomize=True, deadline=None)
@given(st.recursive(st.sampled_from([perfect(0), perfect(1), perfect(2)]), branches))
def test_kernel_matches_the_definition(tree):
    assert RoyalTree(3).score(tree) == pytest.approx(plain_score(tree))


@pytest.mark.parametrize("level", [0, 8, 2.5, "3"])
def test_a_bad_level_is_named(level):
    with pytest.raises(ValueError, match="level"):
        RoyalTree(level)
